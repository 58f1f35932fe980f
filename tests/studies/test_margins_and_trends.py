"""Equivalence within a margin, and the slope of a sweep: by hand, in studies, and simulated."""

import error_rates
import invented_results
import pytest
from hypothesis import given
from hypothesis import strategies as st

import normpot
from normpot.core.errors import InputError
from normpot.studies.reporting import report, wording
from normpot.studies.running.folder import StudyFolder

NOISE = [-1, 0, 1] * 3


def equivalence_p(a, b, paired, margin):
    return normpot.compare(a, b, paired, margin)["p_equivalent"]


@pytest.mark.parametrize(
    ("margin", "expected"),
    [
        (5, 1 / 512),  # Every difference is inside.
        (1, 8 / 512),  # Three differences lie on the margin, and may take either sign.
    ],
)
def test_the_p_of_equivalence_worked_out_by_hand(margin, expected):
    assert equivalence_p(NOISE, [0] * 9, True, margin) == pytest.approx(expected)


@pytest.mark.parametrize("paired", [True, False])
@pytest.mark.parametrize(("gap", "shown"), [(0, True), (0.9, True), (1, False), (-3, False)])
def test_seeds_that_all_agree_are_equivalent_only_inside_the_margin(paired, gap, shown):
    assert (equivalence_p([gap] * 9, [0] * 9, paired, 1) <= 0.05) == shown


@given(st.lists(st.tuples(*[st.integers(-9, 9)] * 2), min_size=6, max_size=9), st.booleans())
def test_equivalence_is_symmetric_and_easier_with_a_wider_margin(pairs, paired):
    a, b = zip(*pairs, strict=True)
    narrow = equivalence_p(a, b, paired, 2.5)
    assert narrow == pytest.approx(equivalence_p(b, a, paired, 2.5))
    assert equivalence_p(a, b, paired, 6.5) <= narrow + 1e-12


def with_margin(gap, margin, more="", seeds=9):
    def value(arm, seed, metric, point):
        return seed / 100 + (arm == "one") * (gap + NOISE[seed])

    return invented_results.of(
        "grid_trust", "harvest", value, seeds, sweeps=f"margin = {margin}\n{more}"
    )


@pytest.mark.parametrize(
    ("gap", "margin", "verdict", "said"),
    [
        (0, 3, "equivalent", "it differs by less than 3"),
        (0, 0.5, "inconclusive", "do not show that it is within the margin of 0.5"),
        (9, 3, "higher", "do not show that it is within"),
        (2, 9, "equivalent", "differ, but by too little to matter"),
    ],
)
def test_a_margin_gives_a_verdict_in_words(gap, margin, verdict, said):
    results, manifest = with_margin(gap, margin)
    assert results["contrasts"][0]["verdict"] == verdict
    assert said in " ".join(wording.summary(results, manifest).split())
    assert f"margin {margin}, p = " in report.page(results, manifest, {})


@pytest.mark.parametrize(("count", "verdict"), [(3, "equivalent"), (4, "inconclusive")])
def test_secondary_margins_are_corrected_together(count, verdict):
    metrics = ["remaining", "destroyed", "regrown", "frames"][:count]
    more = f'[[contrasts]]\na = "one"\nb = "two"\nmetric = {metrics}\nmargin = {[5] * count}'
    rows = with_margin(0, 5, more, seeds=6)[0]["contrasts"][1:]
    assert [(row["p_equivalent_corrected"], row["verdict"]) for row in rows] == [
        (pytest.approx(count / 64), verdict)
    ] * count


def with_trend(trend, failed=(), more=""):
    """Arm one gains 2 + noise for each unit of window_size, and arm two gains 5."""

    def value(cell, seed, metric, point):
        size = float(cell.partition("window_size=")[2][:1] or 0)
        return 10.0 * seed + size * (2 + NOISE[seed] if cell.startswith("one") else 5)

    sweep = f"[[sweeps]]\nwindow_size = [1, 2, 4]\n{more}\ntrend = {trend}"
    return invented_results.runs("grid_trust", "harvest", value, 9, sweeps=sweep, failed=failed)


def trends_of(*args, **kwargs):
    from normpot.studies.results import analysis

    return analysis.analyse(*with_trend(*args, **kwargs))["trends"]


@pytest.mark.parametrize(
    ("trend", "more", "slope", "error", "verdict"),
    [
        ("true", "", -3, 1, "falls"),
        ('"window_size"', "grid_size = [10, 11]", -3, 1, "falls"),
        ('{ a = "one" }', "", 2, 1, "rises"),
        ("true", 'arms = ["one"]', 2, 1, "rises"),
        ('{ a = "two", b = "one" }', "", 3, 1, "rises"),
        ('{ a = "one", scale = "log" }', "", 3, 1.5, "rises"),  # From 1 to 4 in two doublings.
        ('"grid_size"', "grid_size = [10, 11]", 0, 0, "inconclusive"),
    ],
)
def test_a_slope_worked_out_by_hand(trend, more, slope, error, verdict):
    (row,) = trends_of(trend, more=more)
    # The slopes take three values, and the interval ends half way from the middle one to each.
    found = [row[key] for key in ("low", "typical_slope", "slope", "high")]
    assert found == pytest.approx([slope - error / 2, slope, slope, slope + error / 2])
    assert (row["verdict"], row["seeds"]) == (verdict, 9)


