"""Comparisons of so many seeds that their gaps are searched and not listed."""

import tracemalloc

import numpy as np
import pytest

import normpot
from normpot.studies.design.settings import MAX_SEEDS
from normpot.studies.statistics import pairwise

OUTCOMES = {
    "distinct": lambda rng, size: rng.normal(size=size),
    "tied": lambda rng, size: rng.integers(0, 4, size),
    "tied but for rounding": lambda rng, size: rng.integers(0, 30, size) / 10,
    "constant": lambda rng, size: np.ones(size),
}


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("paired", [True, False])
def test_the_most_seeds_are_compared_in_little_memory(paired, outcome):
    a, b = OUTCOMES[outcome](np.random.default_rng(0), (2, MAX_SEEDS))
    compare = normpot.compare  # Its imports are not counted.
    tracemalloc.start()
    try:
        found = compare(a + 1, b, paired, margin=2)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 50e6
    assert found["verdict"] == "equivalent"
    assert found["typical_difference"] == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("outcome", OUTCOMES)
@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize("margin", [None, 1.5])
@pytest.mark.parametrize("seeds", [3, 21, 40])
def test_searching_the_gaps_gives_what_listing_them_does(
    seeds, margin, paired, outcome, monkeypatch
):
    a, b = OUTCOMES[outcome](np.random.default_rng(seeds), (2, seeds))
    arms = a + 0.3, b if paired else b[1:]
    listed = normpot.compare(*arms, paired, margin)
    monkeypatch.setattr(pairwise, "MOST_LISTED", 0)
    assert normpot.compare(*arms, paired, margin) == pytest.approx(listed)
