"""Finds arms whose learners failed, which must not pass for institutions that do not work."""

import math
from collections.abc import Collection, Mapping

from normpot.evaluation.competence import AS_A_GROUP, IN_ONE_SEAT
from normpot.studies.design.settings import Cell
from normpot.studies.running.definitions import earlier
from normpot.studies.running.records import Record, gain_keys

NO_REWARD, NO_BETTER = "met no reward", "end no better off than random players"
_STANDARD_ERRORS = 2.5


def _beat_random(points: list[Mapping[str, float]], trial: str) -> bool:
    """The noise that matters is that of these runs' episodes, and not that between seeds."""
    gain, variance = (sum(point.get(key, 0) for point in points) for key in gain_keys(trial))
    return gain > _STANDARD_ERRORS * math.sqrt(variance)


def _was_rewarded(point: Mapping[str, float | None]) -> bool:
    """Rewards may sum to 0, but `sustainability` has a value if any was positive."""
    lateness = point.get(earlier("sustainability"), point.get("sustainability"))
    return point.get("collective_return") != 0 or lateness is not None


def reason(records: Collection[Record]) -> str | None:
    """Says how an arm's learners failed, if they did. Runs that were never tried do not count."""
    curves = [one["curve"] for one in records if one["curve"]]
    curves = [curve for curve in curves if gain_keys(AS_A_GROUP)[0] in curve[-1]]
    if not curves:
        return None
    ends = [curve[-1] for curve in curves]
    # A group that has learnt to avoid a fine has learnt something, whatever the world paid.
    if _beat_random(ends, AS_A_GROUP):
        return None
    # A curve starts before training, so learners who were later deterred did meet the reward.
    unrewarded = [not any(map(_was_rewarded, one)) for one in curves]
    if 2 * sum(unrewarded) > len(curves):
        return NO_REWARD
    return None if _beat_random(ends, IN_ONE_SEAT) else NO_BETTER


def untested(a: Cell, b: Cell, reasons: Mapping[str, str | None]) -> dict[str, str]:
    """Returns those of two cells that failed under an institution which sets them apart."""

    def has_more(own: Cell, other: Cell) -> bool:
        ours, theirs = (cell.experiment.config.governance.labelled for cell in (own, other))
        return any(one != theirs.get(label) for label, one in ours.items())

    pairs = (a, b), (b, a)
    return {
        own.name: why for own, other in pairs if (why := reasons[own.name]) and has_more(own, other)
    }


def cautions(reasons: Mapping[str, str | None]) -> list[str]:
    return [
        f"The learners {why} in {', '.join(names)}. That says more about them and their budget "
        "than about what they trained under."
        for why in (NO_REWARD, NO_BETTER)
        if (names := [name for name, own in reasons.items() if own == why])
    ]
