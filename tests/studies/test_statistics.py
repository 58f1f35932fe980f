"""The tests' values by hand, and their error rates on simulated seeds."""

import math

import error_rates
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import normpot
from normpot.studies.statistics import estimates, ranks, verdicts

EVERY_PERMUTATION = stats.PermutationMethod(n_resamples=np.inf)
PAIRS = st.lists(st.tuples(*[st.integers(-4, 4)] * 2), min_size=2, max_size=14)
MARGINS = st.sampled_from([None, 1, 1.5, 3])


def picked(found, *keys):
    return tuple(found[key] for key in keys)


def test_an_estimate():
    # The standard error is 10 / 2, and t with 3 degrees of freedom is 3.182.
    assert estimates.estimate([0, 0, 0, 20]) == pytest.approx((5, -10.91, 20.91, 0), abs=0.01)
    assert estimates.estimate([7]) == (7, None, None, 7)
    assert estimates.estimate([]) == (None,) * 4


def test_an_estimate_stays_within_its_limits():
    assert estimates.estimate([0, 0, 0, 20], (0, 20.5)) == (5, 0, 20.5, 0)


@pytest.mark.parametrize("reached", range(8))
def test_a_share_of_runs_has_the_exact_binomial_interval(reached):
    found = estimates.over_runs([1.0] * reached + [0.0] * (7 - reached), (0, 1))
    assert (found.low, found.high) == pytest.approx(stats.binomtest(reached, 7).proportion_ci())


def test_a_paired_comparison():
    # Differences 1 to 8, and 18. Of 512 signings, 10 have a rank sum of 5 or less, so the interval
    # runs from the sixth of the 45 Walsh averages to the sixth from the end.
    b = np.arange(9) * 20
    found = normpot.compare(b + [1, 2, 3, 4, 5, 6, 7, 8, 18], b)
    assert picked(found, "verdict", "p", "low", "high") == ("higher", 2 / 512, 2.5, 11)
    assert picked(found, "typical_difference", "difference") == (5, 6)
    assert found["probability_of_improvement"] == pytest.approx(45 / 81)


def test_an_unpaired_comparison():
    # 2 of 924 splits. The 36 differences are spread evenly about 10.
    found = normpot.compare(np.arange(11, 17), np.arange(1, 7), paired=False)
    assert picked(found, "verdict", "low", "typical_difference", "high") == ("higher", 7, 10, 13)
    assert found["p"] == pytest.approx(2 / 924)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("paired", "fewest"), [(True, 9), (False, 6)])
def test_arms_without_spread_or_with_too_few_seeds(paired, fewest):
    keys, ones = ("verdict", "withheld", "low", "high"), np.ones(fewest)
    assert picked(normpot.compare(ones, ones, paired), *keys) == ("inconclusive", None, 0, 0)
    assert picked(normpot.compare(2 * ones, ones, paired), *keys) == ("higher", None, 1, 1)
    assert estimates.fewest_seeds(paired) == fewest
    for seeds in range(1, fewest):
        for margin in (None, 5):
            found = normpot.compare([2] * seeds, [1] * seeds, paired, margin)
            assert picked(found, *keys) == ("inconclusive", "too_few_seeds", -math.inf, math.inf)
            assert seeds == 1 or (found["p"] == 1 and found["seeds_needed"] >= fewest)


def test_an_interval_leaves_out_zero_where_the_verdict_does_though_seeds_lie_on_it():
    found = normpot.compare([0] * 4 + [5] * 6, [0] * 10)
    assert picked(found, "verdict", "p", "high") == ("higher", 2 / 64, 5)
    assert 0 < found["low"] < 1e-300


@pytest.mark.parametrize(
    ("differences", "margin", "reason"),
    [
        ([1] * 19 + [-100], None, verdicts.MEAN_DISAGREES),
        ([0.1, -0.1] * 9 + [0, 100], 1, verdicts.MEAN_BEYOND_MARGIN),
        ([0] * 24 + [1] * 6, None, verdicts.MOSTLY_TIED),
    ],
)
@pytest.mark.parametrize("sign", [1, -1])
def test_there_is_no_verdict_where_the_typical_seed_would_mislead(
    differences, margin, reason, sign
):
    found = normpot.compare(sign * np.array(differences), [0] * len(differences), margin=margin)
    assert picked(found, "verdict", "withheld") == ("inconclusive", reason)


