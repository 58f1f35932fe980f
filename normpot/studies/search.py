"""Searches each arm's ranges with Optuna, on seeds of its own.

Trials are proposed in rounds of a fixed size, so the search is the same with any number of workers.
It resumes by making the same proposals again, and finding their runs in the folder.
"""

import dataclasses
import itertools
import operator
import statistics
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import optuna

from normpot.core.errors import InputError
from normpot.studies.design import cells, quantities
from normpot.studies.design.ranges import Choices, Range, Space
from normpot.studies.design.settings import Cell
from normpot.studies.design.sweeps import cell_name
from normpot.studies.design.tuning import MAXIMIZE, Tuning
from normpot.studies.results import analysis
from normpot.studies.running import jobs
from normpot.studies.running.jobs import Failures, Record
from normpot.studies.study import Study

Complete = Callable[[Sequence[Cell]], tuple[Mapping[str, Record], Failures]]
Trial = dict[str, Any]  # Its `settings`, and its `values` by metric or else its `error`.
_ROUND = 4
_NEAR_A_BOUND = 0.05  # As a share of the range.


def _distribution(one: Range | Choices) -> optuna.distributions.BaseDistribution:
    if isinstance(one, Choices):  # By their places, since Optuna takes no lists.
        return optuna.distributions.CategoricalDistribution(range(len(one.choices)))
    if one.whole:
        return optuna.distributions.IntDistribution(int(one.low), int(one.high), one.log)
    return optuna.distributions.FloatDistribution(one.low, one.high, one.log)


def _spread(space: Space, count: int, seed: int) -> list[dict[str, Any]]:
    """Returns a Latin design: each setting takes evenly spaced values, its bounds among them."""
    rng, columns = np.random.default_rng(seed), {}
    for key, one in space.items():
        places = rng.permutation(count).tolist()
        if isinstance(one, Choices):
            columns[key] = rng.permutation(len(one.choices))[
                np.mod(places, len(one.choices))
            ].tolist()
        else:
            columns[key] = [one.rounded(one.at(place / (count - 1))) for place in places]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _settings(space: Space, proposed: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: one.choices[proposed[key]] if isinstance(one, Choices) else one.rounded(proposed[key])
        for key, one in space.items()
    }


def _trial_cell(study: Study, tuning: Tuning, arm: str, settings: Mapping[str, Any]) -> Cell:
    """It is scored where it trains, which is quicker, and needs no curve unless a metric does."""
    spec = study.specs[arm].fixed(settings)
    if not any(quantities.is_from_curves(study.world.measures, one) for one in tuning.goals):
        spec = spec.changed({"curve_points": 1})
    name = f"trial of {cell_name(arm, settings)}"
    spec = spec._replace(arms={**spec.arms, arm: name})  # It may meet its own other seeds.
    cell = cells.built(study.world, study.specs | {name: spec}, [name])[name]
    return dataclasses.replace(cell, seeds=tuning.seeds, engine=cell.experiment.engine)


def like_the_trials(study: Study) -> list[Cell]:
    """Returns as many cells as the search will run, for an estimate of its time."""
    tuning, found = study.tuning, []
    for arm, space in tuning.spaces.items() if tuning else ():
        assert tuning
        for proposed in _spread(space, tuning.trials, tuning.seeds.start):
            try:
                found.append(_trial_cell(study, tuning, arm, _settings(space, proposed)))
            except InputError:
                continue
    return found


def _outcome(
    study: Study, tuning: Tuning, cell: Cell, records: Mapping[str, Record], failures: Failures
) -> Trial:
    """Only a failure that would recur may steer the search. Any other stops it."""
    for error in filter(None, (jobs.failure_in(cell, seed, failures) for seed in cell.seeds)):
        if "training diverged" not in error:
            raise InputError(f"{cell.name} failed: {error}; the same command tries it again")
        return {"error": "training diverged"}
    finished = analysis.finished(cell, records).values()
    runs = [analysis.run_values(study.world, cell, record) for record in finished]
    values = {}
    for metric in tuning.goals:
        if not (seeds := [value for run in runs if (value := run.get(metric)) is not None]):
            return {"error": f"{metric} has no value"}
        values[metric] = statistics.fmean(seeds)
    return {"values": values}


