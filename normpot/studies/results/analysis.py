"""From the runs' records to the content of `results.json`."""

import collections
import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.evaluation import governed
from normpot.studies.design import directions, quantities, trends
from normpot.studies.design.budgets import Question
from normpot.studies.design.settings import Cell
from normpot.studies.design.sweeps import Sweep, cell_name, spelled
from normpot.studies.results import (
    activity,
    comparisons,
    failed_learners,
    means,
    money,
    planners,
    settling,
    world_description,
)
from normpot.studies.results.runs import Curve, finished, run_values
from normpot.studies.results.stored import (
    INACTIVE,
    LEARNERS_FAILED,
    RARE_IN_TRAINING,
    SHARED_PLAYERS,
)
from normpot.studies.review import cautions, notes
from normpot.studies.running.records import (
    Failures,
    Record,
    curve_of,
    evaluation_of,
    failed_runs,
)
from normpot.studies.study import Contrast, Study


def measured_in(world: World, cell: Cell) -> tuple[str, ...]:
    """Returns the metrics that a cell has: its own institutions' records, and no other's."""
    return governed.with_accounts(get_world(world.name), [cell.config]).measures.study_metrics


def _steps_taken(curves: Sequence[Curve]) -> list[int] | None:
    """Returns the mean at each point, since runs differ where episodes end early.

    Runs from before the group metrics hold the steps asked for. Those give None.
    """
    if not curves or any("collective_return" not in curve[-1] for curve in curves):
        return None
    moments = zip(*curves, strict=True)
    return [round(sum(point["steps"] for point in points) / len(points)) for points in moments]


