"""Raises a budget on pilot seeds, until a result has settled or `max_steps` is reached.

No verdict rests on those seeds, so stopping early cannot bias one. A ladder resumes by asking for
the same runs again, and finding them in the folder.
"""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

from normpot.core.errors import InputError
from normpot.studies.design.budgets import Question
from normpot.studies.design.settings import Cell
from normpot.studies.results import settling
from normpot.studies.running.records import Failures, Record, failure_in

# Runs some cells, and returns the records of their runs and the failures.
Complete = Callable[[Sequence[Cell]], tuple[Mapping[str, Record], Failures]]
DIVERGED = "training diverged"


class Rung(NamedTuple):
    """The pilots at one budget, and at a quarter of it."""

    share: Fraction  # Of the question's own budget.
    shorter: Question | None
    longer: Question

    @property
    def cells(self) -> list[Cell]:
        return [*(self.shorter.cells if self.shorter else ()), *self.longer.cells]


def rungs(question: Question, least: Fraction = Fraction(1)) -> list[Rung]:
    """Returns the rungs from `least` times its budget up. There are none unless that can rise."""
    if not question.applies or len(question.ladder) < 2:
        return []
    pilots = {share: question.pilots(share) for share in question.ladder if share >= least}
    return [Rung(share, one.at_a_quarter(), one) for share, one in pilots.items()]


def has_diverged(cells: Iterable[Cell], failures: Failures) -> bool:
    """Returns whether a run of these cells has. Only that failure would recur, and so may steer.

    Raises:
      InputError: if one has failed in another way.
    """
    errors = [(cell, failure_in(cell, seed, failures)) for cell in cells for seed in cell.seeds]
    for cell, error in errors:
        if error and DIVERGED not in error:
            raise InputError(f"{cell.name} failed: {error}; the same command tries it again")
    return any(error for _, error in errors)


def climbed(
    question: Question, complete: Complete, least: Fraction = Fraction(1)
) -> dict[str, Any]:
    """Trains the pilots of one rung after another, until they have settled.

    Args:
      question: it has the first budget, and `max_steps` in its settings.
      complete: runs the pilots.
      least: the lowest budget to try, as a multiple of the first.

    Returns:
      The `steps` of the last rung, whether the pilots `settled` there, and their results
      `by_budget`. It is empty if the budget cannot rise.
    """
    by_steps: dict[int, dict[str, Any]] = {}
    found: dict[str, Any] = {}
    for rung in rungs(question, least):
        _, shorter, longer = rung
        names = " and ".join(cell.name for cell in longer.cells)
        print(f"Pilots of {names}: {longer.steps:,} steps", file=sys.stderr)
        records, failures = complete(rung.cells)
        has_diverged(rung.cells, failures)  # Such a seed then counts as having no value.
        settled = settling.judged(shorter, longer, records)["settled"]
        if shorter:
            by_steps.setdefault(shorter.steps, settling.at_budget(shorter, records, True))
        by_steps[longer.steps] = settling.at_budget(longer, records, True) | {"settled": settled}
        by_budget = [by_steps[steps] for steps in sorted(by_steps)]
        found = {"steps": int(question.steps * rung.share), "settled": settled}
        found["by_budget"] = by_budget
        if settled:
            break
    return found
