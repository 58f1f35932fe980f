"""What each player does in an episode, as its means of every fact that has a row for it."""

from collections.abc import Iterator, Mapping

import numpy as np

from normpot.core.environment import Trace
from normpot.core.facts import Fact
from normpot.core.tallies import Tallies, Tally

A_FRAME, WHEN_REWARDED = "{} a frame", "{} when rewarded"
_LABELS = ("action", "facing")  # Their numbers are no amounts.
_MOST_KINDS = 8


def _axes(name: str, values: np.ndarray, players: int) -> tuple[str | int, ...]:
    """Guesses them for an undeclared fact. Among few players a relation looks like one by kind."""
    shape: tuple[int, ...] = values.shape[1:]
    if shape == (players, players) and (name == "zapped" or players > _MOST_KINDS):
        return "P", "P"
    is_own = shape[:1] == (players,) and max(shape[1:], default=0) <= _MOST_KINDS
    return ("P", *shape[1:]) if is_own else ()


def _amounts(trace: Trace, declared: Mapping[str, Fact]) -> Iterator[tuple[str, np.ndarray]]:
    """Yields arrays of [T, P]. A relation gives two, and an amount by kind one for each kind."""
    players = trace["reward"].shape[1]
    for name, fact in trace.items():
        axes = declared[name].axes if name in declared else _axes(name, fact, players)
        if name in _LABELS or axes[:1] != ("P",) or fact.dtype.kind not in "biuf":
            continue
        if fact.ndim == 2:
            yield name, fact
        elif name == "position" and fact.shape[2:] == (2,):
            yield from (("column", fact[..., 0]), ("row", fact[..., 1]))
        elif axes == ("P", "P"):
            yield from ((name, fact.sum(axis=2)), (f"{name} by others", fact.sum(axis=1)))
        elif fact.ndim == 3:
            yield from ((f"{name}[{kind}]", fact[..., kind]) for kind in range(fact.shape[2]))


def by_seat(trace: Trace, declared: Mapping[str, Fact] | None = None) -> list[Tallies]:
    """Returns each player's means over all frames, and over those in which the world rewards it.

    The second kind shows where and how it earns.
    """
    rewarded = trace["reward"] > 0
    seats: list[Tallies] = [{} for _ in range(rewarded.shape[1])]
    for name, amounts in _amounts(trace, declared or {}):
        for label, counted in ((A_FRAME, np.ones_like(rewarded)), (WHEN_REWARDED, rewarded)):
            counted = counted & np.isfinite(amounts)
            if name in ("column", "row"):
                counted = counted & (trace["present"] > 0)
            totals = np.where(counted, amounts, 0).sum(axis=0, dtype=np.float64).tolist()
            for own, total, cases in zip(seats, totals, counted.sum(axis=0).tolist(), strict=True):
                own[label.format(name)] = Tally(total, cases)
    return seats
