"""Finds institutions that never had any effect, which must not pass for making no difference."""

from collections.abc import Iterable, Mapping

from normpot.core.governance import activity
from normpot.studies.design.settings import Cell
from normpot.studies.running.jobs import Record, evaluation_of


def _institutions(cell: Cell) -> dict[str, tuple[object, object]]:
    """Returns each one as it is in training and in the evaluation, by its label."""
    trained, evaluated = (one.governance.labelled for one in (cell.experiment.config, cell.config))
    return {label: (trained.get(label), evaluated.get(label)) for label in trained | evaluated}


def inactive_in(cell: Cell, records: Iterable[Record]) -> list[str]:
    """Returns the labels of those that had no effect in any of the cell's runs."""
    measured = [evaluation_of(cell, record)["metrics"] for record in records]
    return [
        label
        for label in _institutions(cell)
        if measured and all(one.get(activity(label)) == 0 for one in measured)
    ]


def emptying(
    a: Cell, b: Cell, inactive: Mapping[str, list[str]], played_alike: bool
) -> dict[str, list[str]]:
    """Returns, by cell, the inactive institutions that leave a contrast with nothing to test.

    They are all that sets that cell's institutions apart. One that is at work in the other cell is
    a control, as a fine of 0 is beside a fine of 2. If the cells `played_alike`, one that only
    one of them has had no effect, whatever it showed.
    """
    found = {}
    for own, other in ((a, b), (b, a)):
        theirs = _institutions(other)
        apart = [label for label, one in _institutions(own).items() if one != theirs.get(label)]
        at_work = set(theirs) - set(inactive[other.name])
        idle = set(inactive[own.name]) - at_work
        if apart and all(one in idle or (played_alike and one not in theirs) for one in apart):
            found[own.name] = apart
    return found
