"""Plays a stock substrate in several ways, and records it for the comparison with its twin."""

import contextlib
import itertools
from collections.abc import Callable, Iterator

import jax
import numpy as np

from normpot.agents.acting import action_key
from normpot.agents.policy import AlgorithmPolicy
from normpot.core import registry
from normpot.core.environment import ADVICE, Trace
from normpot.core.experiment import Experiment
from normpot.engines.parity import harness
from normpot.engines.parity.agreement import EngineComparison
from normpot.substrates.stock import lua_state, twins
from normpot.substrates.stock.twin_config import TwinConfig
from normpot.training import loop
from normpot.training.run import Run
from normpot.worlds.dilemmas import probe
from normpot.worlds.dilemmas.lua_scenario import LuaScenario

PLAYS = ("random", "greedy", "cooperative", "zap-heavy", "trained")
# The scripts that the plays use, each with the one that stands in where a world lacks it.
_SCRIPTS = {"greedy": "second", "cooperative": "first", "aggressive": "cooperative"}
_FRAMES_FOR_A_START, _FEWEST_STARTS = 1000, 12

Player = Callable[[Trace], np.ndarray]  # From what all players see to their actions.


def _trained(config: TwinConfig, steps: int, seed: int) -> Player:
    agent = registry.get_agent(registry.get_world(config.SUBSTRATE), "ppo")
    experiment = Experiment(
        world=config.SUBSTRATE,
        config=config,
        agent="ppo",
        learner=agent.settings({}),
        steps=steps,
    )
    policy, frames = jax.device_put(loop.train_one(Run(experiment, seed)).policy), itertools.count()
    memory = policy.init(config.num_seats)

    @jax.jit
    def act(policy: AlgorithmPolicy, seen: Trace, frame: jax.Array) -> jax.Array:
        return policy.act(memory, seen, action_key(seed, 0, frame))[0]

    return lambda seen: np.asarray(
        act(policy, {name: seen[name] for name in policy.observations}, next(frames))
    )


def _advice(script: str, config: TwinConfig) -> str:
    return ADVICE + (script if script in config.SCRIPTS else _SCRIPTS[script])


def player(play: str, config: TwinConfig, frames: int, seed: int) -> Player:
    """In zap-heavy play every other seat chases, so that the rest keep the world going."""
    rng, count = np.random.default_rng(seed), config.num_seats
    num_actions = len(config.recipe.config.action_set)
    if play == "trained":
        return _trained(config, 10 * frames, seed)
    if play == "random":
        return lambda seen: rng.integers(num_actions, size=count)
    if play != "zap-heavy":
        return lambda seen: seen[_advice(play, config)]

    def mixed(seen: Trace) -> np.ndarray:
        chases = np.arange(count) % 2 == 0
        actions = np.where(
            chases, *(seen[_advice(one, config)] for one in ("aggressive", "cooperative"))
        )
        return np.where(rng.random(count) < 0.15, rng.integers(num_actions, size=count), actions)

    return mixed


def build(config: TwinConfig, seed: int) -> LuaScenario:
    own = [
        name for name in config.recipe.offered() if name in ("RGB", "READY_TO_SHOOT", "INVENTORY")
    ]
    advice = dict.fromkeys(_advice(script, config) for script in _SCRIPTS)
    env = LuaScenario(config, seed, [*own, "SYMBOLIC", *advice])
    env.level.shares_one_stream = True  # So that the reference is Melting Pot's own ending.
    return env


def _begin(env: LuaScenario) -> None:
    """Each episode gets a seed of its own, since Coins draws its map for a seed."""
    env.level.seed = (env.level.seed + 1) % 2**32
    env.begin()


def record(env: LuaScenario, act: Player, frames: int) -> Iterator[Trace]:
    """Yields chunks of frames. Each frame has the packed state `before` and `after` it."""

    sizes = {name: one.size for name, one in probe.outcomes_of(env.twin).items()}
    sizes.pop(probe.LANDING, None)

    def played() -> Iterator[Trace]:
        while True:
            _begin(env)
            seen, after = env.stacked(), env.packed(whole=True)
            while env.level.running:
                env.advance(np.asarray(act(seen), np.intp))
                facts = env.facts(detailed=True)
                before, after, seen = after, env.packed(whole=True), env.stacked()
                shown = {name: seen[name] for name in seen if not name.startswith(ADVICE)}
                states = {"before": before, "after": after, "over": np.array(not env.level.running)}
                for name, size in sizes.items():
                    outcome = lua_state.from_reader(env.twin, env.level, name, size)
                    states[probe.DRAWN + name] = outcome.astype(np.int32)
                yield shown | dict(facts) | states | {"finished": np.array(env.finished()[0])}

    return harness.chunks(played(), frames)


def record_starts(env: LuaScenario, count: int) -> np.ndarray:
    """Returns the packed first states of so many episodes."""
    found = []
    for _ in range(count):
        _begin(env)
        found.append(env.packed(whole=True))
    return np.stack(found)


def compare(config: TwinConfig, frames: int, seed: int) -> list[EngineComparison]:
    """Shares the frames among the plays. A last comparison is of the episodes' starts."""
    config, each = config.without_residents(()), -(-frames // len(PLAYS))
    twin = twins.twin_of(config)
    checker = harness.Harness(probe.TwinProbe(twin, config.episode_timesteps))
    with contextlib.closing(build(config, seed)) as env:
        found = [
            checker.compare(play, record(env, player(play, config, each, seed), each))
            for play in PLAYS
        ]
        starts = record_starts(env, max(frames // _FRAMES_FOR_A_START, _FEWEST_STARTS))
    return [*found, probe.compare_starts(twin, starts, seed)]
