"""Metrics as totals and counts, so that shares are pooled over episodes and not averaged."""

from collections.abc import Collection, Sequence
from typing import NamedTuple


class Tally(NamedTuple):
    total: float
    cases: float = 1


Tallies = dict[str, Tally]
Metrics = dict[str, float | None]


class EpisodeResult(NamedTuple):
    group: str  # What kind of episode it was, such as its permitted colour.
    shared: Tallies  # About the world.
    players: list[Tallies]  # About each focal player.
    timeline: Sequence["EpisodeResult"] = ()  # The result as it stood at the frames asked for.
    seats: Sequence[Tallies] = ()  # The money and records of every player, focal or not.


def pool(tallies: Sequence[Tallies], names: Sequence[str]) -> Metrics:
    """Returns each metric's total over its cases, or None if it has no case."""
    metrics: Metrics = {}
    for name in names:
        found = [entry[name] for entry in tallies if name in entry]
        cases = sum(tally.cases for tally in found)
        metrics[name] = sum(tally.total for tally in found) / cases if cases else None
    return metrics


def overall(episodes: Sequence[EpisodeResult], names: Sequence[str]) -> Metrics:
    return pool([part for one in episodes for part in (one.shared, *one.players)], names)


class Sum:
    """Pools episodes as they come, without keeping them."""

    def __init__(self) -> None:
        self._tallies: Tallies = {}

    def __bool__(self) -> bool:
        return bool(self._tallies)

    def add(self, episode: EpisodeResult) -> None:
        for part in (episode.shared, *episode.players):
            for name, (total, cases) in part.items():
                before = self._tallies.get(name, Tally(0, 0))
                self._tallies[name] = Tally(before.total + total, before.cases + cases)

    def take(self, names: Sequence[str]) -> Metrics:
        """Returns the metrics, and starts again."""
        taken, self._tallies = self._tallies, {}
        return pool([taken], names)


def by_player(episodes: Sequence[EpisodeResult], names: Sequence[str]) -> list[Metrics]:
    return [
        pool([one.shared | one.players[seat] for one in episodes], names)
        for seat in range(len(episodes[0].players))
    ]


def by_group(
    episodes: Sequence[EpisodeResult],
    names: Sequence[str],
    groups: Sequence[str],
    worst: str,
    less_is_better: Collection[str],
) -> Metrics:
    """Returns `NAME_GROUP` for each group, and `NAME_WORST` for that metric's own worst of them."""
    pooled = {
        group: overall([one for one in episodes if one.group == group], names) for group in groups
    }
    metrics = {f"{name}_{group}": pooled[group][name] for group in groups for name in names}
    for name in names:
        values = [value for group in groups if (value := pooled[group][name]) is not None]
        metrics[f"{name}_{worst}"] = (max if name in less_is_better else min)(values, default=None)
    return metrics


def by_seat(episodes: Sequence[EpisodeResult]) -> list[Metrics]:
    """Returns all that was tallied for each seat."""
    seats = zip(*(one.seats for one in episodes), strict=True)
    return [pool(own, list(own[0])) for own in seats]
