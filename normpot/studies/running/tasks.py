"""A study's runs, and the tasks that workers get: to train runs, or to evaluate or film one."""

import collections
import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Self

from normpot.core.experiment import members_in, overrides_with_each
from normpot.core.keys import fingerprint
from normpot.core.population import Member
from normpot.studies.design.settings import Cell
from normpot.studies.running import costs, records
from normpot.studies.running.records import Evaluation, Finished
from normpot.training.run import Run

Wanted = dict[Run, tuple[Evaluation, ...]]  # Distinct runs, each with its evaluations.
PolicyOf = Callable[[str], bytes]  # Takes a run's name, and returns its checkpoint.


class TrainTask(NamedTuple):
    """Trains runs as one batch, and measures their curves.

    It also gives the evaluations that cost it little: see `curves.Curves`.
    """

    wanted: Wanted
    gpu: int | None = None  # The number of the one that it trains on; None for a core.

    @property
    def runs(self) -> list[Run]:
        return list(self.wanted)

    @property
    def name(self) -> str:
        """Names the folder of its snapshots."""
        return fingerprint([run.name for run in self.wanted])

    @property
    def part(self) -> str:
        return records.TRAINING

    @property
    def seconds(self) -> float:
        """A rough estimate, without compilation."""
        experiments = [run.experiment for run in self.wanted]
        if self.gpu is not None:
            return costs.training_on_a_gpu(experiments)
        return sum(map(costs.training_on_a_core, experiments))

    def halves(self) -> list["TrainTask"]:
        """Returns two tasks that train its runs between them."""
        items, middle = list(self.wanted.items()), (len(self.wanted) + 1) // 2
        return [self._replace(wanted=dict(part)) for part in (items[:middle], items[middle:])]


class EvaluateTask(NamedTuple):
    """Plays one evaluation of one run: of its trained policy, or of its script or checkpoint.

    Each evaluation is a task of its own, so that its failure costs nothing else.
    """

    run: Run
    evaluation: Evaluation
    trained: Finished | None = None  # The run's policy and curve, once the task is to be sent.

    @property
    def runs(self) -> list[Run]:
        return [self.run]

    @property
    def name(self) -> str:
        return fingerprint([self.run.name + self.part])

    @property
    def part(self) -> str:
        return self.evaluation.name

    @property
    def gpu(self) -> None:
        return None

    @property
    def seconds(self) -> float:
        """A rough estimate for one core."""
        return costs.evaluating(self.run.experiment, *self.evaluation[:2])

    def with_policies(self, policy_of: PolicyOf) -> Self:
        """Returns the task with the checkpoints of the other arms that play in it."""
        overrides = overrides_with_each(
            self.evaluation.eval_overrides, _lender(self.run, policy_of)
        )
        evaluation = self.evaluation._replace(eval_overrides=overrides)
        return self._replace(run=with_policies(self.run, policy_of), evaluation=evaluation)


class FilmTask(EvaluateTask):
    """Films the start of that evaluation's first episode."""


Task = TrainTask | EvaluateTask


def _lender(run: Run, policy_of: PolicyOf) -> Callable[[Member], Member]:
    """Returns a function that gives a member the checkpoint of the arm that it names, if any."""

    def lent(member: Member) -> Member:
        if not member.experiment:
            return member
        name = member.experiment.run_name(run.seed + member.seed_shift)
        return dataclasses.replace(member, checkpoint=policy_of(name))

    return lent


def with_policies(run: Run, policy_of: PolicyOf) -> Run:
    """Returns the run with the checkpoints of the arms that it continues from or trains among."""
    return Run(run.experiment.with_each(_lender(run, policy_of)), run.seed)


def dependencies(run: Run, evaluations: Iterable[Evaluation]) -> list[Run]:
    """Returns the runs whose players it continues from, trains among or is evaluated with."""
    later = (member for one in evaluations for member in members_in(one.eval_overrides))
    members = dict.fromkeys((*run.experiment.members, *later))
    return [Run(one.experiment, run.seed + one.seed_shift) for one in members if one.experiment]


def runs_of(cells: Iterable[Cell]) -> Wanted:
    """Returns the runs that some cells need, and the evaluations that they need of each.

    Experiments that differ only in a path or an arm's name have one key, and share their runs. A
    run that only lends its players to another has no evaluation.
    """
    runs: dict[str, Run] = {}
    evaluations: dict[str, dict[str, Evaluation]] = collections.defaultdict(dict)
    for cell in cells:
        own = {one.name: one for one in records.evaluations_of(cell)}
        for run in (Run(cell.experiment, seed) for seed in cell.seeds):
            runs.setdefault(run.name, run)
            evaluations[run.name] |= own
    queue = list(runs.values())
    for run in queue:  # It grows as it is read.
        for dependency in dependencies(run, evaluations[run.name].values()):
            if runs.setdefault(dependency.name, dependency) is dependency:
                queue.append(dependency)

    def in_order(own: Mapping[str, Evaluation]) -> tuple[Evaluation, ...]:
        return tuple(sorted(own.values(), key=lambda one: (bool(one.eval_overrides), one.name)))

    return {run: in_order(evaluations[name]) for name, run in runs.items()}
