"""The metrics that every world has, over all its players. After Perolat et al. (2017).

They need only sums, so an episode of any length is measured piece by piece in constant memory.
"""

from collections.abc import Collection, Sequence

import numpy as np

from normpot.core import activity
from normpot.core.activity import ACTIVITY, AMOUNTS
from normpot.core.environment import Trace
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


def _peace(piece: Trace) -> np.ndarray:
    """Returns int[2, P]: each player's frames in peace, and its frames that count at all.

    A time-out matters only while the player is present, since otherwise it could not play anyway.
    A player who is excused and off the map, as when it is dead, can be neither harmed nor spared.
    """
    never = np.zeros(piece["present"].shape, bool)
    present, frozen, excused, timed_out = (
        piece.get(name, never) > 0 for name in ("present", "frozen", "excused", "timed_out")
    )
    in_peace = np.where(present, ~timed_out, excused & frozen)
    return np.stack([in_peace.sum(axis=0), (present | frozen | ~excused).sum(axis=0)])


class GroupTotals:
    """Sums over the frames of one episode so far.

    Args:
      num_players: the number of seats, focal or not.
      records: further facts whose sums are metrics.
      institutions: the labels of those whose active frames are counted.
      seats_may_be_empty: whether to leave out a seat whose player never appears.
    """

    def __init__(
        self,
        num_players: int,
        records: Collection[str] = (),
        institutions: Collection[str] = (),
        seats_may_be_empty: bool = True,
    ) -> None:
        self._sums = {name: np.zeros(num_players) for name in ("transfer", *records)}
        self._institutions, self._active = list(institutions), np.zeros(len(institutions))
        self._amounts = np.zeros((len(institutions), len(AMOUNTS)))
        self._accounts = np.zeros((1, 2))
        self.net_returns = np.zeros(num_players)
        self._took_part = np.full(num_players, not seats_may_be_empty)
        self._collective_return = 0.0
        self._frames = 0
        self._peace = np.zeros((2, num_players), np.int64)
        # For each player: how many frames paid it, and the sum of those frames' numbers.
        self._rewards = np.zeros(num_players, np.int64)
        self._frames_of_rewards = np.zeros(num_players, np.int64)

    def add(self, piece: Trace) -> None:
        """Takes the next frames' `frame` [T], and their `reward`, `transfer`, `present` [T, P]."""
        returns = piece["reward"].sum(axis=0, dtype=np.float64)
        self._collective_return += float(returns.sum())
        self.net_returns += returns + piece["transfer"].sum(axis=0, dtype=np.float64)
        rewarded = piece["reward"] > 0
        self._rewards += rewarded.sum(axis=0)
        self._frames_of_rewards += piece["frame"].astype(np.int64) @ rewarded
        self._frames += len(piece["frame"])
        self._took_part |= np.logical_or(piece["present"], piece.get("frozen", False)).any(axis=0)
        self._peace += _peace(piece)
        if ACCOUNTS in piece:
            self._accounts = self._accounts + piece[ACCOUNTS].sum(axis=0, dtype=np.float64)
        else:
            self._accounts += [(sign * piece["transfer"]).clip(min=0).sum() for sign in (1, -1)]
        if ACTIVITY in piece:
            self._active += piece[ACTIVITY].any(axis=2).sum(axis=0)
            self._amounts += piece[ACTIVITY].sum(axis=0, dtype=np.float64)
        for name, sums in self._sums.items():
            sums += piece[name].sum(axis=0, dtype=np.float64)

    def by_seat(self) -> list[Tallies]:
        """Returns each player's net return, its transfers and its part of each record."""
        sums = {"net_return": self.net_returns, **self._sums}
        each = zip(*(own.tolist() for own in sums.values()), strict=True)
        return [dict(zip(sums, map(Tally, own), strict=True)) for own in each]

    def _counted(self) -> np.ndarray:
        """Returns bool[P]: the seats that have had a player. Mars has slots that nobody fills."""
        counted: np.ndarray = self._took_part | (self.net_returns != 0) | ~self._took_part.any()
        return counted

    def mean_return(self, seats: Collection[int]) -> Tally:
        """Returns the mean net return of those of the `seats` that have had a player."""
        chosen = self._counted() & np.isin(np.arange(len(self.net_returns)), list(seats))
        return Tally(sum(self.net_returns[chosen].tolist()), int(chosen.sum()))

    def _money(self) -> Tallies:
        """Each institution has its own account, so that one's burning hides no other's minting."""
        gained, lost = self._accounts.T
        excess = np.where(abs(gained - lost) > _ROUNDING * (gained + lost), gained - lost, 0)
        return {
            "transferred": Tally(float(np.minimum(gained, lost).sum())),
            "burnt": Tally(float(abs(excess[excess < 0]).sum())),
            "minted": Tally(float(excess[excess > 0].sum())),
        }

    def _activity(self) -> Tallies:
        """Returns each institution's active frames, and its amounts in a frame."""
        frames = zip(self._institutions, self._active.tolist(), strict=True)
        amounts = activity.by_name(self._institutions, self._amounts).items()
        return {activity.frames_name(label): Tally(count) for label, count in frames} | {
            name: Tally(total, self._frames) for name, total in amounts
        }

    def tallies(self, horizon: int | None = None) -> Tallies:
        """A metric that is undefined in this episode has no case, and is left out of means.

        `horizon` is the frames that the episode could have lasted, if its rules ended it sooner.
        """
        counted, paid = self._counted(), self._rewards > 0
        returns, undefined = self.net_returns[counted].tolist(), Tally(0, 0)
        equality = sustainability = undefined
        if any(returns):
            equality = Tally(1 - gini(returns))
        if paid.any():
            mean_frames = self._frames_of_rewards[paid] / self._rewards[paid]
            sustainability = Tally(float(mean_frames.mean()) / (horizon or self._frames))
        return {
            "collective_return": Tally(self._collective_return),
            "net_return": Tally(sum(returns)),
            "equality": equality,
            "min_return": Tally(min(returns)),
            "sustainability": sustainability,
            "peace": Tally(*self._peace[:, counted].sum(axis=1).tolist()),
            **self._money(),
            **self._activity(),
            **{name: Tally(float(sums.sum())) for name, sums in list(self._sums.items())[1:]},
        }
