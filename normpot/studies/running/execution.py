"""What a worker does: train a batch of runs and follow their curves, or evaluate one."""

import base64
import contextlib
import functools
import itertools
import pathlib
import time
from collections.abc import Callable, Sequence
from typing import Any

from normpot.agents import checkpoints, seating, training
from normpot.agents.base import Learner
from normpot.core import activity, data_files, plugins, tallies
from normpot.core.experiment import EvalOverrides
from normpot.core.policy import Policy
from normpot.core.registry import get_world, plugins_of
from normpot.core.tallies import EpisodeResult
from normpot.core.world import World
from normpot.evaluation import competence, governed, smoke_tests
from normpot.evaluation.episodes import measured
from normpot.evaluation.results import summarize
from normpot.studies.running import definitions
from normpot.studies.running.jobs import (
    UNMEASURED,
    Batch,
    Finished,
    Job,
    Record,
    Result,
    failure,
    gain_keys,
)

Progress = Callable[[float], None]  # Takes the share of the batch's training that is done.
Point = dict[str, Any]  # The steps taken, and the metrics that are followed.
Curve = list[Any]  # Points; after a failure of the training, its text.
Play = Callable[[int, str], list[EpisodeResult]]  # Takes a number of episodes and an engine.
_DELETE = "restore it, or delete it and run the study again"


def _world(job: Job, eval_overrides: EvalOverrides = ()) -> World:
    """Every run keeps its accounts, so that it can serve a study with institutions too."""
    return governed.with_accounts(
        get_world(job.experiment.world), [job.experiment.config_in(eval_overrides)]
    )


def _held_out(
    job: Job, policy: Any, eval_overrides: EvalOverrides = (), conduct: bool = False
) -> Play:
    world, config = get_world(job.experiment.world), job.experiment.config_in(eval_overrides)
    if eval_overrides:
        policy = seating.as_focal(policy, job.experiment.config, config)
    play = functools.partial(measured, world, config, policy, job.seed, conduct=conduct)
    return functools.cache(play)


def _curve_point(job: Job, play: Play, steps: int) -> Point:
    return _point(job, steps, play(job.experiment.curve_episodes, job.experiment.engine))


def _point(job: Job, steps: int, episodes: Sequence[EpisodeResult]) -> Point:
    world = _world(job)
    names = [*world.metrics, *activity.names(job.experiment.config.governance.labelled)]
    return {"steps": steps} | tallies.overall(episodes, names) | definitions.stamp(world)


def _activity(
    job: Job, eval_overrides: EvalOverrides, curve: Curve, episodes: list[EpisodeResult]
) -> Point:
    """Returns the most frames in which each institution had an effect, wherever it was watched.

    A fine may have deterred before the curve's first point. So one that seems to have had no effect
    is also tried on random play, with which learners begin.
    """
    experiment, world = job.experiment, get_world(job.experiment.world)
    configs = experiment.config, experiment.config_in(eval_overrides)
    trained, evaluated = (
        list(map(activity.frames_name, one.governance.labelled)) for one in configs
    )
    names = [*trained, *evaluated]
    watched = [*curve, tallies.overall(episodes, names)]
    if not (experiment.policy or all(any(one.get(name) for one in watched) for name in trained)):
        script = "random" if "random" in world.policies else world.players.default_script
        watched.append(_curve_point(job, _held_out(job, script), 0))
    return {name: max(one.get(name) or 0 for one in watched) for name in names}


def _players(
    job: Job, eval_overrides: EvalOverrides, episodes: list[EpisodeResult]
) -> list[dict[str, Any]]:
    """Returns each focal seat's own metrics, without those that are the same for all."""
    world, config = get_world(job.experiment.world), job.experiment.config_in(eval_overrides)
    own = {name for one in episodes for player in one.players for name in player}
    metrics = tallies.by_player(episodes, [name for name in world.metrics if name in own])
    seats = tallies.by_seat(episodes)
    sums = "net_return", "transfer", *governed.records(world, config)
    return [
        {"seat": seat, "metrics": (found or {}) | {name: seats[seat][name] for name in sums}}
        for seat, found in itertools.zip_longest(config.focal_players, metrics)
    ]


