"""What a worker does: train a batch of runs, follow their curves and evaluate them."""

import contextlib
import functools
import pathlib
import time
from collections.abc import Callable
from typing import Any

from normpot import evaluation
from normpot.agents import checkpoints, training
from normpot.agents.online import OnlineLearner
from normpot.metrics import tallies
from normpot.metrics.tallies import EpisodeResult
from normpot.registry import get_world
from normpot.studies.jobs import Batch, Finished, Job, Result, evaluation_name, failure
from normpot.studies.settings import Trial

Progress = Callable[[float], None]  # Takes the share of the batch's training that is done.
Curve = list[Any]  # Points; after a failure, its text.
Play = Callable[[int, str], list[EpisodeResult]]  # Takes a number of episodes and an engine.


def _held_out(job: Job, policy: Any, trial: Trial = ()) -> Play:
    world, config = get_world(job.recipe.world), job.recipe.config_in(trial)
    if trial:
        policy.check_fits(config)
    return functools.cache(functools.partial(world.evaluate, config, policy, job.seed))


def _curve_point(job: Job, play: Play, steps: int) -> dict[str, Any]:
    recipe, world = job.recipe, get_world(job.recipe.world)
    episodes = play(recipe.curve_episodes, recipe.engine)
    return {"steps": steps} | tallies.overall(episodes, world.followed_metrics)


def _finish(job: Job, policy: Any, play: Play, curve: Curve, steps: int) -> Finished:
    world, evaluations = get_world(job.recipe.world), {}
    for engine, count, trial in job.every_evaluation:
        episodes = (_held_out(job, policy, trial) if trial else play)(count, engine)
        evaluations[evaluation_name(engine, count, trial)] = {
            "metrics": evaluation.summarize(world, episodes),
            "episodes": [
                {"group": one.group, "metrics": tallies.overall([one], list(world.metrics))}
                for one in episodes
            ],
        }
    record = {"curve": curve, "evaluations": evaluations}
    if isinstance(policy, str):
        return Finished(record, None)
    saved = training.checkpoint(job.recipe, job.seed, policy, steps)
    return Finished(record, checkpoints.to_bytes(saved))


def _without_training(job: Job) -> Finished:
    recipe, world = job.recipe, get_world(job.recipe.world)
    if not world.follow:
        play = _held_out(job, recipe.policy)
        level = _curve_point(job, play, 0)
        return _finish(job, recipe.policy, play, [level | {"steps": m} for m in recipe.marks], 0)
    most = max(recipe.curve_episodes, *(count for _, count in job.evaluations))
    played = world.follow(recipe.config, recipe.policy, job.seed, most, recipe.marks)
    moments = zip(*(one.timeline for one in played[: recipe.curve_episodes]), strict=True)
    curve = [
        {"steps": mark} | tallies.pool(moment, world.followed_metrics)
        for mark, moment in zip(recipe.marks, moments, strict=True)
    ]
    return _finish(job, recipe.policy, lambda count, _: played[:count], curve, 0)


def _evaluated_again(job: Job, trained: Finished) -> Finished:
    assert trained.policy
    saved, curve = checkpoints.from_bytes(trained.policy, job.name), trained.record["curve"]
    return _finish(job, saved.policy, _held_out(job, saved.policy), curve, saved.training["steps"])


def _unless_failed(curve: Curve, function: Callable[..., Any], *args: Any) -> Any:
    """Returns the result, or why the run has failed. The rest of its batch goes on."""
    if curve and isinstance(curve[-1], str):
        return curve[-1]
    try:
        return function(*args)
    except Exception as error:
        return failure(error)


def execute(
    batch: Batch, scratch: pathlib.Path | None, snapshot_seconds: float, progress: Progress
) -> list[Result]:
    """Runs a batch to its end, from the snapshot in `scratch` if there is one."""
    recipe = batch[0].recipe
    if recipe.policy:
        return [_without_training(batch[0])]
    if trained := batch[0].trained:
        return [_evaluated_again(batch[0], trained)]

    def point(place: int, mark: int) -> dict[str, Any]:
        if isinstance(learner, OnlineLearner):
            return {"steps": mark} | learner.curve_point(get_world(recipe.world).followed_metrics)
        return _curve_point(batch[place], _held_out(batch[place], learner.policy(place)), mark)

    def end(place: int) -> Finished:
        job, policy = batch[place], learner.policy(place)
        play = _held_out(job, policy)
        if isinstance(learner, OnlineLearner):
            play = lambda count, _: learner.last_episodes(count)  # noqa: E731
        return _finish(job, policy, play, curves[place], learner.steps)

    runs = [(job.recipe, job.seed) for job in batch]
    with contextlib.closing(training.make_learner(runs)) as learner:
        curves: list[Curve] = [[] for _ in batch]
        if isinstance(learner, OnlineLearner):
            learner.keep_last(max(count for _, count in batch[0].evaluations))
        # A Lua world's state cannot be saved. Such a run starts again, to the same end.
        store = None
        if scratch and recipe.engine == "jax":
            from normpot.studies import snapshots

            store = snapshots.Store(scratch, learner)
            curves = store.restore() or curves
        saved_at = reported_at = time.monotonic()
        for mark in recipe.marks[len(curves[0]) :]:
            while learner.steps < mark:
                learner.step()
                if (now := time.monotonic()) - reported_at > 0.5:
                    reported_at = now
                    progress(min(learner.steps / recipe.steps, 1))
                if store and now - saved_at > snapshot_seconds:
                    store.save(curves)
                    saved_at = time.monotonic()
            for place, curve in enumerate(curves):
                curve.append(_unless_failed(curve, point, place, mark))
            if all(isinstance(curve[-1], str) for curve in curves):
                break
        return [_unless_failed(curve, end, place) for place, curve in enumerate(curves)]
