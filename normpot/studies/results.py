"""The shape of `results.json`, and how results from before a metric existed are read."""

import itertools
import json
from collections.abc import Mapping
from typing import Annotated, Any, Literal, NotRequired

import pydantic
from typing_extensions import TypedDict  # Pydantic refuses Python 3.11's own.

from normpot.core.measures import Measures
from normpot.core.numbers import literal
from normpot.studies import world_description
from normpot.studies.world_description import Engine, WorldDescription, world_of

Results = Mapping[str, Any]
INACTIVE = "inactive"  # In place of a verdict, where an institution never had any effect.

# The limits are far beyond any result, and small enough to be squared.
_Number = Annotated[float, pydantic.Field(gt=-1e100, lt=1e100, allow_inf_nan=False)] | None
_Count = Annotated[int, pydantic.Field(ge=0, lt=2**63)]


class _Estimate(TypedDict):
    mean: _Number
    low: _Number
    high: _Number
    iqm: _Number
    seeds: list[_Number]


class _Pair(TypedDict):
    a: str
    b: str
    metric: str


class _Effect(_Pair):
    paired: bool
    difference: _Number
    low: _Number
    high: _Number


class _Contrast(_Effect):
    role: Literal["primary", "secondary"]
    verdict: Literal["higher", "lower", "equivalent", "inconclusive", "inactive"]
    inactive: NotRequired[dict[str, list[str]]]
    seeds_a: _Count
    seeds_b: _Count
    seeds_needed: _Count | None
    p: _Number
    p_corrected: _Number
    probability_of_improvement: _Number
    # All three, or none:
    margin: NotRequired[Annotated[float, pydantic.Field(gt=0, lt=1e100)]]
    p_equivalent: NotRequired[_Number]
    p_equivalent_corrected: NotRequired[_Number]


class _Trend(TypedDict):
    sweep: _Count
    parameter: str
    metric: str
    a: str
    b: str | None
    scale: Literal["linear", "log"]
    seeds: _Count
    slope: _Number
    low: _Number
    high: _Number
    p: _Number
    p_corrected: _Number
    verdict: Literal["rises", "falls", "inconclusive", "inactive"]
    inactive: NotRequired[dict[str, list[str]]]


class _Config(TypedDict):
    episode_timesteps: NotRequired[_Count]


class _Recipe(TypedDict):
    policy: str | None
    agent: str
    engine: Engine
    steps: _Count
    config: _Config
    learner: dict[str, Any]
    checkpoint: NotRequired[str]  # The digest of the file that `policy` names.


class _Cell(TypedDict):
    recipe: _Recipe
    evaluate: NotRequired[dict[str, Any]]
    evaluation_engine: Engine
    evaluation_episodes: _Count
    seeds: list[_Count]
    steps_taken: NotRequired[_Count | None]
    curve_steps: list[_Count]
    curves: dict[str, list[list[_Number]]]
    score_by_engine: dict[Engine, list[_Number]]
    primary_by_engine: NotRequired[dict[Engine, list[_Number]]]


class _Point(TypedDict):
    values: dict[str, str]
    arms: dict[str, str]
    effect: _Effect | None


class _Sweep(TypedDict):
    parameters: dict[str, list[str]]
    contrast: _Pair | None
    points: list[_Point]


class _Failure(TypedDict):
    arm: str
    seed: _Count
    error: str


class _Results(TypedDict):
    title: str
    world: str
    main_arms: list[str]
    contrasts: list[_Contrast]
    cautions: list[str]
    notes: NotRequired[list[str]]
    failures: list[_Failure]
    arms: dict[str, dict[str, _Estimate]]
    cells: dict[str, _Cell]
    sweeps: list[_Sweep]
    trends: NotRequired[list[_Trend]]
    about_world: NotRequired[world_description.Stored]


_RESULTS = pydantic.TypeAdapter(_Results)


def _misshapen_part(results: Results) -> str | None:
    try:
        _RESULTS.validate_python(results, strict=True)
    except pydantic.ValidationError as error:
        return str(error.errors()[0]["loc"][0])
    for key, value in results.items():
        try:
            json.dumps(value, ensure_ascii=False).encode()
        except UnicodeEncodeError:  # JSON can spell half of a character, which no page can hold.
            return key
    return None


def _has_both_bounds_or_neither(row: Mapping[str, Any]) -> bool:
    return (row["low"] is None) == (row["high"] is None)


