"""Keeps a study from pooling a metric's values across a change of its definition.

Each point of a curve and each evaluation notes the revision of those of its metrics that have one.
"""

import copy
from collections.abc import Iterator, Mapping
from typing import Any

from normpot.core import older_formats, registry
from normpot.core.key_baseline import BASELINE
from normpot.core.measures import GROUP_METRICS
from normpot.core.tallies import Metrics
from normpot.core.world import World
from normpot.metrics.levels import LEVELS
from normpot.studies.running.records import UNMEASURED, Record


def _key(metric: str) -> str:
    return f"revision of {metric}"


def earlier(metric: str) -> str:
    """Returns the key under which `unmixed` keeps a value that it has left blank."""
    return f"earlier {metric}"


def _current(world: World) -> dict[str, int]:
    """Returns the revision of each of a world's metrics that has one.

    A plug-in's metric goes by the digest of its source. A user's world may have a metric of its
    own under the name of one of ours, and our revisions do not apply to that.
    """
    own = registry.without_plugins(world.name).measures.metrics
    of_levels = {one.metric for readings in LEVELS.values() for one in readings.values()}
    is_ours = not registry.plugins_of(world.name)
    found = {
        metric: revision
        for metric, revision in BASELINE["metrics"].items()
        if metric in own and (is_ours or metric in GROUP_METRICS or own[metric] in of_levels)
    }
    digests = registry.metric_digests(world.name)
    return found | {metric: int(digest[:12], 16) for metric, digest in digests.items()}


def stamp(world: World) -> Metrics:
    """Returns what to store beside metrics that have just been measured."""
    return {_key(metric): revision for metric, revision in _current(world).items()}


def _revision(measured: Metrics, metric: str, current: int) -> float | None:
    return measured.get(_key(metric), older_formats.unmarked_revision(measured, metric, current))


def _measurements(record: Record) -> Iterator[list[dict[str, Any]]]:
    """Yields the tables of metrics that were measured together, with the stamped one first."""
    yield from ([point] for point in record["curve"] if UNMEASURED not in point)
    for one in record["evaluations"].values():
        yield [part["metrics"] for part in (one, *one["episodes"], *one["players"])]


def unmixed(world: World, records: Mapping[str, Record]) -> tuple[dict[str, Record], list[str]]:
    """Returns the records without outdated values that would meet newer ones, and notes on it."""
    kept, blanked, outdated = copy.deepcopy(dict(records)), [], []
    every = [tables for record in kept.values() for tables in _measurements(record)]
    for metric, current in _current(world).items():
        found = [(_revision(one[0], metric, current), one) for one in every if metric in one[0]]
        revisions = {revision for revision, _ in found}
        if len(revisions) > 1:
            blanked.append(metric)
            names = metric, *(f"{metric}_{group}" for group in world.measures.groups_and_worst)
            for table in (
                one for revision, tables in found if revision != current for one in tables
            ):
                table[earlier(metric)] = table.get(metric)
                table.update((name, None) for name in names if name in table)
        elif revisions - {current}:
            outdated.append(metric)
    notes = {
        "Left blank in runs that were stored under an earlier definition": blanked,
        "These runs were stored under an earlier definition of": outdated,
    }
    return kept, [f"{note}: {', '.join(metrics)}." for note, metrics in notes.items() if metrics]
