"""What a fact means, what shape it has, and where a Lua level tells of it."""

import dataclasses
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from normpot.core.errors import InputError, brief

Fields = Mapping[str, Any]  # Of one event.


@dataclasses.dataclass(frozen=True)
class Fact:
    """A fact of one frame. It is read from an `event`, an `attribute` or `objects`.

    Its shape is [P]; [P, K] with `kinds`; or [P, P] with `other`. Without a `player` it has no
    first axis. Lua numbers players and kinds from 1.

    Attributes:
      meaning: a line for `normpot list`.
      event: each event of this name adds to the fact.
      player: the event's field that holds the row's player; None for a fact of the whole world.
      other: its field that holds the column's player.
      kind: its field that holds one of `kinds`, by name or by number.
      kinds: the columns' names.
      amount: its field that holds what to add, in place of 1; without `kind` that may be a row.
      where: takes its fields, and says whether it counts.
      split: takes its fields, and yields others in their place, as for each side of a trade.
      attribute: "Component.name", a field or method of each avatar's component, or of the scene's.
      objects: count the objects in this state, in whose name {player} and {kind} are numbers.
      dtype: by default float64 for an `amount` or an `attribute`, and otherwise int32.
    """

    meaning: str
    event: str | None = None
    _: dataclasses.KW_ONLY
    player: str | None = "player_index"
    other: str | None = None
    kind: str | None = None
    kinds: tuple[str, ...] = ()
    amount: str | None = None
    where: Callable[[Fields], object] | None = None
    split: Callable[[Fields], Iterable[Fields]] | None = None
    attribute: str | None = None
    objects: str | None = None
    dtype: type | None = None

    @property
    def sources(self) -> list[str]:
        """Empty for a fact that its world works out in another way."""
        return [one for one in (self.event, self.attribute, self.objects) if one]

    @property
    def axes(self) -> tuple[str | int, ...]:
        """Its shape, with "P" for the number of players."""
        players = ("P",) * (bool(self.player) + bool(self.other))
        return (*players, len(self.kinds)) if self.kinds else players

    def zeros(self, num_players: int) -> np.ndarray:
        shape = [num_players if axis == "P" else int(axis) for axis in self.axes]
        return np.zeros(shape, self.dtype or (float if self.amount or self.attribute else np.int32))


# Every world has these.
COMMON = {
    "frame": Fact("From 1.", player=None),
    "action": Fact("The one taken."),
    "reward": Fact("The world's own."),
    "transfer": Fact("Pay or fines from institutions."),
    "position": Fact("Where it stands.", kinds=("column", "row")),
    "present": Fact("It is not removed, frozen, dead or an empty slot."),
}


def _fault(name: object, fact: object) -> str | None:
    if not (isinstance(name, str) and name.isidentifier()):
        return "needs a name of letters, digits and underscores"
    if name in (*COMMON, "shaping", "mark", "timed_out"):
        return "is one that normpot makes; give it another name"
    if not isinstance(fact, Fact):
        return f"must be a normpot.Fact, not {brief(fact)}"
    if len(fact.sources) != 1:
        return "needs exactly one of event, attribute and objects"
    if not isinstance(fact.kinds, tuple | list) or (fact.kind and not fact.kinds):
        return "needs kinds, a tuple with a name for each column"
    if name == "excused" and fact.axes != ("P",):
        return "is read by the metric peace, so it needs one value for each player"
    if fact.other and (fact.kinds or not fact.player):
        return "is a relation, so it needs a player and takes no kinds"
    if fact.event and fact.kinds and not (fact.kind or fact.amount):
        return "has kinds, so it needs kind, the event's field that says which"
    if not all(one is None or callable(one) for one in (fact.where, fact.split)):
        return "takes functions of an event's fields as where and split"
    if fact.attribute and not re.fullmatch(r"\w+\.\w+", fact.attribute):
        return "needs an attribute of the form Component.name"
    wanted = sorted(["{player}"] * bool(fact.player) + ["{kind}"] * bool(fact.kinds))
    if fact.objects and sorted(re.findall(r"\{\w*\}?|[}\s]", fact.objects)) != wanted:
        return "needs a state's name with {player} unless player=None, and {kind} if it has kinds"
    return None


def checked(table: Any) -> dict[str, Fact]:
    """Returns a user's table of facts, or says what is wrong with it."""
    if not hasattr(table, "items"):
        raise InputError(f"facts must be a dict from names to normpot.Fact, not {brief(table)}")
    for name, fact in table.items():
        if fault := _fault(name, fact):
            raise InputError(f"the fact {name} {fault}")
    return dict(table.items())