def _cell_agrees(cell: Mapping[str, Any], world: WorldDescription) -> bool:
    seeds, points = len(cell["seeds"]), len(cell["curve_steps"])
    lengths = [points] * seeds if points else []
    by_engine = [*cell["score_by_engine"].values(), *cell.get("primary_by_engine", {}).values()]
    return (
        bool(cell["recipe"]["policy"] or cell["recipe"]["agent"] in world.agents)
        and bool(seeds or not points)
        and all(list(map(len, curves)) == lengths for curves in cell["curves"].values())
        and all(len(values) == seeds for values in by_engine)
    )


def _arms_agree(results: Results, measures: Measures) -> bool:
    arms, cells = results["arms"], results["cells"]
    metrics = {metric for arm in arms.values() for metric in arm}
    return (
        set(arms) == set(cells)
        and measures.score in metrics
        and all(set(arm) == metrics for arm in arms.values())
        and all(
            len(row["seeds"]) == len(cells[name]["seeds"]) and _has_both_bounds_or_neither(row)
            for name, arm in arms.items()
            for row in arm.values()
        )
    )


def _has_values(row: Mapping[str, Any], results: Results) -> bool:
    return all(row["metric"] in results["arms"].get(row[side], ()) for side in "ab")


def _trend_agrees(row: Mapping[str, Any], results: Results) -> bool:
    if not 0 < row["sweep"] <= len(results["sweeps"]):
        return False
    sweep = results["sweeps"][row["sweep"] - 1]
    arms, places = sweep["points"][0]["arms"], sweep["parameters"].get(row["parameter"], ())
    cells = {"a": arms.get(row["a"]), "b": arms.get(row["b"] or row["a"])}
    numeric = all(isinstance(literal(place), int | float) for place in places)
    return len(set(places)) > 1 and numeric and _has_values({**row, **cells}, results)


def _sweep_agrees(sweep: Mapping[str, Any], results: Results) -> bool:
    parameters, points = sweep["parameters"], sweep["points"]
    if not (parameters and points and points[0]["arms"]):
        return False
    grid = (
        dict(zip(parameters, one, strict=True)) for one in itertools.product(*parameters.values())
    )
    return set(points[0]["arms"]) <= set(results["main_arms"]) and all(
        point is not None
        and point["values"] == values
        and list(point["arms"]) == list(points[0]["arms"])
        and set(point["arms"].values()) <= set(results["cells"])
        and (point["effect"] is None) == (sweep["contrast"] is None)
        and (point["effect"] is None or _has_values(point["effect"], results))
        for point, values in itertools.zip_longest(points, grid)
    )


def damaged_part(results: Results) -> str | None:
    """Returns a key of `results.json` whose value no study could have written, if there is one."""
    if key := _misshapen_part(results):
        return key
    if not world_description.is_known(results):
        return "world"
    world = world_of(results)
    if world.measures.inconsistency:
        return world_description.KEY
    if not all(_cell_agrees(cell, world) for cell in results["cells"].values()):
        return "cells"
    if not _arms_agree(results, world.measures):
        return "arms"
    if not (results["main_arms"] and set(results["main_arms"]) <= set(results["cells"])):
        return "main_arms"
    contrasts = results["contrasts"]
    known = all(row["metric"] in world.measures.study_metrics for row in contrasts)
    if not (contrasts and known and all(_has_values(row, results) for row in contrasts)):
        return "contrasts"
    if not all(_sweep_agrees(sweep, results) for sweep in results["sweeps"]):
        return "sweeps"
    if not all(_trend_agrees(row, results) for row in results.get("trends", ())):
        return "trends"
    return None


def completed(results: Results) -> Results:
    """Returns the results with `notes`, `trends`, and blanks for the metrics that they predate."""
    measures, arms, cells = world_of(results).measures, {}, {}
    for name, cell in results["cells"].items():
        seeds, points = len(cell["seeds"]), len(cell["curve_steps"])
        blank = dict.fromkeys(("mean", "low", "high", "iqm")) | {"seeds": [None] * seeds}
        arms[name] = dict.fromkeys(measures.study_metrics, blank) | results["arms"][name]
        curves = dict.fromkeys(measures.metrics, [[None] * points] * seeds if points else [])
        cells[name] = cell | {"curves": curves | cell["curves"]}
    notes, stored = list(results.get("notes", [])), results["arms"][results["main_arms"][0]]
    if newer := [metric for metric in measures.metrics if metric not in stored]:
        notes.append(f"Left blank, since normpot did not yet measure it: {', '.join(newer)}.")
    return {"trends": [], **results, "arms": arms, "cells": cells, "notes": notes}
