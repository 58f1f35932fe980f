"""One trial of a search: its cell and its scores. And the choice of the best among several."""

import dataclasses
import operator
import statistics
from collections.abc import Mapping, Sequence
from typing import Any

from normpot.core.errors import InputError
from normpot.core.world import MAXIMIZE
from normpot.studies import ladder
from normpot.studies.design import cells, quantities
from normpot.studies.design.budgets import Question
from normpot.studies.design.settings import Cell
from normpot.studies.design.sweeps import cell_name
from normpot.studies.design.tuning import Tuning
from normpot.studies.results.runs import finished, run_values
from normpot.studies.running.records import Failures, Record
from normpot.studies.study import Study

Settings = dict[str, Any]  # A value for each of an arm's ranges.
Trial = dict[str, Any]  # Its `settings`, and its `values` and `by_seed`, or else its `error`.


def question_of(study: Study, tuning: Tuning, arm: str, settings: Mapping[str, Any]) -> Question:
    """Returns a trial's one cell. It is scored where it trains, with a curve only for a metric."""
    spec = study.specs[arm].fixed(settings)
    if not any(quantities.is_from_curves(study.world.measures, one) for one in tuning.goals):
        spec = spec.changed({"curve_points": 1})
    name = f"trial of {cell_name(arm, settings)}"
    spec = spec._replace(arms={**spec.arms, arm: name})  # It may meet its own other seeds.
    cell = cells.built(study.world, specs := study.specs | {name: spec}, [name])[name]
    is_named = cell.experiment.policy and "evaluation_engine" in spec.values
    engine = cell.engine if is_named else cell.experiment.engine
    cell = dataclasses.replace(cell, seeds=tuning.seeds, engine=engine)
    metric = quantities.source(study.world.measures, next(iter(tuning.goals)))
    return Question(study.world, specs, (cell,), metric, study.budget)


def outcome(
    study: Study, tuning: Tuning, cell: Cell, records: Mapping[str, Record], failures: Failures
) -> Trial:
    """Returns a trial's scores, or why it has none."""
    if ladder.has_diverged([cell], failures):
        return {"error": ladder.DIVERGED}
    runs = [run_values(study.world, cell, record) for record in finished(cell, records).values()]
    values, by_seed = {}, {metric: [run.get(metric) for run in runs] for metric in tuning.goals}
    for metric, scores in by_seed.items():
        if not (known := [score for score in scores if score is not None]):
            return {"error": f"{metric} has no value"}
        values[metric] = statistics.fmean(known)
    return {"values": values, "by_seed": by_seed}


def scored(
    study: Study, tuning: Tuning, arm: str, some: Sequence[Settings], complete: ladder.Complete
) -> list[Trial]:
    """Runs a trial of each of some settings together. One that the checks refuse has no score."""
    found: list[Trial] = [{"settings": one} for one in some]
    valid: dict[int, Cell] = {}
    for place, settings in enumerate(some):
        try:
            (valid[place],) = question_of(study, tuning, arm, settings).cells
        except InputError as error:
            found[place]["error"] = str(error)
    done = complete(list(valid.values()))
    for place, cell in valid.items():
        found[place] |= outcome(study, tuning, cell, *done)
    return found


def _on_equal_terms(trials: Sequence[Trial]) -> list[Trial]:
    """Takes the score from each trial that has it on fewer seeds than another trial.

    The seeds without a value are often the worst, so the mean of the rest would flatter the trial.
    """
    counts = [
        min((len(row) - row.count(None) for row in one.get("by_seed", {}).values()), default=0)
        for one in trials
    ]
    lacking = {"error": "some of its seeds have no value"}
    return [
        {"settings": one["settings"]} | lacking if 0 < count < max(counts) else one
        for one, count in zip(trials, counts, strict=True)
    ]


def chosen(tuning: Tuning, arm: str, trials: Sequence[Trial]) -> dict[str, Any]:
    """Returns the arm's entry under `tuning` in the results."""
    trials = _on_equal_terms(trials)
    signs = {name: 1 if goal == MAXIMIZE else -1 for name, goal in tuning.goals.items()}
    scores = {
        number: tuple(sign * one["values"][name] for name, sign in signs.items())
        for number, one in enumerate(trials)
        if "values" in one
    }
    if not scores:
        reason = trials[0]["error"] if trials else "the checks refuse all of its settings"
        raise InputError(f"no trial of {arm} has a result: {reason}")
    best = trials[max(scores, key=lambda number: scores[number])]["settings"]
    found = tuning.described(arm) | {"best": best, "trials": list(trials)}
    found["ended_early"] = len(trials) < tuning.trials and not tuning.evolves(arm)
    if end := tuning.other_end(arm):
        found["front"] = [
            number
            for number, own in scores.items()
            if not any(one != own and all(map(operator.ge, one, own)) for one in scores.values())
        ]
        other = trials[max(scores, key=lambda number: scores[number][::-1])]
        found["other_end"] = {"cell": end, "settings": other["settings"]}
    return found
