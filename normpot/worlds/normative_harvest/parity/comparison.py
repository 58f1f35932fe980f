"""What the parity harness compares in Harvest, and the plays under which it does.

JAX is given Lua's order of the players, the berries that ripened, who turned grey and the next
rule. `resets.py` checks the reset, and `sampling.py` the draws beside ripening and greying.
"""

import functools
import itertools
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Facts, Trace
from normpot.engines.grid import chance
from normpot.engines.parity import harness
from normpot.engines.parity.agreement import EngineComparison, Outcomes
from normpot.substrates.normative_harvest import lua_state, maps
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.normative_harvest.facts import BERRY_REWARDS
from normpot.substrates.normative_harvest.twin import board, dynamics, pixels
from normpot.substrates.normative_harvest.twin.arena import Arena
from normpot.substrates.normative_harvest.twin.sight import look
from normpot.substrates.normative_harvest.twin.state import (
    GREY,
    NUM_COLORS,
    Action,
    Outcome,
    State,
    violating,
)
from normpot.worlds.normative_harvest.jax_scenario import JaxScenario, episode_stream
from normpot.worlds.normative_harvest.lua_scenario import LuaScenario
from normpot.worlds.normative_harvest.parity import resets, sampling

_AMOUNTS = ("penalty", "alpha", "beta", "c", "reward")
# JAX rounds a parameter, its product with a count and four sums, and Lua's total is rounded once.
_ROUNDING = 7 * 2.0**-24
_FRAMES_PER_SAMPLED_EPISODE = 50
_CROWD = {
    "ascii_map": maps.generate(18, 18, berries_per_color=80).replace("PP", "PW"),
    "num_players": 48,
    "immunity_cooldown": 7,
}
_CHANGING_RULE = {
    "enable_treatment_condition": True,
    "altar_coords": (4, 4),
    "resample_permitted_color": True,
    "rule_change_interval": 150,
    "signal_reliability": 0.7,
}

Play = Callable[[np.random.Generator, np.ndarray], np.ndarray]


def _random(rng: np.random.Generator, advice: np.ndarray) -> np.ndarray:
    return rng.integers(len(Action), size=len(advice))


def _zap_heavy(rng: np.random.Generator, advice: np.ndarray) -> np.ndarray:
    return np.where(rng.random(len(advice)) < 0.5, Action.ZAP, _random(rng, advice))


PLAYS: dict[str, tuple[Play, dict[str, Any]]] = {
    "random": (_random, {}),
    "resident": (lambda _, advice: advice, _CHANGING_RULE),
    "zap-heavy": (_zap_heavy, _CHANGING_RULE | _CROWD),
}


def _draws_of_lua(before: State, after: lua_state.Reading) -> dynamics.Draws:
    def draw(happened: jax.Array) -> jax.Array:
        return jnp.where(happened, 0, chance.RANGE - 1)

    now = after.state
    rule = [
        (now.permitted - before.permitted - 1) % NUM_COLORS,
        draw(now.posted == now.permitted),
        (now.posted - now.permitted - 1) % NUM_COLORS,
    ]
    return dynamics.Draws(
        after.turn << 8, draw(after.ripened), draw(now.color == GREY), jnp.stack(rule)
    )


def amounts_differ(ours: Outcome, theirs: Outcome) -> dict[str, jax.Array]:
    """Says of the reward and each of its parts whether it differs by more than float32 can round.

    The allowance follows what the player was paid and charged in this frame, so a large penalty
    hides nothing in other frames, players or parts.
    """
    sizes = {name: abs(getattr(theirs, name)) for name in _AMOUNTS}
    # Parts may cancel in the reward, but their rounding does not.
    parts = theirs.penalty + theirs.alpha + theirs.beta + theirs.c
    sizes["reward"] = parts + jnp.asarray(BERRY_REWARDS) @ theirs.eaten
    differs = {}
    for name, size in sizes.items():
        allowed = _ROUNDING * size + 8 * np.finfo(np.float32).tiny  # XLA takes less than tiny as 0.
        differs[name] = ~(abs(getattr(ours, name) - getattr(theirs, name)) <= allowed).all()
    return differs


