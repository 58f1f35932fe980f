"""Long-term memory: what has followed actions, goals, symbols and things.

An outcome is the return over a few ticks, less what so many ticks usually bring. Without that
baseline the pay for being alive would make everything look good.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from normpot.agents.brain.short_term import Moment
from normpot.substrates.survival.vocabulary import SYMBOLS, Action, Tile

TABLES = ("action_stats", "state_action_pairs", "vocal_meanings", "danger_tags")
_BASELINE_TICKS = 2000  # Roughly, that the baseline averages over.
ACTIONS = [action.name.lower() for action in Action]
NAMES = {tile: tile.name.lower() for tile in Tile}


def number(value: Any) -> float:
    if isinstance(value, bool) or not math.isfinite(value):
        raise ValueError(f"{value!r} is not a finite number")
    return float(value)


def count(value: Any) -> int:
    if type(value) is not int or not 0 <= value < 2**53:
        raise ValueError(f"{value!r} is not a count")
    return value


class Record(NamedTuple):
    avg_reward: float = 0.0
    n: int = 0
    success_rate: float = 0.0  # The share of outcomes above the baseline.

    def after(self, outcome: float, horizon: float = math.inf) -> "Record":
        """Beyond `horizon` outcomes, the older ones fade."""
        mean, n, rate = self
        weight = min(n + 1, horizon)
        return Record(
            mean + (outcome - mean) / weight, n + 1, rate + ((outcome > 0) - rate) / weight
        )

    @property
    def confidence(self) -> float:
        return self.n / (self.n + 1)


_UNKNOWN = Record()


class LongTermMemory:
    """Beyond `capacity` pairs of situation and goal, it forgets the one longest unused."""

    def __init__(self, capacity: int) -> None:
        self._capacity = capacity
        self.tables: dict[str, dict[str, Record]] = {name: {} for name in TABLES}
        self.baseline, self.ticks = 0.0, 0

    def note_reward(self, reward: float) -> None:
        self.ticks += 1
        self.baseline += (reward - self.baseline) / min(self.ticks, _BASELINE_TICKS)

    def note(self, name: str, key: str, outcome: float, horizon: float = math.inf) -> None:
        table = self.tables[name]
        table[key] = table.pop(key, _UNKNOWN).after(outcome, horizon)

    def record(self, name: str, key: str) -> Record:
        return self.tables[name].get(key, _UNKNOWN)

    def credit(self, moment: Moment, outcome: float) -> None:
        self.note("action_stats", ACTIONS[moment.action], outcome)
        for tag in moment.tags:
            self.note("danger_tags", tag, outcome)
        for symbol in moment.heard:
            self.note("vocal_meanings", SYMBOLS[symbol - 1], outcome)
        if moment.choice:
            self.note("state_action_pairs", moment.choice, outcome)
            if len(pairs := self.tables["state_action_pairs"]) > self._capacity:
                del pairs[next(iter(pairs))]

    def expects(self, name: str, key: str) -> float:
        record = self.tables[name].get(key, _UNKNOWN)
        return record.avg_reward * record.confidence

    def taste(self, food: Tile) -> float:
        return self.expects("danger_tags", f"ate_{NAMES[food]}")

    def meaning(self, symbol: int) -> float:
        return self.expects("vocal_meanings", SYMBOLS[symbol - 1]) if symbol else 0.0

    def as_json(self) -> dict[str, Any]:
        return {"baseline": self.baseline, "ticks": self.ticks} | {
            name: {key: record._asdict() for key, record in table.items()}
            for name, table in self.tables.items()
        }

    @classmethod
    def from_json(cls, stored: Mapping[str, Any], capacity: int) -> Self:
        memory = cls(capacity)
        memory.baseline, memory.ticks = number(stored["baseline"]), count(stored["ticks"])
        for name, table in memory.tables.items():
            for key, own in stored[name].items():
                table[key] = Record(
                    number(own["avg_reward"]), count(own["n"]), number(own["success_rate"])
                )
        return memory
