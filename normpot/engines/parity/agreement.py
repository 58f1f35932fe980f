"""The result of comparing a world's two engines, and the test of their chance events."""

import collections
from collections.abc import Hashable, Iterable, Mapping
from typing import NamedTuple

import numpy as np
from scipy import stats

# The chance of a false alarm from all the draws of one play together. No world has more than six
# plays, so equal engines fail less than once in 3,000 seeds.
FALSE_ALARM = 5e-5

Outcomes = Mapping[str, Iterable[Hashable]]  # Of each chance event, by the kind of draw.


class Frequencies:
    """Counts chance events. JAX gets `repeats` tries for each one of Lua's.

    A draw, such as where a player respawns, has outcomes. If the engines agree, each event with a
    given outcome is Lua's with a chance of 1 in `repeats` + 1.
    """

    def __init__(self, repeats: float) -> None:
        self.repeats = repeats
        self._counts: dict[str, tuple[collections.Counter[Hashable], ...]] = {}

    def add(self, lua: Outcomes, *tries: Outcomes) -> None:
        """The events with one outcome must be independent."""
        for place, outcomes in enumerate((lua, *tries)):
            for draw, events in outcomes.items():
                both = self._counts.setdefault(draw, (collections.Counter(), collections.Counter()))
                both[place > 0].update(events)

    def totals(self, draw: str) -> tuple[int, int]:
        """Returns Lua's events, and JAX's for as many tries."""
        lua, jax = self._counts[draw]
        return lua.total(), round(jax.total() / self.repeats)

    def p_values(self) -> dict[str, float]:
        """Returns, for each draw, its least binomial p-value, with Bonferroni's correction."""
        found = {}
        for draw, (lua, jax) in self._counts.items():
            if outcomes := list(lua | jax):
                own = np.array([lua[one] for one in outcomes])
                null = own + [jax[one] for one in outcomes], 1 / (self.repeats + 1)
                tails = np.minimum(stats.binom.cdf(own, *null), stats.binom.sf(own - 1, *null))
                found[draw] = min(1.0, 2 * len(outcomes) * float(tails.min()))
        return found


class EngineComparison(NamedTuple):
    """How a world's two engines agree under one kind of play."""

    play: str
    frames: int
    differences: dict[str, int]  # For each quantity that differed, in how many frames.
    rates: dict[str, tuple[int, int]]  # How often a chance event happened in Lua and in JAX.
    counts: dict[str, int]  # What the frames exercised.
    draws: Mapping[str, float] = {}  # The p-value of each draw having one distribution in both.

    @property
    def unlikely(self) -> list[str]:
        """Names the draws that are further apart than chance allows."""
        return [name for name, p in self.draws.items() if p * len(self.draws) < FALSE_ALARM]

    @property
    def agrees(self) -> bool:
        return not self.differences and not self.unlikely
