"""Spatial memory: one map, with what each cell looked like and what followed a step onto it."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from normpot.agents.brain.long_term import NAMES, count, number
from normpot.agents.brain.perception import Cell
from normpot.substrates.survival.maps import MAX_SIDE
from normpot.substrates.survival.vocabulary import FOODS, SIGHT, Tile

_IS_GROUND = np.arange(len(Tile) + 1) < Tile.MOB
_IS_FOOD = np.isin(np.arange(len(Tile) + 1), FOODS)
_TILES = {name: tile for tile, name in NAMES.items()} | {None: 0}
_STALE = 100  # Ticks in which a sighting of food, or of its absence, loses most of its weight.
_USUALLY_THERE = 0.6


class SpatialMemory:
    """The arrays are indexed by y and x. Its size is the map's, which bounds it."""

    def __init__(self, side: int, checksum: int) -> None:
        self.side, self.checksum = side, checksum
        wide, inside = (side + 2 * SIGHT,) * 2, np.s_[SIGHT:-SIGHT, SIGHT:-SIGHT]
        # With a margin, so that a view can be copied in whole.
        self._wide = tile, food, seen_at = np.zeros(wide, int), np.zeros(wide, int), np.zeros(wide)
        self.tile, self.food, self.seen_at = tile[inside], food[inside], seen_at[inside]
        self.outcomes: dict[Cell, tuple[float, int]] = {}  # Their sum, and the visits.
        self.harms, self.trodden = np.zeros((side, side)), np.zeros((side, side), bool)
        self.begin_life()

    def begin_life(self) -> None:
        self.seen_at[:] = -np.inf

    def see(self, patch: np.ndarray, position: Cell, time: int) -> None:
        (x, y), (tile, food, seen_at) = position, self._wide
        window = np.s_[y : y + len(patch), x : x + len(patch)]
        np.copyto(tile[window], patch, where=_IS_GROUND[patch])
        np.copyto(food[window], patch, where=_IS_FOOD[patch])
        seen_at[window] = time

    def credit(self, cell: Cell, outcome: float, visits: int = 1) -> None:
        total, before = self.outcomes.get(cell, (0.0, 0))
        self.outcomes[cell] = total + outcome, before + visits
        self.trodden[cell[1], cell[0]] = True
        # The + 1 keeps one unlucky visit from counting in full.
        self.harms[cell[1], cell[0]] = max(-(total + outcome) / (before + visits + 1), 0)

    def harm(self, cell: Cell) -> float:
        return self.harms.item(cell[1], cell[0]) if cell in self.outcomes else 0.0

    def chance_of_food(self, time: int) -> np.ndarray:
        fresh = np.exp((self.seen_at - time) / _STALE)
        chance = fresh * (self.tile == self.food) + (1 - fresh) * _USUALLY_THERE
        return np.where(self.food > 0, chance, 0)

    def as_json(self) -> dict[str, Any]:
        cells = {}
        for y, x in np.argwhere(self.tile).tolist():
            total, visits = self.outcomes.get((x, y), (0.0, 0))
            looks = {"tile": NAMES[self.tile[y, x]], "food": NAMES.get(self.food[y, x])}
            cells[f"{x},{y}"] = looks | {"reward_sum": total, "visits": visits}
        return {"side": self.side, "checksum": self.checksum, "cells": cells}

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        if count(stored["side"]) > MAX_SIDE:
            raise ValueError("its map is too large")
        memory = cls(stored["side"], count(stored["checksum"]))
        for key, cell in stored["cells"].items():
            x, y = (count(int(part)) for part in key.split(","))
            memory.tile[y, x], memory.food[y, x] = _TILES[cell["tile"]], _TILES[cell["food"]]
            if count(cell["visits"]):
                memory.credit((x, y), number(cell["reward_sum"]), cell["visits"])
        return memory