def _record(job: Job, curve: Curve, play_in: Callable[[EvalOverrides, bool], Play]) -> Record:
    evaluations: dict[str, dict[str, Any]] = {}
    for wanted in job.evaluations:
        world = _world(job, wanted.eval_overrides)
        episodes = play_in(wanted.eval_overrides, wanted.conduct)(wanted.episodes, wanted.engine)
        evaluations[wanted.name] = {
            "metrics": summarize(world, episodes)
            | tallies.overall(episodes, activity.names(job.experiment.config.governance.labelled))
            | _activity(job, wanted.eval_overrides, curve, episodes)
            | definitions.stamp(world),
            "players": _players(job, wanted.eval_overrides, episodes),
            "episodes": [
                {
                    "group": one.group,
                    "metrics": tallies.overall([one], list(world.metrics)),
                    "net_returns": [seat["net_return"].total for seat in one.seats],
                }
                for one in episodes
            ],
        }
        if wanted.conduct:
            evaluations[wanted.name]["conduct"] = tallies.by_seat(episodes)
    return {"curve": curve, "evaluations": evaluations}


def _untrained(job: Job) -> Record:
    """Evaluates a script or a checkpoint. It has no curve, unless that runs through an episode."""
    experiment, world = job.experiment, get_world(job.experiment.world)
    policy = smoke_tests.policy_of(experiment)
    if not world.measures.within_episode:
        return _record(job, [], functools.partial(_held_out, job, policy))
    most = max(experiment.curve_episodes, *(one.episodes for one in job.evaluations))
    played = measured(
        world, experiment.config, policy, job.seed, most, experiment.engine, experiment.marks
    )
    moments = zip(*(one.timeline for one in played[: experiment.curve_episodes]), strict=True)
    curve = [_point(job, *each) for each in zip(experiment.marks, moments, strict=True)]
    return _record(job, curve, lambda *_: lambda count, _: played[:count])


def _evaluated(job: Job, trained: Finished) -> Record:
    def restored(checkpoint: bytes) -> Any:
        return checkpoints.from_bytes(checkpoint, f"runs/{job.name}/policy.npz", _DELETE).policy

    def filled_in(point: Point) -> Point:
        if UNMEASURED not in point or job.evaluations:
            return point
        policy = restored(base64.b64decode(point[UNMEASURED]))
        return _curve_point(job, _held_out(job, policy), point["steps"])

    assert trained.policy
    curve = [filled_in(point) for point in trained.record["curve"]]
    return _record(job, curve, functools.partial(_held_out, job, restored(trained.policy)))


def _checkpoint(job: Job, policy: Any, steps: int) -> bytes:
    return checkpoints.to_bytes(training.checkpoint(job.experiment, job.seed, policy, steps))


def _next_point(job: Job, learner: Learner, place: int, curve: Curve) -> Point:
    """Measures the run at `place` in the learner's batch, as it is now."""
    steps = learner.steps_of(place)
    if (own := learner.curve_point()) is not None:
        return {"steps": steps} | own | definitions.stamp(_world(job))
    if curve and curve[-1]["steps"] == steps:  # One update has passed several marks.
        return dict(curve[-1])
    policy = learner.policy_of(place)
    try:
        return _curve_point(job, _held_out(job, policy), steps)
    except Exception:  # Training goes on. The second try reports the error, if it recurs.
        saved = base64.b64encode(_checkpoint(job, policy, steps)).decode()
        return {"steps": steps, UNMEASURED: saved}


def _before_training(job: Job, learner: Learner, place: int, curve: Curve) -> Curve:
    """Returns the curve's point at step 0, or none for a learner that has no policy until later."""
    try:
        return [] if job.experiment.learns_online else [_next_point(job, learner, place, curve)]
    except Exception:  # A fault that lasts is reported at the next point.
        return []


def _most_episodes(job: Job) -> int:
    """A run that only lends its players has no evaluation."""
    return max((one.episodes for one in job.evaluations), default=1)


