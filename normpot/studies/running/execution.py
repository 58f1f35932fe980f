"""What a worker does with a task: train a batch of runs, or evaluate or film one."""

import base64
import functools
import pathlib
import time
from collections.abc import Callable, Sequence

from normpot.agents import checkpoints, seating
from normpot.agents.base import Learner
from normpot.core import data_files, plugins
from normpot.core.experiment import Experiment
from normpot.core.policy import Policy, TrainedPolicy
from normpot.core.registry import get_world, plugins_of
from normpot.evaluation import policies
from normpot.evaluation.episodes import measured
from normpot.studies.running import films, measuring, records, snapshots
from normpot.studies.running.curves import Curves
from normpot.studies.running.measuring import Curve, Point
from normpot.studies.running.records import UNMEASURED, Finished, Result
from normpot.studies.running.tasks import EvaluateTask, FilmTask, Task, TrainTask
from normpot.training import loop
from normpot.training.run import Run

Progress = Callable[[float], None]  # Takes the share of the task's training that is done.
_DELETE = "restore it, or delete it and run the study again"


def execute(
    task: Task, scratch: pathlib.Path | None, snapshot_seconds: float, progress: Progress
) -> list[Result]:
    """Does a task.

    Args:
      task: what to train or to evaluate.
      scratch: the folder of its snapshots, if it keeps any. Training goes on from the latest.
      snapshot_seconds: the time between snapshots.
      progress: is called about twice a second during training.

    Returns:
      A result for each of the task's runs.
    """
    with plugins.blaming():
        if isinstance(task, TrainTask):
            results = train(task, scratch, snapshot_seconds, progress)
        else:
            results = [film(task) if isinstance(task, FilmTask) else evaluate(task)]
    digests = functools.cache(lambda experiment: data_files.digests(_plugins(task, experiment)))
    return [
        one if isinstance(one, str) else one._replace(data=digests(run.experiment))
        for run, one in zip(task.runs, results, strict=True)
    ]


def _plugins(task: Task, experiment: Experiment) -> set[str]:
    """Returns the names of the plug-ins whose code a task may have run for an experiment."""
    overrides = task.evaluation.eval_overrides if isinstance(task, EvaluateTask) else ()
    governance = experiment.config_in(overrides).governance
    return {*dict(experiment.plugins), *plugins_of(experiment.world, "", "", True, governance)}


class _Reporter(loop.Callback):
    """Tells the study's progress bar how far training has come."""

    def __init__(self, progress: Progress, runs: Sequence[Run]) -> None:
        self._progress, self._runs, self._reported_at = progress, runs, time.monotonic()

    def on_update(self, learner: Learner) -> None:
        if (now := time.monotonic()) - self._reported_at > 0.5:
            self._reported_at = now
            shares = (learner.steps_of(k) / run.steps for k, run in enumerate(self._runs))
            self._progress(min(1, *shares))


def train(
    task: TrainTask, scratch: pathlib.Path | None, snapshot_seconds: float, progress: Progress
) -> list[Result]:
    """Returns each run's policy and curve, or its failure. The arguments are `execute`'s."""
    curves = Curves(task.wanted)
    callbacks = [curves, _Reporter(progress, task.runs)]
    if scratch:
        callbacks.append(snapshots.Snapshots(scratch, snapshot_seconds, curves))
    trained, results = loop.train(task.runs, callbacks), list[Result]()
    for record, checkpoint in zip(curves.results, trained, strict=True):
        if isinstance(record, str):
            results.append(record)
        elif isinstance(checkpoint, Exception):
            results.append(records.failure(checkpoint))
        else:
            results.append(Finished(record, checkpoints.to_bytes(checkpoint)))
    return results


def evaluate(task: EvaluateTask) -> Finished:
    """Plays a task's episodes, and returns a record with that evaluation and the run's curve."""
    run, wanted, trained = task
    experiment, world = run.experiment, get_world(run.experiment.world)
    if not trained and world.measures.within_episode:
        return _evaluated_as_it_lives(task)
    config, curve = experiment.config_in(wanted.eval_overrides), Curve()
    policy = _player(task)
    if trained:
        curve = trained.record["curve"]
        curve = curve if wanted.eval_overrides else [_measured_again(run, one) for one in curve]
    episodes = measured(
        world, config, policy, run.seed, wanted.episodes, wanted.engine, conduct=wanted.conduct
    )
    summary = measuring.summary(run, wanted, curve, episodes)
    return Finished({"curve": curve, "evaluations": {wanted.name: summary}}, None)


def film(task: FilmTask) -> Finished:
    """Returns a film of the task's players, and an empty record."""
    experiment, seed = task.run.experiment, task.run.seed
    config = experiment.config_in(task.evaluation.eval_overrides)
    recorded = films.recorded(get_world(experiment.world), config, _player(task), seed)
    return Finished({}, None, film=recorded)


def _player(task: EvaluateTask) -> Policy:
    """Returns the run's trained policy, script or checkpoint, seated for the evaluation."""
    run, wanted, trained = task
    if not trained:
        return policies.of_experiment(run.experiment)
    assert trained.policy
    policy, experiment = _restored(run, trained.policy), run.experiment
    if not wanted.eval_overrides:
        return policy
    return seating.as_focal(policy, experiment.config, experiment.config_in(wanted.eval_overrides))


def _restored(run: Run, checkpoint: bytes) -> TrainedPolicy:
    return checkpoints.from_bytes(checkpoint, f"runs/{run.name}/policy.npz", _DELETE).policy


def _measured_again(run: Run, point: Point) -> Point:
    """Returns a point of the curve, which is measured now if that failed during training."""
    if UNMEASURED not in point:
        return point
    policy = _restored(run, base64.b64decode(point[UNMEASURED]))
    return measuring.curve_point(run, policy, point["steps"])


def _evaluated_as_it_lives(task: EvaluateTask) -> Finished:
    """Evaluates a policy that learns within an episode. Its curve runs through that episode."""
    run, wanted, _ = task
    experiment, world = run.experiment, get_world(run.experiment.world)
    policy, count = (
        policies.of_experiment(experiment),
        max(experiment.curve_episodes, wanted.episodes),
    )
    played = measured(
        world, experiment.config, policy, run.seed, count, experiment.engine, experiment.curve_steps
    )
    moments = zip(*(one.timeline for one in played[: experiment.curve_episodes]), strict=True)
    curve = [
        measuring.point_of(run, *each) for each in zip(experiment.curve_steps, moments, strict=True)
    ]
    summary = measuring.summary(run, wanted, curve, played[: wanted.episodes])
    return Finished({"curve": curve, "evaluations": {wanted.name: summary}}, None)
