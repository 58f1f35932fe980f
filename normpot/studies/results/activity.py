"""Finds institutions that never had any effect, or that learners hardly met in training.

Neither must pass for an institution that makes no difference.
"""

import statistics
from collections.abc import Collection, Iterable, Mapping

from normpot.core import activity
from normpot.studies.design.settings import Cell
from normpot.studies.running.records import Record, evaluation_of

_HARDLY_EVER = 0.1  # As a share of what an institution does in a frame of whole episodes.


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
        if measured and all(one.get(activity.frames_name(label)) == 0 for one in measured)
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


def _is_rare_in_training(cell: Cell, record: Record, amount: str) -> bool:
    """Says whether a run's training had far less of this amount than its evaluation.

    Training must also have had less than the held-out episodes of the curve. Otherwise the players
    merely learnt, late in training, the act that the institution responds to.
    """
    curve = record["curve"]
    if not curve or (in_training := curve[-1].get(activity.in_training(amount))) is None:
        return False
    trained, evaluated = cell.experiment.config, cell.config
    # A study that changes the institutions or the players for its evaluation means to test that.
    is_meant = (trained.governance, trained.seating) != (evaluated.governance, evaluated.seating)
    final = curve[-1] if is_meant else evaluation_of(cell, record)["metrics"]
    at_the_end = final.get(amount) or 0
    if not is_meant and evaluated.episode_timesteps > trained.episode_timesteps:
        return bool(in_training < _HARDLY_EVER * at_the_end)  # The curve's episodes are too short.
    along_the_curve = statistics.fmean(point.get(amount) or 0 for point in curve)
    return bool(in_training < _HARDLY_EVER * min(at_the_end, along_the_curve or at_the_end))


def rare_in_training(cell: Cell, records: Collection[Record]) -> list[str]:
    """Returns the labels of those that act in evaluation, and in most runs hardly in training."""
    return [
        label
        for label in cell.experiment.config.governance.labelled
        if any(
            2 * sum(_is_rare_in_training(cell, one, amount) for one in records) > len(records)
            for amount in activity.amount_names(label)
        )
    ]


def cautions(rare: Mapping[str, list[str]]) -> list[str]:
    """Takes `rare_in_training` by cell, and returns a warning with the remedy for each."""
    return [
        f"In {name}, the learners hardly met {' and '.join(labels)} in training. If it acts late "
        "in an episode, raise steps or whole_episode_share, or lower num_worlds."
        for name, labels in rare.items()
        if labels
    ]
