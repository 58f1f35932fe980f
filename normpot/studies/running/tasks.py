"""A study's runs, and the two kinds of task that workers get: to train runs, or to evaluate one."""

import collections
import dataclasses
import functools
import itertools
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Self

from normpot.core.experiment import Experiment, members_in, overrides_with_each
from normpot.core.keys import fingerprint
from normpot.core.population import Member
from normpot.core.registry import get_world
from normpot.studies.design.settings import Cell
from normpot.studies.running import records
from normpot.studies.running.records import Evaluation, Finished
from normpot.training.run import Run

COMPILE_SECONDS = 25  # Roughly, for each shape in each worker.

Wanted = dict[Run, tuple[Evaluation, ...]]  # Distinct runs, each with its evaluations.
PolicyOf = Callable[[str], bytes]  # Takes a run's name, and returns its checkpoint.


class TrainTask(NamedTuple):
    """Trains runs of one `shape` as a batch, and measures their curves.

    A learner that is scored on the episodes it learns in also gives each run's evaluations here.
    """

    wanted: Wanted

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
    def needs_accelerator(self) -> bool:
        """Only training on JAX gains from a GPU. Lua needs cores."""
        return self.runs[0].experiment.trains_on_jax

    @property
    def seconds(self) -> float:
        """A rough estimate for one core."""
        experiment = self.runs[0].experiment
        config, frame = experiment.config, experiment.config.seconds_per_frame(experiment.engine)
        learning = experiment.agent_record.seconds_per_step * len(config.focal_players)
        seconds = experiment.steps * (frame + learning)
        if not experiment.learns_online:
            episodes = experiment.curve_episodes * (experiment.curve_points + 1)
            seconds += 2 * episodes * config.episode_timesteps * frame
        return len(self.wanted) * seconds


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
    def needs_accelerator(self) -> bool:
        return False

    @property
    def seconds(self) -> float:
        """A rough estimate for one core."""
        experiment, (engine, episodes, *_) = self.run.experiment, self.evaluation
        frames = 2 * experiment.config.episode_timesteps
        if experiment.policy and get_world(experiment.world).measures.within_episode:
            frames = experiment.steps
        return episodes * frames * experiment.config.seconds_per_frame(engine)

    def with_policies(self, policy_of: PolicyOf) -> Self:
        """Returns the task with the checkpoints of the other arms that play in it."""
        overrides = overrides_with_each(
            self.evaluation.eval_overrides, _lender(self.run, policy_of)
        )
        evaluation = self.evaluation._replace(eval_overrides=overrides)
        return self._replace(run=with_policies(self.run, policy_of), evaluation=evaluation)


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


def _dependencies(run: Run, evaluations: Iterable[Evaluation]) -> list[Run]:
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
        for dependency in _dependencies(run, evaluations[run.name].values()):
            if runs.setdefault(dependency.name, dependency) is dependency:
                queue.append(dependency)

    def in_order(own: Mapping[str, Evaluation]) -> tuple[Evaluation, ...]:
        return tuple(sorted(own.values(), key=lambda one: (bool(one.eval_overrides), one.name)))

    return {run: in_order(evaluations[name]) for name, run in runs.items()}


def shape(experiment: Experiment) -> str:
    """Returns a name that experiments share if they compile alike, and so can form a batch."""
    fixed = (
        experiment.config.ungoverned.fixed_at_compilation
        | experiment.config.governance.compiled_in()
    )
    fixed |= experiment.config.seating.values()
    if experiment.config.seats_background:  # Its seats are traced.
        fixed.pop("ego_index", None)
    start = {"continue_from": experiment.start} if experiment.start else {}
    return fingerprint(experiment.describe() | {"config": fixed} | start)


def compile_seconds(experiment: Experiment) -> float:
    """Returns roughly how long a worker takes to compile an experiment."""
    scripted_on_lua = experiment.policy and "jax" not in get_world(experiment.world).engines
    return 0 if scripted_on_lua or experiment.learns_online else COMPILE_SECONDS


def batches(runs: Iterable[Run], size: int) -> list[list[Run]]:
    """Groups runs by `shape` into batches of up to `size`, or of one if they cannot batch."""
    shape_of, groups = functools.cache(shape), collections.defaultdict(list)
    for run in runs:
        groups[shape_of(run.experiment)].append(run)
    formed = []
    for group in groups.values():
        queue, limit = iter(group), size if group[0].experiment.can_batch else 1
        while batch := list(itertools.islice(queue, limit)):
            formed.append(batch)
    return formed
