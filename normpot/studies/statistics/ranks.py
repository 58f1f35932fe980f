"""Exact rank tests of the typical difference between two arms, and the intervals that they give.

Paired seeds get Wilcoxon's signed-rank test, with zeros ranked as Pratt (1959) does. Unpaired ones
get Mann and Whitney's. The p-values are those of SciPy's tests with every permutation tried. They
are counted here by a recursion, since SciPy's own counting does not allow for ties.

Both tests assume more than a typical difference of zero: that differences are symmetric, or that
the arms are spread alike. If one arm is steady and the other is not, they can err one time in
seven. So a rejection must be confirmed by the same statistic over its estimated standard error
(Brunner and Munzel, 2000), and then has the larger of the two p-values.

With a steady arm that statistic does little more than count seeds, so it moves in large steps, and
at some numbers of seeds a step falls well past the level. It therefore has a continuity
correction: a part of the step by which its least favourable seed moves it.
"""

import bisect
import functools
import math
from collections.abc import Collection

import numpy as np
from scipy import special, stats

from normpot.studies.statistics.pairwise import Gaps

MOST_EXACT_PAIRS = 200  # Beyond these the normal approximation is used.
MOST_EXACT_UNPAIRED = 100  # In both arms together.
# The parts of a step in the continuity corrections. `tests/error_rates.py` measures their effect.
_PAIRED_CORRECTION, _UNPAIRED_CORRECTION = 0.75, 0.5


def _doubled_ranks(values: np.ndarray, tolerance: float) -> np.ndarray:
    """Values within `tolerance` share their mean rank. Twice that is a whole number."""
    order = np.argsort(values)
    group = np.concatenate([[0], np.cumsum(np.diff(values[order]) > tolerance)])
    sizes = np.bincount(group)
    ranks = np.empty(len(values), int)
    ranks[order] = (2 * np.cumsum(sizes) - sizes + 1)[group]
    return ranks


@functools.lru_cache(maxsize=256)
def _signed_rank_tail(ranks: tuple[int, ...]) -> np.ndarray:
    """Returns the chance of at least each sum, if each rank counts with probability 1/2."""
    chances = np.zeros(sum(ranks) + 1)
    chances[0] = 1
    for rank in ranks:
        chances[rank:] += chances[:-rank].copy()
    return np.cumsum(chances[::-1])[::-1] / math.pow(2, len(ranks))


@functools.lru_cache(maxsize=256)
def _rank_sum_tail(ranks: tuple[int, ...], count: int) -> np.ndarray:
    """Returns the chance of at least each sum, if `count` of the ranks are drawn."""
    ways = np.zeros((count + 1, sum(ranks) + 1))
    ways[0, 0] = 1
    for rank in ranks:
        ways[1:, rank:] += ways[:-1, :-rank].copy()
    return np.cumsum(ways[count, ::-1])[::-1] / math.comb(len(ranks), count)


def _signed_rank_p(differences: np.ndarray, tolerance: float) -> float:
    ranks = _doubled_ranks(abs(differences), tolerance)
    signed = np.sort(ranks[abs(differences) > tolerance])
    positive = ranks[differences > tolerance].sum()
    if len(signed) > MOST_EXACT_PAIRS:
        return float(stats.norm.sf(positive, signed.sum() / 2, np.linalg.norm(signed) / 2))
    return float(_signed_rank_tail(tuple(signed.tolist()))[positive])


def _studentized_signed_rank_p(differences: np.ndarray, tolerance: float) -> float:
    """A seed's placement is the share of the others with which its difference sums to over 0."""
    ordered, count = np.sort(differences), len(differences)
    not_above = np.searchsorted(ordered, [-ordered - tolerance, tolerance - ordered], "right")
    with_itself = (np.sign(ordered) * (abs(ordered) > tolerance) + 1) / 2
    placements = (count - not_above.mean(axis=0) - with_itself) / (count - 1)
    share, error = placements.mean(), 2 * placements.std(ddof=1) / math.sqrt(count)
    correction = _PAIRED_CORRECTION * 2 * (share - placements.min()) / count
    return float(special.stdtr(count - 1, (0.5 - share + correction) / error)) if error else 0.0


