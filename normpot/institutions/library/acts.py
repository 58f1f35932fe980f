"""The acts that can be paid for or charged, written in terms of a world's facts.

| Act                       | Counts, for each player                                    |
| `ate`                     | That fact. Its kinds, or the other players, are summed.    |
| `eaten:red`               | One kind. A fact that names no kinds numbers them from 0.  |
| `zapped:received`         | The other side of a relation: how often others did it.     |
| `ate if apples_near < 3`  | The act, in the frames in which a fact is below a number.  |
"""

import re
from typing import NamedTuple, Self

from normpot.core.environment import Array, Facts
from normpot.core.errors import InputError, brief, unknown
from normpot.core.institution import Spec

RECEIVED = "received"
_QUANTITY = r"([^\W\d]\w*)(?:\s*:\s*(\w+))?"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"
_ACT = re.compile(rf"\s*{_QUANTITY}(?:\s+if\s+{_QUANTITY}\s*([<>])\s*({_NUMBER}))?\s*")


def parts_of(fact: str, facts: Facts, spec: Spec) -> tuple[str, ...]:
    """Returns what may follow a fact's name and a colon: its kinds, or else `received`."""
    if kinds := dict(spec.kinds).get(fact):
        return tuple(re.sub(r"\W", "_", kind) for kind in kinds)
    if facts[fact].ndim <= facts["reward"].ndim:
        return ()
    columns = facts[fact].shape[-1]
    return (RECEIVED,) if columns == spec.num_players else tuple(map(str, range(columns)))


def is_of_the_world(fact: str, facts: Facts, spec: Spec) -> bool:
    """Returns whether a fact has one number for the whole world, or one for each of its kinds."""
    return bool(facts[fact].ndim - (fact in dict(spec.kinds)) < facts["reward"].ndim)


def is_of_each_player(fact: str, facts: Facts) -> bool:
    """Returns whether a fact has one number or one row for each player."""
    shape, usual = facts[fact].shape, facts["reward"].shape
    return usual in (shape, shape[:-1])


class Quantity(NamedTuple):
    """A fact, or one part of it."""

    fact: str
    part: str | None = None

    def __str__(self) -> str:
        return f"{self.fact}:{self.part}" if self.part else self.fact

    def of(self, facts: Facts, spec: Spec) -> Array:
        """Returns its value for each player, or one for all. `facts` may be a whole trace."""
        value, parts = facts[self.fact], parts_of(self.fact, facts, spec)
        if is_of_the_world(self.fact, facts, spec):  # It gets one row, which stands for all.
            value = value[..., None, :] if parts else value[..., None]
        elif not is_of_each_player(self.fact, facts):
            raise InputError(f"{self.fact} is neither one number, nor one or a row for each player")
        extra_axes = value.ndim - facts["reward"].ndim
        if self.part and self.part not in parts:
            if self.part.isdecimal() and extra_axes == 1 and int(self.part) < value.shape[-1]:
                return value[..., int(self.part)]
            raise unknown(f"part of {self.fact}:", self.part, parts or ["none"])
        if not self.part:
            return value.sum(axis=-1) if extra_axes else value
        return value.sum(axis=-2) if parts == (RECEIVED,) else value[..., parts.index(self.part)]

    @property
    def words(self) -> str:
        if self.part == RECEIVED:
            return f'"{self.fact}" that others do to it'
        return f'"{self.fact}"' + f' of the kind "{self.part}"' * bool(self.part)


class Act(NamedTuple):
    """A quantity, which may count only while another is below or above a threshold."""

    quantity: Quantity
    condition: Quantity | None = None
    sign: str = "<"
    threshold: float = 0

    @classmethod
    def parse(cls, text: str) -> Self:
        """Reads an act as the module's table writes it, or raises `InputError`."""
        if not (found := _ACT.fullmatch(text)):
            raise InputError(
                f'{brief(text)} is no act; write one like "ate", "eaten:red", "zapped:received" or '
                '"ate if apples_near < 3", with < or >'
            )
        fact, part, other, its_part, sign, number = found.groups()
        if not other:
            return cls(Quantity(fact, part))
        return cls(Quantity(fact, part), Quantity(other, its_part), sign, float(number))

    def __str__(self) -> str:
        when = f" if {self.condition} {self.sign} {self.threshold:g}" if self.condition else ""
        return f"{self.quantity}{when}"

    @property
    def facts(self) -> tuple[str, ...]:
        return self.quantity.fact, *([self.condition.fact] if self.condition else [])

    def counted(self, facts: Facts, spec: Spec) -> Array:
        """Returns how much of it each player did, in one frame or in each frame of a trace."""
        amounts = self.quantity.of(facts, spec)
        if amounts.shape != facts["reward"].shape:
            raise InputError(f"{self.quantity} is of the whole world, and no act of a player's")
        if not self.condition:
            return amounts
        level = self.condition.of(facts, spec)
        return amounts * (level < self.threshold if self.sign == "<" else level > self.threshold)

    @property
    def words(self) -> str:
        """The act as the object of "for each"."""
        if not self.condition:
            return self.quantity.words
        side = "below" if self.sign == "<" else "above"
        return f"{self.quantity.words} while {self.condition.words} is {side} {self.threshold:g}"
