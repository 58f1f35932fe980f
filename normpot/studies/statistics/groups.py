"""Finds out whether an arm's seeds end in two groups, which no one mean describes."""

import functools
from collections.abc import Sequence

import numpy as np

from normpot.studies.statistics.estimates import FEWEST_SEEDS, LEVEL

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


@functools.cache
def _by_chance(count: int) -> float:
    """Returns the share that the best cut of evenly spread values passes one time in twenty."""
    draws = np.sort(np.random.default_rng(0).random((_SIMULATIONS, count)))
    return float(np.quantile(_explained(draws).max(axis=-1), 1 - LEVEL))


def split(values: Sequence[float]) -> tuple[list[float], list[float]] | None:
    """Returns the lower and the higher group of the values, or None unless they fall into two.

    The cut is the one that explains most of their variance. It must explain more than it would of
    evenly spread values, which of all shapes with one hump look most like two.
    """
    ordered = np.sort(np.asarray(values, float))
    if len(ordered) < FEWEST_SEEDS or ordered[0] == ordered[-1]:
        return None
    explained = _explained(ordered)
    lower, higher = np.split(ordered, [explained.argmax() + 1])
    medians = np.array([np.median(lower), np.median(higher)])
    if (
        min(len(lower), len(higher)) >= _FEWEST_IN_A_GROUP
        and explained.max() > _by_chance(min(len(ordered), _MOST_SIMULATED_SEEDS))
        and np.ptp(medians) >= _LEAST_GAP * abs(medians).max()
    ):
        return lower.tolist(), higher.tolist()
    return None
