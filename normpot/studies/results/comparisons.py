"""Works out a study's contrasts, effects and trends from the seeds' values in its results."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from normpot.studies.results.stored import INACTIVE, LEARNERS_FAILED, Results
from normpot.studies.statistics import estimates, verdicts
from normpot.studies.statistics.verdicts import Comparison

Row = Mapping[str, Any]
BySeed = dict[int, float]
_UNTESTED = dict.fromkeys(("p", "p_corrected", "seeds_needed", "withheld"))
_WITHHELD_FOR_LEARNERS = {
    "verdict": "inconclusive",
    "withheld": LEARNERS_FAILED,
    "seeds_needed": None,
}


def _measured(results: Results, cell: str, metric: str) -> BySeed:
    each = zip(results["cells"][cell]["seeds"], results["arms"][cell][metric]["seeds"], strict=True)
    return {seed: value for seed, value in each if value is not None}


def _rounding(cells: Sequence[BySeed]) -> float:
    """Worlds and institutions pay in 32 bits, so that is all the precision that a metric has."""
    largest = max((abs(value) for cell in cells for value in cell.values()), default=0)
    return largest * verdicts.ROUNDING_IN_32_BITS


def _comparison(a: BySeed, b: BySeed, row: Row, tolerance: float) -> Comparison:
    if row["paired"]:
        a, b = ({seed: own[seed] for seed in a if seed in b} for own in (a, b))
    first, second = (np.array(list(own.values()), float) for own in (a, b))
    return Comparison(first, second, row["paired"], tolerance, row.get("margin"))


def _storable(row: Row) -> dict[str, Any]:
    """JSON has no infinity, so an interval that lacks a bound has neither."""
    is_bounded = math.isfinite(row["high"] - row["low"])
    return {**row} if is_bounded else {**row, "low": None, "high": None}


def contrasts(results: Results, rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Returns the rows with their verdicts, corrected together."""
    family = []
    for row in rows:
        a, b = (_measured(results, row[side], row["metric"]) for side in "ab")
        family.append(_comparison(a, b, row, _rounding([a, b])))
    found = []
    for row, one, tested in zip(rows, family, verdicts.together(family), strict=True):
        found.append({**row, "seeds_a": len(one.a), "seeds_b": len(one.b), **_storable(tested)})
        if row.get(LEARNERS_FAILED):
            found[-1] |= _WITHHELD_FOR_LEARNERS
        if row.get(INACTIVE):
            found[-1] |= {"verdict": INACTIVE, "withheld": None, "seeds_needed": None}
    return found


def _sweep(results: Results, sweep: Row) -> dict[str, Any]:
    def described(effect: Row) -> dict[str, Any]:
        return contrasts(results, [effect])[0] | _UNTESTED | {"verdict": "descriptive"}

    points = [
        point | {"effect": point["effect"] and described(point["effect"])}
        for point in sweep["points"]
    ]
    return {**sweep, "points": points}


def _slopes(results: Results, trend: Row) -> Comparison:
    """Each seed that has a value at every point has a slope."""
    points = results["sweeps"][trend["sweep"] - 1]["points"]
    settings = (point.get("settings", point["values"]) for point in points)
    places = np.array([float(one[trend["parameter"]]) for one in settings])
    places = np.log2(places) if trend["scale"] == "log" else places
    slopes, rounding = [], 0.0
    for arm in filter(None, (trend["a"], trend["b"])):
        cells = [_measured(results, point["arms"][arm], trend["metric"]) for point in points]
        whole = [seed for seed in cells[0] if all(seed in cell for cell in cells)]
        values = np.array([[cell[seed] for cell in cells] for seed in whole], float)
        found = estimates.slopes(places, values.reshape(len(whole), len(cells)))
        slopes.append(dict(zip(whole, found.tolist(), strict=True)))
        rounding = max(rounding, _rounding(cells) / np.ptp(places))
    a, b = slopes if trend["b"] else (slopes[0], dict.fromkeys(slopes[0], 0.0))
    # Format 1 did not say whether they are paired.
    return _comparison(a, b, {"paired": bool(a.keys() & b.keys()), **trend}, rounding)


def _trends(results: Results) -> list[dict[str, Any]]:
    rows = results.get("trends", [])
    family, found = [_slopes(results, row) for row in rows], []
    for row, one, tested in zip(rows, family, verdicts.together(family), strict=True):
        kept = "low", "high", "confidence", "p", "p_corrected", "withheld"
        if row.get(LEARNERS_FAILED):
            tested |= _WITHHELD_FOR_LEARNERS
        verdict = {"higher": "rises", "lower": "falls"}.get(tested["verdict"], "inconclusive")
        found.append(
            row
            | {"seeds": one.seeds, "verdict": INACTIVE if row.get(INACTIVE) else verdict}
            | {"typical_slope": tested["typical_difference"], "slope": tested["difference"]}
            | _storable({key: tested[key] for key in kept})
        )
    return found


def _front(results: Results, found: Row) -> Row:
    """A trade-off needs a verdict in both metrics, so neither test is corrected."""
    rows = [contrasts(results, [row])[0] for row in found.get("contrasts", ())]
    return {**found, "contrasts": rows} if rows else found


def worked_out(results: Results) -> dict[str, Any]:
    """Returns the results with the estimate, interval and verdict of each question that they ask.

    The primary contrast stands alone. The secondary ones are corrected together, as are trends.
    """
    primary, *secondary = results["contrasts"]
    tuning = {arm: _front(results, one) for arm, one in results.get("tuning", {}).items()}
    return {
        **results,
        **({"tuning": tuning} if tuning else {}),
        "contrasts": contrasts(results, [primary]) + contrasts(results, secondary),
        "sweeps": [_sweep(results, sweep) for sweep in results["sweeps"]],
        "trends": _trends(results),
    }
