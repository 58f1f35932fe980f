"""Searches each arm's ranges with Optuna, on seeds of its own.

Trials are proposed in rounds of a fixed size, so the search is the same with any number of workers.
It resumes by making the same proposals again, and finding their runs in the folder.
"""

import collections
import functools
import itertools
import sys
from collections.abc import Sequence
from typing import Any

import optuna

from normpot.core.errors import InputError
from normpot.studies import evolution, longer_trials, trials
from normpot.studies.design import points
from normpot.studies.design.points import Point
from normpot.studies.design.ranges import Choices, Range
from normpot.studies.design.settings import Cell
from normpot.studies.design.tuning import Tuning
from normpot.studies.ladder import Complete
from normpot.studies.study import Study
from normpot.studies.trials import Trial

_ROUND = 4


def _distribution(one: Range | Choices) -> optuna.distributions.BaseDistribution:
    if isinstance(one, Choices):  # By their places, since Optuna takes no lists.
        return optuna.distributions.CategoricalDistribution(range(len(one.choices)))
    if one.whole:
        return optuna.distributions.IntDistribution(int(one.low), int(one.high), one.log)
    return optuna.distributions.FloatDistribution(one.low, one.high, one.log)


class _Untried:
    """Hands out an arm's trials, so that none repeats another or is refused by the checks."""

    def __init__(self, study: Study, tuning: Tuning, arm: str) -> None:
        self._study, self._tuning, self._arm, self._space = study, tuning, arm, tuning.numbers(arm)
        self._seen: set[str] = set()  # Settings that have been tried or refused.
        self._experiments: set[str] = set()  # Different settings may make the same runs.

    @functools.cached_property
    def _grid(self) -> list[Point]:
        return points.grid(self._space, self._tuning.seeds.start)

    def _new_cell(self, point: Point) -> Cell | None:
        settings = points.settings(self._space, point)
        if repr(settings) in self._seen:
            return None
        self._seen.add(repr(settings))
        try:
            (cell,) = trials.question_of(self._study, self._tuning, self._arm, settings).cells
        except InputError:  # Values that are each in their range may not fit together.
            return None
        if cell.experiment.key in self._experiments:
            return None
        self._experiments.add(cell.experiment.key)
        return cell

    def take(self, wanted: Point) -> tuple[Point, Cell] | None:
        """Returns the point, or else the nearest new and valid one; or None if none is left."""
        if cell := self._new_cell(wanted):
            return wanted, cell
        for point in points.nearest_first(self._space, self._grid, wanted):
            if cell := self._new_cell(point):
                return point, cell
        self._grid = []
        return None


def like_the_trials(study: Study) -> dict[str, list[Cell]]:
    """Returns cells like those that the search will run, for its plan.

    Args:
      study: one that has yet to be tuned.

    Returns:
      For each arm with ranges of single settings alone, as many cells as it will have trials.
    """
    tuning, found = study.tuning, {}
    assert tuning
    for arm in (arm for arm in tuning.spaces if not tuning.evolves(arm)):
        wanted = points.spread(tuning.numbers(arm), tuning.trials, tuning.seeds.start)
        found[arm] = [
            cell for _, cell in filter(None, map(_Untried(study, tuning, arm).take, wanted))
        ]
    return found


class _Search:
    """One arm's search. Its first trials are spread over its space, and TPE proposes the rest."""

    def __init__(self, study: Study, tuning: Tuning, arm: str, spread: int) -> None:
        space, seed = tuning.numbers(arm), tuning.seeds.start
        # Optuna's defaults for these have changed between releases.
        sampler = optuna.samplers.TPESampler(
            n_startup_trials=2,
            n_ei_candidates=24,
            multivariate=len(tuning.goals) == 1,
            constant_liar=True,
            seed=seed,
        )
        directions: Any = list(tuning.goals.values())
        self._optuna = optuna.create_study(directions=directions, sampler=sampler)
        self._distributions = {key: _distribution(one) for key, one in space.items()}
        self._first = iter(points.spread(space, spread, seed))
        self._untried = _Untried(study, tuning, arm)

    def ask(self) -> tuple[optuna.Trial, Cell] | None:
        """Returns the next trial and its cell, or None once every valid point has been tried."""
        if fixed := next(self._first, None):
            self._optuna.enqueue_trial(fixed)
        asked = self._optuna.ask(self._distributions)
        taken = self._untried.take(asked.params)
        if taken and taken[0] == asked.params:
            return asked, taken[1]
        # The sampler ignores a failed trial, and so learns only of the point that is really run.
        self._optuna.tell(asked, state=optuna.trial.TrialState.FAIL)
        if not taken:
            return None
        self._optuna.enqueue_trial(taken[0])
        return self._optuna.ask(self._distributions), taken[1]


def _searched(
    study: Study, tuning: Tuning, arms: Sequence[str], complete: Complete
) -> dict[str, list[Trial]]:
    """Runs the arms' searches side by side. Half the trials, and at least four, are spread."""
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    spread = max(min(tuning.trials, _ROUND), -(-tuning.trials // 2))
    searches = {arm: _Search(study, tuning, arm, spread) for arm in arms}
    found: dict[str, list[Trial]] = {arm: [] for arm in arms}
    for first, last in itertools.pairwise(
        [0, *range(spread, tuning.trials, _ROUND), tuning.trials]
    ):
        running = [
            (arm, *proposed)
            for arm, _ in itertools.product(arms, range(first, last))
            if (proposed := searches[arm].ask())
        ]
        if not running:
            break
        counts = collections.Counter(arm for arm, *_ in running)
        reached = first + max(counts.values())
        print(f"Tuning {', '.join(counts)}: {reached} of {tuning.trials} trials", file=sys.stderr)
        done = complete([cell for *_, cell in running])
        for arm, asked, cell in running:
            trial = {"settings": points.settings(tuning.numbers(arm), asked.params)}
            found[arm].append(trial := trial | trials.outcome(study, tuning, cell, *done))
            if "values" in trial:
                asked.study.tell(asked, list(trial["values"].values()))
            else:
                asked.study.tell(asked, state=optuna.trial.TrialState.FAIL)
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
        so_far, these = study.with_best(found), list(arms)
        plain = [arm for arm in these if not tuning.evolves(arm)]
        searched = _searched(so_far, tuning, plain, complete)
        first = {arm: trials.chosen(tuning, arm, own) for arm, own in searched.items()}
        for arm in (arm for arm in these if tuning.evolves(arm)):
            first[arm] = evolution.searched(so_far, arm, complete)
        found |= longer_trials.carried_up(so_far, first, complete)
    return study.with_best({arm: found[arm] for arm in tuning.spaces})
