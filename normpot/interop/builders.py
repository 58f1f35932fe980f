"""Builds a world for a loop of one's own."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Collection
from typing import Any

from etils import epy

from normpot.core import governance, registry
from normpot.core.config import WorldConfig
from normpot.core.environment import VIEWS
from normpot.core.errors import unknown, warn
from normpot.core.experiment import Experiment
from normpot.core.numbers import checked_seed
from normpot.core.policy import Actor
from normpot.core.population import Member
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.evaluation import governed, members, purity
from normpot.evaluation.environments import make_env
from normpot.interop import idle_settings

with epy.lazy_imports():  # `import normpot` loads this module, and must stay quick.
    import dm_env

    from normpot.agents import checkpoints
    from normpot.engines.lab2d import builder
    from normpot.engines.pure import timesteps
    from normpot.evaluation import scenarios
    from normpot.interop import renumbered


def _substrate(
    world: World, config: WorldConfig, seed: int, observations: Collection[str] | None
) -> dm_env.Environment:
    """Returns the world's own substrate, or under institutions a scenario with every seat focal."""
    if not config.governance:
        return world.lua.substrate(config.unseated, seed, observations)
    config = config.all_focal
    if observations is None:
        with contextlib.closing(world.lua.substrate(config.ungoverned, seed, None)) as own:
            usual = [name for name in own.observation_spec()[0] if name != "COLLECTIVE_REWARD"]
        observations = [*usual, *governed.observations(world, config)]
    return builder.as_substrate(scenarios.build(world, config, seed, observations))


def build(
    world: str, seed: int = 0, *, observations: Collection[str] | None = None, **config: Any
) -> dm_env.Environment:
    """Returns a Melting Pot `Substrate` in which you act for every player.

    Args:
      world: a world's name, or a Melting Pot config, edited or your own.
      seed: decides its episodes.
      observations: the names of those to make. The default is all of them, or in a stock substrate
        those that Melting Pot makes.
      **config: the world's parameters, and `institutions` with their dotted keys.

    Returns:
      The substrate. Its time steps and actions are lists with an entry for each player.
    """
    record = get_world(world)
    if config.get("episode_timesteps", 0) is None:  # The world's own.
        del config["episode_timesteps"]
    parameters = record.config.of(config)
    env = _substrate(record, parameters, checked_seed(seed), observations)
    warn(idle_settings.of_substrate(parameters, observations))
    return env


def build_scenario(
    world: str, seed: int = 0, *, observations: Collection[str] | None = None, **config: Any
) -> dm_env.Environment:
    """Returns a `dm_env.Environment` with the background inside. You act for the focal players.

    Args:
      world: as in `build`.
      seed: decides its episodes.
      observations: the names of those to make. The default is what a player usually gets.
      **config: as in `build`, and the population, such as `num_focal` and `background`.

    Returns:
      The scenario. Its time steps and actions are lists with an entry for each focal player.
    """
    record = get_world(world)
    parameters = record.config.of(config)
    env = scenarios.build(record, parameters, checked_seed(seed), observations)
    warn(idle_settings.of_scenario(parameters, observations))
    return env


def build_jax(world: str, *, view: str = "SYMBOLIC", **config: Any) -> timesteps.WithTimesteps:
    """Returns the scenario as pure `reset` and `step` functions, for `jit` and `vmap`.

    Args:
      world: the name of a world that runs on JAX.
      view: "SYMBOLIC" or "RGB".
      **config: as in `build_scenario`.

    Returns:
      An object whose `reset(key)` and `step(state, actions)` each return a state and a
      `dm_env.TimeStep`. Actions, rewards and observations have a leading axis of focal players.
    """
    if view not in VIEWS:
        raise unknown("view", view, VIEWS)
    registry.refresh()
    record = get_world(world)
    parameters = members.loaded(record, record.config.of(config))
    experiment = Experiment(record.name, parameters)
    pure = make_env(experiment, "jax", observations=[view])
    purity.check(experiment, "jax", views=[view])
    env = timesteps.WithTimesteps(pure, parameters.withheld_observations)
    warn(idle_settings.of_scenario(parameters, None))
    return env


def load_actor(checkpoint: str | os.PathLike[str] | Member, seed: int = 0) -> Actor:
    """Returns a checkpoint's policy as an `acme.Actor` for a scenario's focal players.

    Args:
      checkpoint: its file or folder, or what `train` returned.
      seed: decides the actor's random draws.

    Returns:
      The actor. Its `needs` names the observations that the scenario must make.
    """
    saved = checkpoints.load(checkpoint)
    actor, world = saved.policy.actor(checked_seed(seed)), get_world(saved.world)
    if governance.EXTRA_ACTIONS in saved.config:
        unpadded = governed.unpadded_actions(world, world.config.of(saved.config))
        return renumbered.RenumberedActor(actor, unpadded) if unpadded else actor
    return actor
