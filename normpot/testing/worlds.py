"""Checks that a world keeps the promises on which training and evaluation rely."""

import contextlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from normpot.core import plugins
from normpot.core.config import WorldConfig
from normpot.core.environment import Environment, Trace
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.engines.pure import stepwise
from normpot.evaluation import episodes, policies, purity
from normpot.evaluation.engines import choose_engine
from normpot.evaluation.environments import make_env
from normpot.evaluation.recorder import Recorder
from normpot.evaluation.results import summarize

_FRAMES = 100  # Of each episode, at most, unless episode_timesteps is given.


def environment_on(world: World, config: WorldConfig, engine: str, seed: int) -> Environment:
    """Returns the world with all its facts and a learner's observations, to step from Python."""
    experiment = Experiment(world.name, config)
    if engine == "jax":
        return stepwise.Stepwise(make_env(experiment, "jax"))
    names = world.players.observations
    return make_env(experiment, "lua", observations=names, seed=seed, all_facts=True)


def random_episode(
    world: World,
    config: WorldConfig,
    env: Environment,
    seed: int,
    number: int,
    actions_seed: int = 0,
) -> Trace:
    """Returns its facts and observations, after checking each frame's shapes."""
    rng, seats = np.random.default_rng(actions_seed), len(config.focal_players)
    recorder, state = Recorder(world, config, env, whole_trace=True), env.start(seed, number)
    seen = [env.observe(state)]
    for _ in range(env.episode_length):
        actions = rng.integers(env.num_actions, size=seats)
        state, transition = env.step(state, actions)
        if np.shape(transition.reward) != (seats,):
            raise InputError(f"its reward has shape {np.shape(transition.reward)}, not {(seats,)}")
        recorder.add(actions, transition)
        seen.append(env.observe(state))
        if transition.is_last:
            break
    observed = {f"observation {name}": np.array([one[name] for one in seen]) for name in seen[0]}
    for name, values in observed.items():
        if values.shape[1] != seats:
            raise InputError(f"its {name} has {values.shape[1]} rows, not {seats}")
    return recorder.trace() | observed


def _differences(first: Trace, second: Trace) -> Iterator[str]:
    return (name for name in first if not np.array_equal(first[name], second[name]))


def _check_engine(world: World, config: WorldConfig, engine: str) -> None:
    purity.check(Experiment(world.name, config), engine)
    with contextlib.closing(environment_on(world, config, engine, 0)) as env:
        first = random_episode(world, config, env, 0, 0)
        random_episode(world, config, env, 0, 1)
        again = random_episode(world, config, env, 0, 0)
    for name, values in first.items():
        if not np.isfinite(values).all():
            raise InputError(f"its {name} holds NaN or infinity")
    for name in _differences(first, again):
        raise InputError(f"its {name} differs when an episode is played again; reset all state")
    if engine == "jax":
        jax.clear_caches()  # What Python drew while it traced would otherwise be kept.
    with contextlib.closing(environment_on(world, config, engine, 0)) as env:
        for name in _differences(first, random_episode(world, config, env, 0, 0)):
            raise InputError(f"its {name} differs in a second build; draw only from the seed")

    script = policies.script(world.name, config, world.players.default_script)
    metrics = summarize(world, episodes.measured(world, config, script, 0, 1, engine))
    for name, metric in world.measures.metrics.items():
        if (value := metrics[name]) is not None and not metric.least <= value <= metric.most:
            raise InputError(f"its metric {name} is {value}, outside the range that it declares")


def check_world(world: str, **config: Any) -> None:
    """Plays a registered world at random on each of its engines, with these parameters.

    It checks that shapes fit the players, that every number is finite, that an episode repeats
    exactly, also in a second build, and that the metrics lie in their ranges.

    Args:
      world: its name.
      **config: its parameters.
    """
    record = get_world(world)
    parameters = record.config.of(config)
    if "episode_timesteps" not in config and not record.trace_metrics:
        parameters = parameters.replaced(
            {"episode_timesteps": min(parameters.episode_timesteps, _FRAMES)}
        )
    for engine in record.engines:
        choose_engine(record, parameters, engine)
        try:
            with plugins.blaming():
                _check_engine(record, parameters, engine)
        except InputError as error:
            raise type(error)(f"{world} on {engine}: {error}") from error
