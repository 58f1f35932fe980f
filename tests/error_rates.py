"""Simulated seeds with a known typical difference. As a script, it prints the manual's table."""

import functools
import itertools

import numpy as np

import normpot
from normpot.core import text
from normpot.studies.statistics import estimates
from normpot.studies.statistics.verdicts import Comparison

OUTCOMES = {
    "bell": lambda rng, size: rng.normal(size=size),
    "skewed": lambda rng, size: rng.lognormal(size=size) - np.exp(0.5),
    "two-humped": lambda rng, size: rng.normal(size=size) + 8 * ((rng.random(size) < 0.3) - 0.3),
    "steady": lambda rng, size: rng.normal(scale=0.1, size=size),
    "jackpot": lambda rng, size: rng.normal(size=size) + 20 * ((rng.random(size) < 0.1) - 0.1),
}
SHAPES = list(itertools.combinations_with_replacement(OUTCOMES, 2))
KINDS = ("difference", "equivalence", "trend", "unpaired difference", "unpaired equivalence")
MARGIN = 2


def _drawn(kind, shapes, rng, size):
    """A trend is over the values 0 to 4, and the outcome at the last has a shape of its own."""
    first, second = (OUTCOMES[shape] for shape in shapes)
    if kind != "trend":
        return first(rng, size), second(rng, size)
    values = np.stack([one(rng, size) for one in (*[first] * 4, second)], -1).reshape(-1, 5)
    return estimates.slopes(np.arange(5), values).reshape(size), np.zeros(size)


@functools.cache
def _typical_difference(kind, shapes):
    """That of all possible seeds, near enough."""
    a, b = _drawn(kind, shapes, np.random.default_rng(0), (2, 10**6))
    return np.median(a - b if "unpaired" in kind else (a - b).mean(axis=0))


def verdicts(kind, shapes, seeds, trials, difference):
    """Returns the verdicts of studies in which this is the true typical difference."""
    a, b = _drawn(kind, shapes, np.random.default_rng(seeds), (trials, seeds))
    a += difference - _typical_difference(kind, shapes)
    paired, margin = "unpaired" not in kind, MARGIN if "equivalence" in kind else None

    def verdict(first, second):
        quick = Comparison(first, second, paired, 0, margin)  # Its interval is what takes time.
        if (quick.p_equivalent if margin else quick.p) > estimates.LEVEL:
            return "inconclusive"
        return normpot.compare(first, second, paired, margin)["verdict"]

    return np.array(list(map(verdict, a, b)))


def false_rate(kind, shapes, seeds, trials):
    """Equivalence is false where the difference is the margin. The worse of its sides counts."""
    if "equivalence" not in kind:
        return np.mean(verdicts(kind, shapes, seeds, trials, 0) != "inconclusive")
    sides = (verdicts(kind, shapes, seeds, trials, gap) for gap in (MARGIN, -MARGIN))
    return max(np.mean(found == "equivalent") for found in sides)


if __name__ == "__main__":
    counts, trials = (6, 10, 20), 10_000
    rows = [["worst rate of a false", *(f"{seeds} seeds" for seeds in counts)]]
    for kind in KINDS:
        rows.append([kind])
        for seeds in counts:
            rate, shapes = max((false_rate(kind, one, seeds, trials), one) for one in SHAPES)
            rows[-1].append(f"{rate:.1%} ({', '.join(shapes)})")
    found = (verdicts("difference", ("bell", "bell"), seeds, trials, 1.2) for seeds in counts)
    rows.append(["power for a shift of 1.2", *(f"{np.mean(one == 'higher'):.1%}" for one in found)])
    print(text.table(rows))
