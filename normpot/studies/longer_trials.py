"""Carries a spread of a search's trials up the ladder of budgets, before it chooses among them.

At a small budget the trials may tie, or the one that is ahead may not stay so.
"""

import sys
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from normpot.studies import trials
from normpot.studies.design import budgets, points, ties
from normpot.studies.design.budgets import Question
from normpot.studies.design.settings import Cell
from normpot.studies.ladder import Complete
from normpot.studies.results import settling
from normpot.studies.study import Study

CARRIED = 5  # Trials of each arm.
Search = dict[str, Any]  # An arm's entry under `tuning` in the results.


def _spread(study: Study, arm: str, search: Search) -> list[dict[str, Any]]:
    """Returns the settings of the best trials, and then of those that lie farthest from the rest.

    Scores pick no others, since a trial that is behind now may be ahead with more training.
    """
    assert study.tuning
    best = [search["best"], *([search["other_end"]["settings"]] if "other_end" in search else [])]
    tried = [one["settings"] for one in search["trials"] if "values" in one]
    if len(tried) <= CARRIED:
        return tried
    picked = points.farthest_first(study.tuning.numbers(arm), tried, best, CARRIED)
    return [one for one in tried if one in picked]


def _cells(question: Question | None) -> tuple[Cell, ...]:
    return question.cells if question else ()


class _Climb:
    """One arm's carried trials. `search` has their results at the latest budget."""

    def __init__(self, study: Study, arm: str, search: Search) -> None:
        assert study.tuning
        self._study, self._tuning, self._arm, self.search = study, study.tuning, arm, search
        self._settings = _spread(study, arm, search)
        self._first = [trials.question_of(study, study.tuning, arm, one) for one in self._settings]
        self._latest = self._first

    @property
    def is_told_apart(self) -> bool:
        return ties.judged(self.search)["ties"]["told_apart"] is True

    def checks(self) -> list[tuple[Question | None, Question]]:
        """Returns each trial at a quarter of its latest budget, and at the whole."""
        return [(one.at_a_quarter(), one) for one in self._latest]

    def rise(self, share: Fraction) -> list[Cell]:
        """Moves to `share` times the first budget, and returns the cells to run there."""
        self._latest = [one.at(share) for one in self._first]
        return [one.cells[0] for one in self._latest]

    def score(self, done: Any) -> None:
        """Takes the records and the failures of those cells, and chooses again."""
        study, tuning, before = self._study, self._tuning, self.search
        scored = [
            {"settings": settings} | trials.outcome(study, tuning, one.cells[0], *done)
            for settings, one in zip(self._settings, self._latest, strict=True)
        ]
        earlier = {"steps": before.get("steps", self._first[0].steps), "trials": before["trials"]}
        kept = {key: before[key] for key in ("ended_early", "generations") if key in before}
        longer = {"steps": self._latest[0].steps, "shorter": [*before.get("shorter", ()), earlier]}
        self.search = trials.chosen(tuning, self._arm, scored) | kept | longer


def _undecided(climbs: Mapping[str, _Climb], complete: Complete) -> dict[str, _Climb]:
    """Returns the climbs whose trials cannot be told apart, or have not settled."""
    checks = {arm: one.checks() for arm, one in climbs.items() if one.is_told_apart}
    every = (question for pairs in checks.values() for pair in pairs for question in pair)
    records, _ = complete([cell for question in every for cell in _cells(question)])
    decided = {
        arm
        for arm, pairs in checks.items()
        if all(settling.looks_settled(*pair, records) for pair in pairs)
    }
    return {arm: one for arm, one in climbs.items() if arm not in decided}


def shares(study: Study, arm: str) -> list[Fraction]:
    """Returns the budgets above the first that an arm's trials may get, as multiples of it."""
    can_rise = study.budget.max_steps and budgets.has_a_budget(study.cells[arm])
    return study.questions[study.primary].ladder[1:] if can_rise else []


def like_the_carried(study: Study, arm: str, first: Sequence[Cell]) -> list[Cell]:
    """Returns cells like all that an arm's `first` trials may lead to, for the study's plan."""
    assert study.tuning
    if not (rising := shares(study, arm)):
        return []
    settings = ({key: cell.given[key] for key in study.tuning.numbers(arm)} for cell in first)
    carried = [trials.question_of(study, study.tuning, arm, one) for one in settings][:CARRIED]
    return [
        cell
        for one in carried
        for question in (one.at_a_quarter(), *map(one.at, rising))
        for cell in _cells(question)
    ]


def carried_up(study: Study, found: Mapping[str, Search], complete: Complete) -> dict[str, Search]:
    """Trains some trials of each arm for longer, until they differ and have settled.

    Args:
      study: without `max_steps`, nothing is carried.
      found: each arm's finished search at the first budget.
      complete: runs the trials.

    Returns:
      The searches. One that went on has the carried `trials` at their last `steps`, and the trials
      of each budget before that under `shorter`.
    """
    climbs = {arm: _Climb(study, arm, one) for arm, one in found.items() if shares(study, arm)}
    rising = climbs
    for share in shares(study, next(iter(climbs))) if climbs else ():
        if not (rising := _undecided(rising, complete)):
            break
        cells = [cell for one in rising.values() for cell in one.rise(share)]
        steps = max(cell.experiment.steps for cell in cells)
        print(f"Tuning {', '.join(rising)}: {steps:,} steps", file=sys.stderr)
        done = complete(cells)
        for one in rising.values():
            one.score(done)
    return {**found, **{arm: one.search for arm, one in climbs.items()}}
