"""Finds arms whose learners failed, which must not pass for institutions that do not work."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from normpot.evaluation.competence import AS_A_GROUP, IN_ONE_SEAT
from normpot.studies.design.settings import Cell
from normpot.studies.running.definitions import earlier
from normpot.studies.running.records import Record, gain_keys

NO_REWARD, NO_BETTER = "met no reward", "end no better off than random players"
_STANDARD_ERRORS = 2.5
_WORLD_REWARDS = "collective_return", "reward_rate"
_Curve = Sequence[Mapping[str, Any]]


def _beat_random(curves: Sequence[_Curve], trial: str) -> bool:
    """The noise that matters is that of these runs' episodes, and not that between seeds."""
    gain, variance = (sum(one[-1].get(key, 0) for one in curves) for key in gain_keys(trial))
    return gain > _STANDARD_ERRORS * math.sqrt(variance)


def _was_rewarded(point: Mapping[str, float | None]) -> bool:
    """Rewards may sum to 0, but `sustainability` has a value if any was positive."""
    lateness = point.get(earlier("sustainability"), point.get("sustainability"))
    return point.get("collective_return") != 0 or lateness is not None


def _tried(records: Collection[Record]) -> list[_Curve]:
    """Returns the curves of the runs that were tried against random players."""
    curves = [one["curve"] for one in records if one["curve"]]
    return [curve for curve in curves if gain_keys(AS_A_GROUP)[0] in curve[-1]]


def _unrewarded(records: Collection[Record]) -> list[_Curve]:
    """Returns the curves of the runs that met no reward, but only if most runs met none."""
    curves = _tried(records)
    # A curve starts before training, so learners who were later deterred did meet the reward.
    found = [curve for curve in curves if not any(map(_was_rewarded, curve))]
    return found if 2 * len(found) > len(curves) else []


def beat_random_group(records: Collection[Record]) -> bool:
    """Returns whether an arm's learners are shown to be better off than a random group."""
    return _beat_random(_tried(records), AS_A_GROUP)


def reason(records: Collection[Record]) -> str | None:
    """Says how an arm's learners failed, if they did. Runs that were never tried do not count."""
    # A group that has learnt to avoid a fine has learnt something, whatever the world paid.
    if unrewarded := _unrewarded(records):
        return None if _beat_random(unrewarded, AS_A_GROUP) else NO_REWARD
    curves = _tried(records)
    if not curves or _beat_random(curves, AS_A_GROUP) or _beat_random(curves, IN_ONE_SEAT):
        return None
    return NO_BETTER


def in_comparison(
    failed: Mapping[str, str | None], runs: Mapping[str, Collection[Record]], metric: str
) -> Mapping[str, str | None]:
    """Returns each cell's reason in `failed`, as it holds for a comparison of `runs` in a metric.

    If none of them met the world's reward, then a comparison of that reward tests nothing, even if
    they have learnt to avoid a fine.
    """
    if metric in _WORLD_REWARDS and all(map(_unrewarded, runs.values())):
        return dict.fromkeys(runs, NO_REWARD)
    return failed


def untested(a: Cell, b: Cell, failed: Mapping[str, str | None]) -> dict[str, str]:
    """Returns those of two cells that failed under an institution which sets them apart."""

    def has_more(own: Cell, other: Cell) -> bool:
        ours, theirs = (cell.experiment.config.governance.labelled for cell in (own, other))
        return any(one != theirs.get(label) for label, one in ours.items())

    pairs = (a, b), (b, a)
    return {
        own.name: why for own, other in pairs if (why := failed[own.name]) and has_more(own, other)
    }


def cautions(failed: Mapping[str, str | None]) -> list[str]:
    return [
        f"The learners {why} in {', '.join(names)}. That says more about them and their budget "
        "than about what they trained under."
        for why in (NO_REWARD, NO_BETTER)
        if (names := [name for name, own in failed.items() if own == why])
    ]
