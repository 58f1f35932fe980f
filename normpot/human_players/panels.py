"""What a world shows beside its picture, and the keys that play it. Nothing here draws."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from normpot.core.policy import Policy
from normpot.engines.lab2d.sprites import Color
from normpot.evaluation.matches import Match

INK, FAINT = (232, 234, 238), (150, 156, 168)
GOOD, BAD, WARM, COOL = (110, 210, 130), (245, 105, 95), (245, 185, 70), (105, 175, 250)


class Key(NamedTuple):
    """Keys of different groups can be held together, and their actions then add up."""

    names: Sequence[str]  # As pygame spells them.
    actions: Sequence[int]  # One for each name.
    label: str
    group: str = ""


class Heading(NamedTuple):
    text: str


class Row(NamedTuple):
    label: str
    value: str = ""
    color: Color = INK


class Bar(NamedTuple):
    label: str
    share: float
    value: str
    color: Color = COOL


class Chart(NamedTuple):
    """Lines over time. A value of None leaves a gap."""

    lines: Mapping[str, tuple[Color, Sequence[float | None]]]
    low: float
    high: float


class Picture(NamedTuple):
    pixels: np.ndarray
    height: int


Widget = Heading | Row | Bar | Chart | Picture


class Panel:
    about = ""  # One line that says what is going on.
    keys: Sequence[Key] = ()
    player_view = "WORLD.RGB"  # What somebody who plays sees at first.
    frames_per_second = 8

    def __init__(self, match: Match, policy: Policy) -> None:
        """The match has begun."""
        self.match, self.config = match, match.env.config
        self.env: Any = match.env.scenario

    def note(self, by_hand: int | None) -> None:
        """Takes in the frame just played. `by_hand` is the seat that a person played in it."""

    def size(self) -> tuple[int, int]:
        """Returns the world's width and height in cells."""
        raise NotImplementedError

    def positions(self) -> dict[int, tuple[int, int]]:
        """Returns x and y for each seat that somebody is in."""
        raise NotImplementedError

    def legend(self) -> Mapping[str, Color | np.ndarray | str]:
        """Returns a colour, a sprite or a sign for each thing in the picture."""
        raise NotImplementedError

    def widgets(self, seat: int) -> list[Widget]:
        raise NotImplementedError
