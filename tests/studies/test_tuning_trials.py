"""Which trials a search makes, in which direction, and what it may say of them."""

import json
import pathlib
import re
import statistics

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import normpot
from normpot.core.registry import get_world
from normpot.studies import plan, search, study, trials
from normpot.studies.design import ties
from normpot.studies.design.ranges import Range
from normpot.studies.reporting import figures, report
from normpot.studies.running.folder import StudyFolder

pytestmark = pytest.mark.usefixtures("public_goods")
LEVY = {"policy": "noop", "institutions": ["levy"], "levy.rate": {"low": 0, "high": 1}}


def design(arm, world="public_goods", **tune):
    return {
        "world": world,
        "seeds": 2,
        "curve_points": 1,
        "evaluation_engine": "jax",
        "tune": tune,
        "arms": {"a": arm, "b": {"policy": "noop"}},
        "primary": {"a": "a", "b": "b", "metric": "net_return"},
    }


@pytest.fixture
def searched(monkeypatch):
    """Tunes a study on a formula of a trial's settings, without playing."""

    def run(document, score):
        def outcome(study, tuning, cell, *runs):
            return {"values": {"net_return": score(cell.given)}}

        monkeypatch.setattr(trials, "outcome", outcome)
        return search.tuned(study.load(document), lambda cells: ({}, {}))

    return run


def tried(tuned):
    return [tuple(one["settings"].values()) for one in tuned.tuned["a"]["trials"]]


@pytest.mark.parametrize("seed", [100, 200, 300])
def test_as_many_trials_as_points_try_each_once(searched, seed):
    arm = {"epochs": {"low": 1, "high": 4}, "hidden_size": {"choices": [8, 16, 32, 64]}}
    tuned = searched(design(arm, trials=16, first_seed=seed), lambda given: given["epochs"])
    assert len(set(tried(tuned))) == 16 and not tuned.tuned["a"]["ended_early"]


def test_refused_values_cost_no_trial_and_an_early_end_is_announced(searched):
    document = design({"num_worlds": 16, "minibatches": {"low": 1, "high": 16}})
    tuned = searched(document, lambda given: given["minibatches"])
    assert sorted(tried(tuned)) == [(1,), (2,), (4,), (8,), (16,)]
    for one in (study.load(document), tuned):
        assert "ends after 5 of 16 trials" in plan.describe(one, None, 1)


def test_a_space_too_large_to_list_gets_all_its_trials_and_repeats_exactly(searched):
    arm = {"num_worlds": 16, "minibatches": {"low": 1, "high": 16}}
    arm |= {"discount": {"low": 0.5, "high": 1}, "gae_lambda": {"low": 0, "high": 1}}
    first, again = (tried(searched(design(arm), lambda given: given["discount"])) for _ in "12")
    assert first == again and len(set(first)) == 16
    assert all(16 % minibatches == 0 for minibatches, *_ in first)


def test_a_seed_gives_these_trials_under_every_optuna_that_is_allowed(searched):
    arm = {"discount": {"low": 0.5, "high": 1}, "epochs": {"low": 1, "high": 30, "log": True}}
    tuned = searched(design(arm, trials=12), lambda given: given["discount"] / given["epochs"])
    proposed = [(0.611, 1), (0.71, 4), (0.733, 1), (0.934, 27), (0.847, 1), (0.999, 1)]
    assert tried(tuned)[6:] == proposed


@settings(max_examples=40)
@given(st.floats(1e-3, 1e3), st.floats(1e-3, 30), st.booleans())
def test_a_range_lists_every_value_that_rounding_can_give(low, ratio, log):
    own = Range(low, low * (1 + ratio), log)
    values = list(own.values())
    assert values == sorted(set(values))
    assert {own.rounded(own.at(share)) for share in np.linspace(0, 1, 301).tolist()} <= set(values)


def judged(scores):
    """Judges trials that are spread evenly over one range. `scores` has a row for each."""
    trials = [
        {"settings": {"x": x}, "values": {"m": statistics.fmean(row)}, "by_seed": {"m": list(row)}}
        for x, row in enumerate(scores)
    ]
    best = max(trials, key=lambda one: one["values"]["m"])["settings"]
    space = {"x": {"low": 0, "high": len(scores) - 1, "log": False}}
    return ties.judged({"metrics": ["m"], "space": space, "trials": trials, "best": best})


