"""Builds Melting Pot's own substrates, with our seeding and our fast reset."""

import copy
import functools
import os
import random
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from normpot.core.errors import InputError, brief, unknown
from normpot.engines.lab2d import builder, meltingpot_import
from normpot.engines.lab2d.components import Prefab
from normpot.engines.lab2d.own_configs import OwnSubstrate

Settings = dict[str, Any]
Probes = Callable[[Settings], Settings]  # Returns the settings that ask for them.


class Edits(NamedTuple):
    """Changes to a substrate."""

    plain: Mapping[str, Any] = {}  # Of its config, by dotted names.
    constants: Mapping[str, Any] = {}  # Of every component of a kind, as in `Zapper.cooldownTime`.
    ascii_map: str | None = None


_NO_EDITS = Edits()


def names() -> list[str]:
    return sorted(meltingpot_import.load("meltingpot.configs.substrates").SUBSTRATES)


def config_of(name: str, plain: Mapping[str, Any] = _NO_EDITS.plain) -> Any:
    """Returns a new copy of a substrate's Melting Pot config, with these plain settings."""
    if isinstance(name, OwnSubstrate):
        config = name.config()
    elif isinstance(name, str) and name in names():
        config = meltingpot_import.load("meltingpot.configs.substrates").get_config(name)
    else:
        raise unknown("substrate", name, names())
    if plain:
        config = copy.deepcopy(config)  # Its nested parts may be those of its module.
        config.update_from_flattened_dict(plain)
    return config


def components(settings: Settings) -> Iterator[Prefab]:
    """Yields the components of the scene, the avatars, the other objects and the prefabs."""
    simulation = settings["simulation"]
    prefabs = [simulation.get("scene"), *simulation["gameObjects"], *simulation["prefabs"].values()]
    for prefab in filter(None, prefabs):
        yield from prefab["components"]


