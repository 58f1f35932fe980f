"""Turns a run's episodes into the points of its curve, and the summaries of its evaluations."""

import itertools
from collections.abc import Sequence
from typing import Any

from normpot.core import activity, tallies
from normpot.core.experiment import EvalOverrides
from normpot.core.policy import Policy
from normpot.core.registry import get_world
from normpot.core.tallies import EpisodeResult
from normpot.core.world import World
from normpot.evaluation import governed, policies
from normpot.evaluation.episodes import measured
from normpot.evaluation.results import summarize
from normpot.studies.running import definitions
from normpot.studies.running.records import Evaluation
from normpot.training.run import Run

Point = dict[str, Any]  # The steps taken, and the metrics that are followed.
Curve = list[Point]


def measured_world(run: Run, eval_overrides: EvalOverrides = ()) -> World:
    """Returns the run's world with the metrics of money, so that any study can use its record."""
    return governed.with_accounts(
        get_world(run.experiment.world), [run.experiment.config_in(eval_overrides)]
    )


def curve_point(run: Run, policy: Policy, steps: int) -> Point:
    """Plays a policy on the run's held-out episodes, and returns that point of its curve."""
    experiment, world = run.experiment, get_world(run.experiment.world)
    count, engine = experiment.curve_episodes, experiment.engine
    return point_of(run, steps, measured(world, experiment.config, policy, run.seed, count, engine))


def point_of(run: Run, steps: int, episodes: Sequence[EpisodeResult]) -> Point:
    """Returns the point of a curve that some episodes give."""
    world = measured_world(run)
    names = [*world.metrics, *activity.names(run.experiment.config.governance.labelled)]
    return {"steps": steps} | tallies.overall(episodes, names) | definitions.stamp(world)


def _activity(
    run: Run, eval_overrides: EvalOverrides, curve: Curve, episodes: list[EpisodeResult]
) -> Point:
    """Returns the most frames in which each institution had an effect, wherever it was watched.

    A fine may have deterred before the curve's first point. So one that seems to have had no effect
    is also tried on random play, with which learners begin.
    """
    experiment, world = run.experiment, get_world(run.experiment.world)
    configs = experiment.config, experiment.config_in(eval_overrides)
    trained, evaluated = (
        list(map(activity.frames_name, one.governance.labelled)) for one in configs
    )
    names = [*trained, *evaluated]
    watched = [*curve, tallies.overall(episodes, names)]
    if not (experiment.policy or all(any(one.get(name) for one in watched) for name in trained)):
        script = "random" if "random" in world.policies else world.players.default_script
        watched.append(curve_point(run, policies.script(world.name, experiment.config, script), 0))
    return {name: max(one.get(name) or 0 for one in watched) for name in names}


def _players(
    run: Run, eval_overrides: EvalOverrides, episodes: list[EpisodeResult]
) -> list[dict[str, Any]]:
    """Returns each focal seat's own metrics, without those that are the same for all."""
    world, config = (
        get_world(run.experiment.world),
        run.experiment.config_in(eval_overrides),
    )
    own = {name for one in episodes for player in one.players for name in player}
    metrics = tallies.by_player(episodes, [name for name in world.metrics if name in own])
    seats = tallies.by_seat(episodes)
    sums = "net_return", "transfer", *governed.records(world, config)
    return [
        {"seat": seat, "metrics": (found or {}) | {name: seats[seat][name] for name in sums}}
        for seat, found in itertools.zip_longest(config.focal_players, metrics)
    ]


def summary(
    run: Run, wanted: Evaluation, curve: Curve, episodes: list[EpisodeResult]
) -> dict[str, Any]:
    """Returns what a run's record keeps of an evaluation's episodes."""
    world, labelled = (
        measured_world(run, wanted.eval_overrides),
        run.experiment.config.governance.labelled,
    )
    found: dict[str, Any] = {
        "metrics": summarize(world, episodes)
        | tallies.overall(episodes, activity.names(labelled))
        | _activity(run, wanted.eval_overrides, curve, episodes)
        | definitions.stamp(world),
        "players": _players(run, wanted.eval_overrides, episodes),
        "episodes": [
            {
                "group": one.group,
                "metrics": tallies.overall([one], list(world.metrics)),
                "net_returns": [seat["net_return"].total for seat in one.seats],
            }
            for one in episodes
        ],
    }
    return found | {"conduct": tallies.by_seat(episodes)} if wanted.conduct else found
