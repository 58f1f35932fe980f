"""Judges whether a search's best trial is better than its other trials, or only luckier."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from etils import epy

from normpot.studies.design.ranges import Range

with epy.lazy_imports():
    from scipy import stats

Search = Mapping[str, Any]  # An arm's entry under `tuning` in the results.
_CONFIDENCE = 0.95
_ROUNDING = 1e-6  # As a share of the scores, which are sums of 32-bit numbers.
_NEAR_A_BOUND = 0.05  # As a share of the range.


@functools.cache
def _studentized_range(trials: int, freedom: int) -> float:
    return float(stats.studentized_range.ppf(_CONFIDENCE, trials, freedom))


def least_difference(scores: Sequence[Sequence[float]]) -> float | None:
    """Returns the least difference between two trials' means that is more than noise.

    It is Tukey's honest significant difference at 5%, q √(s² / seeds), where q is the quantile of
    the studentized range. All trials share their seeds, so s² is the variance that is left once
    each trial's mean and each seed's mean have been taken out.

    Args:
      scores: a row for each trial, with a score for each seed.

    Returns:
      The difference, or None with fewer than two trials or two seeds, which cannot show the noise.
    """
    table = np.array(scores, float)
    if table.ndim < 2 or min(table.shape) < 2:
        return None
    trials, seeds = table.shape
    residuals = table - table.mean(axis=0) - table.mean(axis=1, keepdims=True) + table.mean()
    freedom = (trials - 1) * (seeds - 1)
    variance = float(np.square(residuals).sum()) / freedom
    return _studentized_range(trials, freedom) * math.sqrt(variance / seeds)


def _ties(search: Search, metric: str, chosen: Mapping[str, Any]) -> dict[str, Any]:
    """Returns which trials cannot be told from the one with the `chosen` settings."""
    scored = {number: one for number, one in enumerate(search["trials"]) if "values" in one}
    means = {number: one["values"][metric] for number, one in scored.items()}
    best = next(means[number] for number, one in scored.items() if one["settings"] == chosen)
    rows = [one["by_seed"][metric] for one in scored.values() if "by_seed" in one]
    noise = least_difference([row for row in rows if None not in row])
    margin = max(noise or 0, _ROUNDING * max(map(abs, means.values())))
    tied = [number for number, mean in means.items() if abs(mean - best) <= margin]
    told_apart = False if len(tied) == len(means) else None if noise is None else True
    return {"told_apart": told_apart, "trials": tied, "least_difference": noise}


def _at_bounds(search: Search, tied: Sequence[int]) -> dict[str, str]:
    """Returns the bound at which each setting's best value lies, where the scores point to it.

    They do not if a trial in the other half of the range ties with the best.
    """
    found = {}
    for key, described in search["space"].items():
        if not described.keys() & {"choices", "entries"}:
            own = Range(**described)
            best = own.share(search["best"][key]) - 0.5
            others = (own.share(search["trials"][k]["settings"][key]) - 0.5 for k in tied)
            if abs(best) >= 0.5 - _NEAR_A_BOUND and all(other * best >= 0 for other in others):
                found[key] = "low" if best < 0 else "high"
    return found


def judged(search: Search) -> dict[str, Any]:
    """Adds to a finished search what its scores can and cannot show.

    Args:
      search: an arm's entry under `tuning`, with its `trials` and `best` settings.

    Returns:
      The entry with `ties` and `at_bounds`, and with `ties` in its `other_end` too. In `ties`,
      `trials` are the places of those that tie with the best, itself included. `told_apart` is
      false if that is all of them, and otherwise true, or None if the noise is not known.
    """
    ties = _ties(search, search["metrics"][0], search["best"])
    at_bounds = {} if ties["told_apart"] is False else _at_bounds(search, ties["trials"])
    found = {**search, "ties": ties, "at_bounds": at_bounds}
    if end := search.get("other_end"):
        found["other_end"] = end | {"ties": _ties(search, search["metrics"][1], end["settings"])}
    return found
