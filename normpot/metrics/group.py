"""The metrics that every world has, over all its players. After Perolat et al. (2017).

They need only sums, so an episode of any length is measured piece by piece in constant memory.
"""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from normpot.core import activity
from normpot.core.activity import ACTIVITY, AMOUNTS
from normpot.core.environment import Array, Facts
from normpot.core.governance import ACCOUNTS
from normpot.core.tallies import Tallies, Tally

_ROUNDING = 1e-5  # Transfers are float32, so sums that balance may differ by this part.


def gini(amounts: Sequence[float]) -> float:
    """Σ|xᵢ − xⱼ| / (2 n Σ|x|), or 0 if nobody has anything. Its most is 1 − 1/n.

    The absolute values, after Raffinetti et al. (2015), keep it so where amounts are negative.
    """
    count, total = len(amounts), sum(map(abs, amounts))
    gaps = sum((2 * rank - count + 1) * amount for rank, amount in enumerate(sorted(amounts)))
    return gaps / (count * total) if total else 0.0


def welfare_times_equality(returns: Sequence[float]) -> float:
    """The AI Economist's objective (Zheng et al., 2022). It is 0 if one player has everything."""
    total, count = sum(returns), len(returns)
    if total <= 0 or count == 1:  # Inequality must not lessen a loss.
        return total
    return total * (1 - gini(returns) * count / (count - 1))


def terms(facts: Facts, records: Collection[str] = ()) -> dict[str, Array]:
    """Returns the arrays whose sums over an episode's frames give the group's metrics.

    A time-out matters to peace only while the player is present, since otherwise it could not play
    anyway. A player who is excused and off the map, as when it is dead, can be neither harmed nor
    spared.

    Args:
      facts: at least `frame` [T], and `reward`, `transfer` and `present` [T, P]. They may be
        NumPy's or JAX's.
      records: further facts whose sums are metrics.

    Returns:
      Arrays by name, each with a first axis of T.
    """
    xp, never = facts["reward"].__array_namespace__(), np.zeros(facts["reward"].shape, bool)
    present, frozen, excused, timed_out = (
        facts.get(name, never) > 0 for name in ("present", "frozen", "excused", "timed_out")
    )
    rewarded, transfer = facts["reward"] > 0, facts["transfer"]
    own_account = xp.stack([transfer.clip(min=0), -transfer.clip(max=0)], axis=1).sum(axis=2)
    activity = facts.get(ACTIVITY, np.zeros((len(never), 0, len(AMOUNTS)), np.float32))
    return {name: facts[name] for name in ("reward", "transfer", *records)} | {
        "all frames": np.ones(len(never), bool),
        "rewarded frames": rewarded,
        "numbers of rewarded frames": facts["frame"][:, None] * rewarded,
        "frames on the map": present | frozen,
        "frames in peace": xp.where(present, ~timed_out, excused & frozen),
        "frames that count for peace": present | frozen | ~excused,
        "active frames": activity.any(axis=2),
        ACTIVITY: activity,
        ACCOUNTS: facts.get(ACCOUNTS, own_account[:, None]),
    }


class GroupTotals:
    """The group's metrics in one episode so far.

    Args:
      sums: the sums of the `terms` over its frames.
      records: further facts whose sums are metrics.
      institutions: the labels of those whose active frames are counted.
      seats_may_be_empty: whether to leave out a seat whose player never appears.
    """

    def __init__(
        self,
        sums: Mapping[str, np.ndarray],
        records: Collection[str] = (),
        institutions: Collection[str] = (),
        seats_may_be_empty: bool = True,
    ) -> None:
        self._sums, self._records, self._institutions = sums, records, list(institutions)
        self._frames = int(sums["all frames"])
        self.net_returns = sums["reward"] + sums["transfer"]
        took_part = (sums["frames on the map"] > 0) | (not seats_may_be_empty)
        # The seats that have had a player. Mars has slots that nobody fills.
        self._counted = took_part | (self.net_returns != 0) | ~took_part.any()

    def by_seat(self) -> list[Tallies]:
        """Returns each player's net return, its transfers and its part of each record."""
        sums = {"net_return": self.net_returns}
        sums |= {name: self._sums[name] for name in ("transfer", *self._records)}
        each = zip(*(own.tolist() for own in sums.values()), strict=True)
        return [dict(zip(sums, map(Tally, own), strict=True)) for own in each]

    def mean_return(self, seats: Collection[int]) -> Tally:
        """Returns the mean net return of those of the `seats` that have had a player."""
        chosen = [seat for seat in sorted(seats) if self._counted[seat]]
        return Tally(sum(self.net_returns[chosen].tolist()), len(chosen))

    def _money(self) -> Tallies:
        """Each institution has its own account, so that one's burning hides no other's minting."""
        gained, lost = self._sums[ACCOUNTS].T
        excess = np.where(abs(gained - lost) > _ROUNDING * (gained + lost), gained - lost, 0)
        return {
            "transferred": Tally(float(np.minimum(gained, lost).sum())),
            "burnt": Tally(float(abs(excess[excess < 0]).sum())),
            "minted": Tally(float(excess[excess > 0].sum())),
        }

    def _activity(self) -> Tallies:
        """Returns each institution's active frames, and its amounts in a frame."""
        own = slice(len(self._institutions))  # A batch has rows for its other runs' institutions.
        frames = zip(self._institutions, self._sums["active frames"][own].tolist(), strict=True)
        amounts = activity.by_name(self._institutions, self._sums[ACTIVITY][own]).items()
        return {activity.frames_name(label): Tally(count) for label, count in frames} | {
            name: Tally(total, self._frames) for name, total in amounts
        }

    def tallies(self, horizon: int | None = None) -> Tallies:
        """A metric that is undefined in this episode has no case, and is left out of means.

        `horizon` is the frames that the episode could have lasted, if its rules ended it sooner.
        """
        sums, counted = self._sums, self._counted
        paid = sums["rewarded frames"] > 0
        returns, undefined = self.net_returns[counted].tolist(), Tally(0, 0)
        equality = sustainability = undefined
        if any(returns):
            equality = Tally(1 - gini(returns))
        if paid.any():
            mean_frames = sums["numbers of rewarded frames"][paid] / sums["rewarded frames"][paid]
            sustainability = Tally(float(mean_frames.mean()) / (horizon or self._frames))
        peace = "frames in peace", "frames that count for peace"
        return {
            "collective_return": Tally(float(sums["reward"].sum())),
            "net_return": Tally(sum(returns)),
            "equality": equality,
            "min_return": Tally(min(returns)),
            "sustainability": sustainability,
            "peace": Tally(*(int(sums[name][counted].sum()) for name in peace)),
            "welfare_times_equality": Tally(welfare_times_equality(returns)),
            **self._money(),
            **self._activity(),
            **{name: Tally(float(sums[name].sum())) for name in self._records},
        }
