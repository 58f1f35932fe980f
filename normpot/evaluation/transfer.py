"""Lets a checkpoint play in another world than its own, if its players see and act alike there."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

from etils import epy

from normpot.core import population
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.parameters import flattened
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    from normpot.agents import checkpoints
    from normpot.engines.pure import world as jax_world

_MAP = "ascii_map"


class _Interface(NamedTuple):
    """What one learner sees and can do in a world, apart from what institutions add."""

    shapes: Mapping[str, tuple[int, ...]]
    num_actions: int
    actions: list[dict[str, int]] | None  # What each one does, in a world that has Lua.


@functools.lru_cache(maxsize=64)
def _interface(name: str, config: WorldConfig, view: str) -> _Interface:
    world, actions = get_world(name), None
    if world.rules.lua and meltingpot_import.is_installed():
        actions = [dict(action) for action in world.lua.definition(config, 0).action_set]
    if world.rules.jax and not config.why_not_on_jax():
        spec = jax_world.JaxWorld.of(world, config, [view]).spec
        shapes = {name: value.shape[1:] for name, value in spec.observations.items()}
        return _Interface(shapes, spec.num_actions, actions)
    names = world.players.observations
    shown = names and [name for name in names if name not in config.withheld_observations]
    with world.lua.scenario(config, 0, shown) as scenario:
        shapes = {name: spec.shape for name, spec in scenario.observation_spec()[0].items()}
    return _Interface(shapes, len(actions or ()), actions)


def _misfit(saved: checkpoints.Checkpoint, world: World, config: WorldConfig) -> str | None:
    """Says why a checkpoint of another world cannot play in this one, if it cannot."""
    if not saved.policy.compiles:
        return "its players are made for that world alone"
    view = "RGB" if "RGB" in (saved.policy.observations or ()) else "SYMBOLIC"
    there = _interface(saved.world, saved.trained_under.ungoverned.all_focal, view)
    here = _interface(world.name, config.ungoverned.all_focal, view)
    is_alike = there.shapes.get("SYMBOLIC", ()) == here.shapes.get("SYMBOLIC")
    if is_alike and saved.trained_under.symbols != config.symbols:
        return f"the channels of SYMBOLIC show other things in {world.name}"
    for name, shape in there.shapes.items():
        if name not in here.shapes:
            return f"{world.name} lacks its observation {name}"
        if shape != here.shapes[name]:
            return f"{name} has the shape {shape} there and {here.shapes[name]} in {world.name}"
    mean_alike = there.actions == here.actions or None in (there.actions, here.actions)
    if there.num_actions != here.num_actions or not mean_alike:
        return f"{world.name} has other actions"
    return None


def check_fits(
    saved: checkpoints.Checkpoint, name: object, world: World, config: WorldConfig
) -> None:
    """Raises `InputError` if a checkpoint is from a world with other observations or actions.

    Args:
      saved: the checkpoint.
      name: what to call it in the error.
      world: where it is to play or to train on.
      config: the parameters of that world.
    """
    if saved.world != world.name and (reason := _misfit(saved, world, config)):
        raise InputError(f"{name} was trained in {saved.world}, and {reason}; use it there")


def parameters(
    saved: checkpoints.Checkpoint, world: World, overrides: Mapping[str, Any]
) -> dict[str, Any]:
    """Returns the parameters of a checkpoint's training, as they hold in a world.

    Args:
      saved: the checkpoint.
      world: where it is to play.
      overrides: what the user sets there.

    Returns:
      In its own world, all of them. Another world keeps its own map and defaults, and takes the
      institutions, the population and those of its parameters that were set in training.
    """
    values = saved.config
    if saved.world != world.name:
        trained, given = saved.trained_under, flattened(overrides)
        shared = set(world.config.names()) - {_MAP}
        values = {
            key: given.get(key, value) if key in shared else value
            for key, value in trained.changes().items()
            if key in shared or key not in trained.names()
        }
    return population.with_checkpoints(values, saved.background)