def _trials(
    study: Study, tuning: Tuning, arms: Sequence[str], complete: Complete
) -> dict[str, list[Trial]]:
    """Half of an arm's trials, and at least four, are spread over its space. TPE picks the rest."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    spread = max(min(tuning.trials, _ROUND), -(-tuning.trials // 2))
    seed, searches = tuning.seeds.start, {}
    directions: Any = list(tuning.goals.values())
    for arm in arms:
        sampler = optuna.samplers.TPESampler(n_startup_trials=2, seed=seed)
        searches[arm] = optuna.create_study(directions=directions, sampler=sampler)
        for proposed in _spread(tuning.spaces[arm], spread, seed):
            searches[arm].enqueue_trial(proposed)
    found: dict[str, list[Trial]] = {arm: [] for arm in arms}
    for first, last in itertools.pairwise(
        [0, *range(spread, tuning.trials, _ROUND), tuning.trials]
    ):
        print(f"Tuning {', '.join(arms)}: {last} of {tuning.trials} trials", file=sys.stderr)
        running = []
        for arm, _ in itertools.product(arms, range(first, last)):
            space = tuning.spaces[arm]
            asked = searches[arm].ask({key: _distribution(one) for key, one in space.items()})
            found[arm].append(trial := {"settings": _settings(space, asked.params)})
            try:
                running.append((asked, trial, _trial_cell(study, tuning, arm, trial["settings"])))
            except InputError as error:  # Values that are each valid may not fit together.
                found[arm][-1] |= {"error": str(error)}
                searches[arm].tell(asked, state=optuna.trial.TrialState.FAIL)
        done = complete([cell for *_, cell in running])
        for asked, trial, cell in running:
            trial |= _outcome(study, tuning, cell, *done)
            if "values" in trial:
                asked.study.tell(asked, list(trial["values"].values()))
            else:
                asked.study.tell(asked, state=optuna.trial.TrialState.FAIL)
    return found


def _chosen(tuning: Tuning, arm: str, trials: Sequence[Trial]) -> dict[str, Any]:
    """Returns the arm's entry under `tuning` in the results."""
    signs = {name: 1 if goal == MAXIMIZE else -1 for name, goal in tuning.goals.items()}
    scores = {
        number: tuple(sign * one["values"][name] for name, sign in signs.items())
        for number, one in enumerate(trials)
        if "values" in one
    }
    if not scores:
        raise InputError(f"no trial of {arm} has a result: {trials[0]['error']}")
    best = trials[max(scores, key=lambda number: scores[number])]["settings"]
    found = tuning.described(arm) | {"best": best, "trials": list(trials)}
    found["at_bounds"] = {
        key: "low" if one.share(best[key]) < 0.5 else "high"
        for key, one in tuning.spaces[arm].items()
        if isinstance(one, Range) and abs(one.share(best[key]) - 0.5) >= 0.5 - _NEAR_A_BOUND
    }
    if end := tuning.other_end(arm):
        found["front"] = [
            number
            for number, own in scores.items()
            if not any(one != own and all(map(operator.ge, one, own)) for one in scores.values())
        ]
        other = trials[max(scores, key=lambda number: scores[number][::-1])]
        found["other_end"] = {"cell": end, "settings": other["settings"]}
    return found


def tuned(study: Study, complete: Complete) -> Study:
    """Returns the study with the best settings in place of its ranges.

    `complete` runs some cells, and returns the records of their runs and the failures.
    """
    tuning, found = study.tuning, dict[str, Any]()
    assert tuning

    def turn(arm: str) -> int:
        """An arm comes after those whose players it trains with."""
        return study.cells[arm].experiment.stage

    for _, arms in itertools.groupby(sorted(tuning.spaces, key=turn), key=turn):
        for arm, trials in _trials(study.with_best(found), tuning, list(arms), complete).items():
            found[arm] = _chosen(tuning, arm, trials)
    return study.with_best({arm: found[arm] for arm in tuning.spaces})
