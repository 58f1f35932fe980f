"""Finds out whether an arm's seeds end in two groups, which no one mean describes."""

import functools
from collections.abc import Callable, Sequence

import numpy as np

from normpot.studies.statistics.estimates import FEWEST_SEEDS, LEVEL

Score = Callable[[np.ndarray], np.ndarray]  # Rates each cut of sorted values.
_CHANCE_OF_A_GAP = 0.005
_FEWEST_IN_A_GROUP = 2
_LEAST_GAP = 1 / 3  # Between the groups' medians, as a share of the larger.
_SIMULATIONS, _MOST_SIMULATED_SEEDS = 4000, 200


def _explained(ordered: np.ndarray) -> np.ndarray:
    """Returns the share of the variance that each cut of sorted values explains: [..., n − 1]."""
    count = ordered.shape[-1]
    centred = ordered - ordered.mean(axis=-1, keepdims=True)
    below = np.arange(1, count)
    between = centred.cumsum(axis=-1)[..., :-1] ** 2 * count / (below * (count - below))
    return np.asarray(between / np.square(centred).sum(axis=-1, keepdims=True))


def _gaps(ordered: np.ndarray) -> np.ndarray:
    """Returns the gap at each cut of sorted values, as a share of their range: [..., n − 1].

    The two extreme values count as their neighbours do, so an outlier changes nothing.
    """
    gaps = np.diff(np.clip(ordered, ordered[..., 1:2], ordered[..., -2:-1]))
    shares = gaps / np.maximum(gaps.sum(axis=-1, keepdims=True), np.finfo(float).tiny)
    return np.where(shares > 1 / 2, shares, 0)  # The tail of one hump has narrower gaps.


@functools.cache
def _by_chance(score: Score, count: int, chance: float) -> float:
    """Returns the score that the best cut of evenly spread values passes with this chance."""
    draws = np.sort(np.random.default_rng(0).random((_SIMULATIONS, count)))
    return float(np.quantile(score(draws).max(axis=-1), 1 - chance))


def split(values: Sequence[float]) -> tuple[list[float], list[float]] | None:
    """Returns the lower and the higher group of the values, or None unless they fall into two.

    The cut is the one that explains most of their variance. It must explain more than it would of
    evenly spread values, which of all shapes with one hump look most like two. One outlier can hold
    most of the variance, so a very wide gap among the other values is a cut too.
    """
    ordered = np.sort(np.asarray(values, float))
    if len(ordered) < FEWEST_SEEDS or ordered[0] == ordered[-1]:
        return None
    for score, chance in (_explained, LEVEL), (_gaps, _CHANCE_OF_A_GAP):
        scores = score(ordered)
        lower, higher = np.split(ordered, [scores.argmax() + 1])
        medians = np.array([np.median(lower), np.median(higher)])
        if (
            min(len(lower), len(higher)) >= _FEWEST_IN_A_GROUP
            and scores.max() > _by_chance(score, min(len(ordered), _MOST_SIMULATED_SEEDS), chance)
            and np.ptp(medians) >= _LEAST_GAP * abs(medians).max()
        ):
            return lower.tolist(), higher.tolist()
    return None
