"""Conduct around events, for some policies or for the arms of a study: a table and its figures."""

import collections
import math
import pathlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from normpot.agents import checkpoints
from normpot.core import files, plugins
from normpot.core.config import WorldConfig
from normpot.core.environment import Trace
from normpot.core.experiment import Experiment
from normpot.core.policy import Policy
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.evaluation import episodes, policies, purity
from normpot.evaluation.engines import choose_engine
from normpot.metrics import events
from normpot.studies.design.settings import Cell
from normpot.studies.reporting.figures import drawing
from normpot.studies.reporting.figures import events as figures
from normpot.studies.reporting.figures.events import Profile
from normpot.studies.results import tables
from normpot.studies.running.records import Evaluation
from normpot.studies.running.tasks import EvaluateTask
from normpot.studies.statistics import estimates
from normpot.training.run import Run

TABLE = "events.csv"
_HEADER = "event", "players", "measure", "frame", "mean", "low", "high", "units", "events"


class Source(NamedTuple):
    """Some episodes of one policy."""

    policy: Policy
    config: WorldConfig
    seed: int
    engine: str


Profiles = dict[str, dict[str, dict[str, Profile]]]  # By event, measure and label.


def of_run(
    policy_of: Callable[[str], bytes],
    cell: Cell,
    seed: int,
    overrides: Mapping[str, Any],
    engine: str | None,
) -> Source:
    """Returns a study's run as it was evaluated, but for `overrides` and an `engine`.

    `policy_of` takes a run's name, and returns its checkpoint.
    """
    final = Evaluation(cell.engine, cell.episodes, cell.eval_overrides)
    run, final, _ = EvaluateTask(Run(cell.experiment, seed), final).with_policies(policy_of)
    experiment, world = run.experiment, get_world(cell.experiment.world)
    config = policies.eval_config(world, experiment.config_in(final.eval_overrides), overrides)
    policy: Policy
    if stored := experiment.checkpoint if experiment.policy else policy_of(run.name):
        policy = checkpoints.from_bytes(stored, run.name).as_focal(config)
    else:
        policy = policies.script(world.name, config, str(experiment.policy))
    return Source(policy, config, seed, choose_engine(world, config, engine or cell.engine))


def traces(world: World, source: Source, count: int) -> Iterator[tuple[Trace, list[int]]]:
    """Yields the episodes that `evaluate` plays, each with the seats that are followed."""
    policy, config, seed, engine = source
    seats = list(config.focal_players or range(config.num_seats))
    with plugins.blaming():
        purity.check(Experiment(world.name, config), engine, policy)
        played = episodes.recorded(world, config, policy, seed, count, engine, whole_trace=True)
        for recorder, _ in played:
            yield recorder.trace(), seats


def _limits(measure: str, values: np.ndarray) -> estimates.Limits:
    """Returns the range of a measure's mean. All but the reward are shares or counts."""
    if measure == "reward":
        return estimates.NO_LIMITS
    return 0, 1 if values.dtype == bool or measure == "in violation" else math.inf


def profiles(
    units: Mapping[str, Iterable[Iterable[tuple[Trace, Sequence[int]]]]], before: int, after: int
) -> Profiles:
    """Takes each label's units, each of which is some episodes. A unit pools its events."""
    means: dict[tuple[str, str, str], list[np.ndarray]] = collections.defaultdict(list)
    counts: collections.Counter[tuple[str, str, str]] = collections.Counter()
    limits: dict[str, estimates.Limits] = {}
    for label, own in units.items():
        for unit in own:
            sums: dict[tuple[str, str, str], np.ndarray] = {}
            seen: collections.Counter[tuple[str, str, str]] = collections.Counter()
            for trace, seats in unit:
                for event, happened in events.events(trace).items():
                    for measure, values in events.conduct(trace).items():
                        rows = events.around(happened[:, seats], values[:, seats], before, after)
                        key, limits[measure] = (event, measure, label), _limits(measure, values)
                        sums[key] = sums.get(key, 0) + rows.sum(axis=0)
                        seen[key] += len(rows)
            for key, count in (+seen).items():
                means[key].append(sums[key] / count)
            counts += seen
    found: Profiles = {}
    for (event, measure, label), rows_of_units in means.items():
        profile = Profile(np.array(rows_of_units), counts[event, measure, label], limits[measure])
        found.setdefault(event, {}).setdefault(measure, {})[label] = profile
    return found


def file_name(event: str) -> str:
    return "around-" + re.sub(r"\W+", "-", event.replace("'s", ""))


def write(
    found: Profiles, labels: Sequence[str], before: int, unit: str, out: pathlib.Path
) -> None:
    """Writes the table, and a figure for each kind of event as SVG and PNG."""
    rows = [
        [event, label, measure, place - before, *one[:3], len(profile.means), profile.events]
        for event, by_measure in found.items()
        for measure, by_label in by_measure.items()
        for label, profile in by_label.items()
        for place, one in enumerate(profile.estimates())
    ]
    contents = {TABLE: tables.as_csv(_HEADER, rows).encode()}
    with drawing.styled():
        for event, by_measure in found.items():
            figure = figures.around(event, by_measure, labels, before, unit)
            for kind in ("svg", "png"):
                contents[f"{file_name(event)}.{kind}"] = drawing.encoded(figure, kind)
    for name, content in contents.items():
        files.write_atomically(out / name, content)
