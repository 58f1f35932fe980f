"""A cell's finished runs, and the value that each has in every metric of a study."""

from collections.abc import Mapping, Sequence
from typing import Any

from normpot.core.world import World
from normpot.studies.design import quantities
from normpot.studies.design.settings import Cell
from normpot.studies.running.records import Record, curve_of, evaluation_of, serves

Values = dict[str, float | None]
Curve = Sequence[Mapping[str, Any]]


def _area(curve: Curve, metric: str) -> float | None:
    """Points without a case are left out. A curve that predates the metric in part has no area."""
    if any(metric not in point for point in curve):
        return None
    heights = [point[metric] for point in curve if point[metric] is not None]
    return sum(heights) / len(heights) if heights else None


def learning_speed(world: World, curve: Curve, marks: Sequence[int]) -> Values:
    """Returns each metric's area, as its curve's mean height, and the steps to the reference.

    A run that never gets there counts as its whole budget, which makes the mean over seeds a
    restricted mean; the share of runs that did get there stands beside it. These steps are the
    points' `marks`. The steps taken would tell two arms apart by the size of their updates alone.
    """
    measures, curve = world.measures, curve[-len(marks) :]  # The point at step 0 does not count.
    values: Values = {
        f"{name}_auc": _area(curve, name)
        for name in measures.metrics
        if quantities.is_area(measures, f"{name}_auc")
    }
    if measures.reference:
        gaps = [point.get(measures.reference.gap) for point in curve]
        level = [
            mark for mark, gap in zip(marks, gaps, strict=True) if gap is not None and gap <= 0
        ]
        steps_to, reached = measures.reference_metrics
        values[steps_to] = float(level[0] if level else marks[-1])
        values[reached] = float(bool(level))
    return values


def finished(cell: Cell, records: Mapping[str, Record]) -> dict[int, Record]:
    """Returns the cell's runs that have all that it needs, by their seeds."""
    names = {seed: cell.experiment.run_name(seed) for seed in cell.seeds}
    stored = {seed: records[name] for seed, name in names.items() if name in records}
    return {seed: record for seed, record in stored.items() if serves(record, cell)}


def run_values(world: World, cell: Cell, record: Record) -> Values:
    """Returns a run's final metrics, with those from its curve unless it has `evaluate`."""
    final: Values = dict(evaluation_of(cell, record)["metrics"])
    return (
        final
        if cell.eval_overrides
        else final | learning_speed(world, curve_of(cell, record), cell.experiment.curve_steps)
    )
