"""A reading says how a metric follows from facts. This file declares and evaluates readings."""

import inspect
import itertools
from collections.abc import Callable, Mapping
from typing import NamedTuple

import numpy as np

from normpot.core.environment import Array, Facts
from normpot.core.measures import Metric, Played, amount, share
from normpot.core.tallies import EpisodeResult, Tally

Terms = tuple[Array, ...]  # Arrays with a row for each frame, in NumPy or JAX.


def summed(values: np.ndarray) -> float:
    """Returns the sum of all values, in double precision."""
    return float(values.sum(dtype=np.float64))


def tally(*sums: np.ndarray) -> Tally:
    """Returns one term's total, or the ratio of two terms' totals."""
    return Tally(*map(summed, sums))


class Reading(NamedTuple):
    """A metric, and how it follows from the facts that it `reads`."""

    metric: Metric
    reads: tuple[str, ...]
    # Takes those facts, and returns terms to be summed over the frames. With None, the facts are
    # kept frame by frame instead.
    terms: Callable[..., Terms] | None
    value: Callable[..., Tally] = tally  # Takes those sums, or else those facts.
    # Then its terms are [T, P, ...], and a player's value is their sum.
    for_each_player: bool = False


def ratio(part: Array, whole: Array) -> Terms:
    """Returns the terms of the ratio of two totals."""
    return part, whole


def mean(values: Array) -> Terms:
    """Returns the terms of the mean of all values."""
    return values, np.ones(values.shape, bool)


def shared(
    metric: Metric, terms: Callable[..., Terms], value: Callable[..., Tally] = tally
) -> Reading:
    """Returns a reading of the whole group. The parameters of `terms` name its facts."""
    return Reading(metric, tuple(inspect.signature(terms).parameters), terms, value)


def from_frames(metric: Metric, value: Callable[..., Tally]) -> Reading:
    """Returns a reading that no sums give. The parameters of `value` name its facts."""
    return Reading(metric, tuple(inspect.signature(value).parameters), None, value)


def added(*facts: Array) -> Terms:
    """Returns the sum of some facts as one term."""
    return (sum(facts[1:], facts[0]),)


def count(fact: str, definition: str, words: str) -> Reading:
    """Returns the reading of each player's total of a fact."""
    return Reading(amount(definition, words), (fact,), added, for_each_player=True)


def total(fact: str, definition: str, words: str) -> Reading:
    """Returns the reading of the group's total of a fact."""
    return Reading(amount(definition, words), (fact,), added)


def share_of_kinds(fact: str, kinds: list[int], definition: str, words: str) -> Reading:
    """Returns the reading of the share that some kinds have in a fact's total."""
    return Reading(
        share(definition, words), (fact,), lambda own: ratio(own[..., np.array(kinds)], own)
    )


def terms(readings: Mapping[str, Reading], facts: Facts) -> dict[str, Array]:
    """Returns the terms of all readings in some frames, each under its reading's name and place."""
    return {
        f"{name} {place}": term
        for name, reading in readings.items()
        if reading.terms
        for place, term in enumerate(reading.terms(*(facts[fact] for fact in reading.reads)))
    }


def measure(readings: Mapping[str, Reading], played: Played) -> EpisodeResult:
    """Returns the readings' values in an episode."""
    seats = played.config.focal_players
    result = EpisodeResult("", {}, [{} for _ in seats])
    for name, reading in readings.items():
        if reading.terms:
            keys = (f"{name} {place}" for place in itertools.count())
            values = [
                played.sums[key] for key in itertools.takewhile(played.sums.__contains__, keys)
            ]
        else:
            values = [played.trace[fact] for fact in reading.reads]
        if reading.for_each_player:
            totals = np.hstack([one.reshape(len(one), -1) for one in values]).sum(axis=1).tolist()
            for seat, own in zip(seats, result.players, strict=True):
                own[name] = Tally(totals[seat])
        else:
            result.shared[name] = reading.value(*values)
    return result
