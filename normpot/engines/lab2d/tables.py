"""Worlds that hand over all their players' observations as one table, in one call to Lua."""

import math
from collections.abc import Collection, Mapping
from typing import Any

import dm_env
import numpy as np

from normpot.core.environment import Facts
from normpot.core.errors import InputError, brief, unknown
from normpot.engines.lab2d.builder import Level, LevelEnvironment, Stacked, lab2d_name

Columns = Mapping[str, tuple[int, ...]]  # Each observation's shape, in the table's order.
PICTURES = ("RGB", "WORLD.RGB")


def as_names(wanted: Collection[str] | None) -> tuple[str, ...] | None:
    """Takes the observations that a user asks for: a name, several, or None for the usual ones."""
    if not isinstance(wanted, Collection | None):
        raise InputError(f"observations must be a list of names, not {brief(wanted)}")
    if wanted is None:
        return None
    return (wanted,) if isinstance(wanted, str) else tuple(wanted)


def chosen(
    wanted: Collection[str] | None, offered: Collection[str], default: Collection[str]
) -> tuple[str, ...]:
    if (names := as_names(wanted)) is None:
        return tuple(default)
    for name in names:
        if name not in offered:
            raise unknown("observation", name, offered)
    return names


class TableEnvironment(LevelEnvironment):
    """The caller acts for every player. STATE.PLAYERS has a row for each: its reward, then
    `columns`. Pictures are rendered only if they are among the `observations`.
    """

    def __init__(self, level: Level, columns: Columns, observations: Collection[str]) -> None:
        super().__init__(level, range(level.num_players))
        self._columns = columns
        self._pictures = [name for name in PICTURES if name in observations]
        self._cuts: dict[str, tuple[Any, tuple[int, ...] | None]] = {}
        self._places: dict[str, slice] = {}
        start = 0
        for name, shape in {"REWARD": (), **columns}.items():
            end = start + math.prod(shape)
            self._places[name] = slice(start, end)
            if name == "REWARD" or name in observations:
                cut = np.s_[:, start:end] if shape else np.s_[:, start]
                self._cuts[name] = cut, (level.num_players, *shape) if len(shape) > 1 else None
            start = end

    def _read_table(self) -> np.ndarray:
        self._table = self.level.read("STATE.PLAYERS").reshape(self.level.num_players, -1)
        return self._table

    def stacked(self) -> Stacked:
        table = self._read_table()
        seen = {
            name: table[cut].reshape(shape) if shape else table[cut]
            for name, (cut, shape) in self._cuts.items()
        }
        return seen | self.level.stacked(self._seats, self._pictures) if self._pictures else seen

    def column(self, name: str) -> np.ndarray:
        """Returns float[P, size] from the table that `stacked` last read, observed or not."""
        return self._table[:, self._places[name]]

    def facts(self, detailed: bool) -> Facts:
        """By default each column is a fact, under its name in lower case."""
        names = self._columns if detailed else ()
        count = self.level.num_players
        return {
            name.lower(): self.column(name).reshape(count, *self._columns[name]) for name in names
        }

    def observation_spec(self) -> list[dict[str, dm_env.specs.Array]]:
        specs = {
            name: dm_env.specs.Array(shape, np.float64, name)
            for name, shape in self._columns.items()
            if name in self._cuts
        }
        for name in self._pictures:
            specs[name] = self.level.spec(lab2d_name(0, name))
        return [dict(specs) for _ in self._seats]
