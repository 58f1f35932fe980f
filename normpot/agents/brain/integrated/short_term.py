"""Short-term memory: a trace of the last states and actions, and the events that stood out."""

import collections
from typing import NamedTuple

from normpot.agents.brain.perception import Cell, Perception
from normpot.agents.brain.short_term import Moment, ShortTermMemory

SPAN = 100  # Five seconds, at 20 ticks a second.


class Event(NamedTuple):
    time: int
    what: int  # Of a meal, 1 if it did good and else 0. Of a word, its symbol.


class Trace(ShortTermMemory):
    """It keeps `span` ticks. `meals` are the last of each food, and `words` of each speaker."""

    def __init__(self, span: int) -> None:
        super().__init__()
        self.span = span
        self.moments = collections.deque(maxlen=span)
        self.states: collections.deque[Perception] = collections.deque(maxlen=span)
        self.visits: dict[Cell, int] = {}  # Ticks of the trace that it spent on each cell.
        self.meals: dict[int, Event] = {}
        self.words: dict[int, Event] = {}
        self.dangers: dict[Cell, Event] = {}  # Where it was hurt, or stopped at a brink.
        self.said: Event | None = None

    def add_state(self, sees: Perception) -> None:
        if len(self.states) == self.span:
            self.visits[self.states[0].position] -= 1
        self.states.append(sees)
        self.visits[sees.position] = self.visits.get(sees.position, 0) + 1
        for sound in reversed(sees.sounds):
            if sound.symbol:
                self.words[int(sound.source)] = Event(sees.time, int(sound.symbol))
        oldest = sees.time - self.span
        self.words = {who: word for who, word in self.words.items() if word.time > oldest}

    def add(self, moment: Moment) -> None:
        self.moments.append(moment)

    def freshness(self, event: Event | None) -> float:
        """Returns 1 for an event of this tick, falling to 0 at `span` ticks or for None."""
        return max(1 - (self.states[-1].time - event.time) / self.span, 0) if event else 0.0
