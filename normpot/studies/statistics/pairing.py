"""Chooses the test of two arms of a study, from which of their seeds have a value.

Every verdict of a study and of an audit gets its test here.
"""

import dataclasses
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from normpot.studies.statistics import estimates
from normpot.studies.statistics.verdicts import Comparison

BySeed = Mapping[int, float]


class Arm(NamedTuple):
    """An arm's values by seed, and the least and the most that each seed without one could have."""

    values: BySeed
    lowest: BySeed = {}
    highest: BySeed = {}


def comparison(
    a: Arm,
    b: Arm,
    same_seeds: bool,
    tolerance: float,
    margin: float | None = None,
    falls_back: bool = True,
) -> Comparison:
    """Returns the comparison that keeps the error rate with these seeds.

    Arms with the same seeds are paired if enough pairs have both values. Fewer pairs get the
    unpaired test. That test takes the arms as independent, which runs of one seed are not, so the
    paired test must agree with it.

    Args:
      a, b: the two arms.
      same_seeds: whether the arms were run on the same seeds.
      tolerance: differences that are this close are tied.
      margin: the least difference that would matter, if equivalence is tested.
      falls_back: whether few pairs may get the unpaired test. They may not if `b` is a constant.

    Returns:
      The comparison of the seeds that have a value. If some have none, it carries the comparisons
      in which those seeds make the difference as low and as high as they can.
    """

    def of(first: BySeed, second: BySeed) -> Comparison:
        each = (np.array(list(own.values()), float) for own in (first, second))
        unpaired = Comparison(next(each), next(each), False, tolerance, margin)
        if not same_seeds:
            return unpaired
        both = [(first[seed], second[seed]) for seed in first if seed in second]
        ours, theirs = np.array(both, float).reshape(-1, 2).T
        pairs = Comparison(ours, theirs, True, tolerance, margin)
        if falls_back and len(both) < estimates.FEWEST_PAIRS:
            return dataclasses.replace(unpaired, pairs=pairs)
        return pairs

    found = of(a.values, b.values)
    if not (a.lowest or b.lowest):
        return found
    lowest = of({**a.values, **a.lowest}, {**b.values, **b.highest})
    highest = of({**a.values, **a.highest}, {**b.values, **b.lowest})
    return dataclasses.replace(found, extremes=(lowest, highest))
