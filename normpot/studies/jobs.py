"""A study's runs, without repeats, grouped by what they compile."""

import collections
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from normpot.agents.config import get_agent
from normpot.registry import get_world
from normpot.studies.settings import Cell, Recipe, Trial, fingerprint

COMPILE_SECONDS = 25  # Roughly, for each shape in each worker.


class Finished(NamedTuple):
    record: dict[str, Any]  # Its curve and its evaluations, as JSON.
    policy: bytes | None


class Job(NamedTuple):
    """One seed of one recipe."""

    recipe: Recipe
    seed: int
    evaluations: tuple[tuple[str, int], ...]  # Engines, each with its number of episodes.
    trials: tuple[tuple[str, int, Trial], ...] = ()  # The same, under other parameters.
    trained: Finished | None = None  # The same run from another study, to be evaluated again.

    @property
    def every_evaluation(self) -> list[tuple[str, int, Trial]]:
        return [*((engine, count, ()) for engine, count in self.evaluations), *self.trials]

    @property
    def name(self) -> str:
        return self.recipe.run_name(self.seed)

    @property
    def seconds(self) -> float:
        """A rough estimate for one core."""
        recipe, config = self.recipe, self.recipe.config
        played = [one[:2] for one in self.every_evaluation]
        played.append((recipe.engine, recipe.curve_episodes * recipe.curve_points))
        episodes = sum(count * config.seconds_per_frame(engine) for engine, count in played)
        if recipe.learns_online:
            episodes = 0
        world = get_world(recipe.world)
        if recipe.policy and world.follow:
            return self.evaluations[-1][1] * recipe.steps * config.seconds_per_frame(recipe.engine)
        agent = get_agent(world, recipe.agent)
        learning = agent.seconds_per_step * len(config.focal_players)
        step = config.seconds_per_frame(recipe.engine) + learning
        if recipe.policy or self.trained:
            step = 0
        return 2 * episodes * config.episode_timesteps + recipe.steps * step


Batch = tuple[Job, ...]
Result = Finished | str  # The text says why the run failed.


def failure(error: BaseException) -> str:
    return " ".join(f"{type(error).__name__}: {error}".split())


def evaluation_name(engine: str, episodes: int, trial: Trial = ()) -> str:
    return f"{engine}-{episodes}" + f"-{fingerprint(trial)}" * bool(trial)


def evaluation_of(cell: Cell, record: dict[str, Any], engine: str | None = None) -> Any:
    return record["evaluations"][evaluation_name(engine or cell.engine, cell.episodes, cell.trial)]


def of_cells(cells: Iterable[Cell]) -> list[Job]:
    wanted: dict[tuple[Recipe, int], set[tuple[str, int, Trial]]] = collections.defaultdict(set)
    for cell in cells:
        for seed in cell.seeds:
            wanted[cell.recipe, seed] |= {(*one, cell.trial) for one in cell.evaluations}
    return [
        Job(
            *(recipe, seed, tuple(sorted(one[:2] for one in own if not one[2]))),
            tuple(sorted((one for one in own if one[2]), key=repr)),
        )
        for (recipe, seed), own in wanted.items()
    ]


def shape(recipe: Recipe) -> str:
    """Recipes of one shape share their compiled code, and can train as one batch."""
    return fingerprint(recipe.describe() | {"config": recipe.config.fixed_at_compilation})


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
        limit = size if recipe.engine == "jax" and not (recipe.policy or group[0].trained) else 1
        while batch := tuple(itertools.islice(queue, limit)):
            formed.append(batch)
    return formed


def batch_name(batch: Batch) -> str:
    return fingerprint([job.name for job in batch])
