"""Grid Trust's metrics, from the accounts of an episode."""

from collections.abc import Sequence
from typing import NamedTuple

from normpot.metrics.tallies import EpisodeResult, Tallies, Tally


class Ledger(NamedTuple):
    frames: int
    cooling_frames: int  # Tiles in cooldown, summed over the frames.
    remaining: int
    destroyed: int
    regrown: int
    conflicts: int
    returns: list[int]
    depleted_at: list[int | None]  # For each cluster, the frame in which it first ran out.
    tiles: int
    longest: int  # The frames that an episode may last.

    @property
    def cluster_lifetimes(self) -> list[int]:
        return [frame or self.longest for frame in self.depleted_at]

    @property
    def conflict_level(self) -> float:
        return self.conflicts / max(self.frames, 1)


def gini(amounts: Sequence[float]) -> float:
    """Σ|xᵢ − xⱼ| / (2 n Σx), or 0 if nobody has anything. Its most is 1 − 1/n."""
    count, total = len(amounts), sum(amounts)
    gaps = sum((2 * rank - count + 1) * amount for rank, amount in enumerate(sorted(amounts)))
    return gaps / (count * total) if total else 0.0


def measure(ledger: Ledger, minds: Sequence[Tallies] | None = None) -> EpisodeResult:
    """`minds` are each player's tallies about itself, such as its trust."""
    shared = {
        "harvest": sum(ledger.returns),
        "cooldown_fraction": ledger.cooling_frames / (ledger.tiles * ledger.frames),
        "remaining": ledger.remaining,
        "destroyed": ledger.destroyed,
        "regrown": ledger.regrown,
        "gini": gini(ledger.returns),
        "min_return": min(ledger.returns),
        "cluster_lifetime": sum(ledger.cluster_lifetimes) / len(ledger.depleted_at),
        "conflict": ledger.conflict_level,
        "frames": ledger.frames,
    }
    players = [
        {"return": Tally(earned)} | (minds[seat] if minds else {})
        for seat, earned in enumerate(ledger.returns)
    ]
    return EpisodeResult("", {name: Tally(value) for name, value in shared.items()}, players)