@dataclasses.dataclass
class _Analysis:
    study: Study
    records: Mapping[str, Record]

    def __post_init__(self) -> None:
        world, cells = self.study.world, self.study.cells
        self.runs = {name: finished(cell, self.records) for name, cell in cells.items()}
        self.values = {
            name: {seed: run_values(world, cells[name], record) for seed, record in runs.items()}
            for name, runs in self.runs.items()
        }
        self.inactive = {
            name: activity.inactive_in(cells[name], runs.values())
            for name, runs in self.runs.items()
        }
        self.failed = {
            name: failed_learners.reason(runs.values()) for name, runs in self.runs.items()
        }
        self.rare = {
            name: activity.rare_in_training(cells[name], runs.values())
            for name, runs in self.runs.items()
        }
        # An arm without an institution lacks its records.
        configs = (one for cell in cells.values() for one in (cell.config, cell.experiment.config))
        records = {name for config in configs for name in governed.records(world, config)}
        self.common = [name for name in world.measures.metrics if name not in records]
        measured = [*self.common, *(f"{name}_auc" for name in self.common)]
        self.outcomes = {
            name: tuple(
                (seed, *(run.get(one) or 0 for one in measured)) for seed, run in runs.items()
            )
            for name, runs in self.values.items()
        }

    def played_alike(self, a: str, b: str) -> bool:
        return bool(self.outcomes[a]) and self.outcomes[a] == self.outcomes[b]

    def emptying(self, a: str, b: str) -> dict[str, list[str]]:
        cells = self.study.cells
        return activity.emptying(cells[a], cells[b], self.inactive, self.played_alike(a, b))

    def flaws(self, metric: str, *pairs: tuple[str, str]) -> dict[str, Any]:
        """Returns each of the `FLAWS` that these pairs of cells have, with the cells concerned."""
        cells = {name: self.study.cells[name] for pair in pairs for name in pair}
        runs = {name: self.runs[name].values() for name in cells}
        measured = quantities.source(self.study.world.measures, metric)
        reasons = failed_learners.in_comparison(self.failed, runs, measured)
        failed = (failed_learners.untested(cells[a], cells[b], reasons) for a, b in pairs)
        found = {
            RARE_IN_TRAINING: {name: self.rare[name] for name in cells if self.rare[name]},
            LEARNERS_FAILED: {name: why for some in failed for name, why in some.items()},
            SHARED_PLAYERS: [name for name, cell in cells.items() if cell.shares_players],
        }
        return {flaw: concerned for flaw, concerned in found.items() if concerned}

    def on_inactive(self) -> list[str]:
        return [
            f"In {name}, {' and '.join(labels)} never had any effect."
            for name, labels in self.inactive.items()
            if labels
        ]

    def identical_contrasts(self) -> list[str]:
        pairs = dict.fromkeys(row[:2] for row in (self.study.primary, *self.study.secondary))
        return [
            f"{a} and {b} have identical results, so their contrast tests nothing."
            for a, b in pairs
            if self.played_alike(a, b) and not self.emptying(a, b)
        ]

    def on_identical(self) -> list[str]:
        """Names cells whose settings differ, and whose results do not in any metric or seed."""
        groups: dict[object, dict[object, str]] = collections.defaultdict(dict)
        for name, cell in self.study.cells.items():
            if self.outcomes[name]:
                groups[self.outcomes[name]].setdefault(
                    (cell.experiment.key, cell.eval_overrides), name
                )
        return [
            f"{', '.join(names)} and {last} have identical results, so what sets them apart "
            "changed nothing."
            for *names, last in (group.values() for group in groups.values())
            if names
        ]

    def unmeasured(self) -> list[str]:
        """Returns notes on what some runs lack, since they were stored before it was measured."""
        measures, cells = self.study.world.measures, self.study.cells
        finals = [values for runs in self.values.values() for values in runs.values()]
        newer = [name for name in self.common if any(name not in one for one in finals)]
        unfollowed = {
            row.metric: None
            for row in (self.study.primary, *self.study.secondary)
            if quantities.is_area(measures, row.metric)
            for arm in (row.a, row.b)
            if not cells[arm].eval_overrides
            for record in self.runs[arm].values()
            for point in curve_of(cells[arm], record)
            if quantities.source(measures, row.metric) not in point
        }
        if lacking := ", ".join([*newer, *unfollowed]):
            return [f"Left blank in runs that were stored before it was measured: {lacking}."]
        return []

    def arm(self, name: str) -> dict[str, Any]:
        measures, runs = self.study.world.measures, self.values[name].values()
        failed = len(self.study.cells[name].seeds) - len(runs)
        return {
            metric: means.entry(measures, metric, [run.get(metric) for run in runs], failed)
            for metric in measures.study_metrics
        }

    def by_engine(self, cell: Cell, metric: str) -> dict[str, list[float | None]]:
        records = self.runs[cell.name].values()
        return {
            engine: [evaluation_of(cell, one, engine)["metrics"].get(metric) for one in records]
            for engine, _ in sorted(cell.evaluations)
        }

    def cell(self, cell: Cell) -> dict[str, Any]:
        measures, experiment, runs = (
            self.study.world.measures,
            cell.experiment,
            self.runs[cell.name],
        )
        whole = [curve_of(cell, record) for record in runs.values()]
        points = min(map(len, whole), default=0)  # Runs of an earlier release lack step 0.
        curves = [curve[-points:] for curve in whole]
        steps = _steps_taken(curves)
        lines = list(planners.lines(cell, self.values[cell.name].values()))
        if cell.eval_overrides:  # A curve was measured under the parameters of training.
            curves = []
        return {
            "recipe": experiment.describe(),
            # What the recipe leaves to the defaults of institutions and of Melting Pot.
            "implied": experiment.config.inherited() | experiment.config.governance.as_dict(),
            **({"evaluate": cell.eval_changes} if cell.eval_overrides else {}),
            **({INACTIVE: labels} if (labels := self.inactive[cell.name]) else {}),
            **({LEARNERS_FAILED: why} if (why := self.failed[cell.name]) else {}),
            **({RARE_IN_TRAINING: labels} if (labels := self.rare[cell.name]) else {}),
            **({"planner": lines} if lines else {}),
            "evaluation_engine": cell.engine,
            "evaluation_episodes": cell.episodes,
            "seeds": list(runs),
            "folders": [f"runs/{experiment.run_name(seed)}" for seed in runs],
            "steps_taken": steps[-1] if steps else None,
            "curve_steps": (steps or [0, *experiment.curve_steps][-points:]) if curves else [],
            "curves": {
                name: [[point.get(name) for point in curve] for curve in curves]
                for name in measures.metrics
            },
            "score_by_engine": self.by_engine(cell, measures.score),
            "primary_by_engine": self.by_engine(
                cell, quantities.source(measures, self.study.primary.metric)
            ),
        }

    def contrast(self, contrast: Contrast, role: str) -> dict[str, Any]:
        """Returns the question alone. `comparisons.py` answers it."""
        row = contrast._asdict() | {"role": role, "same_seeds": self.study.is_paired(contrast)}
        if role != "sweep" and (margin := self.study.margins.get(contrast)):
            row["margin"] = margin
        row |= self.flaws(contrast.metric, (contrast.a, contrast.b))
        return row | {INACTIVE: empty} if (empty := self.emptying(*contrast[:2])) else row

    def tested(self, contrast: Contrast, role: str, question: Question) -> dict[str, Any]:
        """Returns a contrast that gets a verdict, with whether its result has settled."""
        row = self.contrast(contrast, role) | settling.of_contrast(question, self.records)
        if role == "primary" and self.study.pilots:
            row["by_budget"] = self.study.pilots["by_budget"]
        return row | {"direction": directions.known(self.study.world, contrast.metric)}

    def trend(self, sweep: Sweep, trend: trends.Trend) -> dict[str, Any]:
        row = trend._asdict() | {"same_seeds": self.study.is_paired_in(sweep, trend)}
        own, other = (
            [cell_name(arm, point) for point in sweep.points]
            for arm in (trend.a, trend.b or trend.a)
        )
        pairs = list(zip(own, other if trend.b else [other[-1], *other[:-1]], strict=True))
        row |= self.flaws(trend.metric, *pairs)
        if any(self.study.question(Contrast(*pair, trend.metric)).applies for pair in pairs):
            row["settled"] = False  # A trend has no runs at a quarter of the budget.
        each = [self.emptying(*pair) for pair in pairs]
        return row | {INACTIVE: each[0]} if all(each) else row

    def effect(self, arms: Contrast, point: Mapping[str, Any]) -> dict[str, Any]:
        contrast = Contrast(cell_name(arms.a, point), cell_name(arms.b, point), arms.metric)
        return self.contrast(contrast, "sweep")

    def sweep(self, sweep: Sweep) -> dict[str, Any]:
        arms, joint = sweep.effect(self.study.primary), len(sweep.axes) < len(sweep.values)
        return {
            "parameters": sweep.labels,
            "contrast": arms and arms._asdict(),
            "points": [
                {
                    "values": sweep.place(point),
                    **({"settings": {k: spelled(v) for k, v in point.items()}} if joint else {}),
                    "arms": {arm: cell_name(arm, point) for arm in sweep.arms},
                    "effect": arms and self.effect(arms, point),
                }
                for point in sweep.points
            ],
        }

    def tuning(self, arm: str, found: Mapping[str, Any]) -> dict[str, Any]:
        """The two ends of a front are compared on the study's seeds, in both metrics."""
        if "other_end" not in found:
            return dict(found)
        ends = (Contrast(found["other_end"]["cell"], arm, metric) for metric in found["metrics"])
        return {**found, "contrasts": [self.contrast(one, "front") for one in ends]}


