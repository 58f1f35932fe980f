"""A study's runs, without repeats, grouped by what they compile."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from normpot.core import plugins
from normpot.core.data_files import Digests
from normpot.core.experiment import EvalOverrides, Experiment, members_in, overrides_with_each
from normpot.core.keys import fingerprint
from normpot.core.population import Member
from normpot.core.registry import get_agent, get_world
from normpot.studies.design.settings import Cell

COMPILE_SECONDS = 25  # Roughly, for each shape in each worker.


Record = dict[str, Any]  # A run's curve and its evaluations, as JSON.
# In a curve, a point that could not be measured holds its policy under this name, to try again.
UNMEASURED = "checkpoint"


class Finished(NamedTuple):
    record: Record
    policy: bytes | None
    data: Digests = {}  # Of the files that its plug-ins read.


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


class Job(NamedTuple):
    """One seed of one experiment.

    A policy is first trained and stored. Then each evaluation is a job of its own, with `trained`
    filled in, so that its failure costs nothing else. Such a job without any evaluation measures
    the points that the curve lacks.
    """

    experiment: Experiment
    seed: int
    evaluations: tuple[Evaluation, ...]
    trained: Finished | None = None

    @property
    def name(self) -> str:
        return self.experiment.run_name(self.seed)

    @property
    def part(self) -> str:
        """Says what the job does: the "run" itself, its "curve", or the evaluation named."""
        if not self.trained:
            return "run"
        return self.evaluations[0].name if self.evaluations else "curve"

    @property
    def dependencies(self) -> list["Job"]:
        """The runs whose trained players it continues from, trains among or is evaluated with."""
        in_trials = (
            member for one in self.evaluations for member in members_in(one.eval_overrides)
        )
        members = dict.fromkeys((*self.experiment.members, *in_trials))
        return [
            Job(one.experiment, self.seed + one.seed_shift, ()) for one in members if one.experiment
        ]

    def with_policies(self, policy_of: Callable[[str], bytes]) -> "Job":
        """Returns the job with the checkpoints of its `dependencies`. Its name stays.

        A run that has yet to train gets those that training needs, and no more.
        """

        def lent(member: Member) -> Member:
            if not member.experiment:
                return member
            name = member.experiment.run_name(self.seed + member.seed_shift)
            return dataclasses.replace(member, checkpoint=policy_of(name))

        evaluations = self.evaluations
        if self.trained:
            evaluations = tuple(
                one._replace(eval_overrides=overrides_with_each(one.eval_overrides, lent))
                for one in evaluations
            )
        return self._replace(experiment=self.experiment.with_each(lent), evaluations=evaluations)

    @property
    def needs_accelerator(self) -> bool:
        """Only training on JAX gains from a GPU. Lua and evaluations need cores."""
        return self.experiment.trains_on_jax and not self.trained

    @property
    def seconds(self) -> float:
        """A rough estimate for one core."""
        experiment, config = self.experiment, self.experiment.config
        world, frame = get_world(experiment.world), config.seconds_per_frame(experiment.engine)
        if experiment.policy and world.measures.within_episode:
            return max(one.episodes for one in self.evaluations) * experiment.steps * frame
        playing = sum(
            one.episodes * config.seconds_per_frame(one.engine) for one in self.evaluations
        )
        if not (self.trained or experiment.policy):
            playing += experiment.curve_episodes * (experiment.curve_points + 1) * frame
        seconds = 0.0 if experiment.learns_online else 2 * playing * config.episode_timesteps
        if not (experiment.policy or self.trained):
            learning = get_agent(world, experiment.agent).seconds_per_step * len(
                config.focal_players
            )
            seconds += experiment.steps * (frame + learning)
        return seconds


Batch = tuple[Job, ...]
Result = Finished | str  # The text says why the run failed.


# Why jobs failed, by the run's name and its `Job.part`.
Failures = dict[tuple[str, str], str]


def failure_in(cell: Cell, seed: int, failures: Failures) -> str | None:
    """Returns why this cell has no result for the seed, if it has none."""
    parts = ["run", *(one.name for one in evaluations_of(cell))]
    if not cell.eval_overrides:
        parts.append("curve")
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
    return [_evaluation(cell, engine) for engine, _ in sorted(cell.evaluations)]


def evaluation_of(cell: Cell, record: Record, engine: str | None = None) -> Any:
    return record["evaluations"][_evaluation(cell, engine or cell.engine).name]


def curve_of(cell: Cell, record: Record) -> list[dict[str, Any]]:
    """Returns a run's curve: a point at each mark, after one at step 0 if that was measured.

    The curve of a policy that is not trained is flat, at the level of its evaluation.
    """
    experiment = cell.experiment
    if experiment.policy and not get_world(experiment.world).measures.within_episode:
        level = evaluation_of(cell, record)["metrics"]
        return [level | {"steps": steps} for steps in (0, *experiment.marks)]
    return list(record["curve"])


def gain_keys(trial: str) -> tuple[str, str]:
    """Where a curve's last point holds the mean gain over random play, and that mean's variance."""
    return f"gain over random {trial}", f"variance of the gain {trial}"


def has_whole_curve(record: Record) -> bool:
    return not any(UNMEASURED in point for point in record["curve"])


def serves(record: Record, cell: Cell) -> bool:
    """Says whether a run has all that this cell needs, whatever other cells lack."""
    evaluated = all(one.name in record["evaluations"] for one in evaluations_of(cell))
    return evaluated and (bool(cell.eval_overrides) or has_whole_curve(record))


def still_to_evaluate(job: Job, record: Record) -> list[Job]:
    """Splits what a trained run lacks into jobs that each fail alone."""
    parts: list[tuple[Evaluation, ...]] = [] if has_whole_curve(record) else [()]
    parts += [(one,) for one in job.evaluations if one.name not in record["evaluations"]]
    return [job._replace(evaluations=part) for part in parts]


def of_cells(cells: Iterable[Cell]) -> list[Job]:
    """Recipes that differ only in a path or an arm's name have one key, and share their runs."""
    experiments: dict[str, Experiment] = {}
    wanted: dict[tuple[str, int], dict[str, Evaluation]] = collections.defaultdict(dict)
    for cell in cells:
        experiments.setdefault(cell.experiment.key, cell.experiment)
        evaluations = {one.name: one for one in evaluations_of(cell)}
        for seed in cell.seeds:
            wanted[cell.experiment.key, seed] |= evaluations
    every = [
        Job(
            experiments[key],
            seed,
            tuple(sorted(own.values(), key=lambda e: (bool(e.eval_overrides), e.name))),
        )
        for (key, seed), own in wanted.items()
    ]
    names = {job.name for job in every}
    for job in every:  # It grows by the runs that only lend their players.
        for dependency in job.dependencies:
            if dependency.name not in names:
                names.add(dependency.name)
                every.append(dependency)
    return every


def shape(experiment: Experiment) -> str:
    """Experiments of one shape share their compiled code, and can train as one batch."""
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
    scripted_on_lua = experiment.policy and "jax" not in get_world(experiment.world).engines
    return 0 if scripted_on_lua or experiment.learns_online else COMPILE_SECONDS


def batches(jobs: Sequence[Job], size: int) -> list[Batch]:
    shapes = {experiment: shape(experiment) for experiment in {job.experiment for job in jobs}}
    groups = collections.defaultdict(list)
    for job in jobs:
        groups[shapes[job.experiment], bool(job.trained)].append(job)
    formed = []
    for group in groups.values():
        experiment, queue = group[0].experiment, iter(group)
        limit = size if experiment.can_batch and not group[0].trained else 1
        while batch := tuple(itertools.islice(queue, limit)):
            formed.append(batch)
    return formed


def batch_name(batch: Batch) -> str:
    return fingerprint([job.name + job.part if job.trained else job.name for job in batch])
