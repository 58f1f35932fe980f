"""Drops each entry of a table that makes no difference, and shrinks and rounds the others."""

import math
import statistics
from collections.abc import Callable, Sequence
from typing import Any

from normpot.studies.trials import Settings

# Takes some settings, and returns each one's scores on the same seeds. More is better.
Score = Callable[[Sequence[Settings]], Sequence[Sequence[float]]]
Term = tuple[str, str]  # A table's key, and an entry's name.
# What may be lost, as shares of the gain: always, and at most where the scores are noisy.
_LEAST_LOSS, _MOST_LOSS = 0.03, 0.1
_REDUCTIONS = 1 / 2, 1 / 4, 1 / 8
NEGLIGIBLE = 0.01  # A gain that is no gain, as a share of the score.


def terms(settings: Settings) -> list[Term]:
    """Returns the tables' entries that are not 0."""
    tables = ((key, table) for key, table in settings.items() if isinstance(table, dict))
    return [(key, name) for key, table in tables for name, value in table.items() if value]


def _changed(settings: Settings, dropped: Sequence[Term], factor: float = 1) -> Settings:
    """Sets these entries to 0, which keeps the compiled program, and multiplies the others."""
    return {
        key: {name: 0.0 if (key, name) in dropped else factor * one for name, one in value.items()}
        if isinstance(value, dict)
        else value
        for key, value in settings.items()
    }


def _rounded(value: Any, digits: int) -> Any:
    if isinstance(value, dict):
        return {name: _rounded(one, digits) for name, one in value.items()}
    if isinstance(value, list):
        return [_rounded(one, digits) for one in value]
    return type(value)(float(f"{value:.{digits}g}")) if type(value) in (int, float) else value


def _with_fewer_terms(
    settings: Settings, means: Callable[[Sequence[Settings]], list[float]], floor: float
) -> Settings | None:
    """Returns the settings without as many terms as can go at once, or None if none can."""
    present = terms(settings)
    alone = dict(zip(present, means([_changed(settings, [one]) for one in present]), strict=True))
    if needless := sorted((one for one in present if alone[one] >= floor), key=lambda t: -alone[t]):
        # Two terms may each be needless only while the other is there.
        shorter = [_changed(settings, needless[: count + 1]) for count in range(len(needless))]
        return [one for one, mean in zip(shorter, means(shorter), strict=True) if mean >= floor][-1]
    # Two terms may also share one job, which either could do alone at twice the price.
    doubled = [_changed(settings, [one], factor=2) for one in present if len(present) > 1]
    scored = zip(means(doubled), doubled, strict=True)
    mean, best = max(scored, key=lambda pair: pair[0], default=(-math.inf, None))
    return best if mean >= floor else None


def simplified(settings: Settings, score: Score, without: float) -> Settings | None:
    """Returns the simplest settings that keep nearly all the gain of those given.

    Args:
      settings: what a search has found.
      score: trains players under each of some settings. A run without a score gives −∞.
      without: the mean score on those seeds without the institution.

    Returns:
      The settings, with 0 for each entry that was dropped; or None if they gain nothing.
    """

    def means(some: Sequence[Settings]) -> list[float]:
        return list(map(statistics.fmean, score(some))) if some else []

    (whole,) = score([settings])
    best = statistics.fmean(whole)
    gain = best - without if math.isfinite(without) else abs(best)
    if not math.isfinite(best) or gain <= NEGLIGIBLE * abs(best - gain):
        return None
    noise = statistics.stdev(whole) / math.sqrt(len(whole))
    floor = best - min(max(noise, _LEAST_LOSS * gain), _MOST_LOSS * gain)
    while terms(settings) and (shorter := _with_fewer_terms(settings, means, floor)):
        settings = shorter
    if terms(settings):  # Larger prices than are needed only move more money among the players.
        smaller = [_changed(settings, [], factor) for factor in _REDUCTIONS]
        for one, mean in zip(smaller, means(smaller), strict=True):
            if mean < floor:
                break
            settings = one
    rounded = [_rounded(settings, digits) for digits in (1, 2)]
    kept = (one for one, mean in zip(rounded, means(rounded), strict=True) if mean >= floor)
    return next(kept, settings)
