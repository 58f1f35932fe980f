"""A suite's shares of the gap to its yardstick, from invented runs."""

import invented_results
import pytest

from normpot.studies.reporting import figures
from normpot.studies.results import gaps

MORE = """
[arms.three]
enforcement = 0.5
[arms.best]
enforcement = 0.25
[[contrasts]]
a = "three"
b = "two"
metric = ["r_eval", "violation_rate"]
"""


def results(best):
    """Seed for seed, `one` is 24 to 32 above `two`, and `three` is on either side of it."""

    def value(arm, seed, metric, point):
        more = {"one": 24 + seed, "two": 0, "three": seed - 4.5, "best": best}[arm]
        return 100.0 + 10 * seed + more

    return invented_results.of("normative_harvest", "r_eval", value, 9, sweeps=MORE)[0]


def test_a_share_is_a_typical_difference_over_the_yardsticks():
    found = gaps.closed(results(best=40), "best")
    assert (found["floor"], found["yardstick"], found["gap"]) == (140, 180, 40)
    one, three = found["arms"].values()
    assert (one["share"], one["verdict"]) == (pytest.approx(28 / 40), "higher")
    assert 24 / 40 < one["low"] < one["share"] < one["high"] < 32 / 40
    assert (three["share"], three["verdict"]) == (pytest.approx(-0.5 / 40), "inconclusive")


@pytest.mark.parametrize("best", [0, -40])
def test_a_yardstick_that_is_not_ahead_leaves_no_shares(best):
    found = gaps.closed(results(best), "best")
    assert found["gap"] is None and {one["share"] for one in found["arms"].values()} == {None}


def test_only_a_verdict_gets_a_colour():
    studies = {"a": results(best=40), "b": results(best=0)}
    closed = {name: gaps.closed(one, "best") for name, one in studies.items()}
    axes = figures.gaps.shares({"studies": studies, "gaps": closed, "yardstick": "best"}).axes[0]
    assert axes.collections[0].get_array().tolist() == [[pytest.approx(0.7), None], [None, None]]
    assert {"70%", "-1%", "no share"} <= {text.get_text() for text in axes.texts}
