"""Settings that are left to a search: a range of numbers, or a list of choices."""

import dataclasses
import math
from collections.abc import Collection, Mapping
from typing import Any

from normpot.core import governance
from normpot.core.errors import InputError, brief
from normpot.core.numbers import real_number
from normpot.studies.design.reading import within
from normpot.studies.design.settings import RunSettings

KEYS = ("low", "high", "log", "choices")
_DIGITS = 3


@dataclasses.dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool
    whole: bool = False  # The setting takes whole numbers.

    @property
    def extremes(self) -> tuple[Any, ...]:
        return self.low, self.high

    def at(self, share: float) -> float:
        """Returns the value at a `share` of the way from `low` to `high`."""
        if self.log:
            return float(self.low * (self.high / self.low) ** share)
        return self.low + share * (self.high - self.low)

    def share(self, value: float) -> float:
        """Undoes `at`."""
        if self.log:
            return math.log(value / self.low, self.high / self.low)
        return (value - self.low) / (self.high - self.low)

    def rounded(self, value: float) -> float:
        """Keeps the digits that tell it from its neighbours, so that people can quote it."""
        if self.whole:
            return round(value)
        size = min(value if self.log else math.inf, self.high - self.low)
        kept = round(value, _DIGITS - 1 - math.floor(math.log10(size)))
        return min(max(kept, self.low), self.high)


@dataclasses.dataclass(frozen=True)
class Choices:
    choices: tuple[Any, ...]

    @property
    def extremes(self) -> tuple[Any, ...]:
        return self.choices


Space = dict[str, Range | Choices]


def _of_table(table: Mapping[str, Any]) -> Range | Choices:
    if "choices" in table:
        choices = table["choices"]
        if len(table) > 1:
            raise InputError("give either choices, or low and high")
        if not (isinstance(choices, list) and 1 < len(set(map(repr, choices))) == len(choices)):
            raise InputError(
                f"choices must list two or more different values, not {brief(choices)}"
            )
        return Choices(tuple(choices))
    if not {"low", "high"} <= table.keys():
        raise InputError("a range needs low and high, as in { low = 0.5, high = 8, log = true }")
    low, high = (real_number(end, table[end], -math.inf, math.inf) for end in ("low", "high"))
    if low >= high:
        raise InputError(f"low ({low:g}) must be below high ({high:g})")
    if not isinstance(log := table.get("log", False), bool):
        raise InputError(f"log must be true or false, not {brief(log)}")
    if log and low <= 0:
        raise InputError("a log scale needs low to be above 0")
    return Range(low, high, log)


def gathered(flat: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Turns dotted keys such as `fine.amount.low` into ranges, unless they are `known` settings."""
    found: dict[str, Any] = {}
    tables: dict[str, dict[str, Any]] = {}
    for key, value in flat.items():
        setting, _, last = key.rpartition(".")
        is_institution = "." not in setting and governance.owns(key)
        if setting and last in KEYS and key not in known and not is_institution:
            tables.setdefault(setting, {})[last] = value
        else:
            found[key] = value
    for setting, table in tables.items():
        with within(setting):
            if setting in RunSettings.names():
                raise InputError("it is the same in every trial; sweep it, or give it arms")
            found[setting] = _of_table(table)
    return found


def space_of(values: Mapping[str, Any]) -> Space:
    return {key: one for key, one in values.items() if isinstance(one, Range | Choices)}


def fixed(values: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Puts `settings` in place of ranges. Any other range gets its first value."""
    chosen = {key: settings.get(key, one.extremes[0]) for key, one in space_of(values).items()}
    return {**values, **chosen}