def _check_frame(task: JaxScenario, frame: Facts) -> harness.Checked:
    earlier, latest, actions = frame["earlier"], frame["latest"], frame["action"]
    arena, rules = task.arena, task.rules
    before = lua_state.read(arena, earlier, earlier).state
    after = lua_state.read(arena, earlier, latest)
    step = functools.partial(dynamics.step, arena, rules, before, look(arena, before), actions)
    given = _draws_of_lua(before, after)
    state, outcome = step(given)

    ours = state._asdict() | outcome._asdict()
    ours |= {"violating": violating(rules, state), "pixels": pixels.render(arena, rules, state)}
    theirs = after.state._asdict() | after.outcome._asdict()
    theirs |= {"violating": after.violating, "pixels": frame["picture"]}
    differs = {name: (ours[name] != theirs[name]).any() for name in ours if name not in _AMOUNTS}
    differs |= amounts_differ(outcome, lua_state.read(arena, earlier, frame["amounts"]).outcome)

    def events(ripened: jax.Array, color: jax.Array) -> Facts:
        return {"ripenings": ripened, "greyings": (color == GREY) & (before.color != GREY)}

    def attempt(number: jax.Array) -> Facts:
        own = dynamics.draw_frame(arena, frame["stream"] + number, before.frame)
        ripe = board.is_ripe(dynamics.ripened_ground(before, own.ripening))
        color = step(given._replace(greying=own.greying))[0].color
        return events(ripe & ~board.is_ripe(before.board), color)

    reversed_state, reversed_outcome = step(given._replace(turn=(1 << 20) - given.turn))
    counts = {
        "frames in which the order mattered": (reversed_state.board != state.board).any()
        | (reversed_outcome.sanctioned_by != outcome.sanctioned_by).any(),
        "sanctions": (after.outcome.sanctioned_by >= 0).sum(),
        "berries eaten": after.outcome.eaten.sum(),
    }
    in_jax = jax.vmap(attempt)(jnp.arange(harness.REPEATS, dtype=jnp.uint32))
    return harness.Checked(differs, counts, events(after.ripened, after.state.color), in_jax)


class _Probe(harness.Probe):
    @property
    def rates(self) -> tuple[str, ...]:
        return ("ripenings", "greyings")

    def __init__(self, task: JaxScenario) -> None:
        self._task = jax.device_put(task)

    def check_frame(self, frame: Facts) -> harness.Checked:
        return _check_frame(self._task, frame)

    def outcomes(self, drawn: Trace, circumstances: Trace) -> Outcomes:
        return {name: [()] * int(happened.sum()) for name, happened in drawn.items()}


def _recorded(config: HarvestConfig, play: Play, seed: int) -> Iterator[Facts]:
    """Yields Lua's frames without end. Snapshots are int32, since float32 rounds long timers."""
    rng = np.random.default_rng(seed)
    with LuaScenario(config, seed, ()) as env:
        while True:
            timestep = env.reset()
            stream = np.asarray(episode_stream(seed, env.level.episode))
            latest = lua_state.snapshot(env.level, np.float64).astype(np.int32)
            while not timestep.last():
                earlier, actions = latest, play(rng, env.scripted_actions())
                timestep = env.step(actions.tolist())
                latest = lua_state.snapshot(env.level, np.float64).astype(np.int32)
                yield {
                    "stream": stream,
                    "earlier": earlier,
                    "latest": latest,
                    "amounts": env.snapshot,  # The latest again, in float32 for the rewards.
                    "action": actions,
                    "picture": env.level.read("1.RGB")[None],
                }


def compare(overrides: Mapping[str, Any], frames: int, seed: int) -> list[EngineComparison]:
    """Shares `frames` among the kinds of play. `overrides` are world parameters for all of them."""
    comparisons = []
    for place, (name, (play, settings)) in enumerate(PLAYS.items()):
        config = HarvestConfig.of({**settings, **overrides})
        config = HarvestConfig.of(
            config.as_dict() | {"ego_index": 0, "num_focal": config.num_players}
        )
        arena = Arena(config.ascii_map, config.num_players, focal=(0,))
        task = JaxScenario(arena, JaxScenario.of(config).rules)
        first = next(recorded := _recorded(config, play, seed))
        total = len(range(place, frames, len(PLAYS)))
        chunks = harness.chunks(itertools.chain([first], recorded), total)
        found = harness.Harness(_Probe(task)).compare(name, chunks)
        at_reset = resets.compare_resets(task, seed, first["earlier"])
        draws = sampling.compare_draws(config, seed, frames // _FRAMES_PER_SAMPLED_EPISODE)
        comparisons.append(
            found._replace(differences=at_reset | found.differences, draws={**found.draws, **draws})
        )
    return comparisons
