"""A study's runs, without repeats, grouped by what they compile."""

import collections
import dataclasses
import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

from normpot.core import plugins
from normpot.core.data_files import Digests
from normpot.core.keys import fingerprint
from normpot.core.population import Member
from normpot.core.recipes import Recipe, Trial, members_in, trial_with_each
from normpot.core.registry import get_agent, get_world
from normpot.studies.settings import Cell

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
    trial: Trial = ()

    @property
    def name(self) -> str:
        return evaluation_name(*self)


class Job(NamedTuple):
    """One seed of one recipe.

    A policy is first trained and stored. Then each evaluation is a job of its own, with `trained`
    filled in, so that its failure costs nothing else. Such a job without any evaluation measures
    the points that the curve lacks.
    """

    recipe: Recipe
    seed: int
    evaluations: tuple[Evaluation, ...]
    trained: Finished | None = None

    @property
    def name(self) -> str:
        return self.recipe.run_name(self.seed)

    @property
    def part(self) -> str:
        """Says what the job does: the "run" itself, its "curve", or the evaluation named."""
        if not self.trained:
            return "run"
        return self.evaluations[0].name if self.evaluations else "curve"

    @property
    def lenders(self) -> list["Job"]:
        """The runs whose trained players it continues from, trains among or is evaluated with."""
        in_trials = (member for one in self.evaluations for member in members_in(one.trial))
        members = dict.fromkeys((*self.recipe.members, *in_trials))
        return [Job(one.recipe, self.seed + one.seed_shift, ()) for one in members if one.recipe]

    def with_policies(self, policy_of: Callable[[str], bytes]) -> "Job":
        """Returns the job with its `lenders`' checkpoints, found by their names. Its name stays.

        A run that has yet to train gets those that training needs, and no more.
        """

        def lent(member: Member) -> Member:
            if not member.recipe:
                return member
            name = member.recipe.run_name(self.seed + member.seed_shift)
            return dataclasses.replace(member, checkpoint=policy_of(name))

        evaluations = self.evaluations
        if self.trained:
            evaluations = tuple(
                one._replace(trial=trial_with_each(one.trial, lent)) for one in evaluations
            )
        return self._replace(recipe=self.recipe.with_each(lent), evaluations=evaluations)

    @property
    def needs_accelerator(self) -> bool:
        """Only training on JAX gains from a GPU. Lua and evaluations need cores."""
        return self.recipe.trains_on_jax and not self.trained

    @property
    def seconds(self) -> float:
        """A rough estimate for one core."""
        recipe, config = self.recipe, self.recipe.config
        world, frame = get_world(recipe.world), config.seconds_per_frame(recipe.engine)
        if recipe.policy and world.measures.within_episode:
            return max(one.episodes for one in self.evaluations) * recipe.steps * frame
        playing = sum(
            one.episodes * config.seconds_per_frame(one.engine) for one in self.evaluations
        )
        if not self.trained:
            playing += recipe.curve_episodes * recipe.curve_points * frame
        seconds = 0.0 if recipe.learns_online else 2 * playing * config.episode_timesteps
        if not (recipe.policy or self.trained):
            learning = get_agent(world, recipe.agent).seconds_per_step * len(config.focal_players)
            seconds += recipe.steps * (frame + learning)
        return seconds


Batch = tuple[Job, ...]
Result = Finished | str  # The text says why the run failed.


# Why jobs failed, by the run's name and its `Job.part`.
Failures = dict[tuple[str, str], str]


def failure_in(cell: Cell, seed: int, failures: Failures) -> str | None:
    """Returns why this cell has no result for the seed, if it has none."""
    parts = ["run", *(one.name for one in evaluations_of(cell))]
    if not cell.trial:
        parts.append("curve")
    errors = (failures.get((cell.recipe.run_name(seed), part)) for part in parts)
    return next(filter(None, errors), None)


def failure(error: BaseException) -> str:
    """Returns the error in one line, at its place in a plug-in if it has one."""
    return " ".join(str(plugins.blamed(error) or f"{type(error).__name__}: {error}").split())


def evaluation_name(engine: str, episodes: int, trial: Trial = ()) -> str:
    return f"{engine}-{episodes}" + f"-{fingerprint(trial)}" * bool(trial)


def evaluations_of(cell: Cell) -> list[Evaluation]:
    return [Evaluation(engine, count, cell.trial) for engine, count in sorted(cell.evaluations)]


def evaluation_of(cell: Cell, record: Record, engine: str | None = None) -> Any:
    return record["evaluations"][evaluation_name(engine or cell.engine, cell.episodes, cell.trial)]


def has_whole_curve(record: Record) -> bool:
    return not any(UNMEASURED in point for point in record["curve"])


def serves(record: Record, cell: Cell) -> bool:
    """Says whether a run has all that this cell needs, whatever other cells lack."""
    evaluated = all(one.name in record["evaluations"] for one in evaluations_of(cell))
    return evaluated and (bool(cell.trial) or has_whole_curve(record))


def still_to_evaluate(job: Job, record: Record) -> list[Job]:
    """Splits what a trained run lacks into jobs that each fail alone."""
    parts: list[tuple[Evaluation, ...]] = [] if has_whole_curve(record) else [()]
    parts += [(one,) for one in job.evaluations if one.name not in record["evaluations"]]
    return [job._replace(evaluations=part) for part in parts]


def of_cells(cells: Iterable[Cell]) -> list[Job]:
    """Recipes that differ only in a path or an arm's name have one key, and share their runs."""
    recipes: dict[str, Recipe] = {}
    wanted: dict[tuple[str, int], dict[str, Evaluation]] = collections.defaultdict(dict)
    for cell in cells:
        recipes.setdefault(cell.recipe.key, cell.recipe)
        evaluations = {one.name: one for one in evaluations_of(cell)}
        for seed in cell.seeds:
            wanted[cell.recipe.key, seed] |= evaluations
    every = [
        Job(recipes[key], seed, tuple(sorted(own.values(), key=lambda e: (bool(e.trial), e.name))))
        for (key, seed), own in wanted.items()
    ]
    names = {job.name for job in every}
    for job in every:  # It grows by the runs that only lend their players.
        for lender in job.lenders:
            if lender.name not in names:
                names.add(lender.name)
                every.append(lender)
    return every


def shape(recipe: Recipe) -> str:
    """Recipes of one shape share their compiled code, and can train as one batch."""
    fixed = recipe.config.ungoverned.fixed_at_compilation | recipe.config.governance.compiled_in()
    fixed |= recipe.config.seating.values()
    start = {"continue_from": recipe.start} if recipe.start else {}
    return fingerprint(recipe.describe() | {"config": fixed} | start)


def compile_seconds(recipe: Recipe) -> float:
    scripted_on_lua = recipe.policy and "jax" not in get_world(recipe.world).engines
    return 0 if scripted_on_lua or recipe.learns_online else COMPILE_SECONDS


def batches(jobs: Sequence[Job], size: int) -> list[Batch]:
    shapes = {recipe: shape(recipe) for recipe in {job.recipe for job in jobs}}
    groups = collections.defaultdict(list)
    for job in jobs:
        groups[shapes[job.recipe], bool(job.trained)].append(job)
    formed = []
    for group in groups.values():
        recipe, queue = group[0].recipe, iter(group)
        limit = size if recipe.can_batch and not group[0].trained else 1
        while batch := tuple(itertools.islice(queue, limit)):
            formed.append(batch)
    return formed


def batch_name(batch: Batch) -> str:
    return fingerprint([job.name + job.part if job.trained else job.name for job in batch])
