"""`[tune]`, on a public-goods game whose best settings are known. See `public_goods.py`."""

import csv
import json

import commands
import in_process
import pytest
import tomli_w
from hypothesis import given
from hypothesis import strategies as st

import normpot
from normpot.studies import runner, search, study
from normpot.studies.design.ranges import Range
from normpot.studies.reporting import report
from normpot.studies.results import analysis
from normpot.studies.running import batching, execution, tasks
from normpot.studies.running.folder import StudyFolder

pytestmark = pytest.mark.usefixtures("public_goods")
AMOUNT = {"low": 0.05, "high": 8, "log": True}
LEVY = {"policy": "noop", "institutions": ["levy"], "levy.rate": {"low": 0, "high": 1}}


def design(a, b=None, **tune):
    return {
        "world": "public_goods",
        "seeds": 6,
        "steps": 20_000,
        "curve_points": 1,
        "tune": tune,
        "arms": {"a": a, "b": b or {"policy": "noop"}},
        "primary": {"a": "a", "b": "b", "metric": "net_return"},
    }


def in_memory(cells):
    """Runs as a study would, without a folder."""
    return {run.name: in_process.record(run, own) for run, own in tasks.runs_of(cells).items()}, {}


def test_it_finds_the_least_fine_that_suffices(tmp_path, monkeypatch):
    """Above 0.5 all give, and the group has 80 less 8 for each unit of the fine."""
    monkeypatch.setattr(report.figures, "every", lambda *_: ())
    arm = {"institutions": ["patrol"], "patrol.upkeep": 0.2, "patrol.amount": AMOUNT}
    document = design(arm, trials=16, seeds=1) | {"steps": 60_000}
    trials = search.like_the_trials(study.load(document))["a"]
    assert len(trials) == 16 and len({batching.shape(cell.experiment) for cell in trials}) == 1
    results = normpot.run_study(document, tmp_path)
    found = results["tuning"]["a"]
    best = found["best"]["patrol.amount"]
    assert 0.5 < best < 0.9 and len(found["trials"]) == 16 and not found["at_bounds"]
    assert results["arms"]["a"]["net_return"]["mean"] == pytest.approx(80 - 8 * best, rel=0.03)
    assert results["cells"]["a"]["seeds"] == list(range(6)) and found["seeds"] == [1_000_000]
    assert results["cells"]["a"]["recipe"]["config"]["patrol.amount"] == best
    assert StudyFolder(tmp_path).study().cells["a"].given["patrol.amount"] == best
    with (tmp_path / "runs.csv").open() as file:
        assert float(next(csv.DictReader(file))["patrol.amount"]) == best


def test_two_metrics_give_a_front_whose_ends_are_confirmed(tmp_path):
    """At a rate r the group has 50 − 5 r, and is most equal at r = 6/7."""
    document = design(LEVY, trials=12, metric=["net_return", "equality"])
    results = normpot.run_study(document, tmp_path)
    found = results["tuning"]["a"]
    fairest = found["other_end"]["settings"]["levy.rate"]
    assert found["best"] == {"levy.rate": 0} and fairest == pytest.approx(6 / 7, abs=0.06)
    rates = [one["settings"]["levy.rate"] for one in found["trials"]]
    assert {k for k, rate in enumerate(rates) if rate <= 0.8} <= set(found["front"])
    assert rates.index(1) not in found["front"]
    cost, gain = found["contrasts"]
    assert (cost["a"], cost["verdict"], gain["verdict"]) == ("a (best equality)", "lower", "higher")
    assert cost["difference"] == pytest.approx(-5 * fairest) and gain["difference"] > 0.1
    page = (tmp_path / "report.html").read_text()
    assert found["at_bounds"] == {"levy.rate": "low"} and "lies at the low bound" in page
    assert (tmp_path / "figures" / "tuning-1-front.png").exists() and "Tuning: a" in page


def test_a_direction_choices_whole_numbers_and_a_range_for_all_arms():
    document = design({"institutions": ["levy"]}, {"institutions": ["levy", "lottery"]}, trials=6)
    document["tune"]["direction"] = "minimize"
    ranges = {"levy.rate": {"choices": [0, 1, 0.5]}, "lottery.ticket": {"low": 1, "high": 9}}
    document["set"] = {"policy": "noop", **ranges}
    found = search.tuned(study.load(document), in_memory).tuned
    assert found["a"]["best"] == {"levy.rate": 1} and len(found["b"]["trials"]) == 6
    assert all(type(one["settings"]["lottery.ticket"]) is int for one in found["b"]["trials"])


@pytest.mark.long
def test_arms_that_are_tuned_over_nothing_seldom_differ_though_their_best_trials_flatter():
    verdicts, flattery = [], 0
    for number in range(50):
        a, b = (
            {"institutions": ["lottery"], "lottery.ticket": {"low": low, "high": low + 999}}
            for low in (0, 1000)
        )
        document = design(a, b, trials=4, seeds=1) | {"first_seed": 10 * number}
        document["set"] = {"policy": "noop", "evaluation_episodes": 1, "curve_episodes": 1}
        tuned = search.tuned(study.load(document), in_memory)
        results = analysis.judged(
            tuned, tuned.questions[tuned.primary], in_memory(tuned.cells.values())[0]
        )
        verdicts.append(results["contrasts"][0]["verdict"])
        best = max(one["values"]["net_return"] for one in tuned.tuned["a"]["trials"])
        flattery += best > results["arms"]["a"]["net_return"]["mean"]
    assert verdicts.count("inconclusive") >= 47 and flattery > 37


