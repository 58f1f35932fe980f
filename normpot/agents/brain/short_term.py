"""Short-term memory: the last two seconds, at 20 ticks a second."""

import collections
import itertools
from typing import NamedTuple

from normpot.agents.brain.perception import Cell

LENGTH = 40
_RECENT = 12  # Ticks for which a cell counts as just visited.


class Moment(NamedTuple):
    """One action, and what came of it."""

    time: int
    action: int
    layer: int
    reward: float
    entered: Cell | None = None
    tags: tuple[str, ...] = ()  # What it stepped on, stood beside or ate.
    heard: tuple[int, ...] = ()  # Symbols, just before the action.
    choice: str | None = None  # A situation and the reflective goal that it took in it.


class ShortTermMemory:
    def __init__(self) -> None:
        self.moments: collections.deque[Moment] = collections.deque(maxlen=LENGTH)
        self.trail: collections.deque[Cell] = collections.deque(maxlen=_RECENT)

    def add(self, moment: Moment) -> None:
        self.moments.append(moment)
        if moment.entered:
            self.trail.append(moment.entered)

    def last(self, count: int) -> list[Moment]:
        """The newest comes first."""
        return list(itertools.islice(reversed(self.moments), count))

    def last_symbol(self) -> int:
        return next((moment.heard[0] for moment in reversed(self.moments) if moment.heard), 0)

    def last_meal(self) -> Moment | None:
        meals = (one for one in reversed(self.moments) if any("ate" in tag for tag in one.tags))
        return next(meals, None)
