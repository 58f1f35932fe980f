"""Puts the contrasts of studies in different worlds on one scale: the gap to a yardstick arm."""

import statistics
from typing import Any

from normpot.studies.results import comparisons
from normpot.studies.results.stored import Results, planned_seeds


def closed(results: Results, yardstick: str) -> dict[str, Any]:
    """Returns the share of the gap that each arm closes, as an entry of a suite's `gaps`.

    The gap runs from the primary contrast's `b` up to the `yardstick`, in its metric. A share is
    another contrast's typical difference from `b` over that. Without a clear gap there are none.
    """
    primary = results["contrasts"][0]
    floor, metric = primary["b"], primary["metric"]
    same_seeds = set(planned_seeds(results, yardstick)) == set(planned_seeds(results, floor))
    row = {"a": yardstick, "b": floor, "metric": metric, "same_seeds": same_seeds}
    (whole,) = comparisons.contrasts(results, [row])
    gap = whole["typical_difference"] if whole["verdict"] == "higher" else None

    def share(value: float | None) -> float | None:
        return None if gap is None or value is None else value / gap

    def median(arm: str) -> float | None:
        values = [value for value in results["arms"][arm][metric]["seeds"] if value is not None]
        return statistics.median(values) if values else None

    arms = {
        one["a"]: {"share": share(one["typical_difference"])}
        | {end: share(one[end]) for end in ("low", "high")}
        | {key: one[key] for key in ("verdict", "withheld", "settled")}
        for one in results["contrasts"]
        if (one["b"], one["metric"]) == (floor, metric) and one["a"] != yardstick
    }
    return {"floor": median(floor), "yardstick": median(yardstick), "gap": gap, "arms": arms}
