"""Estimates, corrections and sample sizes, whose unit is the training seed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

LEVEL = 0.05
POWER = 0.8
MOST_SEEDS = 1000


class Estimate(NamedTuple):
    mean: float | None
    low: float | None
    high: float | None
    iqm: float | None


def estimate(values: Sequence[float]) -> Estimate:
    """Returns the mean with its t interval, and the interquartile mean."""
    if not len(values):
        return Estimate(None, None, None, None)
    mean, iqm = float(np.mean(values)), float(stats.trim_mean(values, 0.25))
    if len(values) < 2:
        return Estimate(mean, None, None, iqm)
    error = float(np.std(values, ddof=1)) / math.sqrt(len(values))
    margin = float(stats.t.ppf(1 - LEVEL / 2, len(values) - 1) * error)
    return Estimate(mean, mean - margin, mean + margin, iqm)


def smallest_p(seeds_a: int, seeds_b: int, paired: bool) -> float:
    """The two-sided p-value of the most extreme result that so many seeds can give."""
    seeds_a, seeds_b = min(seeds_a, 100), min(seeds_b, 100)
    return min(1.0, 2 / (2**seeds_a if paired else math.comb(seeds_a + seeds_b, seeds_a)))


def fewest_seeds(paired: bool, level: float = LEVEL) -> int:
    return next(count for count in range(2, 100) if smallest_p(count, count, paired) <= level)


def seeds_needed(share_above: float, paired: bool, level: float) -> int | None:
    """Returns the seeds an arm that give a rank test POWER, by Noether's (1987) formula.

    `share_above` is the share of pairs of seeds that now favour one arm. None is over MOST_SEEDS.
    """
    reach = (stats.norm.isf(level / 2) + stats.norm.ppf(POWER)) ** 2
    gain = (3 if paired else 6) * (share_above - 0.5) ** 2
    if reach > gain * MOST_SEEDS:
        return None
    return max(math.ceil(reach / gain), fewest_seeds(paired, level))


def slopes(places: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Returns the least-squares slope of each row of `values`, [seeds, points], on `places`."""
    centred = places - np.mean(places)
    # From each row's first value, so that a flat row has a slope of exactly 0.
    return np.asarray((values - values[:, :1]) @ centred / (centred @ centred))


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's correction, which bounds the chance of any false finding in the family.

    A test that could not be made has no p, and still counts.
    """
    known = np.array([1.0 if p is None else p for p in p_values])
    order = np.argsort(known, kind="stable")
    scaled = known[order] * np.arange(len(order), 0, -1)
    adjusted = np.minimum(np.maximum.accumulate(scaled), 1)[np.argsort(order)].tolist()
    return [None if p is None else new for p, new in zip(p_values, adjusted, strict=True)]


def holm_level(p_values: Sequence[float | None]) -> float:
    """Returns the level at which Holm's method stops. It rejects just the p-values within it."""
    return LEVEL / max(1, sum(p is None or p > LEVEL for p in holm(p_values)))
