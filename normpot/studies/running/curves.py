"""The callback that scores a study's runs as they train, all runs of a batch at once."""

import base64
import concurrent.futures
import contextlib
import fractions
from collections.abc import Mapping, Sequence
from typing import Any

from normpot.agents import checkpoints
from normpot.agents.base import Learner
from normpot.core import activity
from normpot.core.policy import TrainedPolicy
from normpot.core.registry import get_world
from normpot.core.tallies import EpisodeResult
from normpot.evaluation import competence, compiled, episodes
from normpot.evaluation.episodes import Request
from normpot.studies.running import definitions, measuring, records
from normpot.studies.running.measuring import Curve, Point
from normpot.studies.running.records import UNMEASURED, Evaluation, Record
from normpot.studies.running.tasks import Wanted
from normpot.training import loop


class Curves(loop.Callback):
    """Measures each run of a batch at step 0 and at its experiment's `curve_steps`.

    At the end it also tries the runs against random play, and plays those of their evaluations that
    need no other program. `results` then holds each run's record, or the text of its failure. A run
    that fails does not stop the others.
    """

    def __init__(self, wanted: Wanted) -> None:
        self._runs, self._wanted = list(wanted), wanted
        experiment = self._runs[0].experiment
        self._world, self._engine = get_world(experiment.world), experiment.engine
        # For each run and each of its curve's steps so far: a point, or the text of its failure.
        self._points: list[list[Any]] = [[] for _ in wanted]
        self._before_training: list[Curve] = [[] for _ in wanted]
        self._policies: list[Any] = [None for _ in wanted]  # The latest that each has given.
        self._last_episodes: dict[int, list[EpisodeResult]] = {}  # By the place of their run.
        # A batch is scored beside its training, so that the device does not wait for the metrics.
        self._scorer = concurrent.futures.ThreadPoolExecutor(1) if len(wanted) > 1 else None
        self._scoring: concurrent.futures.Future[None] | None = None
        self.results: list[Record | str] = []

    def save(self) -> list[list[Any]]:
        """Returns the curves so far, as JSON."""
        self._wait()
        return self._points

    def restore(self, saved: list[list[Any]], learner: Learner) -> None:
        """Goes on from what `save` returned, with a learner that has been restored likewise."""
        self._wait()
        self._points = saved
        self.on_update(learner)

    def on_start(self, learner: Learner) -> None:
        learner.keep_last(self._most_episodes(0))
        if not self._runs[0].experiment.learns_online:  # Such a one has no policy until later.
            points: dict[int, Any] = {place: {"steps": 0} for place in range(len(self._runs))}
            for place, point in points.items():
                self._before_training[place].append(point)
            self._measure(learner, points, is_first=True)
        self.on_update(learner)

    def on_update(self, learner: Learner) -> None:
        """Pauses all runs at one share of their budgets, so that none waits longer than it must."""
        while shares := self._next_shares():
            share = min(shares.values())
            pauses = [int(run.steps * share) for run in self._runs]
            if not learner.has_spent(pauses):
                learner.pause_at(pauses)
                return
            self._add_points(learner, [place for place in shares if shares[place] == share])

    def should_stop(self, learner: Learner) -> bool:
        """Returns whether every run has failed."""
        return all(map(self._has_failed, range(len(self._runs))))

    def on_end(self, learner: Learner) -> None:
        while shares := self._next_shares():  # Training has ended early.
            self._add_points(learner, list(shares))
        self._wait()
        gains = self._gains(learner)
        for place, curve in enumerate(self._points):
            try:
                failed = self._has_failed(place)
                self.results.append(
                    curve[-1] if failed else self._record(learner, place, gains[place])
                )
            except Exception as error:
                self.results.append(records.failure(error))
        if self._scorer:
            self._scorer.shutdown()

    def _next_shares(self) -> dict[int, fractions.Fraction]:
        """Returns the share of its budget at which each unfinished curve has its next point."""
        return {
            place: fractions.Fraction(len(curve) + 1, run.experiment.curve_points)
            for place, (run, curve) in enumerate(zip(self._runs, self._points, strict=True))
            if len(curve) < run.experiment.curve_points
        }

    def _has_failed(self, place: int) -> bool:
        return bool(self._points[place]) and isinstance(self._points[place][-1], str)

    def _wait(self) -> None:
        if self._scoring:
            self._scoring.result()

    def _add_points(self, learner: Learner, places: Sequence[int]) -> None:
        """Gives these runs their next points. Those that need episodes are filled in later."""
        unmeasured = {}
        for place in places:
            curve, steps = self._points[place], learner.steps_of(place)
            try:
                if self._has_failed(place):
                    point = curve[-1]
                elif (own := learner.curve_point()) is not None:
                    stamp = definitions.stamp(measuring.measured_world(self._runs[place]))
                    point = {"steps": steps} | own | stamp
                elif curve and curve[-1]["steps"] == steps:  # One update has passed several points.
                    point = curve[-1]
                else:
                    point = unmeasured[place] = {"steps": steps}
            except Exception as error:
                point = records.failure(error)
            curve.append(point)
        self._measure(learner, unmeasured, is_first=False)

    def _measure(self, learner: Learner, points: dict[int, Point], is_first: bool) -> None:
        """Takes the runs' policies as they are now, and has their `points` filled in."""
        for place in list(points):
            try:
                self._policies[place] = learner.policy_of(place)
            except Exception as error:
                del points[place]
                if is_first:  # A fault that lasts is reported at the next point.
                    self._before_training[place].clear()
                else:
                    self._points[place][-1] = records.failure(error)
        if not points:
            return
        self._wait()
        arguments = points, list(self._policies), is_first
        if self._scorer:
            self._scoring = self._scorer.submit(self._fill_in, *arguments)
        else:
            self._fill_in(*arguments)

    def _requests(
        self, policies: Sequence[TrainedPolicy], counts: Mapping[int, int]
    ) -> list[Request]:
        """Asks for every run, so that the batch keeps its size. Most may play no episode."""
        return [
            Request(run.config, policy, run.seed, counts.get(place, 0))
            for place, (run, policy) in enumerate(zip(self._runs, policies, strict=True))
        ]

    def _fill_in(
        self, points: Mapping[int, Point], policies: Sequence[TrainedPolicy], is_first: bool
    ) -> None:
        counts = {place: self._episodes_at(place, one["steps"]) for place, one in points.items()}
        played = episodes.measured_together(
            self._world, self._requests(policies, counts), self._engine
        )
        for place, point in points.items():
            run, own = self._runs[place], played[place]
            if not isinstance(own, Exception):
                point |= measuring.point_of(
                    run, point["steps"], own[: run.experiment.curve_episodes]
                )
                if point["steps"] >= run.steps:
                    self._last_episodes[place] = own
            elif is_first:
                self._before_training[place].clear()
            else:  # Training goes on. An evaluation tries again, and reports the error.
                saved = checkpoints.to_bytes(loop.checkpoint(run, policies[place], point["steps"]))
                point[UNMEASURED] = base64.b64encode(saved).decode()

    def _played_here(self, place: int) -> list[Evaluation]:
        """Returns the run's evaluations that begin with the episodes of its curve's last point."""
        experiment = self._runs[place].experiment
        lanes = compiled.num_lanes(experiment.curve_episodes)
        return [
            one
            for one in self._wanted[self._runs[place]]
            if experiment.can_batch
            and one == Evaluation("jax", one.episodes)
            and compiled.num_lanes(one.episodes) == lanes
        ]

    def _episodes_at(self, place: int, steps: int) -> int:
        run = self._runs[place]
        final = self._played_here(place) if steps >= run.steps else []
        return max([run.experiment.curve_episodes, *(one.episodes for one in final)])

    def _most_episodes(self, place: int) -> int:
        """Returns the largest number of evaluation episodes, or 1 if there is no evaluation."""
        return max((one.episodes for one in self._wanted[self._runs[place]]), default=1)

    def _gains(self, learner: Learner) -> list[Point]:
        """Returns each run's gain over random play, and that mean's variance."""
        found = [Point() for _ in self._runs]
        for place in range(len(self._runs)):  # After a restore it has not asked for them yet.
            with contextlib.suppress(Exception):  # An evaluation reports the fault.
                self._policies[place] = learner.policy_of(place)
        if self.should_stop(learner) or None in self._policies:
            return found
        each = competence.gains(self._world, self._requests(self._policies, {}), self._engine)
        for point, trials in zip(found, each, strict=True):
            for trial, gain in trials.items():
                moments = float(gain.mean()), float(gain.var(ddof=1) / len(gain))
                point |= dict(zip(records.gain_keys(trial), moments, strict=True))
        return found

    def _record(self, learner: Learner, place: int, gains: Point) -> Record:
        """Returns a trained run's record. Its last point also has what is known of the training."""
        run, curve = self._runs[place], [*self._before_training[place], *self._points[place]]
        curve[-1] = curve[-1] | gains
        if (amounts := learner.activity_of(place)) is not None:
            in_training = activity.by_name(run.config.governance.labelled, amounts)
            curve[-1] = curve[-1] | {activity.in_training(k): v for k, v in in_training.items()}
        record: Record = {"curve": curve, "evaluations": {}}
        last, done = learner.last_episodes(self._most_episodes(place)), self._wanted[run]
        if not last and records.has_whole_curve(record):
            last, done = self._last_episodes.get(place), tuple(self._played_here(place))
        for one in done if last else ():
            assert last
            record["evaluations"][one.name] = measuring.summary(
                run, one, curve, last[: one.episodes]
            )
        return record
