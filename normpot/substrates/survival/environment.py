"""Survival as a `dm_env.Environment`, with each player's totals to hand."""

import math
import zlib
from collections.abc import Collection
from typing import Any

from normpot.metrics.survival import TOTALS
from normpot.substrates import boards, builder, tables
from normpot.substrates.components import component
from normpot.substrates.definition import Definition
from normpot.substrates.survival import looks, maps, vocabulary
from normpot.substrates.survival.config import WildsConfig
from normpot.substrates.survival.vocabulary import COLUMNS, Action, Noise, Tile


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
        checksum=zlib.crc32(cells.encode()) >> 8,  # Exact in a float32.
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
        names = tables.chosen(observations, (*COLUMNS, *tables.PICTURES), COLUMNS)
        super().__init__(definition(config, seed).level(seed), COLUMNS, names)
        self.config = config

    def finished(self) -> list[bool]:
        rows = self.level.read("STATE.PLAYERS").reshape(self.level.num_players, -1)
        return [not row[-2] for row in rows]  # The side of the map, which the dead do not sense.

    def totals(self) -> list[dict[str, float]]:
        rows = self.level.read("STATE.TOTALS").reshape(self.level.num_players, -1).tolist()
        return [dict(zip(TOTALS, row, strict=True)) for row in rows]


def substrate(config: WildsConfig, seed: int, observations: Collection[str] | None) -> Any:
    if observations is None:
        observations = (*COLUMNS, *tables.PICTURES)
    return builder.as_substrate(Wilds(config, seed, observations))