def _studentized_rank_sum_p(first: np.ndarray, second: np.ndarray) -> float:
    """Takes each arm's ranks. A seed's placement is the share of its gaps that favour the first."""

    def beaten(own: np.ndarray, other: np.ndarray) -> np.ndarray:
        ranks = np.searchsorted(np.sort(other), [own - 1, own], "right")
        return np.asarray(ranks.mean(axis=0) / len(other))

    arms = beaten(first, second), 1 - beaten(second, first)
    share, counts = arms[0].mean(), np.array([len(first), len(second)])
    variances = np.array([one.var(ddof=1) for one in arms]) / counts
    if not (variance := variances.sum()):  # As for arms that do not overlap.
        return 0.0
    correction = _UNPAIRED_CORRECTION * max((share - one.min()) / len(one) for one in arms)
    freedom = variance**2 / (variances**2 / (counts - 1)).sum()
    return float(special.stdtr(freedom, (0.5 - share + correction) / math.sqrt(variance)))


def _paired_p(differences: np.ndarray, tolerance: float, level: float) -> float:
    p = _signed_rank_p(differences, tolerance)
    return p if p > level else max(p, _studentized_signed_rank_p(differences, tolerance))


def _unpaired_p(a: np.ndarray, b: np.ndarray, tolerance: float, level: float) -> float:
    ranks = _doubled_ranks(np.concatenate([a, b]), tolerance)
    first, second = ranks[: len(a)], ranks[len(a) :]
    if len(ranks) > MOST_EXACT_UNPAIRED:
        p = stats.mannwhitneyu(first, second, alternative="greater", method="asymptotic").pvalue
    else:
        p = _rank_sum_tail(tuple(sorted(ranks.tolist())), len(a))[first.sum()]
    return float(p if p > level else max(p, _studentized_rank_sum_p(first, second)))


class RankTest:
    """The one-sided test that `a` is typically above `b`. Swap them for the other side.

    Args:
      a, b: each seed's value; two or more, and in the same order if they are `paired`.
      tolerance: differences that are this close are tied, since only rounding parts them.
    """

    def __init__(self, a: np.ndarray, b: np.ndarray, paired: bool, tolerance: float) -> None:
        self._a, self._b, self._paired, self._tolerance = a, b, paired, tolerance
        self.gaps = Gaps(a, b, paired, tolerance)

    def p(self, shift: float, nominal: float) -> float:
        """Returns the p-value against a typical difference of `shift` or less.

        One within the `nominal` level is a rejection, which must be confirmed.
        """
        if self._paired:
            return _paired_p(self._a - self._b - shift, self._tolerance, nominal)
        return _unpaired_p(self._a - shift, self._b, self._tolerance, nominal)

    def lower_bound(self, level: float, nominal: float, tested: Collection[float]) -> float:
        """Returns the least typical difference that the test does not reject at `level`.

        It is above each of the shifts `tested` exactly if that is rejected, so that an interval
        agrees with a verdict even where gaps lie on that shift. It is −inf if seeds are too few.
        """

        def stands(shift: float) -> bool:
            return self.p(shift, nominal) > level

        gaps, tolerance = self.gaps.around(stands), self._tolerance
        edges = gaps[np.append(np.diff(gaps) > tolerance, True)]
        below_all = edges[0] - 1 - np.ptp(gaps) - 4 * tolerance
        between = np.append(below_all, (edges[:-1] + edges[1:]) / 2)
        rejected = bisect.bisect_left(between, True, key=stands)
        bound = float(edges[rejected - 1]) if rejected else -math.inf
        for shift in sorted(tested):
            if stands(shift):
                bound = min(bound, shift)
                break
            bound = max(bound, math.nextafter(shift, math.inf))
        return min(bound, self.gaps.median)
