"""Simulated seeds with a known typical difference. As a script, it prints the manual's table.

Each simulated study is judged by the code that judges real ones. The script first screens every
case for the one that errs most, and then measures that one on fresh draws, since the highest of
many noisy rates would overstate it.
"""

import functools
import itertools
from typing import NamedTuple

import numpy as np
from scipy import special

from normpot.studies.statistics import estimates, pairing, verdicts

OUTCOMES = {  # Each takes two standard normal draws.
    "bell": lambda z, luck: z,
    "skewed": lambda z, luck: np.exp(z) - np.exp(0.5),
    "two-humped": lambda z, luck: z + 8 * ((luck > special.ndtri(0.7)) - 0.3),
    "steady": lambda z, luck: 0.1 * z,
    "jackpot": lambda z, luck: z + 20 * ((luck > special.ndtri(0.9)) - 0.1),
}
SHAPES = list(itertools.combinations_with_replacement(OUTCOMES, 2))
KINDS = (
    "difference",
    "equivalence",
    "trend",
    "trend between arms",
    "unpaired difference",
    "unpaired equivalence",
)
COUNTS = range(4, 21)
CORRELATIONS = 0, -0.9, 0.9  # Between the draws of two arms on the same seed.
MARGIN, MOST_FALSE = 2, 0.065


class Case(NamedTuple):
    kind: str
    shapes: tuple[str, str]
    correlation: float = 0
    side: int = 1  # Equivalence is false where the difference is the margin, on either side.


def cases(kind, seeds):
    """Correlation is tried where the unpaired test stands in, which alone assumes there is none."""
    falls_back = kind != "trend" and "unpaired" not in kind and seeds < estimates.FEWEST_PAIRS
    each = SHAPES, CORRELATIONS if falls_back else (0,), (1, -1) if "equivalence" in kind else (1,)
    return [Case(kind, *rest) for rest in itertools.product(*each)]


def _drawn(case, rng, size):
    """A trend is over the values 0 to 4. One arm's has a shape of its own at the last of them."""
    first, second = (OUTCOMES[shape] for shape in case.shapes)
    points = 5 if "trend" in case.kind else 1
    ours, apart = rng.normal(size=(2, 2, *size, points))
    theirs = case.correlation * ours + np.sqrt(1 - case.correlation**2) * apart
    a, b = first(*ours), second(*theirs)
    if points == 1:
        return a[..., 0], b[..., 0]
    if case.kind == "trend":
        a[..., -1], b = b[..., -1], np.zeros_like(b)
    return tuple(estimates.slopes(np.arange(5), x.reshape(-1, 5)).reshape(size) for x in (a, b))


@functools.cache
def _typical_difference(case, paired):
    """Returns that of all possible seeds, near enough, as the test in use defines it."""
    a, b = _drawn(case, np.random.default_rng(0), (2, 200_000))
    return np.median((a - b).mean(axis=0) if paired else np.append(a[0] - b[1], a[1] - b[0]))


def _comparison(case, a, b):
    first, second = (pairing.Arm(dict(enumerate(one.tolist()))) for one in (a, b))
    margin = MARGIN if "equivalence" in case.kind else None
    same_seeds, falls_back = "unpaired" not in case.kind, case.kind != "trend"
    return pairing.comparison(first, second, same_seeds, 0, margin, falls_back)


def _may_be_above(a, b, paired, level):
    """Returns for all studies at once whether the plain rank test rejects, as a verdict needs."""
    seeds = a.shape[1]
    if paired:
        ranks = abs(a - b).argsort().argsort() + 1
        counts, p = (ranks * (a > b)).sum(axis=1), _plain_p(seeds, True)
    else:
        counts, p = (a[:, :, None] > b[:, None]).sum(axis=(1, 2)), _plain_p(seeds, False)
    return p[counts] <= level * (1 + 1e-9)


@functools.cache
def _plain_p(seeds, paired):
    """Returns the chance of at least each value of the statistic, from its generating function."""
    ways = np.zeros(seeds**2 + 1)
    ways[0] = 1
    for k in range(1, seeds + 1):
        if paired:
            ways[k:] += ways[:-k].copy()
            continue
        ways[seeds + k :] -= ways[: -seeds - k].copy()
        for start in range(k):
            ways[start::k] = ways[start::k].cumsum()
    return ways[::-1].cumsum()[::-1] / ways.sum()


def _studies(case, seeds, trials, difference, stream):
    """Returns the comparisons of those studies in which a verdict is possible."""
    a, b = _drawn(case, np.random.default_rng([stream, seeds]), (trials, seeds))
    first = _comparison(case, a[0], b[0])
    a = a + difference - _typical_difference(case._replace(side=1), first.paired)
    level = estimates.LEVEL
    if first.margin:
        sides = (_may_be_above(x + MARGIN, y, first.paired, level) for x, y in ((a, b), (b, a)))
        kept = np.logical_and(*sides)
    else:
        sides = (_may_be_above(x, y, first.paired, level / 2) for x, y in ((a, b), (b, a)))
        kept = np.logical_or(*sides)
    return [_comparison(case, *arms) for arms in zip(a[kept], b[kept], strict=True)]


def share_of(claims, case, seeds, trials, difference, stream=0):
    """Returns the share of studies with one of these verdicts, at this true typical difference."""
    studies = _studies(case, seeds, trials, difference, stream)
    found = (verdicts.together([one])[0] for one in studies if _rejects(one))
    return sum(row["verdict"] in claims for row in found) / trials


def _rejects(one):
    return (one.p_equivalent if one.margin else one.p) <= estimates.LEVEL


def _null(case):
    return case.side * MARGIN if "equivalence" in case.kind else 0


def false_rate(case, seeds, trials, stream=0):
    """Returns the share of studies that claim a difference, a trend or an equivalence falsely."""
    claims = ("equivalent",) if "equivalence" in case.kind else ("higher", "lower")
    return share_of(claims, case, seeds, trials, _null(case), stream)


def _screened(case, seeds, trials):
    """Returns the false verdicts by p and the mean alone, since intervals are what takes time."""

    def is_claimed(one):
        mean = one.a.mean() - one.b.mean()
        agrees = abs(mean) < MARGIN if one.margin else mean * one.above[0].gaps.median > 0
        return agrees and _rejects(one)

    return sum(map(is_claimed, _studies(case, seeds, trials, _null(case), stream=1)))


if __name__ == "__main__":
    print("seeds", *KINDS, "power for a shift of 1.2", sep=" | ")
    for seeds in COUNTS:
        row = []
        for kind in KINDS:
            worst = max(cases(kind, seeds), key=lambda case: _screened(case, seeds, 4_000))
            rate = false_rate(worst, seeds, 10_000)
            row.append(f"{rate:.1%} ({', '.join(worst.shapes)}, {worst.correlation})")
        power = share_of(["higher"], Case("difference", ("bell", "bell")), seeds, 1_000, 1.2)
        print(seeds, *row, f"{power:.0%}", sep=" | ", flush=True)
