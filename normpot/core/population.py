"""Who sits in a world's seats: how many are focal, and who plays the others.

num_focal = 2
background = ["defiant", "runs/one", "arm:control"]
"""

from __future__ import annotations

import dataclasses
import hashlib
import os
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any, Self

from normpot.core.errors import InputError
from normpot.core.parameters import Parameters, parameter

if TYPE_CHECKING:
    from normpot.core.experiment import Experiment

BACKGROUND = "background"
ARM = "arm:"  # Before the name of an arm of the same study.
MAX_SEATS = 1000


@dataclasses.dataclass(frozen=True)
class Member:
    """A script, a checkpoint, or the runs of an arm. At first only its name is known."""

    name: str
    checkpoint: bytes | None = dataclasses.field(default=None, repr=False)
    experiment: Experiment | None = dataclasses.field(default=None, repr=False)  # The arm's.
    seed_shift: int = 0  # From the seed of a run to that of the arm's run which it meets.

    @property
    def identity(self) -> str:
        """What it adds to a run's key. A path or an arm's name is no part of that."""
        if self.experiment:
            return f"{self.experiment.key}{self.seed_shift:+}"
        return hashlib.sha256(self.checkpoint).hexdigest()[:16] if self.checkpoint else self.name

    @property
    def is_arm(self) -> bool:
        return self.name.startswith(ARM)


def named(value: Any) -> Any:
    """Returns a setting as it is shown and stored: with members as their names."""
    if isinstance(value, tuple):
        return tuple(map(named, value))
    return value.name if isinstance(value, Member) else value


@dataclasses.dataclass(frozen=True)
class Keys(Parameters):
    """What a user sets. A world's own parameter of the same name comes first."""

    num_focal: int | None = parameter(
        None, "Seats for the policy, from ego_index on. Default: all.", 1, MAX_SEATS
    )
    ego_index: int = parameter(0, "The first of those seats, from 0.", 0, MAX_SEATS - 1)
    background: tuple[str, ...] = parameter(
        (), "Scripts and checkpoints for the other seats, in turn."
    )
    networks: tuple[int, ...] = parameter(
        (), "Which of a checkpoint's players take the focal seats, from 0.", 0, MAX_SEATS
    )


KEYS = tuple(Keys.names())


@dataclasses.dataclass(frozen=True)
class Population:
    num_focal: int | None = None
    background: tuple[Member, ...] = ()  # None at all leaves the other seats to a default script.
    networks: tuple[int, ...] = ()
    ego_index: int = 0

    def __bool__(self) -> bool:
        return bool(self.values())

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Takes `KEYS`, as text or typed. The background may also hold paths and members."""
        given = values.get(BACKGROUND) or ()
        items = [given] if isinstance(given, os.PathLike | Member) else given
        members = {}
        if isinstance(items, list | tuple):
            members = {one.name: one for one in items if isinstance(one, Member)}
            items = [
                os.fspath(one) if isinstance(one, os.PathLike) else named(one) for one in items
            ]
        keys = Keys.of({**values, BACKGROUND: items})
        if len(keys.background) > MAX_SEATS:
            raise InputError(f"background has over {MAX_SEATS:,} entries; list fewer")
        background = tuple(members.get(name, Member(name)) for name in keys.background)
        return cls(keys.num_focal, background, keys.networks, keys.ego_index)

    def values(self) -> dict[str, Any]:
        """It is empty at the defaults, so that such a world is stored as it always was."""
        return {key: getattr(self, key) for key in KEYS if getattr(self, key)}

    def as_dict(self) -> dict[str, Any]:
        return {key: named(value) for key, value in self.values().items()}

    def with_each(self, function: Callable[[Member], Member]) -> Self:
        return dataclasses.replace(self, background=tuple(map(function, self.background)))

    @property
    def checkpoints(self) -> dict[str, bytes]:
        """By name, for a file that must play again once they have moved."""
        return {one.name: one.checkpoint for one in self.background if one.checkpoint}


def with_checkpoints(values: Mapping[str, Any], checkpoints: Mapping[str, bytes]) -> dict[str, Any]:
    """Returns stored parameters with the `checkpoints` that were stored beside them put back."""
    if not checkpoints:
        return dict(values)
    members = [Member(name, checkpoints.get(name)) for name in values[BACKGROUND]]
    return {**values, BACKGROUND: members}
