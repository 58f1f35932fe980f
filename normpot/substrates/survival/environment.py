"""Survival as a `dm_env.Environment`, with each player's totals to hand."""

import math
import zlib
from collections.abc import Collection
from typing import Any

import dm_env
import numpy as np

from normpot.core.environment import Facts
from normpot.engines.lab2d import boards, builder, tables
from normpot.engines.lab2d.components import component
from normpot.engines.lab2d.definition import Definition
from normpot.substrates.survival import looks, maps, symbolic, vocabulary
from normpot.substrates.survival.config import WildsConfig
from normpot.substrates.survival.vocabulary import COLUMNS, TOTALS, Action, Noise, Tile

_FULL = 100  # Health and hunger.
_CHECKSUM_BITS = 24  # Exact in a float32.
_ROUNDING = 1 + 1e-9  # Lua's sums and means may round upwards.


def _checksum(cells: str) -> int:
    return zlib.crc32(cells.encode()) >> (32 - _CHECKSUM_BITS)


def definition(config: WildsConfig, seed: int) -> Definition:
    rows = config.map(seed)
    cells = "".join(rows)
    wilds = component(
        "Wilds",
        **{key: value for key, value in config.as_dict().items() if value is not None},
        **{"tile": boards.codes(Tile), "act": boards.codes(Action), "sound": boards.codes(Noise)},
        **{"sight": vocabulary.SIGHT, "sounds_kept": vocabulary.SOUNDS_KEPT},
        **{"parts": vocabulary.REWARD_PARTS, "totals": TOTALS},
        columns=1 + sum(map(math.prod, COLUMNS.values())),
        side=len(rows),
        cells=[maps.LEGEND[char] for char in cells],
        checksum=_checksum(cells),
    )
    players = [looks.player(seat) for seat in range(config.num_agents)]
    board = boards.Board(len(rows), looks.layers(), players, vocabulary.SIGHT)
    rules = [wilds, component("WildsObserver")]
    actions = [{"act": action.value} for action in Action]
    return boards.definition("survival", board, rules, actions, config.episode_timesteps, COLUMNS)


class Wilds(tables.TableEnvironment):
    """The dead stay in their seats, and sense zeros. By default it makes no pictures."""

    def __init__(
        self, config: WildsConfig, seed: int, observations: Collection[str] | None = None
    ) -> None:
        names = tables.chosen(observations, (*COLUMNS, *tables.PICTURES, symbolic.NAME), COLUMNS)
        super().__init__(definition(config, seed).level(seed), COLUMNS, names)
        self.config, self.players_leave = config, config.num_agents > 1
        self._symbolic = symbolic.NAME in names

    def begin(self) -> None:
        if self.config.new_maps:
            cells = "".join(self.config.map(self.level.seed, self.level.episode + 1))
            self.write_property("nextMap.cells", " ".join(maps.LEGEND[char] for char in cells))
            self.write_property("nextMap.checksum", str(_checksum(cells)))
        super().begin()

    def stacked(self) -> builder.Stacked:
        seen = super().stacked()
        if self._symbolic:
            seen[symbolic.NAME] = symbolic.encode(*map(self.column, symbolic.SOURCES))
        return seen

    def observation_spec(self) -> list[dict[str, dm_env.specs.Array]]:
        added = {symbolic.NAME: dm_env.specs.Array((symbolic.SIZE,), np.float32, symbolic.NAME)}
        return [specs | added if self._symbolic else specs for specs in super().observation_spec()]

    def in_play(self) -> np.ndarray:
        return self.column("MAP")[:, 0] > 0  # The side of the map, which the dead do not sense.

    def observation_bounds(self) -> builder.Bounds:
        config, side = self.config, len(self.config.map(self.level.seed))
        parts = {
            "survival": (0, config.survival_reward),
            "food": (0, config.food_reward),
            "damage": (-2 * _FULL * config.damage_cost, 0),  # Pain at most doubles it.
            "speech": (0, config.speech_reward),
            "novelty": (0, config.novelty_reward),
        }
        least, most = _ROUNDING * np.array([parts[name] for name in vocabulary.REWARD_PARTS]).T
        loudest = vocabulary.Sound(
            kind=max(Noise),
            distance=config.hearing_radius,
            direction=360,
            source=config.num_agents,
            symbol=len(vocabulary.SYMBOLS),
            age=config.episode_timesteps,
        )
        return {
            "REWARD_PARTS": (least, most),
            "VISION": (0, max(Tile)),
            "SOUNDS": (0, loudest),
            "INNER": (0, [_FULL, _FULL, 1, max(vocabulary.FOODS), max(vocabulary.FOODS)]),
            "POSE": (0, [side - 1, side - 1, len(vocabulary.STEPS) - 1]),
            symbolic.NAME: (-1, 1),
            "MAP": (0, [side, 2**_CHECKSUM_BITS - 1]),
        }

    def reward_parts(self) -> list[dict[str, float]]:
        rows = self.level.read("STATE.PLAYERS").reshape(self.level.num_players, -1)
        names = vocabulary.REWARD_PARTS
        # They follow the reward. Adding 0 turns a damage of -0.0 into 0.0.
        amounts = (rows[:, 1 : 1 + len(names)] + 0.0).tolist()
        return [dict(zip(names, row, strict=True)) for row in amounts]

    def finished(self) -> list[bool]:
        self._read_table()
        dead: list[bool] = (~self.in_play()).tolist()
        return dead

    def facts(self, detailed: bool) -> Facts:
        alive = self.in_play()
        facts = {"present": alive, "excused": ~alive}  # No player can harm another.
        if detailed:
            inner = self.column("INNER")
            facts |= {"position": self.column("POSE")[:, :2].astype(int)}
            facts |= {"health": inner[:, 0], "hunger": inner[:, 1]}
            facts |= {"reward_parts": self.column("REWARD_PARTS")}
        return facts

    def totals(self) -> list[dict[str, float]]:
        rows = self.level.read("STATE.TOTALS").reshape(self.level.num_players, -1).tolist()
        return [dict(zip(TOTALS, row, strict=True)) for row in rows]


def substrate(config: WildsConfig, seed: int, observations: Collection[str] | None) -> Any:
    if observations is None:
        observations = (*COLUMNS, *tables.PICTURES)
    return builder.as_substrate(Wilds(config, seed, observations))
