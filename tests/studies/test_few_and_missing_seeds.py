"""Which test a study's seeds get, and what seeds without a value do to its verdicts."""

import json

import invented_results
import numpy as np
import pytest

from normpot.core import older_formats
from normpot.studies.design import quantities
from normpot.studies.reporting import conduct, report, wording
from normpot.studies.results import comparisons, gaps, means
from normpot.studies.results.world_description import world_of

SWEEP = "[[sweeps]]\nwindow_size = [1, 2, 4]\ntrend = {}"


def study_of(seeds, gap=5.0, spread=0.1, lost=(), metric="net_return", **options):
    """Arm one is `gap` above arm two, times the swept size. `lost` runs have no value."""

    def value(cell, seed, name, point):
        size = float(cell.partition("window_size=")[2][:1] or 1)
        own = size * (gap + spread * seed / 100) if cell.startswith("one") else 0
        return None if (cell, seed) in lost else own + spread * seed * size

    return invented_results.of("grid_trust", metric, value, seeds, **options)


def shown(results, manifest):
    """Returns the terminal's text and the report's."""
    both = wording.summary(results, manifest), report.page(results, manifest, {})
    return [" ".join(one.split()) for one in both]


def picked(row, *keys):
    return tuple(row[key] for key in keys)


@pytest.mark.parametrize("seeds", range(2, 11))
def test_few_pairs_get_the_unpaired_test_and_the_warnings_agree(seeds):
    results, manifest = study_of(seeds, sweeps=SWEEP.format("true"))
    (row,), (trend,), has_enough = results["contrasts"], results["trends"], seeds >= 6
    effect = results["sweeps"][0]["points"][0]["effect"]
    assert {one["paired"] for one in (row, trend, effect)} == {seeds >= 9}
    assert {one["low"] is not None for one in (row, trend, effect)} == {has_enough}
    assert (row["verdict"] == "higher") == (trend["verdict"] == "rises") == has_enough
    assert (gaps.closed(results, "one")["gap"] is not None) == has_enough
    assert sum("needs at least 6" in one for one in results["cautions"]) == 2 * (not has_enough)
    assert has_enough or (row["withheld"] == "too_few_seeds" and row["seeds_needed"] >= 6)
    for text in shown(results, manifest):
        assert ("pairs of seeds the unpaired test is used" in text) == (6 <= seeds < 9)


@pytest.mark.parametrize("seeds", [6, 8, 9])
def test_one_arms_trend_never_gets_the_unpaired_test(seeds):
    results, _ = study_of(seeds, sweeps=SWEEP.format('{ a = "one" }'))
    expected = ("rises", None) if seeds == 9 else ("inconclusive", "too_few_seeds")
    assert picked(results["trends"][0], "paired", "verdict", "withheld") == (True, *expected)
    assert any("needs at least 9" in one for one in results["cautions"]) == (seeds < 9)


def test_the_paired_test_must_agree_with_the_unpaired_one():
    """The arms mirror each other, so that one seed against the rest counts for too little."""

    def value(arm, seed, metric, point):
        return [-2.5, 1, 2, 3, 4, 5][seed] * (1 if arm == "one" else -1)

    def verdict(second):
        results, _ = invented_results.of("grid_trust", "net_return", value, 6)
        return comparisons.contrasts(results, [results["contrasts"][0] | second])[0]["verdict"]

    assert (verdict({}), verdict({"same_seeds": False})) == ("inconclusive", "higher")


def test_stored_results_are_judged_again_by_the_same_rule():
    results, _ = study_of(6, gap=1, spread=10, sweeps=SWEEP.format("true"))
    assert comparisons.worked_out(means.worked_out(results)) == results
    stored = json.loads(json.dumps(results))
    for row in (*stored["contrasts"], *stored["trends"]):
        del row["same_seeds"]
        row |= {"paired": True, "verdict": "higher"}
    for entry in (one for arm in stored["arms"].values() for one in arm.values()):
        del entry["count"], entry["missing"]
    upgraded = older_formats.results(stored | {"format_version": 2})
    assert comparisons.worked_out(means.worked_out(upgraded)) == results | {"format_version": 2}
    assert results["contrasts"][0]["verdict"] == "inconclusive"


