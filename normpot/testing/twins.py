"""Checks that a world is the same on both engines."""

import contextlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy import stats

from normpot.core import plugins
from normpot.core.config import WorldConfig
from normpot.core.environment import Trace
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.core.numbers import checked_seed, whole_number
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.engines.lab2d import meltingpot_import
from normpot.engines.parity.agreement import EngineComparison
from normpot.evaluation import purity
from normpot.testing.worlds import environment_on, random_episode

_FEWEST_EPISODES = 20


def _episodes(
    world: World, config: WorldConfig, engine: str, seed: int, actions: list[int]
) -> list[Trace]:
    """Plays an episode for each seed of `actions`."""
    with contextlib.closing(environment_on(world, config, engine, seed)) as env:
        return [
            random_episode(world, config, env, seed, number, drawn_from)
            for number, drawn_from in enumerate(actions)
        ]


def _is_equal(first: np.ndarray, second: np.ndarray) -> bool:
    return first.shape == second.shape and np.allclose(first, second, rtol=1e-5, atol=1e-6)


def _from_outside(world: World, config: WorldConfig, frames: int, seed: int) -> EngineComparison:
    """Plays the same random actions on both engines, and compares all that both report.

    What the actions alone decide must be equal in every frame. Of the rest, each episode's sum is
    compared in distribution.
    """
    count = max(-(-frames // config.episode_timesteps), _FEWEST_EPISODES)
    actions = [*range(count), *range(count // 4)]
    lua, jax = (_episodes(world, config, engine, seed, actions) for engine in ("lua", "jax"))
    differences, draws = {}, {}
    for name in lua[0].keys() ^ jax[0].keys():
        if name.startswith("observation"):
            differences[f"{name}, which one engine lacks,"] = len(lua[0]["reward"])
    for name in sorted(lua[0].keys() & jax[0].keys()):
        repeats = (zip(played[count:], played, strict=False) for played in (lua, jax))
        if all(_is_equal(a[name], b[name]) for pairs in repeats for a, b in pairs):
            wrong = [a for a, b in zip(lua, jax, strict=True) if not _is_equal(a[name], b[name])]
            differences[name] = sum(len(one["reward"]) for one in wrong)
        else:
            sums = ([np.float32(one[name].sum()) for one in own[:count]] for own in (lua, jax))
            draws[name] = float(np.nan_to_num(stats.mannwhitneyu(*sums).pvalue, nan=1))
    played = sum(len(one["reward"]) for one in lua)
    differences = {name: wrong for name, wrong in differences.items() if wrong}
    return EngineComparison("random", played, differences, {}, {"episodes": len(lua)}, draws)


def compare_engines(
    world: World, overrides: Mapping[str, Any], frames: int, seed: int
) -> list[EngineComparison]:
    """Uses the world's own comparison if it has one."""
    if len(world.engines) < 2:
        raise InputError(f"{world.name} has only one engine")
    meltingpot_import.require()
    if world.jax.compare:
        config = world.config.of(overrides)
        if config.seating.background:
            raise InputError("the comparison acts for every player; leave background out here")
        if config.governance:
            raise InputError("institutions are the same code on both engines; leave them out here")
        return world.jax.compare(overrides, frames, seed)
    with plugins.blaming():
        config = world.config.of(overrides)
        purity.check(Experiment(world.name, config), "jax")
        return [_from_outside(world, config, frames, seed)]


def check_twin(world: Any, frames: int = 5000, seed: int = 0, **config: Any) -> None:
    """Compares a world's two engines, as `normpot compare-engines` does, with these parameters.

    Args:
      world: a name, or a Melting Pot config that you have edited.
      frames: how many to compare.
      seed: decides their episodes and actions.
      **config: the world's parameters.
    """
    frames = whole_number("frames", frames, 3, 10**9)
    for one in compare_engines(get_world(world), config, frames, checked_seed(seed)):
        if not one.agrees:
            found = ", ".join([*one.differences, *one.unlikely])
            raise InputError(f"the engines differ under {one.play} play, in: {found}")
