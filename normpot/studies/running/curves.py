"""The callback that measures the learning curves of a study's runs as they train."""

import base64
import contextlib
from collections.abc import Callable
from typing import Any

from normpot.agents import checkpoints
from normpot.agents.base import Learner
from normpot.core import activity
from normpot.core.registry import get_world
from normpot.evaluation import competence
from normpot.studies.running import definitions, measuring, records
from normpot.studies.running.measuring import Curve, Point
from normpot.studies.running.records import UNMEASURED, Record
from normpot.studies.running.tasks import Wanted
from normpot.training import loop


class Curves(loop.Callback):
    """Measures each run of a batch at step 0 and at the experiment's `curve_steps`.

    When training ends, `results` holds each run's record, or the text of its failure. A run that
    fails does not stop the others.
    """

    def __init__(self, wanted: Wanted) -> None:
        self._runs, self._wanted = list(wanted), wanted
        self._curve_steps = self._runs[0].experiment.curve_steps
        self._before_training: list[Curve] = []
        # For each run and each of those steps so far: a point, or after a failure its text.
        self._points: list[list[Any]] = [[] for _ in wanted]
        self.results: list[Record | str] = []

    def save(self) -> list[list[Any]]:
        """Returns the curves so far, as JSON."""
        return self._points

    def restore(self, saved: list[list[Any]], learner: Learner) -> None:
        """Goes on from what `save` returned, with a learner that has been restored likewise."""
        self._points = saved
        self.on_update(learner)

    def on_start(self, learner: Learner) -> None:
        learner.keep_last(self._most_episodes(0))
        self._before_training = [self._first_point(learner, k) for k in range(len(self._runs))]
        self.on_update(learner)

    def on_update(self, learner: Learner) -> None:
        for steps in self._curve_steps[len(self._points[0]) :]:
            if learner.steps < steps:
                learner.pause_at(steps)
                return
            self._add_points(learner)

    def should_stop(self, learner: Learner) -> bool:
        """Returns whether every run has failed."""
        return all(curve and isinstance(curve[-1], str) for curve in self._points)

    def on_end(self, learner: Learner) -> None:
        while len(self._points[0]) < len(self._curve_steps):  # Training has ended early.
            self._add_points(learner)
        self.results = self._for_each(self._record, learner)

    def _add_points(self, learner: Learner) -> None:
        for curve, point in zip(self._points, self._for_each(self._point, learner), strict=True):
            curve.append(point)

    def _for_each(self, function: Callable[[Learner, int], Any], learner: Learner) -> list[Any]:
        """Returns the function's result for each run, or the text of that run's failure."""
        results = []
        for place, curve in enumerate(self._points):
            try:
                has_failed = curve and isinstance(curve[-1], str)
                results.append(curve[-1] if has_failed else function(learner, place))
            except Exception as error:
                results.append(records.failure(error))
        return results

    def _most_episodes(self, place: int) -> int:
        """Returns the largest number of evaluation episodes, or 1 if there is no evaluation."""
        return max((one.episodes for one in self._wanted[self._runs[place]]), default=1)

    def _first_point(self, learner: Learner, place: int) -> Curve:
        """Returns the point at step 0, or none for a learner that has no policy until later."""
        try:
            return (
                [] if self._runs[place].experiment.learns_online else [self._point(learner, place)]
            )
        except Exception:  # A fault that lasts is reported at the next point.
            return []

    def _point(self, learner: Learner, place: int) -> Point:
        """Measures the run at `place` in the learner's batch, as it is now."""
        run, curve, steps = self._runs[place], self._points[place], learner.steps_of(place)
        if (own := learner.curve_point()) is not None:
            return {"steps": steps} | own | definitions.stamp(measuring.measured_world(run))
        if curve and curve[-1]["steps"] == steps:  # One update has passed several points.
            return dict(curve[-1])
        policy = learner.policy_of(place)
        try:
            return measuring.curve_point(run, policy, steps)
        except Exception:  # Training goes on. An evaluation tries again, and reports the error.
            saved = checkpoints.to_bytes(loop.checkpoint(run, policy, steps))
            return {"steps": steps, UNMEASURED: base64.b64encode(saved).decode()}

    def _gains(self, learner: Learner, place: int) -> Point:
        """Returns the trained players' gain over random play, and that mean's variance."""
        run, found = self._runs[place], Point()
        played = get_world(run.experiment.world), run.config, learner.policy_of(place), run.seed
        for trial, each in competence.gains(*played, run.experiment.engine).items():
            moments = float(each.mean()), float(each.var(ddof=1) / len(each))
            found |= dict(zip(records.gain_keys(trial), moments, strict=True))
        return found

    def _record(self, learner: Learner, place: int) -> Record:
        """Returns a trained run's record. Its last point also has what is known of the training."""
        run, curve = self._runs[place], [*self._before_training[place], *self._points[place]]
        with contextlib.suppress(Exception):  # The training is kept; an evaluation reports a fault.
            curve[-1] = curve[-1] | self._gains(learner, place)
        if (amounts := learner.activity_of(place)) is not None:
            in_training = activity.by_name(run.config.governance.labelled, amounts)
            curve[-1] = curve[-1] | {activity.in_training(k): v for k, v in in_training.items()}
        last = learner.last_episodes(self._most_episodes(place))
        evaluations = {
            one.name: measuring.summary(run, one, curve, last[: one.episodes])
            for one in self._wanted[run]
            if last
        }
        return {"curve": curve, "evaluations": evaluations}
