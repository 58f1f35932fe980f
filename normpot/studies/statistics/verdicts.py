"""Verdicts about the typical seed: whether one arm is higher, lower or equivalent."""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from normpot.core.errors import InputError, brief
from normpot.core.numbers import real_number
from normpot.studies.design.settings import MAX_SEEDS
from normpot.studies.statistics import estimates
from normpot.studies.statistics.estimates import LEVEL
from normpot.studies.statistics.pairwise import Gaps
from normpot.studies.statistics.ranks import RankTest

# Why a verdict is withheld.
MEAN_DISAGREES, MEAN_BEYOND_MARGIN, MOSTLY_TIED = "mean_disagrees", "mean_beyond_margin", "ties"
TOO_FEW_SEEDS, MISSING_SEEDS = "too_few_seeds", "missing_seeds"
ROUNDING_IN_32_BITS, _ROUNDING_IN_64_BITS = 2.0**-21, 2.0**-43  # As parts of the largest value.


@dataclasses.dataclass(frozen=True, eq=False)
class Comparison:
    """Two arms' values, seed by seed. Differences within `tolerance` of each other are tied.

    Attributes:
      pairs: the paired comparison that must agree, where pairs are too few to be tested alone.
      extremes: if some seeds have no value, the comparisons in which they make the difference as
        low and as high as they can.
    """

    a: np.ndarray
    b: np.ndarray
    paired: bool
    tolerance: float
    margin: float | None = None
    pairs: "Comparison | None" = None
    extremes: "tuple[Comparison, Comparison] | None" = None

    @functools.cached_property
    def above(self) -> list[RankTest]:
        """The tests that `a` is above `b`, all of which must reject."""
        own = RankTest(self.a, self.b, self.paired, self.tolerance)
        return [own, *(self.pairs.above if self.pairs else ())]

    @functools.cached_property
    def below(self) -> list[RankTest]:
        own = RankTest(self.b, self.a, self.paired, self.tolerance)
        return [own, *(self.pairs.below if self.pairs else ())]

    @property
    def seeds(self) -> int:
        return min(len(self.a), len(self.b))

    @property
    def has_enough_seeds(self) -> bool:
        """Whether a verdict on so many seeds keeps its error rate."""
        if self.pairs:
            return self.pairs.seeds >= estimates.fewest_seeds(paired=True, falls_back=True)
        return self.seeds >= estimates.fewest_seeds(self.paired)

    def _p(self, tests: Sequence[RankTest], shift: float, nominal: float) -> float:
        return max(one.p(shift, nominal) for one in tests) if self.has_enough_seeds else 1.0

    def _p_of_difference(self, lowest: "Comparison", highest: "Comparison") -> float | None:
        if self.seeds < 2:
            return None
        sides = lowest._p(lowest.above, 0, LEVEL / 2), highest._p(highest.below, 0, LEVEL / 2)
        return min(1.0, 2 * min(sides))

    def _p_of_margin(self, lowest: "Comparison", highest: "Comparison") -> float | None:
        if not (self.margin and self.seeds > 1):
            return None
        shift = -self.margin
        return max(lowest._p(lowest.above, shift, LEVEL), highest._p(highest.below, shift, LEVEL))

    @functools.cached_property
    def p(self) -> float | None:
        """Two-sided, against no difference. It is 1 if seeds are too few for a verdict."""
        return self._p_of_difference(self, self)

    @functools.cached_property
    def p_equivalent(self) -> float | None:
        """Two one-sided tests (Schuirmann, 1987), against a difference of the margin or more."""
        return self._p_of_margin(self, self)

    @functools.cached_property
    def p_at_worst(self) -> float | None:
        """`p`, if the seeds without a value go against the difference."""
        if self.p is None or not self.extremes:
            return self.p
        return max(self.p, self._p_of_difference(*self.extremes) or 0)

    @functools.cached_property
    def p_equivalent_at_worst(self) -> float | None:
        """`p_equivalent`, if the seeds without a value go against equivalence."""
        if self.p_equivalent is None or not self.extremes:
            return self.p_equivalent
        return max(self.p_equivalent, self._p_of_margin(*self.extremes) or 0)

    def interval(self, level: float, nominal: float) -> dict[str, float]:
        """Takes the one-sided level of a test, and what that was before any correction."""
        tested, low, high = (0, -self.margin) if self.margin else (0,), -math.inf, -math.inf
        if self.has_enough_seeds:
            low, high = (
                min(one.lower_bound(level, nominal, tested) for one in side)
                for side in (self.above, self.below)
            )
        return {"low": float(low), "high": 0.0 - high, "confidence": 1 - 2 * level}


def _described(one: Comparison) -> dict[str, Any]:
    row: dict[str, Any] = {"verdict": "inconclusive", "withheld": None, "p": one.p}
    row |= dict.fromkeys(("typical_difference", "difference", "probability_of_improvement"))
    row |= {"low": -math.inf, "high": math.inf, "confidence": 1 - LEVEL, "seeds_needed": None}
    if one.seeds:
        row["typical_difference"] = one.above[0].gaps.median
        row["difference"] = float(one.a.mean() - one.b.mean())
        row["probability_of_improvement"] = Gaps(one.a, one.b, False, one.tolerance).share_above
    return row | ({"margin": one.margin, "p_equivalent": one.p_equivalent} if one.margin else {})


