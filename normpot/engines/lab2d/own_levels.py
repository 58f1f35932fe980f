"""Makes a world's `LuaRules` from the definition of a level that lies outside normpot."""

import dataclasses
import os
import pathlib
from collections.abc import Callable, Collection, Mapping
from typing import Any

import dm_env

from normpot.core.config import WorldConfig
from normpot.core.environment import Facts
from normpot.core.errors import InputError
from normpot.core.facts import Fact, checked
from normpot.core.world import LuaRules
from normpot.engines.lab2d import builder, events, tables
from normpot.engines.lab2d.definition import Definition
from normpot.engines.lab2d.fact_reader import FactReader


class _Scenario(tables.TableEnvironment):
    _measured = False

    def __init__(
        self,
        definition: Definition,
        config: WorldConfig,
        seed: int,
        names: Collection[str],
        facts: Mapping[str, Fact],
    ) -> None:
        if taken := [name for name in definition.columns if name.lower() in facts]:
            raise InputError(f"the observation {taken[0]} is a fact already; rename one of the two")
        self._reader = FactReader(facts, definition.settings["numPlayers"])
        probed = definition._replace(settings=definition.settings | self._reader.settings())
        super().__init__(probed.level(seed), definition.columns, names)
        self.config, self._frame = config, 0

    def hold_out(self, episode: int) -> None:
        self._measured = True  # The world's own metrics may read its facts.

    def begin(self) -> None:
        super().begin()
        self._frame = 0

    def advance(self, actions: Any) -> None:
        super().advance(actions)
        self._frame += 1

    def facts(self, detailed: bool) -> Facts:
        if not (detailed or self._measured):
            return {}
        return {**super().facts(True), **self._reader.read(self.level, events.decoded(self))}

    def finished(self) -> list[bool]:
        """A level that stops before its time was ended by its rules."""
        ended = not self.level.running and self._frame < self.config.episode_timesteps
        return [ended] * self.level.num_players


@dataclasses.dataclass(frozen=True)
class _Builders:
    define: Callable[[Any, int], Definition]
    folder: pathlib.Path
    table: Mapping[str, Fact]

    def facts(self, config: WorldConfig) -> Mapping[str, Fact]:
        return self.table

    def definition(self, config: WorldConfig, seed: int) -> Definition:
        return self.define(config, seed)._replace(folder=self.folder)

    def scenario(
        self,
        config: WorldConfig,
        seed: int,
        observations: Collection[str] | None,
        pictures: bool = False,
    ) -> builder.LevelEnvironment:
        definition = self.definition(config, seed)
        offered = (*definition.columns, *tables.PICTURES)
        names = tables.chosen(observations, offered, offered if pictures else definition.columns)
        return _Scenario(definition, config, seed, names, self.table)

    def substrate(
        self, config: WorldConfig, seed: int, observations: Collection[str] | None
    ) -> dm_env.Environment:
        return builder.as_substrate(self.scenario(config, seed, observations, pictures=True))


def lua_rules(
    definition: Callable[[Any, int], Definition],
    folder: str | os.PathLike[str],
    facts: Mapping[str, Fact] | None = None,
) -> LuaRules:
    """Returns the rules of a world whose Lua modules lie in `folder`.

    Args:
      definition: takes the world's parameters and a seed. Its level publishes STATE.PLAYERS, with a
        row for each player: the reward, and then the observations in the definition's `columns`.
      folder: holds the modules.
      facts: the further facts that the level's events and its state give.

    Returns:
      What `Rules` takes as `lua`.
    """
    path = pathlib.Path(folder).resolve()
    if not path.is_dir():
        raise InputError(f"there is no folder {path} of Lua modules")
    builders = _Builders(definition, path, checked({} if facts is None else facts))
    return LuaRules(
        builders.definition,
        builders.scenario,
        builders.substrate,
        folder=path,
        facts=builders.facts,
    )
