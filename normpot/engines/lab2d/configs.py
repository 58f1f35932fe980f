"""Configs in Melting Pot's form, of its substrates and of our worlds, and its builder for them."""

import contextlib
import functools
import os
from collections.abc import Sequence
from typing import Any

from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, brief, unknown
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.engines.lab2d import builder, meltingpot_import, own_configs, stock
from normpot.engines.lab2d.components import component

_ROLE = "default"


@functools.lru_cache(maxsize=16)
def _specs(name: str, config: WorldConfig) -> dict[str, Any]:
    world, specs = get_world(name), meltingpot_import.load("meltingpot.utils.substrates.specs")
    with world.lua.substrate(config.ungoverned.unseated, 0, None) as env:
        seen, actions = dict(env.observation_spec()[0]), env.action_spec()
    del seen["COLLECTIVE_REWARD"]  # Melting Pot adds it.
    return {
        "action_set": tuple(world.lua.definition(config, 0).action_set),
        "individual_observation_names": [name for name in seen if not name.startswith("WORLD.")],
        "global_observation_names": [name for name in seen if name.startswith("WORLD.")],
        "action_spec": specs.action(actions[0].num_values),
        "timestep_spec": specs.timestep(seen),
        "default_player_roles": (_ROLE,) * len(actions),
    }


def _parameters(world: World, config: Any, **changes: Any) -> WorldConfig:
    return world.config.of({name: config[name] for name in world.config.names()} | changes)


@functools.cache
def _config_class() -> Any:
    base: Any = meltingpot_import.load("ml_collections").ConfigDict

    class Config(base):
        """Its specs follow its parameters, since those decide which observations there are."""

        def __setitem__(self, key: str, value: Any) -> None:
            super().__setitem__(key, value)
            world = get_world(self["world"]) if "lab2d_settings_builder" in self else None
            if world and key in world.config.names():
                with contextlib.suppress(InputError):  # Others may yet change. `build` checks.
                    self.update(_specs(world.name, _parameters(world, self)))

    return Config


def get_config(substrate: str, **parameters: Any) -> Any:
    """Returns a new `ConfigDict` to edit: Melting Pot's own, or one like it for a world of ours.

    Args:
      substrate: the name of one of Melting Pot's substrates, or of a world of ours.
      **parameters: they replace the config's entries of those names.

    Returns:
      The config. Any function that takes a world's name also takes an edited stock config.
    """
    meltingpot_import.require()
    world = get_world(substrate)
    if name := getattr(world.config, "SUBSTRATE", None):  # It has a config of Melting Pot's.
        known = stock.config_of(name)
        for key in (key for key in parameters if key not in known):
            raise unknown("entry", key, known)
        return stock.config_of(name, parameters)
    if "lua" not in world.engines:
        raise InputError(f"{substrate} has no Lua level, so Melting Pot cannot build it")
    if nested := [name for name in world.config.names() if "." in name]:
        raise InputError(f"a config cannot hold {nested[0]}, which is nested; use normpot.build")
    config = world.config.of(parameters)
    fields = config.as_dict() | _specs(world.name, config) | {"valid_roles": frozenset({_ROLE})}
    result = _config_class()(fields | {"world": world.name}, type_safe=False)
    result.lab2d_settings_builder = functools.partial(build, world.name)
    return result.lock()


def build_from_config(config: Any, *, roles: Sequence[str] | None = None) -> Any:
    """Returns the `Substrate` that Melting Pot's own builder makes. It needs no TensorFlow.

    That builder takes no seed, rebuilds at each reset and renders everything.

    Args:
      config: what `get_config` returned.
      roles: one for each player. The default is the config's.

    Returns:
      The substrate.
    """
    if not own_configs.is_config(config):
        raise InputError(f"give a config from normpot.get_config, not {brief(config)}")
    roles = config.default_player_roles if roles is None else roles
    return meltingpot_import.load("meltingpot.substrate").build_from_config(config, roles=roles)


def build(name: str, roles: Sequence[str], config: Any) -> Any:
    """Returns the settings of a world's level, as the `build` of Melting Pot's substrates does."""
    world = get_world(name)
    if strange := set(roles) - {_ROLE}:
        raise InputError(f"unknown role {min(strange)!r}; every seat has the role {_ROLE!r}")
    parameters = _parameters(world, config, **{world.lua.players_parameter: len(roles)})
    settings, module, _, columns, _ = world.lua.definition(parameters, 0)
    if columns:
        listed = [{"name": name, "shape": shape} for name, shape in columns.items()]
        scene = settings["simulation"]["scene"]
        scene["components"].append(component("Columns", columns=listed))
    settings["simulation"].setdefault("prefabs", {})
    package = os.path.relpath(builder.LUA_FOLDER.parent, meltingpot_import.root())
    return settings | {"levelName": "lua", "levelDirectory": package, "componentModule": module}
