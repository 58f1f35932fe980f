"""Builds a world for a loop of one's own."""

from __future__ import annotations

import os
from collections.abc import Collection
from typing import Any

from normpot.core import governance
from normpot.core.errors import warn
from normpot.core.numbers import checked_seed
from normpot.core.population import Member
from normpot.core.registry import get_world
from normpot.evaluation import governed, members
from normpot.interop import idle_settings


def build(
    world: str, seed: int = 0, *, observations: Collection[str] | None = None, **config: Any
) -> Any:
    """Returns a Melting Pot `Substrate` in which you act for every player.

    `world` may also be a Melting Pot config, edited or your own. Only the `observations` named are
    made; the default is all of them, or in a stock substrate those that Melting Pot makes.
    """
    record = get_world(world)
    if config.get("episode_timesteps", 0) is None:  # The world's own.
        del config["episode_timesteps"]
    parameters = record.config.of(config)
    env = record.lua.substrate(parameters, checked_seed(seed), observations)
    warn(idle_settings.of_substrate(parameters, observations))
    return env


def build_scenario(
    world: str, seed: int = 0, *, observations: Collection[str] | None = None, **config: Any
) -> Any:
    """Returns a `dm_env.Environment` with the residents inside. You act for the focal players."""
    from normpot.evaluation import scenarios

    record = get_world(world)
    parameters = record.config.of(config)
    env = scenarios.build(record, parameters, checked_seed(seed), observations)
    warn(idle_settings.of_scenario(parameters, observations))
    return env


def build_jax(world: str, *, view: str = "SYMBOLIC", **config: Any) -> Any:
    """Returns the scenario as pure `reset` and `step` functions. `view` may also be "RGB"."""
    from normpot.engines.pure.environment import environment_of
    from normpot.engines.pure.timesteps import WithTimesteps

    record = get_world(world)
    parameters = members.loaded(record, record.config.of(config))
    seats, withheld = len(parameters.focal_players), parameters.withheld_observations
    env = WithTimesteps(environment_of(record, parameters, view), seats, withheld)
    warn(idle_settings.of_scenario(parameters, None))
    return env


def load_actor(checkpoint: str | os.PathLike[str] | Member, seed: int = 0) -> Any:
    """Returns a checkpoint's policy as an `acme.Actor` for a scenario's focal players."""
    from normpot.agents import checkpoints

    saved = checkpoints.load(checkpoint)
    actor, world = saved.policy.actor(checked_seed(seed)), get_world(saved.world)
    if governance.EXTRA_ACTIONS in saved.config:
        from normpot.interop.renumbered import RenumberedActor

        unpadded = governed.unpadded_actions(world, world.config.of(saved.config))
        return RenumberedActor(actor, unpadded) if unpadded else actor
    return actor