def _gains(job: Job, policy: Policy) -> Point:
    experiment, found = job.experiment, Point()
    played = get_world(experiment.world), experiment.config, policy, job.seed, experiment.engine
    for trial, each in competence.gains(*played).items():
        moments = float(each.mean()), float(each.var(ddof=1) / len(each))
        found |= dict(zip(gain_keys(trial), moments, strict=True))
    return found


def _trained(job: Job, learner: Learner, place: int, curve: Curve) -> Finished:
    record = {"curve": curve, "evaluations": {}}
    with contextlib.suppress(Exception):  # The training is kept; an evaluation reports a fault.
        curve[-1] = curve[-1] | _gains(job, learner.policy_of(place))
    if (amounts := learner.activity_of(place)) is not None:
        in_training = activity.by_name(job.experiment.config.governance.labelled, amounts)
        curve[-1] = curve[-1] | {activity.in_training(k): v for k, v in in_training.items()}
    if last := learner.last_episodes(_most_episodes(job)):
        record = _record(job, curve, lambda *_: lambda count, _: last[:count])
    return Finished(record, _checkpoint(job, learner.policy_of(place), learner.steps_of(place)))


def _for_each_run(
    function: Callable[..., Any], batch: Batch, learner: Learner, curves: list[Curve]
) -> list[Any]:
    """Returns each run's result, or why it has failed. The rest of its batch goes on."""
    results = []
    for place, (job, curve) in enumerate(zip(batch, curves, strict=True)):
        try:
            failed = curve and isinstance(curve[-1], str)
            results.append(curve[-1] if failed else function(job, learner, place, curve))
        except Exception as error:
            results.append(failure(error))
    return results


def _train(
    batch: Batch, scratch: pathlib.Path | None, snapshot_seconds: float, progress: Progress
) -> list[Result]:
    experiment = batch[0].experiment
    runs = [(job.experiment, job.seed) for job in batch]
    with contextlib.closing(training.make_learner(runs)) as learner:
        curves: list[Curve] = [[] for _ in batch]
        learner.keep_last(_most_episodes(batch[0]))
        first_points = _for_each_run(_before_training, batch, learner, curves)
        # A learner that cannot be saved starts again, to the same end.
        store = None
        if scratch and learner.can_be_saved:
            from normpot.studies.running import snapshots

            store = snapshots.Store(scratch, learner)
            curves = store.restore() or curves
        saved_at = reported_at = time.monotonic()
        for mark in experiment.marks[len(curves[0]) :]:
            learner.pause_at(mark)
            while learner.steps < mark:
                training.advance(learner)
                if (now := time.monotonic()) - reported_at > 0.5:
                    reported_at = now
                    progress(min(learner.steps / experiment.steps, 1))
                if store and now - saved_at > snapshot_seconds:
                    store.save(curves)
                    saved_at = time.monotonic()
            points = _for_each_run(_next_point, batch, learner, curves)
            for curve, point in zip(curves, points, strict=True):
                curve.append(point)
            if all(isinstance(point, str) for point in points):
                break
        curves = [[*first, *curve] for first, curve in zip(first_points, curves, strict=True)]
        return _for_each_run(_trained, batch, learner, curves)


def _plugins(job: Job) -> set[str]:
    configs = (job.experiment.config_in(one.eval_overrides) for one in job.evaluations)
    tried = (plugins_of(job.experiment.world, governance=one.governance) for one in configs)
    return set(dict(job.experiment.plugins)).union(
        plugins_of(job.experiment.world, metrics=True), *tried
    )


def execute(
    batch: Batch, scratch: pathlib.Path | None, snapshot_seconds: float, progress: Progress
) -> list[Result]:
    """Does a batch's jobs, and returns a result for each.

    Training goes on from the snapshot in `scratch` if there is one. Unless the learner is scored as
    it learns, it gives a policy and a curve, and leaves the evaluations to later jobs.
    """
    job = batch[0]
    with plugins.blaming():
        results: list[Result]
        if job.experiment.policy:
            results = [Finished(_untrained(job), None)]
        elif job.trained:
            results = [Finished(_evaluated(job, job.trained), None)]
        else:
            results = _train(batch, scratch, snapshot_seconds, progress)
    data = data_files.digests(_plugins(job))
    return [one if isinstance(one, str) else one._replace(data=data) for one in results]