@pytest.mark.parametrize(
    ("scores", "told_apart", "tied", "bound"),
    [
        ([[5], [5], [5 + 1e-7]], False, [0, 1, 2], None),
        ([[1], [2], [3]], None, [2], "high"),
        ([[10, 0], [0, 9], [4, 4]], False, [0, 1, 2], None),
        ([[103, 3], [102, 2.1], [101, 1]], True, [0], "low"),  # A seed's own luck is no noise.
        ([[0, 0], [9, 9.2], [9.2, 9], [9, 9], [9.2, 9.2]], True, [1, 2, 3, 4], None),  # A plateau.
        ([[0, 0], [3, 3.2], [6.2, 6], [9, 9], [9.2, 9.2]], True, [3, 4], "high"),
    ],
)
def test_ties_and_bounds(scores, told_apart, tied, bound):
    found = judged(scores)
    assert found["ties"]["told_apart"] is told_apart and found["ties"]["trials"] == tied
    assert found["at_bounds"].get("x") == bound


def test_trials_that_differ_only_by_noise_are_told_apart_one_time_in_twenty():
    rng = np.random.default_rng(0)
    tables = rng.normal(size=(2000, 8, 2)) + 10 * rng.normal(size=(2000, 1, 2))
    share = statistics.fmean(judged(one.tolist())["ties"]["told_apart"] for one in tables)
    assert 0.035 < share < 0.065


METRIC = "import normpot\nnormpot.metric('kept', direction={!r})(lambda t: t['kept'].sum())\n"


def test_tied_trials_are_no_optimum_and_their_folder_keeps_its_direction(
    forget_plugins, normpot_cli, monkeypatch
):
    pathlib.Path("mine.py").write_text(METRIC.format(None))
    normpot.load_plugin("mine.py")
    drawn = {}

    def only_the_trials(subject, audit):
        drawn.update(figures.tuning.every(subject))
        return drawn.items()

    monkeypatch.setattr(report.figures, "every", only_the_trials)
    document = design(LEVY, trials=4, metric="kept", direction="maximize")
    results = normpot.run_study(document, "out")
    found, words = results["tuning"]["a"], "could not be told apart"
    assert found["ties"]["told_apart"] is False and not found["at_bounds"]
    assert words in drawn["tuning-1"].axes[0].get_title()
    page = pathlib.Path("out/report.html").read_text()
    assert f"The trials {words}" in page and "best of" not in page and "bound of" not in page
    assert any(f"no optimum: its 4 trials with a score {words}" in one for one in results["notes"])

    # A folder from before directions were asked for and ties were judged.
    stored, manifest = pathlib.Path("out/study.toml"), StudyFolder(pathlib.Path("out"))
    stored.write_text(re.sub("direction = .*", "", stored.read_text()))
    old = manifest.read("study.json")
    for entry in (old["tuning"]["a"], *old["tuning"]["a"]["trials"]):
        for key in ("ties", "ended_early", "by_seed"):
            entry.pop(key, None)
    pathlib.Path("out/study.json").write_text(json.dumps(old))
    again = manifest.study()
    assert again.tuned["a"]["best"] == found["best"] and again.tuning.goals == {"kept": "maximize"}
    assert normpot_cli("audit", "out", "--dry-run")[0] == 0


@pytest.mark.parametrize("direction", ["minimize", "maximize", None])
def test_a_users_metric_declares_its_direction_or_the_study_asks(forget_plugins, direction):
    pathlib.Path("mine.py").write_text(METRIC.format(direction))
    normpot.load_plugin("mine.py")
    assert ("kept" in get_world("normative_harvest").measures.groups.costs) == (
        direction == "minimize"
    )
    for metric in ("kept", "kept_auc"):
        if direction:
            assert study.load(design(LEVY, metric=metric)).tuning.goals == {metric: direction}
        else:
            with pytest.raises(normpot.InputError, match=f"{metric} better. Set direction.*@norm"):
                study.load(design(LEVY, metric=metric))
    told = study.load(design(LEVY, metric="kept", direction="maximize"))
    assert told.tuning.goals == {"kept": "maximize"}
    with pytest.raises(normpot.InputError, match="did you mean 'minimize'"):
        normpot.metric("other", direction="minimise")


def test_of_a_users_world_only_the_score_and_the_common_metrics_have_a_direction(forget_plugins):
    pathlib.Path("mine.py").write_text(
        "import normpot, public_goods as game\n"
        "own = dict.fromkeys(['won', 'thefts', 'peace', 'apples_eaten'], normpot.Metric('Mine.'))\n"
        "rules = normpot.Rules(game.PublicGoodsConfig, normpot.JaxRules(game.PublicGoods))\n"
        "world = normpot.World('Mine.', rules, measures=normpot.Measures(own, score='won'))\n"
        "normpot.register('mine')(world)\n"
    )
    normpot.load_plugin("mine.py")
    for metric, direction in [("won", "maximize"), ("equality", "maximize"), ("burnt", "minimize")]:
        assert study.load(design(LEVY, "mine", metric=metric)).tuning.goals == {metric: direction}
    for metric in ("thefts", "peace", "apples_eaten"):
        with pytest.raises(normpot.InputError, match=f"is more or less {metric} better"):
            study.load(design(LEVY, "mine", metric=metric))