@pytest.mark.slow
def test_it_repeats_with_other_workers_and_after_an_interruption(tmp_path, monkeypatch):
    document = design(LEVY | {"policy": "random"}, trials=9, metric="equality")
    (tmp_path / "study.toml").write_text(tomli_w.dumps(document))
    words = "study", tmp_path / "study.toml", "--plugin", commands.PUBLIC_GOODS
    commands.run(*words, "--out", tmp_path / "whole", "--workers", 2)
    execute, calls = execution.execute, []

    def interrupted(*arguments):
        calls.append(1)
        if len(calls) == 13:
            raise KeyboardInterrupt
        return execute(*arguments)

    monkeypatch.setattr(execution, "execute", interrupted)
    with pytest.raises(KeyboardInterrupt):
        normpot.run_study(tmp_path / "study.toml", tmp_path / "broken")
    results = normpot.run_study(tmp_path / "study.toml", tmp_path / "broken")
    assert results == commands.results(tmp_path / "whole")
    assert len(calls) == 1 + len(list((tmp_path / "whole").rglob("run.json")))
    assert not runner.pending(
        StudyFolder(tmp_path / "whole").study(), StudyFolder(tmp_path / "whole")
    )
    with pytest.raises(normpot.InputError, match=r"its ranges or its \[tune\] differ"):
        normpot.run_study(design(LEVY | {"policy": "random"}, trials=8), tmp_path / "whole")


def test_a_trial_that_fails_by_accident_stops_the_search_and_one_that_diverges_does_not():
    def failing(error):
        def complete(cells):
            spoilt = (cell for cell in cells if cell.given["levy.rate"] == 0)
            names = [cell.experiment.run_name(cell.seeds[0]) for cell in spoilt]
            return in_memory(cells)[0], {(name, "run"): error for name in names}

        return search.tuned(study.load(design(LEVY, trials=4)), complete)

    with pytest.raises(normpot.InputError, match=r"levy.rate=0\) failed: its worker died"):
        failing("its worker died")
    assert failing("training diverged; lower it").tuned["a"]["best"]["levy.rate"] > 0


@pytest.mark.parametrize(
    ("arm", "tune", "said"),
    [
        ({"levy.rate": {"low": 1, "high": 0}}, {}, "levy.rate: low (1) must be below high (0)"),
        ({"levy.rate": {"low": 0, "hihg": 1}}, {}, "a range needs low and high"),
        ({"levy.rate": {"low": 0, "high": 1, "log": True}}, {}, "needs low to be above 0"),
        ({"levy.rate": {"choices": [1]}}, {}, "two or more different values"),
        ({"levy.rate": {"choices": [1, "much"]}}, {}, "rate must be a number"),
        ({"levy.rat": {"low": 0, "high": 1}}, {}, "did you mean 'levy.rate'"),
        ({"learning_rat": {"low": 0, "high": 1}}, {}, "did you mean 'learning_rate'"),
        ({"discount": {"low": 0, "high": 2}}, {}, "discount must be a number from 0 to 1"),
        ({"shared_weights": {"low": 0, "high": 1}}, {}, "must be true or false"),
        ({"steps": {"low": 1, "high": 9}}, {}, "steps: it is the same in every trial"),
        ({"tax.rate": {"low": 0, "high": 1}}, {}, "no arm has a range that reaches it"),
        ({}, {"trials": 4}, "no arm has a range"),
        (LEVY, {"trials": 10**6}, "trials must be a whole number from 2 to 1,000"),
        (LEVY, {"trails": 4}, "did you mean 'trials'"),
        (LEVY, {"metric": "net_retrun"}, "did you mean 'net_return'"),
        (LEVY, {"metric": ["peace", "equality", "burnt"]}, "one or two"),
        (LEVY | {"ego_index": {"low": 0, "high": 2}}, {}, "cannot be searched for a"),
        (LEVY, {"metric": "transferred"}, "is more or less transferred better?"),
        (LEVY, {"first_seed": 5}, "its seeds are also those of a"),
    ],
)
def test_a_faulty_search_gets_one_line_and_writes_nothing(tmp_path, refusal, arm, tune, said):
    document = design({"institutions": ["levy"]} | arm, **tune)
    (tmp_path / "study.toml").write_text(tomli_w.dumps(document))
    assert said in refusal("study", tmp_path / "study.toml", "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_plan_names_the_search_and_set_changes_it(normpot_cli):
    status, plan, _ = normpot_cli("study", "commons-best", "--dry-run", "--set", "tune.trials=5")
    assert status == 0 and "tax is first tuned over tax.rate, to maximize net_return: 5 tr" in plan


@given(st.floats(1e-9, 1e6), st.floats(1e-6, 1e6), st.floats(0, 1), st.booleans())
def test_a_rounded_value_stays_in_its_range_and_near_its_place(low, ratio, share, log):
    own = Range(low, low * (1 + ratio), log)
    value = own.rounded(own.at(share))
    assert own.low <= value <= own.high and own.share(value) == pytest.approx(share, abs=0.02)
    assert json.loads(json.dumps(value)) == value


def test_no_cell_is_left_with_the_first_value_of_a_range():
    later = {"evaluate": {"institutions": ["patrol"]}}
    document = design({"institutions": ["patrol"]}, later) | {"set": {"patrol.amount": AMOUNT}}
    with pytest.raises(normpot.InputError, match="patrol.amount is a range, but cannot be .* b"):
        study.load(document)
    strangers = {"evaluate": {"num_focal": 2, "background": "arm:a+9"}}
    document["arms"] = {"a": {"institutions": ["patrol"], **strangers}, "b": {}}
    for cell in search.like_the_trials(study.load(document))["a"][:2]:
        assert cell.config.seating.background[0].experiment == cell.experiment
