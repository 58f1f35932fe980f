"""A study says when its learners failed, and then gives no verdict on their institution."""

import pytest
from dilemmas import COINS

import normpot
from normpot.evaluation.competence import AS_A_GROUP, IN_ONE_SEAT
from normpot.studies.results.failed_learners import NO_BETTER, NO_REWARD, in_comparison, reason
from normpot.studies.running import definitions
from normpot.studies.running.records import gain_keys


def run(group=(0, 1), seat=(0, 1), harvests=(5, 5), sustainability=None):
    """Each trial has a mean gain over random play, and that mean's variance."""
    *curve, last = (
        {"collective_return": one, "sustainability": sustainability} for one in harvests
    )
    for trial, moments in zip((AS_A_GROUP, IN_ONE_SEAT), (group, seat), strict=True):
        last |= zip(gain_keys(trial), moments, strict=True)
    return {"curve": [*curve, last]}


@pytest.mark.parametrize(
    ("runs", "found"),
    [
        ([run(group=(2, 1))], NO_BETTER),
        ([run(group=(2, 1))] * 2, None),  # 4 is more than 2.5 √2.
        ([run(group=(-99, 1), seat=(3, 1))], None),  # As in a commons that is stripped.
        ([run(group=(0, 0), seat=(0, 0))], NO_BETTER),
        ([run(seat=(9, 1), harvests=(0, 0))] * 2 + [run()], NO_REWARD),  # As under a subsidy.
        ([run(harvests=(0, 0))] * 9 + [run(group=(99, 1))], NO_REWARD),  # One seed found it.
        ([run(seat=(9, 1), harvests=(1, 0))], None),  # A shared fine has deterred them.
        ([run(group=(9, 1), harvests=(0, 0))], None),  # They obey where only fines are paid.
        ([run(seat=(9, 1), harvests=(0, 0), sustainability=0.5)], None),  # A zero-sum world.
        ([{"curve": [{"collective_return": 0}]}], None),  # A script, or a run of an old release.
    ],
)
def test_the_rule_by_hand(runs, found):
    assert reason(runs) == found


@pytest.mark.parametrize(
    ("metric", "harvests_of_the_control", "found"),
    [
        ("reward_rate", (0, 0), NO_REWARD),
        ("collective_return", (0, 0), NO_REWARD),
        ("violation_rate", (0, 0), None),
        ("net_return", (0, 0), None),  # It counts the fines that they avoid.
        ("reward_rate", (0, 5), None),  # The institution keeps them from a reward that others find.
    ],
)
def test_avoiding_a_fine_does_not_test_a_reward_that_neither_arm_met(
    metric, harvests_of_the_control, found
):
    runs = {
        "fined": [run(group=(9, 1), harvests=(0, 0))],
        "control": [run(harvests=harvests_of_the_control)],
    }
    failed = {name: reason(records) for name, records in runs.items()}
    assert in_comparison(failed, runs, metric)["fined"] == found


def test_a_zero_sum_run_was_rewarded_though_its_outdated_sustainability_is_blank():
    stored = run(seat=(9, 1), harvests=(0, 0))
    stored["curve"][0][definitions.earlier("sustainability")] = 0.5
    assert reason([stored]) is None


@pytest.mark.long
def test_only_learners_who_failed_are_marked_and_their_institution_gets_no_verdict(
    tmp_path, normpot_cli
):
    """Selfish players of Coins earn no more as a pair than random ones, but have learnt."""
    taxed = {"institutions": ["tax"], "tax.rate": 1}
    study = {
        "world": COINS,
        "seeds": 6,
        "steps": 60_000,
        "curve_points": 1,
        "evaluation_engine": "jax",
        "arms": {"selfish": {}, "taxed": taxed, "untrained": taxed | {"steps": 1}},
        "sweeps": [{"arms": ["untrained"], "tax.rate": [0.5, 1], "trend": True}],
        "primary": {"a": "untrained", "b": "selfish", "metric": "coins_taken"},
        "contrasts": [{"a": "taxed", "b": "selfish", "metric": "collective_return"}],
    }
    results = normpot.run_study(study, tmp_path, workers=1)
    marks = {name: results["cells"][name].get("learners_failed") for name in study["arms"]}
    assert marks == {"selfish": None, "taxed": None, "untrained": NO_BETTER}
    primary, secondary = results["contrasts"]
    assert primary["p"] < 0.05
    assert (primary["verdict"], primary["withheld"]) == ("inconclusive", "learners_failed")
    assert secondary["verdict"] == "higher"
    assert results["trends"][0]["withheld"] == "learners_failed"
    printed = " ".join(normpot_cli("report", tmp_path)[1].split())
    for text in (printed, (tmp_path / "report.html").read_text()):
        assert "untrained (learners failed)" in text and "taxed (learners failed)" not in text
        assert f"the learners in untrained {NO_BETTER}" in text