def test_a_seed_that_lacks_a_point_has_no_slope_and_trends_are_corrected_together():
    (row,) = trends_of("true", failed=[("one (window_size=4)", 2)])
    assert (row["seeds"], row["slope"], row["verdict"]) == (
        8,
        pytest.approx(-3.125),
        "inconclusive",
    )
    both = '[{ a = "one" }, { a = "two" }]'
    assert [(row["p"], row["p_corrected"]) for row in trends_of(both)] == [(2 / 512, 4 / 512)] * 2


def test_a_trend_is_in_the_summary_and_the_report():
    sweep = "[[sweeps]]\nwindow_size = [1, 2, 4]\ntrend = true"
    results, manifest = invented_results.of("grid_trust", "harvest", seeds=9, sweeps=sweep)
    said = "cannot tell whether harvest of one minus two rises or falls with window_size"
    assert said in " ".join(wording.summary(results, manifest).split())
    assert said in report.page(results, manifest, {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("margin = 0", "margin must be above 0"),
        ("margin = nan", "margin must be"),
        ('margin = "wide"', "margin must be"),
        ("margin = [1, 2]", "so give 1, one for each"),
        (
            'margin = 1\n[[contrasts]]\na = "one"\nb = "two"\nmetric = "harvest"\nmargin = 2',
            "two margins",
        ),
        ("[[sweeps]]\nrich_observation = [true, false]\ntrend = true", "two or more numbers"),
        ("[[sweeps]]\nregrowth = [0.5]\ntrend = true", "two or more numbers"),
        ("[[sweeps]]\nregrowth = [0, 1]\ntrend = { scale = 'log' }", "above 0"),
        ("[[sweeps]]\nregrowth = [0, 1]\ngrid_size = [9, 10]\ntrend = true", "name its parameter"),
        ("[[sweeps]]\nregrowth = [0, 1]\ntrend = 'regrowht'", "did you mean 'regrowth'"),
        ("[[sweeps]]\nregrowth = [0, 1]\ntrend = { metric = 'harvets' }", "did you mean 'harvest'"),
        ("[[sweeps]]\nregrowth = [0, 1]\ntrend = { a = 'three' }", "unknown arm"),
        ("[[sweeps]]\nregrowth = [0, 1]\ntrend = 3", "a swept parameter's name or a table"),
        ("[[sweeps]]\nfirst_seed = [10, 20]\ntrend = true", "the same seeds"),
    ],
)
def test_a_margin_or_a_trend_that_cannot_be_tested_is_refused(text, cause):
    with pytest.raises(InputError, match=cause):
        invented_results.runs("grid_trust", "harvest", sweeps=text)


@pytest.mark.parametrize(("key", "later"), [("margin", "2"), ("trend", "true")])
def test_neither_can_be_chosen_once_the_runs_have_begun(tmp_path, key, later):
    text = "margin = {margin}\n[[sweeps]]\nregrowth = [0, 1]\ntrend = {trend}"
    first = {"margin": "1", "trend": "false"}
    before, after = (
        invented_results.runs("grid_trust", "harvest", sweeps=text.format(**one))[0]
        for one in (first, first | {key: later})
    )
    StudyFolder(tmp_path).claim(before, will_run=False)
    with pytest.raises(InputError, match=f"its {key}s differ"):
        StudyFolder(tmp_path).check(after)


def test_a_real_equivalence_and_a_real_trend_are_found():
    bells = "bell", "bell"
    assert (
        error_rates.share_of(["equivalent"], error_rates.Case("equivalence", bells), 10, 40, 0)
        >= 0.9
    )
    assert error_rates.share_of(["higher"], error_rates.Case("trend", bells), 10, 40, 1) >= 0.9


def test_the_report_says_why_a_verdict_is_withheld():
    def value(arm, seed, metric, point):
        return (arm == "one") * (1 + seed / 100 if seed else -100)

    more = '[[contrasts]]\na = "one"\nb = "two"\nmetric = "remaining"'
    results, manifest = invented_results.of("grid_trust", "harvest", value, 20, sweeps=more)
    assert [row["verdict"] for row in results["contrasts"]] == ["inconclusive"] * 2
    for shown in (wording.summary(results, manifest), report.page(results, manifest, {})):
        said = " ".join(shown.split())
        assert said.count("the typical seed points one way and the mean the other") == 2


def test_a_difference_that_is_only_rounding_in_32_bits_is_none():
    def value(arm, seed, metric, point):
        return (900.0 + seed) * (1 + (arm == "one") * 5e-8)

    (row,) = invented_results.of("grid_trust", "harvest", value, 10)[0]["contrasts"]
    assert (row["verdict"], row["p"], row["typical_difference"]) == ("inconclusive", 1, 0)