class Recipe:
    """A stock substrate with its players' roles, from which levels are built."""

    component_module = "stock.level"

    def __init__(
        self,
        name: str,
        roles: Sequence[str] | None = None,
        episode_timesteps: int | None = None,
        edits: Edits = _NO_EDITS,
    ) -> None:
        self.name, self.edits = name, edits
        self.config = config_of(name, edits.plain)
        self.default_roles = tuple(self.config.default_player_roles)
        self.roles = self.default_roles if roles is None else self._checked(roles)
        self._frames = episode_timesteps

    def __getstate__(self) -> dict[str, Any]:
        """Melting Pot's config holds local functions, so it is looked up again."""
        return {name: one for name, one in vars(self).items() if name not in ("config", "example")}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, config=config_of(state["name"], state["edits"].plain))

    def _checked(self, roles: Any) -> tuple[str, ...]:
        if not (isinstance(roles, list | tuple) and roles):
            raise InputError(
                f"roles must be a list with a role for each player, not {brief(roles)}"
            )
        for role in roles:
            if not isinstance(role, str) or role not in self.config.valid_roles:
                raise unknown("role", role, sorted(self.config.valid_roles))
        return tuple(roles)

    def offered(self) -> list[str]:
        return [*self.config.individual_observation_names, *self.config.global_observation_names]

    def settings(self) -> Settings:
        """Returns the level's definition. Melting Pot may draw from Python's `random` for it."""
        try:
            theirs = self.config.lab2d_settings_builder(roles=self.roles, config=self.config)
        except (AssertionError, LookupError, TypeError, ValueError) as error:
            raise self._refusal(error) from error
        draft = meltingpot_import.load("ml_collections").ConfigDict(copy.deepcopy(theirs)).unlock()
        stock = meltingpot_import.load("meltingpot.utils.substrates.builder")
        stock.apply_prefab_overrides(draft)
        stock.maybe_build_and_add_avatar_objects(draft)
        # Unlike `to_dict`, this also converts what is inside lists.
        settings: Settings = stock._config_dict_to_dict(draft)
        if os.path.isabs(draft.levelDirectory):  # A user's own Lua.
            settings |= {"componentFolder": draft.levelDirectory, "stockLevel": draft.levelName}
        else:
            settings["stockLevel"] = f"{draft.levelDirectory}/{draft.levelName}".replace("/", ".")
        if self._frames is not None:
            settings["maxEpisodeLengthFrames"] = self._frames
        if self.edits.ascii_map is not None:
            settings["simulation"]["map"] = self.edits.ascii_map
        for constant, value in self.edits.constants.items():
            kind, _, key = constant.partition(".")
            for part in components(settings):
                if part["component"] == kind:
                    part["kwargs"] = part.get("kwargs", {}) | {key: value}
        return settings

    def drawn(self, seed: int) -> tuple[Settings, bool]:
        """Returns the settings for `seed`, and whether they depend on it."""
        callers = random.getstate()
        try:
            random.seed(seed)
            unused = random.getstate()
            return self.settings(), random.getstate() != unused
        finally:
            random.setstate(callers)

    @functools.cached_property
    def example(self) -> Settings:
        """The settings for seed 0, which all callers share and none may change."""
        return self.drawn(0)[0]

    def _refusal(self, error: Exception) -> InputError:
        """Lua's errors start with the place in its source, and end with a stack."""
        lines = re.split("stack trace-?back", str(error))[0].strip().splitlines() or [repr(error)]
        cause = re.sub(r"^.*(\.lua:\d+:|ERROR:\S*) ", "", lines[-1])[:200]
        if isinstance(error, IndexError) and len(self.roles) > len(self.default_roles):
            cause = "Melting Pot has too few colours or places for so many"
        if self.roles != self.default_roles:
            return InputError(
                f"{self.name} cannot seat these {len(self.roles)} role(s) ({cause}); "
                f"its default is {brief(self.default_roles)}"
            )
        return InputError(f"Melting Pot cannot build {self.name} with these settings: {cause}")

    def level(self, seed: int, probes: Probes | None = None) -> "StockLevel":
        changed = self.roles != self.default_roles or any(self.edits)
        if not (changed or isinstance(self.name, OwnSubstrate)):
            return StockLevel(self, seed, probes)
        # Substrates do not declare what they can take, and some find out only at the start.
        try:
            level = StockLevel(self, seed, probes)
            level.start()
        except (AssertionError, LookupError, RuntimeError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            raise self._refusal(error) from error
        level.episode, level.running = -1, False
        return level


def _layout_seed(seed: int, episode: int) -> str:
    return str(np.random.SeedSequence([seed, episode]).generate_state(1)[0])


class StockLevel(builder.Level):
    """A stock level. It is rebuilt for an episode only if its build draws random numbers.

    As in Melting Pot, what Python draws holds for all episodes, unless it `redraws`, and what Lua
    draws holds for one.
    """

    def __init__(self, recipe: Recipe, seed: int, probes: Probes | None = None) -> None:
        self._recipe, self._probes = recipe, probes
        settings = self._draw_settings(seed) | {"env_seed": _layout_seed(seed, 0)}
        super().__init__(settings, recipe.component_module, recipe.config.action_set, seed)
        self._drawn_in_lua = self.lab2d.read_property("stock.drawnAtBuild") == "true"

    def _draw_settings(self, seed: int) -> Settings:
        self.settings, self._drawn_in_python = self._recipe.drawn(seed)
        self._settings_seed = seed
        return self.settings | (self._probes(self.settings) if self._probes else {})

    def _load(self, flat: dict[str, str]) -> None:
        super()._load(flat)
        self._unplayed = True

    def start(self, episode: int | None = None) -> None:
        episode = self.episode + 1 if episode is None else episode
        flat, layout_seed = self._flat, _layout_seed(self.seed, episode)
        seed = int(layout_seed) if self.redraws and episode else self.seed
        if self._drawn_in_python and seed != self._settings_seed:
            flat = builder.flattened(self._draw_settings(seed), self._recipe.component_module)
        ready = self._unplayed and flat.get("env_seed") == layout_seed
        stale = flat is not self._flat or (self._drawn_in_lua and not ready)
        if stale and self._lab2d is not None:  # A closed level stays closed.
            self._load(flat | {"env_seed": layout_seed})
        self._settings_seed, self._unplayed = seed, False
        super().start(episode)
