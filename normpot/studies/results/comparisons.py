"""Works out a study's contrasts, effects and trends from the seeds' values in its results."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from normpot.core.measures import Measures
from normpot.studies.results import means, two_outcomes
from normpot.studies.results.stored import (
    FLAWS,
    INACTIVE,
    UNSETTLED,
    Results,
    planned_seeds,
)
from normpot.studies.results.world_description import world_of
from normpot.studies.statistics import estimates, pairing, verdicts
from normpot.studies.statistics.pairing import Arm
from normpot.studies.statistics.verdicts import Comparison

Row = Mapping[str, Any]
_FAR = 1e6  # A rank test takes this multiple of the largest value as it would take infinity.
_UNTESTED = dict.fromkeys(("p", "p_corrected", "seeds_needed", "withheld"))


def _for_flaws(row: Row) -> dict[str, Any]:
    """Returns what replaces the verdict of a contrast or a trend that has one of the `FLAWS`."""
    flaw = next((key for key in FLAWS if row.get(key)), None)
    return {"verdict": "inconclusive", "withheld": flaw, "seeds_needed": None} if flaw else {}


def _largest(arms: Sequence[Arm]) -> float:
    return max((abs(value) for arm in arms for value in arm.values.values()), default=0)


def _arms(results: Results, measures: Measures, cells: Sequence[str], row: Row) -> list[Arm]:
    """Returns the cells' values. A seed that failed or has none could be anywhere in its range."""
    metric, found = row["metric"], []
    for cell in cells:
        seeds, values = results["cells"][cell]["seeds"], results["arms"][cell][metric]["seeds"]
        each = zip(seeds, values, strict=True)
        found.append(Arm({seed: value for seed, value in each if value is not None}))
    far = _FAR * (_largest(found) + row.get("margin", 0) + 1)
    least, most = np.clip(means.limits(measures, metric), -far, far).tolist()
    for place, (cell, arm) in enumerate(zip(cells, found, strict=True)):
        planned = planned_seeds(results, cell)
        missing = [seed for seed in planned if seed not in arm.values]
        found[place] = Arm(arm.values, dict.fromkeys(missing, least), dict.fromkeys(missing, most))
    return found


def _rounding(arms: Sequence[Arm]) -> float:
    """Worlds and institutions pay in 32 bits, so that is all the precision that a metric has."""
    return _largest(arms) * verdicts.ROUNDING_IN_32_BITS


def _about_seeds(a: Arm, b: Arm, one: Comparison, same_seeds: bool) -> dict[str, Any]:
    """Returns which test the seeds got, and how many of each arm's have no value."""
    missing = {"missing_a": len(a.lowest), "missing_b": len(b.lowest)}
    return {"same_seeds": same_seeds, "paired": one.paired} | missing


def _widest(one: Comparison, confidence: float) -> dict[str, float | None]:
    """Returns how far seeds without a value could move each end of the interval, or None if far."""
    lowest, highest = one.extremes or (one, one)
    level, nominal = (1 - confidence) / 2, estimates.LEVEL
    reach = math.sqrt(_FAR) * (abs(np.append(one.a, one.b)).max(initial=0) + (one.margin or 0) + 1)
    ends = lowest.interval(level, nominal)["low"], highest.interval(level, nominal)["high"]
    low, high = (end if abs(end) < reach else None for end in ends)
    return {"low_at_worst": low, "high_at_worst": high}


def _storable(row: Row) -> dict[str, Any]:
    """JSON has no infinity, so an interval that lacks a bound has neither."""
    is_bounded = math.isfinite(row["high"] - row["low"])
    return {**row} if is_bounded else {**row, "low": None, "high": None}


def contrasts(results: Results, rows: Sequence[Row]) -> list[dict[str, Any]]:
    """Returns the rows with their verdicts, corrected together."""
    measures, family, described = world_of(results).measures, [], []
    for row in rows:
        cells = row["a"], row["b"]
        (a, b), same = _arms(results, measures, cells, row), row["same_seeds"]
        family.append(one := pairing.comparison(a, b, same, _rounding([a, b]), row.get("margin")))
        counts = {"seeds_a": len(one.a), "seeds_b": len(one.b)}
        described.append({**row, **counts, **_about_seeds(a, b, one, same)})
    found = []
    for row, one, tested in zip(described, family, verdicts.together(family), strict=True):
        found.append(row | _storable(tested))
        if one.extremes:
            found[-1] |= _widest(one, tested["confidence"])
        if tested["verdict"] == "equivalent" and row.get("settled") is False:
            found[-1] |= {"verdict": "inconclusive", "withheld": UNSETTLED}
        found[-1] |= _for_flaws(row)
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


def _slopes(places: np.ndarray, cells: Sequence[Arm]) -> Arm:
    """Returns the slope of each seed that has a value at every place, and the others' ranges."""
    seeds = dict.fromkeys(seed for cell in cells for seed in (*cell.values, *cell.lowest))
    whole = [seed for seed in seeds if all(seed in cell.values for cell in cells)]
    partial = [seed for seed in seeds if not all(seed in cell.values for cell in cells)]

    def fitted(own: Sequence[int], raised: np.ndarray) -> dict[int, float]:
        filled = [
            {**cell.values, **(cell.highest if is_raised else cell.lowest)}
            for cell, is_raised in zip(cells, raised, strict=True)
        ]
        own = [seed for seed in own if all(seed in cell for cell in filled)]
        values = np.array([[cell[seed] for cell in filled] for seed in own], float)
        found = estimates.slopes(places, values.reshape(len(own), len(cells)))
        return dict(zip(own, found.tolist(), strict=True))

    is_late = places > places.mean()
    return Arm(fitted(whole, is_late), fitted(partial, ~is_late), fitted(partial, is_late))


def _of_trend(results: Results, trend: Row) -> tuple[Comparison, dict[str, Any]]:
    """Returns the comparison of two arms' slopes, or of one arm's with zero, and its seeds."""
    points, measures = results["sweeps"][trend["sweep"] - 1]["points"], world_of(results).measures
    settings = (point.get("settings", point["values"]) for point in points)
    places = np.array([float(one[trend["parameter"]]) for one in settings])
    places = np.log2(places) if trend["scale"] == "log" else places
    names = [
        point["arms"][arm] for arm in filter(None, (trend["a"], trend["b"])) for point in points
    ]
    cells = _arms(results, measures, names, trend)
    a = _slopes(places, cells[: len(points)])
    if trend["b"]:
        b = _slopes(places, cells[len(points) :])
        same = trend["same_seeds"]
    else:
        b, same = Arm(dict.fromkeys([*a.values, *a.lowest], 0.0)), True
    tolerance = _rounding(cells) / np.ptp(places)
    one = pairing.comparison(a, b, same, tolerance, falls_back=bool(trend["b"]))
    return one, _about_seeds(a, b, one, same)


def _trends(results: Results) -> list[dict[str, Any]]:
    rows, found = results.get("trends", []), []
    asked = [_of_trend(results, row) for row in rows]
    answers = verdicts.together([one for one, _ in asked])
    for row, (one, about_seeds), tested in zip(rows, asked, answers, strict=True):
        kept = "low", "high", "confidence", "p", "p_corrected", "withheld"
        tested |= _for_flaws(row)
        verdict = {"higher": "rises", "lower": "falls"}.get(tested["verdict"], "inconclusive")
        found.append(
            row
            | about_seeds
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
        "two_outcomes": two_outcomes.found(results),
    }
