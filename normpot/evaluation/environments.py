"""Builds the environment of an experiment: its world, its institutions and its background."""

from __future__ import annotations

from collections.abc import Collection, Mapping

import numpy as np
from etils import epy

from normpot.core.config import WorldConfig
from normpot.core.environment import Environment
from normpot.core.experiment import Experiment
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.evaluation import governed, policies

with epy.lazy_imports():  # A Lua world without institutions or a background needs no JAX.
    from normpot.engines.lab2d import environment as lua_world
    from normpot.engines.pure import world as jax_world
    from normpot.evaluation import compiled_background, populated, stepped_background
    from normpot.institutions import governed_level, wrapper

Names = Collection[str] | None  # Of observations. None stands for the world's usual ones.


def make_env(
    experiment: Experiment,
    engine: str,
    *,
    observations: Names = None,
    seed: int = 0,
    all_facts: bool = False,
    zeros: bool = True,
    options: Mapping[str, object] | None = None,
) -> Environment:
    """Returns the environment in which an experiment's focal players act.

    Training, evaluation, play and the adapters all get theirs here. The background is outermost,
    so its players meet the same institutions as the focal ones.

    Args:
      experiment: only its `world` and `config` are read.
      engine: "jax" or "lua".
      observations: the names of those that the focal players read. On JAX they choose the views.
      seed: on Lua, the level's seed. On JAX, `reset` and `start` take it instead.
      all_facts: on Lua, whether a step gives every fact, or only those that every metric needs.
      zeros: on Lua, whether an observation that this arm withholds is shown as zeros or refused.
      options: on Lua, what the focal policy brings to the scenario, such as its colonists.

    Returns:
      The environment. On Lua, close it afterwards.
    """
    world, config = get_world(experiment.world), experiment.config
    blank = {name for name in observations or () if zeros}
    options, observations = (
        dict(options or {}),
        _focal_observations(experiment, engine, observations),
    )

    background: populated.Background | None = None
    hidden: list[str] = []  # The observations that are made for the background alone.
    if config.seats_background:
        if engine == "jax":
            background = compiled_background.CompiledBackground.of(world, config)
        else:
            background = stepped_background.SteppedBackground(world, config)
            options = background.scenario_options(options)
        hidden = [name for name in background.observations if name not in (observations or ())]
    names = None if observations is None else [*observations, *hidden]

    env: Environment
    inside = governed.under_the_background(config)
    chain = governed.chain_of(world.name, config) if config.governance else None
    if engine == "jax":
        env = jax_world.JaxWorld.of(world, inside.ungoverned, policies.views_for(names))
        env = wrapper.GovernedEnvironment(env, chain) if chain else env
    else:
        env = on_lua = _on_lua(world, inside, seed, names, {*blank, *hidden}, all_facts, options)
        if chain:
            env = governed_level.GovernedLevel(on_lua, config.governance, chain)

    if background:
        unseen = frozenset(hidden).difference(governed.observations(world, config))
        focal = np.array(config.focal_players, np.int32)
        background.check_offered(env)
        env = populated.PopulatedEnvironment(env, background, focal, unseen)
    return env


def _focal_observations(experiment: Experiment, engine: str, wanted: Names) -> Names:
    """Returns what the world must make for the focal players: views on JAX, and names on Lua."""
    if engine == "jax":
        return policies.views_for(wanted)
    if wanted is None and experiment.config.seats_background:  # The background's are added to them.
        return governed.usual_on_lua(get_world(experiment.world), experiment.config)
    return wanted


def _on_lua(
    world: World,
    config: WorldConfig,
    seed: int,
    names: Names,
    blank_if_withheld: Collection[str],
    all_facts: bool,
    options: Mapping[str, object],
) -> lua_world.LuaEnvironment:
    """Returns the world on Melting Pot, without its institutions but with the facts they read."""
    withheld = config.withheld_observations
    zeros = {name: withheld[name] for name in withheld if name in blank_if_withheld}
    if names is not None:
        not_made = {
            *zeros,
            *governed.observations(world, config),
            *governed.action_mask(world, config),
        }
        names = [name for name in dict.fromkeys(names) if name not in not_made]
    scenario = world.lua.scenario(config.ungoverned, seed, names, **options)
    is_governed = bool(config.governance)
    return lua_world.LuaEnvironment(scenario, zeros, all_facts or is_governed, is_governed)
