"""A stock substrate on Melting Pot, with its facts."""

import functools
from collections.abc import Collection
from typing import Any

import dm_env
import numpy as np

from normpot.core.environment import Facts
from normpot.engines.lab2d import builder, events, probe, stock, tables
from normpot.engines.lab2d.definition import Definition
from normpot.engines.lab2d.fact_reader import FactReader
from normpot.substrates.stock import facts as stock_facts
from normpot.substrates.stock.config import StockConfig


def definition(config: StockConfig, seed: int) -> Definition:
    recipe = config.recipe
    return Definition(recipe.drawn(seed)[0], recipe.component_module, recipe.config.action_set)


def chosen(
    config: StockConfig,
    wanted: Collection[str] | None,
    default: Collection[str],
    also: Collection[str] = (),
) -> tuple[str, ...]:
    """Returns the observations `wanted`, of the substrate's own, the probe's and `also`."""
    offered = dict.fromkeys([*config.recipe.offered(), *probe.LOCATION, *also])
    return tuple(dict.fromkeys(tables.chosen(wanted, offered, default)))


def _player_probe(settings: stock.Settings) -> stock.Settings:
    return {"probe": True}


def _with_facts(probes: stock.Probes, reader: FactReader, level: stock.Settings) -> stock.Settings:
    return probes(level) | reader.settings() | {"additions": True}


class StockScenario(builder.LevelEnvironment):
    """A `dm_env.Environment` over lists with an entry for each focal player."""

    level: stock.StockLevel
    _measured = False

    def __init__(
        self,
        config: StockConfig,
        seed: int,
        observations: Collection[str],
        probes: stock.Probes = _player_probe,
    ) -> None:
        self._reader = FactReader(stock_facts.of(config), config.num_seats)
        probes = functools.partial(_with_facts, probes, self._reader)
        super().__init__(config.recipe.level(seed, probes), config.focal_players)
        self.config, self._from_lua = config, list(observations)
        kinds = {part["component"] for part in stock.components(self.level.settings)}
        self.has_zapper = "Zapper" in kinds

    def hold_out(self, episode: int) -> None:
        self._measured = True  # The level's own metrics read its facts.

    def begin(self) -> None:
        super().begin()
        self.players = probe.players(self.level)

    def advance(self, actions: np.ndarray) -> None:
        self.level.advance(actions)
        self.players, self._actions = probe.players(self.level), actions.astype(np.int32)

    def finished(self) -> list[bool]:
        by_rules = not self.level.running and self.read_property("ending.byRules") == "true"
        return [by_rules] * len(self._seats)

    def in_play(self) -> np.ndarray:
        return self.players.present[self._seats] > 0

    def facts(self, detailed: bool) -> Facts:
        players = self.players
        facts = {"reward": players.reward, "present": players.present > 0}
        if self.config.CAN_FREEZE:
            facts["frozen"] = self.level.read("STATE.FROZEN") > 0
            facts["present"] &= ~facts["frozen"]
        return facts | self.details(events.decoded(self)) if detailed or self._measured else facts

    def details(self, happened: list[tuple[str, dict[str, Any]]]) -> dict[str, Any]:
        """Returns the latest frame's facts beyond `reward` and `present`, given its events."""
        players = self.players
        present = players.present.astype(np.int32)
        x, y, facing = np.array(players[1:4], np.int32) * present
        position = np.array([x, y]).T + present[:, None] - 1  # An absent player is at -1, -1.
        facts = {"action": self._actions, "position": position, "facing": facing}
        fired = {"fired": players.zap_fired > 0} if self.has_zapper else {}
        return facts | fired | self._reader.read(self.level, happened)

    def stacked(self) -> builder.Stacked:
        seen = self.level.stacked(self._seats, self._from_lua)
        return seen | {"REWARD": self.players.reward[self._seats]}

    def reward_parts(self) -> list[dict[str, float]]:
        rewards = self.players.reward.tolist()
        return [{"reward": rewards[seat]} for seat in self._seats]

    def observation_spec(self) -> list[dict[str, dm_env.specs.Array]]:
        return [
            {name: self.level.spec(builder.lab2d_name(seat, name)) for name in self._from_lua}
            for seat in self._seats
        ]

    def size(self) -> tuple[int, int]:
        """Returns the map's width and height in cells."""
        height, width, _ = self.level.spec("WORLD.RGB").shape
        side = self.level.settings.get("spriteSize", 8)
        return width // side, height // side

    def observation_bounds(self) -> builder.Bounds:
        bounds: builder.Bounds = {"ORIENTATION": (0, 3), "POSITION": (0, np.array(self.size()) - 1)}
        return bounds | {"READY_TO_SHOOT": (0, 1)} if self.has_zapper else bounds


def scenario(config: StockConfig, seed: int, observations: Collection[str] | None) -> StockScenario:
    usual = config.recipe.config.individual_observation_names
    return StockScenario(config, seed, chosen(config, observations, usual))


def substrate(config: StockConfig, seed: int, observations: Collection[str] | None) -> Any:
    """Without POSITION or ORIENTATION it has no probe."""
    names = chosen(config, observations, config.recipe.offered())
    probes = _player_probe if set(names) - set(config.recipe.offered()) else None
    return builder.substrate(config.recipe.level(seed, probes), names)