def _judged(one: Comparison, level: float, level_of_margins: float) -> dict[str, Any]:
    """Each verdict is read off the interval of its own test, so the two cannot disagree."""
    row = _described(one)
    if one.p is None:
        return row | {"withheld": TOO_FEW_SEEDS}
    # A difference that is shown to be within the margin does not matter, real or not.
    if one.margin and one.p_equivalent is not None and one.p_equivalent <= level_of_margins:
        narrow = one.interval(level_of_margins, LEVEL)
        if abs(row["difference"]) >= one.margin:
            row["withheld"] = MEAN_BEYOND_MARGIN
        elif -one.margin < narrow["low"] and narrow["high"] < one.margin:
            return row | narrow | {"verdict": "equivalent"}
    row |= one.interval(level / 2, LEVEL / 2)
    direction = (row["low"] > 0) - (row["high"] < 0)
    if direction * row["difference"] < -one.tolerance:
        return row | {"withheld": MEAN_DISAGREES}
    if direction:
        return row | {"verdict": "higher" if direction > 0 else "lower", "withheld": None}
    if one.p <= level:
        return row | {"withheld": MOSTLY_TIED}
    if not one.has_enough_seeds:
        row["withheld"] = TOO_FEW_SEEDS
    # A larger study of the same seeds would be paired.
    basis = one.pairs if one.pairs and one.pairs.seeds else one
    share = basis.above[0].gaps.share_above
    needed = estimates.seeds_needed(share, basis.paired, level, falls_back=basis is not one)
    return row | {"seeds_needed": needed}


def _survives_missing_seeds(family: Sequence[Comparison]) -> list[dict[str, bool]]:
    """Returns which verdicts each test could still give, with all missing seeds against it.

    The whole family is corrected again, since one test's rejection eases the others' levels.
    """
    level = estimates.holm_level([one.p_at_worst for one in family])
    of_margins = estimates.holm_level([one.p_equivalent_at_worst for one in family if one.margin])

    def rejects(p: float | None, level: float) -> bool:
        return p is not None and p <= level

    return [
        dict.fromkeys(("higher", "lower"), rejects(one.p_at_worst, level))
        | {"equivalent": rejects(one.p_equivalent_at_worst, of_margins), "inconclusive": True}
        for one in family
    ]


def together(family: Sequence[Comparison]) -> list[dict[str, Any]]:
    """Returns what `compare` does for each, with Holm's correction for the whole family.

    Differences are corrected together, and so are margins. The intervals widen to match. A verdict
    that seeds without a value could overturn is withheld.
    """
    p_values = [one.p for one in family]
    p_of_margins = [one.p_equivalent for one in family if one.margin]
    levels = estimates.holm_level(p_values), estimates.holm_level(p_of_margins)
    of_margins = iter(estimates.holm(p_of_margins))
    rows: list[dict[str, Any]] = []
    for one, p in zip(family, estimates.holm(p_values), strict=True):
        rows.append(_judged(one, *levels) | {"p_corrected": p})
        if one.margin:
            rows[-1]["p_equivalent_corrected"] = next(of_margins)
    if any(one.extremes for one in family):
        for row, survives in zip(rows, _survives_missing_seeds(family), strict=True):
            if not survives[row["verdict"]]:
                row |= {"verdict": "inconclusive", "withheld": MISSING_SEEDS}
    return rows


def _checked(name: str, values: ArrayLike) -> np.ndarray:
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.asarray(None)
    if array.ndim != 1 or array.dtype.kind not in "biuf":
        raise InputError(f"{name} must be a list with a number for each seed, not {brief(values)}")
    if not 0 < len(array) <= MAX_SEEDS:
        raise InputError(f"{name} must have 1 to {MAX_SEEDS:,} seeds, not {len(array):,}")
    if not np.isfinite(array).all():
        raise InputError(f"{name} holds NaN or infinity; leave out that seed, and its pair")
    return array


def compare(
    a: ArrayLike, b: ArrayLike, paired: bool = True, margin: float | None = None
) -> dict[str, Any]:
    """Says whether the typical seed of `a` is higher than that of `b`.

    Args:
      a: a value for each seed of one arm.
      b: the same for the other arm, in the same order if they are `paired`.
      paired: whether to test pairs. A verdict needs 9 pairs, or 6 unpaired seeds an arm.
      margin: the least difference that would matter. With it the verdict can be `equivalent`.

    Returns:
      A dictionary. `verdict` is `higher`, `lower`, `equivalent` or `inconclusive`, and `p` is the
      exact rank test's. `typical_difference` is Hodges and Lehmann's estimate, with the interval
      `low` to `high`. `difference` is that of the means. If seeds are too few, `withheld` says so,
      `p` is 1 and the interval is infinite. `docs/statistics.md` has the other keys.
    """
    first, second = _checked("a", a), _checked("b", b)
    if paired and len(first) != len(second):
        raise InputError(
            f"a has {len(first)} seeds and b has {len(second)}; give as many, or set paired=False"
        )
    if margin is not None and (margin := real_number("margin", margin, -math.inf, math.inf)) <= 0:
        raise InputError("margin must be above 0: it is the least difference that would matter")
    is_narrow = np.float32 in (first.dtype, second.dtype)
    first, second = first.astype(float), second.astype(float)
    largest = max(abs(first).max(), abs(second).max())
    tolerance = largest * (ROUNDING_IN_32_BITS if is_narrow else _ROUNDING_IN_64_BITS)
    return together([Comparison(first, second, bool(paired), tolerance, margin)])[0]