@pytest.mark.parametrize("paired", [True, False])
def test_p_is_scipys_with_every_permutation_tried(paired):
    rng = np.random.default_rng(0)
    for _ in range(12):
        a, b = rng.integers(0, 5, (2, 9 if paired else 6)) + [[rng.integers(3)], [0]]
        if paired:
            theirs = stats.wilcoxon(a, b, zero_method="pratt", method=EVERY_PERMUTATION)
        else:
            theirs = stats.mannwhitneyu(a, b, method=EVERY_PERMUTATION)
        ours = normpot.compare(a, b, paired)["p"]
        if theirs.pvalue > 0.05:
            assert ours == pytest.approx(theirs.pvalue)
        else:  # A rejection has the larger p of its confirmation.
            assert ours >= theirs.pvalue - 1e-12


def test_the_unpaired_confirmation_is_brunner_and_munzels_but_for_its_correction(monkeypatch):
    rng = np.random.default_rng(0)
    a, b = rng.integers(2, 12, 9), rng.integers(0, 6, 13)
    theirs = stats.brunnermunzel(a, b, alternative="greater").pvalue
    assert ranks._studentized_rank_sum_p(a, b) > theirs
    monkeypatch.setattr(ranks, "_UNPAIRED_CORRECTION", 0)
    assert ranks._studentized_rank_sum_p(a, b) == pytest.approx(theirs)


@pytest.mark.parametrize("paired", [True, False])
def test_the_normal_approximation_takes_over_smoothly(paired, monkeypatch):
    a, b = np.random.default_rng(0).integers(0, 9, (2, 50)) + [[1], [0]]
    exact = normpot.compare(a, b, paired)
    monkeypatch.setattr(ranks, "MOST_EXACT_PAIRS", 0)
    monkeypatch.setattr(ranks, "MOST_EXACT_UNPAIRED", 0)
    approximate = normpot.compare(a, b, paired)
    assert 0 < abs(approximate["p"] - exact["p"]) < 0.01


@given(PAIRS, st.booleans(), MARGINS, st.sampled_from([np.float32, np.float64]))
def test_rounding_splits_no_tie(pairs, paired, margin, precision):
    whole = np.array(pairs).T
    rounded = (900.1 + whole / 6).astype(precision)
    found = normpot.compare(*rounded, paired, margin and margin / 6)
    expected = normpot.compare(*whole, paired, margin)
    assert picked(found, "verdict", "p") == picked(expected, "verdict", "p")
    assert found["low"] * 6 == pytest.approx(expected["low"], abs=1e-3)


@settings(max_examples=300)
@given(st.lists(st.tuples(PAIRS, st.booleans(), MARGINS, st.integers(0, 4)), max_size=3))
def test_an_interval_its_p_and_its_verdict_agree_in_any_family(questions):
    family = [
        verdicts.Comparison(*np.array(pairs, float).T + [[shift], [0]], paired, 1e-9, margin)
        for pairs, paired, margin, shift in questions
    ]
    for row in verdicts.together(family):
        low, high, margin = row["low"], row["high"], row.get("margin", 0)
        assert low <= row["typical_difference"] <= high
        if row["withheld"]:
            assert row["verdict"] == "inconclusive"
        elif row["verdict"] == "equivalent":
            assert -margin < low and high < margin and row["p_equivalent_corrected"] <= 0.05
        else:
            assert (low > 0, high < 0) == (row["verdict"] == "higher", row["verdict"] == "lower")
            assert (row["p_corrected"] <= 0.05) == (row["verdict"] != "inconclusive")