@pytest.mark.parametrize("how", ["lost", "failed"])
@pytest.mark.parametrize("arm", ["one", "two"])
@pytest.mark.parametrize("count", [1, 9])
@pytest.mark.parametrize(
    ("options", "verdict"),
    [
        ({}, "higher"),
        ({"gap": -5}, "lower"),
        ({"gap": 0, "sweeps": "margin = 1"}, "equivalent"),
        ({"arms": ("", "window_size = 2\nfirst_seed = 1")}, "higher"),
    ],
)
def test_a_verdict_that_missing_seeds_could_overturn_is_withheld(options, verdict, count, arm, how):
    results, manifest = study_of(20, **options, **{how: [(arm, 1 + n) for n in range(count)]})
    row, entry = results["contrasts"][0], results["arms"][arm]["net_return"]
    expected = (verdict, None) if count == 1 else ("inconclusive", "missing_seeds")
    assert picked(row, "verdict", "withheld") == expected
    assert picked(entry, "count", "missing") == (20 - count, count)
    for text in shown(results, manifest):
        assert f"{20 - count} of 20" in text
        assert (f"9 seeds of {arm} failed or gave no value" in text) == (count == 9)


def test_a_missing_seed_goes_no_further_than_its_metric_can():
    """A share cannot be below arm two's 0, so the lost seeds could at worst tie."""
    lost = [("one", seed) for seed in range(5)]
    share, reward = (
        study_of(20, 0.5, 0, lost, metric)[0]["contrasts"][0] for metric in ("peace", "net_return")
    )
    assert (share["verdict"], reward["withheld"]) == ("higher", "missing_seeds")


@pytest.mark.parametrize("trend", ["true", '{ a = "one" }'])
@pytest.mark.parametrize("size", [1, 4])
@pytest.mark.parametrize("how", ["lost", "failed"])
def test_a_trend_that_missing_seeds_could_overturn_is_withheld(how, size, trend):
    def found(count):
        lacking = {how: [(f"one (window_size={size})", seed) for seed in range(count)]}
        (row,) = study_of(20, sweeps=SWEEP.format(trend), **lacking)[0]["trends"]
        return picked(row, "verdict", "withheld", "seeds")

    assert found(1) == ("rises", None, 19)
    assert found(9) == ("inconclusive", "missing_seeds", 11)


def test_a_verdict_does_not_rest_on_the_correction_that_a_withheld_one_eased():
    """Six pairs pass at 5% and not at 2.5%, so the second contrast needs the first to pass."""
    more = """
    [arms.few]
    window_size = 3
    seeds = 6
    [arms.fewer]
    window_size = 4
    seeds = 6
    [[contrasts]]
    a = "one"
    b = "two"
    metric = "harvest"
    [[contrasts]]
    a = "few"
    b = "fewer"
    metric = "harvest"
    """

    def withheld(lost):
        def value(arm, seed, metric, point):
            return None if arm == "one" and seed < lost else 1.0 + (arm in ("one", "few"))

        results, _ = invented_results.of("grid_trust", "net_return", value, 20, sweeps=more)
        return [row["withheld"] for row in results["contrasts"][1:]]

    assert (withheld(0), withheld(9)) == ([None] * 2, ["missing_seeds"] * 2)


@pytest.mark.parametrize("world", ["normative_harvest", "grid_trust", "mars_colony", "survival"])
def test_no_interval_of_a_mean_leaves_its_metrics_range(world):
    results, _ = invented_results.of(world, "collective_return")
    for metric, entry in results["arms"]["one"].items():
        quantity = quantities.of(world_of(results).measures, metric)
        assert quantity.least <= entry["low"] <= entry["mean"] <= entry["high"] <= quantity.most


def test_a_share_of_runs_on_which_all_agree_has_an_interval():
    results, _ = invented_results.of("normative_harvest", "r_eval", lambda *_: 1.0, 10)
    entry = results["arms"]["one"]["reached_resident"]
    assert picked(entry, "mean", "low", "high") == (0, 0, pytest.approx(1 - 0.025**0.1))


def test_conduct_around_an_event_has_intervals_within_its_range():
    def episode(did):
        each = np.full((1, 2), did)
        trace = {"violating": each, "color": each, "permitted": np.ones(1), "ate": each}
        trace |= {"zapped": np.ones((1, 2, 2)), "reward": each, "transfer": 0 * each}
        return [(trace, [0, 1])]

    found = conduct.profiles({"arm": [episode(0), episode(1)]}, before=0, after=0)["zap"]
    ends = {name: one["arm"].estimates()[0][1:3] for name, one in found.items()}
    assert ends["in violation"] == ends["wears the permitted colour"] == (0, 1)
    assert ends["reward"][0] < ends["apples eaten"][0] == 0 and ends["apples eaten"][1] > 1
