"""The gaps between two arms' seeds: the shifts at which a rank test's ranks change.

Unpaired arms have a gap for every seed of one with every seed of the other. Paired arms have
Walsh's averages, one for every two paired differences. Ten thousand seeds give a hundred million,
so many gaps are never listed. They are the sums of two sorted vectors, and are searched as such.
"""

import functools
from collections.abc import Callable

import numpy as np

MOST_LISTED = 2**16


class Gaps:
    """The gaps of `a` over `b`. One within `tolerance` of zero is zero.

    Args:
      a, b: each seed's value; in the same order if they are `paired`.
      paired: whether to take Walsh's averages, or else all differences between the arms.
      tolerance: the size of a rounding error.
    """

    def __init__(self, a: np.ndarray, b: np.ndarray, paired: bool, tolerance: float) -> None:
        # Row i has the gaps rows[i] + columns[: lengths[i]], in rising order.
        if paired:
            self._rows = self._columns = np.sort((a - b) / 2)
            self._lengths = np.arange(1, len(a) + 1)
        else:
            self._rows, self._columns = np.sort(a), np.sort(-b)
            self._lengths = np.full(len(a), len(b))
        self._tolerance, self._count = tolerance, int(self._lengths.sum())

    def _without_rounding(self, sums: np.ndarray) -> np.ndarray:
        return np.where(abs(sums) > self._tolerance, sums, 0)

    def _at(self, columns: np.ndarray) -> np.ndarray:
        """Returns a gap from each row. A column past the last one counts as the last."""
        return self._without_rounding(self._rows + self._columns.take(columns, mode="clip"))

    @functools.cached_property
    def _listed(self) -> np.ndarray:
        in_row = np.arange(len(self._columns)) < self._lengths[:, None]
        return np.sort(self._without_rounding(np.add.outer(self._rows, self._columns)[in_row]))

    def _at_most(self, value: float) -> np.ndarray:
        """Returns how many gaps in each row are at most `value`, by bisecting all rows at once."""
        low, high = np.zeros_like(self._lengths), self._lengths
        while (is_open := low < high).any():
            middle = (low + high) // 2
            is_within = is_open & (self._at(middle) <= value)
            low, high = np.where(is_within, middle + 1, low), np.where(is_within, high, middle)
        return low

    def _below(self, value: float) -> np.ndarray:
        return self._at_most(np.nextafter(value, -np.inf))

    def _neighbours(self, holds: Callable[[float], bool]) -> list[float]:
        """Returns the last gap of which `holds` is false and the first of which it is true.

        It must turn true only once as the gaps rise. A gap that does not exist is left out.
        """
        start, stop, ends = np.zeros_like(self._lengths), self._lengths, {}
        while (left := stop - start).any():
            # The weighted median of the rows' medians rules out a quarter of the gaps or more.
            medians = self._at((start + stop) // 2)
            order = np.argsort(medians)
            pivot = float(medians[order[np.searchsorted(np.cumsum(left[order]), left.sum() / 2)]])
            if is_true := holds(pivot):
                stop = self._below(pivot)
            else:
                start = self._at_most(pivot)
            ends[is_true] = pivot
        return sorted(ends.values())

    def around(self, holds: Callable[[float], bool]) -> np.ndarray:
        """Returns consecutive gaps in rising order, among which `holds` turns true if it does."""
        return self._listed if self._count <= MOST_LISTED else np.array(self._neighbours(holds))

    def _ranked(self, place: int) -> float:
        return self._neighbours(lambda gap: int(self._at_most(gap).sum()) > place)[-1]

    @functools.cached_property
    def median(self) -> float:
        """The median gap, which is Hodges and Lehmann's estimate."""
        if self._count <= MOST_LISTED:
            return float(np.median(self._listed))
        middle = {(self._count - 1) // 2, self._count // 2}
        return float(np.mean([self._ranked(place) for place in middle]))

    @property
    def share_above(self) -> float:
        """The share of the gaps that are above zero, where one at zero counts half."""
        above, below = self._count - self._at_most(0).sum(), self._below(0).sum()
        return float((above - below) / self._count + 1) / 2
