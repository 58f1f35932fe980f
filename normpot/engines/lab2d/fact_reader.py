"""Reads a table of facts from a level: from its events, and through `lua/engine/fact_probe.lua`."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import cloudpickle
import numpy as np

from normpot.core.errors import InputError, brief
from normpot.core.facts import Fact, Fields
from normpot.engines.lab2d.builder import Level


def _number(fields: Fields, field: str, count: int, names: Sequence[str] = ()) -> int:
    """Returns the index of the player or kind in an event's field."""
    value = fields[field]
    if value in names:
        return names.index(value)
    if value not in range(1, count + 1):
        allowed = f"a number from 1 to {count}" + f" or one of {', '.join(names)}" * bool(names)
        raise ValueError(f"its {field} is {brief(value)}, and not {allowed}")
    return int(value) - 1


class FactReader:
    """It skips the facts that name no source."""

    def __init__(self, table: Mapping[str, Fact], num_players: int) -> None:
        self._table = {name: fact for name, fact in table.items() if fact.sources}
        self._num_players = num_players
        self._zeros = {name: fact.zeros(num_players) for name, fact in self._table.items()}
        self._by_event: dict[str, list[str]] = {}
        self._probed: dict[str, slice] = {}
        start = 0
        for name, fact in self._table.items():
            if fact.event:
                self._by_event.setdefault(fact.event, []).append(name)
            else:
                self._probed[name] = slice(start, start := start + self._zeros[name].size)

    def __reduce__(self) -> tuple[Callable[..., "FactReader"], tuple[Any, ...]]:
        """A table may hold lambdas."""
        return _restored, (cloudpickle.dumps(self._table), self._num_players)

    def settings(self) -> dict[str, str]:
        """Returns those that the level needs in order to be read."""
        words = []
        for name in self._probed:
            fact = self._table[name]
            if fact.objects:
                counts = self._num_players if fact.player else 1, len(fact.kinds) or 1
                cells = itertools.product(*(range(1, count + 1) for count in counts))
                words += [f"#{fact.objects.format(player=row, kind=kind)}" for row, kind in cells]
            else:
                words.append(f"{fact.attribute}:{self._zeros[name].size}")
        return {"factProbe": " ".join(words)} if words else {}

    def read(self, level: Level, happened: Sequence[tuple[str, Fields]]) -> dict[str, np.ndarray]:
        """Returns the facts of the latest frame, given its events."""
        facts = {name: zeros.copy() for name, zeros in self._zeros.items()}
        for event, fields in happened:
            for name in self._by_event.get(event, ()):
                try:
                    self._add(self._table[name], fields, facts[name])
                except (KeyError, TypeError, ValueError) as error:
                    cause = f"it has no field {error}, only {', '.join(fields)}"
                    raise InputError(
                        f"the fact {name} cannot read the event {event}: "
                        f"{cause if isinstance(error, KeyError) else error}"
                    ) from None
        if self._probed:
            values = level.read("STATE.FACTS")
            if np.isnan(values).any():
                raise self._unreadable(values)
            for name, place in self._probed.items():
                facts[name].flat[:] = values[place]
        return facts

    def _add(self, fact: Fact, event: Fields, total: np.ndarray) -> None:
        for fields in fact.split(event) if fact.split else (event,):
            if fact.where and not fact.where(fields):
                continue
            players = (field for field in (fact.player, fact.other) if field)
            index = [_number(fields, field, self._num_players) for field in players]
            if fact.kind:
                index.append(_number(fields, fact.kind, len(fact.kinds), fact.kinds))
            total[tuple(index)] += np.asarray(
                fields[fact.amount] if fact.amount else 1, total.dtype
            )

    def _unreadable(self, values: np.ndarray) -> InputError:
        name = next(name for name, at in self._probed.items() if np.isnan(values[at]).any())
        fact = self._table[name]
        cause = f"no object of the level has the state {fact.objects}"
        if fact.attribute:
            cause = (
                f"neither the avatars nor the scene have a {fact.attribute} that gives numbers of "
                f"the shape {list(self._zeros[name].shape)}"
            )
        return InputError(f"the fact {name} cannot be read: {cause}")


def _restored(table: bytes, num_players: int) -> FactReader:
    return FactReader(cloudpickle.loads(table), num_players)
