"""Whether a quantity has stopped changing between two budgets, on the typical seed."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

from normpot.studies.statistics.estimates import LEVEL

WITHIN, CHANGING, UNCLEAR = "within", "changing", "unclear"


def interval_of_median(values: Sequence[float]) -> tuple[float, float]:
    """Returns the sign test's interval for the median, at 90% or more.

    It assumes nothing about the values' distribution. A NaN counts as whatever widens it most.
    """
    left_out = int(stats.binom.ppf(LEVEL, len(values), 0.5)) - 1  # At each end.
    if left_out < 0:
        return -math.inf, math.inf
    known = np.asarray(values, float)
    lowest, highest = (np.sort(np.where(np.isnan(known), end, known)) for end in (-np.inf, np.inf))
    return float(lowest[left_out]), float(highest[-1 - left_out])


def median(values: Sequence[float]) -> float | None:
    """Returns the median of the values that are not NaN, or None if all are."""
    known = [value for value in values if not math.isnan(value)]
    return float(np.median(known)) if known else None


def judged(before: ArrayLike, after: ArrayLike, margin: float, fall: float = 0) -> dict[str, Any]:
    """Tests the change from one budget to another.

    Args:
      before, after: each seed's value at the two budgets, or NaN if it has none.
      margin: the largest change that does not count.
      fall: the largest fall that does not count, if that is more.

    Returns:
      The medians `before` and `after`, the median `change` with its interval from `low` to `high`,
      the `margin` on that side, and the `status`. That is `within` only if the whole interval is,
      which is two one-sided sign tests at 5%. It is `changing` if the interval leaves out 0 and the
      median is beyond the margin, and otherwise `unclear`.
    """
    first, second = np.asarray(before, float), np.asarray(after, float)
    changes, fall = (second - first).tolist(), max(fall, margin)
    (low, high), change = interval_of_median(changes), median(changes)
    status = UNCLEAR
    if -fall <= low and high <= margin:
        status = WITHIN
    elif (low > 0 or high < 0) and not -fall <= (change or 0) <= margin:
        status = CHANGING
    is_bounded = math.isfinite(high - low)
    ends = {"low": low, "high": high} if is_bounded else {"low": None, "high": None}
    values = {"before": median(first.tolist()), "after": median(second.tolist()), "change": change}
    return values | ends | {"margin": fall if (change or 0) < 0 else margin, "status": status}
