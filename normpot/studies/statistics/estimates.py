"""Estimates, corrections and sample sizes, whose unit is the training seed."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import special, stats

LEVEL = 0.05
POWER = 0.8
MOST_SEEDS = 1000
# Where the typical difference is 0, all of n pairs can still agree with chance 2^(−n/2), and all of
# an arm's n seeds can lie on one side of a steady arm with chance 2^(1−n). These keep LEVEL.
FEWEST_PAIRS, FEWEST_SEEDS = 9, 6

Limits = tuple[float, float]  # The least and the most that a value can be.
NO_LIMITS = -math.inf, math.inf


class Estimate(NamedTuple):
    mean: float | None
    low: float | None
    high: float | None
    iqm: float | None


def estimate(values: Sequence[float], limits: Limits = NO_LIMITS) -> Estimate:
    """Returns the mean with its t interval, cut off at `limits`, and the interquartile mean."""
    if not len(values):
        return Estimate(None, None, None, None)
    mean, iqm = float(np.mean(values)), float(stats.trim_mean(values, 0.25))
    if len(values) < 2:
        return Estimate(mean, None, None, iqm)
    error = float(np.std(values, ddof=1)) / math.sqrt(len(values))
    margin = float(special.stdtrit(len(values) - 1, 1 - LEVEL / 2) * error)
    # Rounding can put the mean itself just past a limit.
    least, most = float(min(limits[0], mean)), float(max(limits[1], mean))
    return Estimate(mean, max(mean - margin, least), min(mean + margin, most), iqm)


def over_runs(values: Sequence[float], limits: Limits) -> Estimate:
    """Returns the estimate of an arm's mean from its runs' final values.

    If every run lies at one of two finite limits, the mean is a share of runs. It then gets Clopper
    and Pearson's (1934) interval, since a t interval has no width where all the runs agree.
    """
    found, (least, most) = estimate(values, limits), limits
    if len(values) < 2 or math.isinf(most - least) or not set(values) <= {least, most}:
        return found
    up = sum(value == most for value in values)
    down = len(values) - up
    low = float(special.betaincinv(up, down + 1, LEVEL / 2)) if up else 0.0
    high = float(special.betaincinv(up + 1, down, 1 - LEVEL / 2)) if down else 1.0
    return found._replace(low=least + low * (most - least), high=least + high * (most - least))


def smallest_p(seeds_a: int, seeds_b: int, paired: bool, falls_back: bool = False) -> float:
    """Returns the two-sided p-value of the most extreme result that so many seeds can give.

    Args:
      seeds_a, seeds_b: the seeds of each arm.
      paired: whether the arms have the same seeds.
      falls_back: whether few pairs get the unpaired test, with which the paired one must agree.

    Returns:
      The p-value, which is 1 if the seeds are too few for any verdict.
    """
    seeds_a, seeds_b = min(seeds_a, 100), min(seeds_b, 100)
    if min(seeds_a, seeds_b) < (FEWEST_PAIRS if paired and not falls_back else FEWEST_SEEDS):
        return 1.0
    return float(2 / (2**seeds_a if paired else math.comb(seeds_a + seeds_b, seeds_a)))


def fewest_seeds(paired: bool, level: float = LEVEL, falls_back: bool = False) -> int:
    """Returns the fewest seeds an arm whose `smallest_p` is within `level`."""
    return next(n for n in range(2, 100) if smallest_p(n, n, paired, falls_back) <= level)


def seeds_needed(
    share_above: float, paired: bool, level: float, falls_back: bool = False
) -> int | None:
    """Returns the seeds an arm that give a rank test POWER, by Noether's (1987) formula.

    `share_above` is the share of pairs of seeds that now favour one arm. None is over MOST_SEEDS.
    """
    reach = (special.ndtri(1 - level / 2) + special.ndtri(POWER)) ** 2
    gain = (3 if paired else 6) * (share_above - 0.5) ** 2
    if reach > gain * MOST_SEEDS:
        return None
    return max(math.ceil(reach / gain), fewest_seeds(paired, level, falls_back))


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
