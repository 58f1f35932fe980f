"""The statistics behind `settled` and `two_outcomes`."""

import math

import hypothesis
import numpy as np
import pytest
from hypothesis import strategies as st

from normpot.studies.statistics import changes, groups

NAN, INF = math.nan, math.inf


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([1, 2, 3, 4], (-INF, INF)),  # All four lie on one side with chance 1/16 each.
        ([5, 1, 3, 2, 4], (1, 5)),
        (range(8), (1, 6)),  # At most one of eight lies below with chance 9/256.
        ([0, 1, 2, 3, 4, 5, 6, NAN], (0, 6)),
        ([1, 2, 3, 4, NAN], (-INF, INF)),
    ],
)
def test_the_interval_of_a_median_by_hand(values, expected):
    assert changes.interval_of_median(list(values)) == expected


@pytest.mark.parametrize(
    ("after", "fall", "status"),
    [
        ([-2, -1, 0, 1, 2], 0, "within"),
        ([-1, 0, 0, 0, 3], 0, "unclear"),
        ([-1, 5, 5, 5, 5], 0, "unclear"),
        ([1, 1, 2, 3, 3], 0, "unclear"),
        ([1, 1, 3, 3, 3], 0, "changing"),
        ([-5] * 5, 0, "changing"),
        ([-5] * 5, 6, "within"),
        ([5] * 5, 6, "changing"),
        ([0] * 4, 0, "unclear"),
    ],
)
def test_a_change_by_hand(after, fall, status):
    assert changes.judged([0] * len(after), after, 2, fall)["status"] == status


@pytest.mark.parametrize("seeds", [5, 8, 11, 24])
def test_a_change_of_the_margin_is_seldom_taken_for_none(seeds):
    draws = np.random.default_rng(0).laplace(1, 0.3, (1500, seeds))
    found = [changes.judged(np.zeros(seeds), one, 1)["status"] for one in draws]
    assert found.count("within") / len(found) < 0.06


@pytest.mark.parametrize(
    ("values", "lower"),
    [
        ([104, 871, 106, 860, 105, 880], [104, 105, 106]),
        ([104, 105, 106, 103, 107, 520, 860, 871, 880, 865], [103, 104, 105, 106, 107]),
        ([101, 104, 105, 769, 796, 857, 863, 938, 1004, 5000], [101, 104, 105]),  # An outlier.
        ([-5000, 101, 104, 105, 769, 796, 857, 863, 938, 1004], [-5000, 101, 104, 105]),
        ([104, 105, 106, 103, 107, 870], None),  # One seed is no group.
        ([100, 100, 100, 110, 110, 110], None),  # They are too close to matter.
        ([105, 870, 105, 870, 105], None),
        ([7] * 10, None),
    ],
)
def test_two_groups_by_hand(values, lower):
    found = groups.split(values)
    assert (found and found[0]) == lower


@pytest.mark.parametrize("shape", ["normal", "uniform", "exponential"])
@pytest.mark.parametrize("seeds", [6, 10, 30])
def test_one_hump_is_seldom_taken_for_two(shape, seeds):
    draws = getattr(np.random.default_rng(1), shape)(size=(600, seeds))
    assert np.mean([groups.split(one) is not None for one in draws]) < 0.08


@hypothesis.given(st.lists(st.integers(-1000, 1000), max_size=12), st.sampled_from([-4, 0.25]))
def test_groups_are_apart_and_hold_every_value_in_any_units(values, factor):
    if found := groups.split(values):
        assert max(found[0]) < min(found[1]) and found[0] + found[1] == sorted(values)
    assert bool(groups.split([factor * one for one in values])) == bool(found)
