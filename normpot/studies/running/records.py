"""What a study keeps of each run: its record with the curve and the evaluations, or its failure."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from normpot.core import plugins
from normpot.core.data_files import Digests
from normpot.core.experiment import EvalOverrides
from normpot.core.keys import fingerprint
from normpot.core.registry import get_world
from normpot.studies.design.settings import Cell

Record = dict[str, Any]  # A run's curve and its evaluations, as JSON.
# In a curve, a point that could not be measured holds its policy under this name, to try again.
UNMEASURED = "checkpoint"


class Finished(NamedTuple):
    """What a task returns for one run."""

    record: Record
    policy: bytes | None
    data: Digests = {}  # Of the files that its plug-ins read.
    film: bytes | None = None  # Of a `FilmTask`, which gives nothing else.


class Evaluation(NamedTuple):
    """Final episodes of a run."""

    engine: str
    episodes: int
    eval_overrides: EvalOverrides = ()
    conduct: bool = False  # It keeps each seat's means of all facts.

    @property
    def name(self) -> str:
        changed = f"-{fingerprint(self.eval_overrides)}" * bool(self.eval_overrides)
        return f"{self.engine}-{self.episodes}{changed}" + "-conduct" * self.conduct


Result = Finished | str  # The text says why the task failed for that run.
TRAINING = "run"  # The part of a run's work that is not one of its evaluations.
Failures = dict[tuple[str, str], str]  # By the run's name, and `TRAINING` or an evaluation's name.


def failure_in(cell: Cell, seed: int, failures: Failures) -> str | None:
    """Returns why this cell has no result for the seed, if it has none."""
    parts = [TRAINING, *(one.name for one in evaluations_of(cell))]
    errors = (failures.get((cell.experiment.run_name(seed), part)) for part in parts)
    return next(filter(None, errors), None)


def failed_runs(cells: Iterable[Cell], failures: Failures) -> list[dict[str, Any]]:
    """Returns the arm, the seed and the error of each run that these cells lack."""
    return [
        {"arm": cell.name, "seed": seed, "error": error}
        for cell in cells
        for seed in cell.seeds
        if (error := failure_in(cell, seed, failures))
    ]


def failure(error: BaseException) -> str:
    """Returns the error in one line, at its place in a plug-in if it has one."""
    return " ".join(str(plugins.blamed(error) or f"{type(error).__name__}: {error}").split())


def _evaluation(cell: Cell, engine: str) -> Evaluation:
    return Evaluation(engine, cell.episodes, cell.eval_overrides, cell.conduct)


def evaluations_of(cell: Cell) -> list[Evaluation]:
    """Returns the evaluations that a cell needs of each of its runs."""
    return [_evaluation(cell, engine) for engine, _ in sorted(cell.evaluations)]


def evaluation_of(cell: Cell, record: Record, engine: str | None = None) -> Any:
    """Returns what a run's record holds of the cell's evaluation, by default its final one."""
    return record["evaluations"][_evaluation(cell, engine or cell.engine).name]


def curve_of(cell: Cell, record: Record) -> list[dict[str, Any]]:
    """Returns a run's curve: a point at each mark, after one at step 0 if that was measured.

    The curve of a policy that is not trained is flat, at the level of its evaluation.
    """
    experiment = cell.experiment
    if experiment.policy and not get_world(experiment.world).measures.within_episode:
        level = evaluation_of(cell, record)["metrics"]
        return [level | {"steps": steps} for steps in (0, *experiment.curve_steps)]
    return list(record["curve"])


def gain_keys(trial: str) -> tuple[str, str]:
    """Where a curve's last point holds the mean gain over random play, and that mean's variance."""
    return f"gain over random {trial}", f"variance of the gain {trial}"


def has_whole_curve(record: Record) -> bool:
    """Returns whether every point of the run's curve has been measured."""
    return not any(UNMEASURED in point for point in record["curve"])


def has(record: Record, evaluation: Evaluation) -> bool:
    """Returns whether an evaluation is done. One without overrides also needs the curve."""
    needs_curve = not evaluation.eval_overrides
    return evaluation.name in record["evaluations"] and (has_whole_curve(record) or not needs_curve)


def serves(record: Record, cell: Cell) -> bool:
    """Says whether a run has all that this cell needs, whatever other cells lack."""
    return all(has(record, one) for one in evaluations_of(cell))