def judged(study: Study, question: Question, records: Mapping[str, Record]) -> dict[str, Any]:
    """Returns the `arms` and `cells` of `results.json`, for one question that a study may raise."""
    a, b = question.cells
    contrast = Contrast(a.name, b.name, question.metric)
    margins = {contrast: question.margin} if question.margin else {}
    study = dataclasses.replace(study, cells={a.name: a, b.name: b}, margins=margins, pilots={})
    analysis = _Analysis(dataclasses.replace(study, primary=contrast, secondary=[]), records)
    return comparisons.worked_out(
        {
            "arms": {name: analysis.arm(name) for name in study.cells},
            "cells": {name: analysis.cell(cell) for name, cell in study.cells.items()},
            "contrasts": [analysis.tested(contrast, "primary", question)],
            "main_arms": [],
            "sweeps": [],
            "failures": [],
            "world": study.world.name,
            world_description.KEY: world_description.describe(study.world),
        }
    )


def analyse(study: Study, records: Mapping[str, Record], failures: Failures) -> dict[str, Any]:
    """Returns the content of `results.json`, from what is stored of each run, by its name."""
    analysis = _Analysis(study, records)
    cells = {name: analysis.cell(cell) for name, cell in study.cells.items()}
    arms = {name: analysis.arm(name) for name in study.cells}
    results = {
        "title": study.title,
        "world": study.world.name,
        "main_arms": list(study.arms),
        "contrasts": [
            analysis.tested(one, "primary" if one == study.primary else "secondary", question)
            for one, question in study.questions.items()
        ],
        "cautions": cautions.about(study)
        + failed_learners.cautions(analysis.failed)
        + activity.cautions(analysis.rare)
        + analysis.identical_contrasts()
        + notes.overruns(study, cells)
        + notes.failed_shorter_runs(study, failures)
        + notes.bounds_reached(study)
        + money.minting(study, arms),
        "notes": notes.about(study)
        + analysis.on_inactive()
        + analysis.on_identical()
        + analysis.unmeasured(),
        "failures": failed_runs(study.cells.values(), failures),
        "arms": arms,
        "cells": cells,
        "sweeps": [analysis.sweep(sweep) for sweep in study.sweeps],
        "trends": [
            {"sweep": number} | analysis.trend(sweep, trend)
            for number, sweep in enumerate(study.sweeps, start=1)
            for trend in sweep.trends
        ],
        world_description.KEY: world_description.describe(study.world),
    }
    if study.tuned:
        results["tuning"] = {arm: analysis.tuning(arm, one) for arm, one in study.tuned.items()}
    if study.pilots:
        results["pilots"] = {key: study.pilots[key] for key in ("steps", "settled")}
    return comparisons.worked_out(results)
