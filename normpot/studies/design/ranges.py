"""Settings that are left to a search: a range of numbers, or a list of choices."""

import dataclasses
import math
from collections.abc import Collection, Iterator, Mapping
from typing import Any

import numpy as np

from normpot.core import governance
from normpot.core.errors import InputError, brief, within
from normpot.core.numbers import literal, real_number
from normpot.core.parameters import RANGE_KEYS, parsed
from normpot.training.settings import RunSettings

KEYS = RANGE_KEYS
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
        return min(max(round(value, self._decimals(value)), self.low), self.high)

    def _decimals(self, value: float) -> int:
        size = min(value if self.log else math.inf, self.high - self.low)
        return 0 if self.whole else _DIGITS - 1 - math.floor(math.log10(size))

    def values(self) -> Iterator[float]:
        """Yields each value that `rounded` can return, from the lowest up."""
        before, value = -math.inf, self.rounded(self.low)
        while value > before:
            yield value
            step = 10 ** -self._decimals(value)
            # Half a step is tried first, since a bound may lie between two rounded values.
            nexts = (self.rounded(min(value + part * step, self.high)) for part in (0.5, 1))
            before, value = value, next((one for one in nexts if one > value), value)


@dataclasses.dataclass(frozen=True)
class Choices:
    choices: tuple[Any, ...]

    @property
    def extremes(self) -> tuple[Any, ...]:
        return self.choices


@dataclasses.dataclass(frozen=True)
class Entries:
    """One range for every entry of an institution's list or table of numbers."""

    low: float
    high: float
    entries: bool = True  # It tells a stored search's space from one with a `Range`.

    extremes = ()


Space = dict[str, Range | Choices]
AnySpace = Mapping[str, Range | Choices | Entries]


def _of_table(table: Mapping[str, Any]) -> Range | Choices:
    if "choices" in table:
        choices = table["choices"]
        choices = literal(choices) if isinstance(choices, str) else choices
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
    if not isinstance(log := parsed(bool, table.get("log", False)), bool):
        raise InputError(f"log must be true or false, not {brief(log)}")
    if log and low <= 0:
        raise InputError("a log scale needs low to be above 0")
    return Range(low, high, log)


def setting_of(key: str, known: Collection[str]) -> str | None:
    """Returns the setting whose range a dotted key is part of.

    Args:
      key: a key such as `fine.amount.low`.
      known: the settings' own dotted names, which are never part of a range.

    Returns:
      A name such as `fine.amount`, or None if the key is no part of a range.
    """
    setting, _, last = key.rpartition(".")
    is_institution = "." not in setting and governance.owns(key)
    return setting if setting and last in KEYS and key not in known and not is_institution else None


def gathered(flat: Mapping[str, Any], known: Collection[str]) -> dict[str, Any]:
    """Turns dotted keys such as `fine.amount.low` into ranges, unless they are `known` settings."""
    found: dict[str, Any] = {}
    tables: dict[str, dict[str, Any]] = {}
    for key, value in flat.items():
        if setting := setting_of(key, known):
            tables.setdefault(setting, {})[key.rpartition(".")[2]] = value
        else:
            found[key] = value
    for setting, table in tables.items():
        with within(setting):
            if setting in RunSettings.names():
                raise InputError("it is the same in every trial; sweep it, or give it arms")
            one, field = _of_table(table), governance.field_of(setting)
            is_whole = field and field.has_entries and setting.endswith(f".{field.name}")
            if isinstance(one, Range) and is_whole and one.log:
                raise InputError("the entries of a list or a table take no log scale")
            found[setting] = (
                Entries(one.low, one.high) if isinstance(one, Range) and is_whole else one
            )
    return found


def holds(space: AnySpace, settings: Mapping[str, Any]) -> bool:
    """Returns whether every number among the settings lies within its range."""
    for key, one in space.items():
        value = settings[key]
        numbers = value.values() if isinstance(value, dict) else np.ravel(value)
        if not (isinstance(one, Choices) or all(one.low <= own <= one.high for own in numbers)):
            return False
    return True


def space_of(values: Mapping[str, Any]) -> AnySpace:
    return {key: one for key, one in values.items() if isinstance(one, Range | Choices | Entries)}


def fixed(values: Mapping[str, Any], settings: Mapping[str, Any]) -> dict[str, Any]:
    """Puts `settings` in place of ranges. Any other gets its first value, or else its default."""
    space = space_of(values)
    chosen = {key: one.extremes[0] for key, one in space.items() if one.extremes} | dict(settings)
    return {
        k: chosen[k] if k in space else v
        for k, v in values.items()
        if k in chosen or k not in space
    }