@given(PAIRS, st.booleans())
def test_swapping_the_arms_only_turns_the_sign(pairs, paired):
    a, b = zip(*pairs, strict=True)
    there, back = normpot.compare(a, b, paired), normpot.compare(b, a, paired)
    assert picked(there, "low", "p") == (-back["high"], back["p"])
    assert estimates.smallest_p(len(a), len(b), paired) - 1e-12 <= there["p"] <= 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (([1, 2], [1, 2, 3]), "a has 2 seeds and b has 3"),
        (([1, math.nan], [1, 2]), "a holds NaN"),
        (([1, 2], [1, None]), "b must be a list with a number"),
        (([[1, 2], [3]], [1, 2]), "a must be a list with a number"),
        ((["1", "2"], [1, 2]), "a must be a list with a number"),
        (([], []), "1 to 10,000 seeds"),
        (([1, 2], [1, 2], True, 0), "margin must be above 0"),
    ],
)
def test_what_cannot_be_compared_is_refused(arguments, cause):
    with pytest.raises(normpot.InputError, match=cause):
        normpot.compare(*arguments)


def test_seeds_needed_follow_noethers_formula():
    # (1.960 + 0.842)² = 7.849, over 3 or 6 times 0.2².
    assert [estimates.seeds_needed(0.7, paired, 0.05) for paired in (True, False)] == [66, 33]
    assert estimates.seeds_needed(0.5, True, 0.05) is None


def test_holm():
    p_values = [0.04, 0.01, 0.03, None]
    assert estimates.holm(p_values) == pytest.approx([0.09, 0.04, 0.09, None])
    assert estimates.holm_level(p_values) == 0.05 / 3


def is_seldom_false(case, seeds, trials):
    most = stats.binom.ppf(0.99, trials, 0.055) / trials
    return error_rates.false_rate(case, seeds, trials) <= most


@pytest.mark.parametrize(
    ("kind", "shapes", "correlation", "seeds"),
    [  # The plain tests and their uncorrected confirmations err 8% of the time or more in these.
        ("difference", ("two-humped", "steady"), 0, 6),
        ("difference", ("bell", "bell"), -0.9, 7),
        ("difference", ("two-humped", "steady"), 0, 13),
        ("equivalence", ("two-humped", "steady"), 0, 11),
        ("equivalence", ("two-humped", "steady"), 0, 12),
        ("unpaired difference", ("bell", "steady"), 0, 4),
        ("unpaired difference", ("bell", "steady"), 0, 7),
    ],
)
def test_a_verdict_is_seldom_false_where_rank_tests_err_most(kind, shapes, correlation, seeds):
    assert is_seldom_false(error_rates.Case(kind, shapes, correlation), seeds, trials=2000)


@pytest.mark.long
@pytest.mark.parametrize("seeds", error_rates.COUNTS)
@pytest.mark.parametrize("kind", error_rates.KINDS)
def test_a_verdict_between_a_steady_arm_and_an_erratic_one_is_seldom_false(kind, seeds):
    assert is_seldom_false(error_rates.Case(kind, ("two-humped", "steady")), seeds, trials=1000)


@pytest.mark.parametrize("kind", error_rates.KINDS)
@pytest.mark.parametrize("seeds", [7, 10])
def test_the_simulation_skips_only_studies_without_a_verdict(kind, seeds, monkeypatch):
    claims, case = ("higher", "lower", "equivalent"), error_rates.Case(kind, ("bell", "skewed"))
    difference = 1.2 if "trend" not in kind else 0.3
    quick = error_rates.share_of(claims, case, seeds, 40, difference)
    monkeypatch.setattr(error_rates, "_may_be_above", lambda a, *_: np.ones(len(a), bool))
    assert error_rates.share_of(claims, case, seeds, 40, difference) == quick


def test_a_steady_arm_does_not_pass_for_higher_where_mann_and_whitney_alone_would_say_so():
    steady, erratic = np.arange(10) / 100, [-8, -7, -6, -5, -4, -3, -2, -1, 5, 6]
    assert stats.mannwhitneyu(steady, erratic, method="exact").pvalue < 0.025
    assert normpot.compare(steady, erratic, paired=False)["verdict"] == "inconclusive"


def test_power_for_a_plain_shift_is_near_a_t_tests():
    # The paired t-test's is 0.67 here.
    case = error_rates.Case("difference", ("bell", "bell"))
    assert error_rates.share_of(["higher"], case, 10, 500, 1.2) >= 0.6
