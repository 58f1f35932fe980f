"""Whether a result has settled, and the ladder of budgets, on the game in `plateau.py`."""

import csv
import json
import sys

import commands
import pytest
import tomli_w

import normpot
from normpot.core import plugins, registry
from normpot.studies import runner, study
from normpot.studies.audit.run import Audit
from normpot.studies.reporting import answer, report
from normpot.studies.reporting import audit as in_words
from normpot.studies.running import pools
from normpot.training import loop

NEVER = 1e9


@pytest.fixture(scope="module", autouse=True)
def plateau():
    plugins.load(commands.HERE / "plateau.py")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "local_pool", lambda _, seconds: pools.ThisProcess(seconds))
        yield
    registry.remove_plugin("plateau")
    del sys.modules["plateau"]


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(report.figures, "every", lambda *_: ())


@pytest.fixture
def trained(monkeypatch):
    """Lists the budget and the seed of each run that is trained."""
    runs, train = [], loop.train

    def noted(batch, callbacks=()):
        if len(callbacks) > 1:  # A smoke test has one.
            runs.extend((run.steps, run.seed) for run in batch)
        return train(batch, callbacks)

    monkeypatch.setattr(loop, "train", noted)
    return runs


def design(steps, a=None, metric="collective_return", margin=None, **others):
    """Arm a is at p = steps / 1,000, and arm b stays at 0."""
    return {
        "world": "hunt",
        "agent": "creeper",
        "seeds": 6,
        "steps": steps,
        "curve_points": 1,
        "curve_episodes": 60,
        "evaluation_episodes": 60,
        "set": {"institutions": ["warden"]},
        "arms": {"a": a or {}, "b": {"escape": NEVER}},
        "primary": {"a": "a", "b": "b", "metric": metric} | ({"margin": margin} if margin else {}),
    } | others


def primary(folder, *args, **kwargs):
    return normpot.run_study(design(*args, **kwargs), folder)["contrasts"][0]


def open_changes(row):
    return {(one["kind"], one["arm"]) for one in row["changes"] if one["status"] != "within"}


def test_conduct_that_moves_on_a_plateau_withholds_equivalence(tmp_path, normpot_cli):
    """From 100 frames to 400 the reward goes from 40 to 44, and the hunts from 4 to 16."""
    (tmp_path / "s.toml").write_text(tomli_w.dumps(design(400, margin=10)))
    status, output, _ = normpot_cli("study", tmp_path / "s.toml", "--out", out := tmp_path / "out")
    (row,) = json.loads((out / "results.json").read_text())["contrasts"]
    assert (row["settled"], row["verdict"], row["withheld"]) == (False, "inconclusive", "unsettled")
    assert open_changes(row) == {("conduct", "a")} and status == 0
    assert [(one["steps"], round(one["a"] / 4)) for one in row["by_budget"]] == [
        (100, 10),
        (400, 11),
    ]
    first_sentence = " ".join(output.split("\n", 1)[1].split()).split(". ")[0]
    assert first_sentence.endswith("after 400 frames, and still changing")
    page = (out / "report.html").read_text()
    assert "after 400 frames, and still changing.</strong>" in page
    assert "hunts in a went from" in page and (out / "figures" / "budget.png").exists()
    with (out / "runs.csv").open() as runs, (out / "curves.csv").open() as curves:
        assert len(list(csv.DictReader(runs))) == 12 == len(list((out / "runs").iterdir()))
        assert {row["steps"] for row in csv.DictReader(curves)} == {"0", "400"}
    assert len(list((out / "budgets" / "runs").iterdir())) == 10


def test_it_is_unsettled_during_the_escape_and_settled_after_it(tmp_path, undrawn):
    during, after = (primary(tmp_path / str(steps), steps) for steps in (1600, 6400))
    assert (during["verdict"], during["settled"]) == ("higher", False)
    assert open_changes(during) == {("level", "a"), ("conduct", "a"), ("effect", None)}
    assert (after["verdict"], after["settled"], open_changes(after)) == ("higher", True, set())
    assert [one["typical_difference"] for one in after["by_budget"]] == [160, 160]


def test_a_study_with_a_quarter_of_the_budget_lends_the_runs_of_the_check(
    tmp_path, undrawn, trained
):
    afresh = primary(tmp_path / "afresh", 1600)
    primary(tmp_path / "short", 400)
    trained.clear()
    reused = normpot.run_study(design(1600), tmp_path / "long", reuse=tmp_path / "short")
    assert {steps for steps, _ in trained} == {1600}
    assert reused["contrasts"][0] == afresh
    with pytest.raises(normpot.InputError, match="has no trained run"):
        normpot.run_study(design(800), tmp_path / "other", reuse=tmp_path / "long")


def test_conduct_that_grows_from_almost_nothing_is_a_change(tmp_path, undrawn):
    """The hunts go from 1 to 4, which is little beside the 20 of random play."""
    row = primary(tmp_path, 400, {"escape": 4000}, margin=10)
    assert (row["withheld"], open_changes(row)) == ("unsettled", {("conduct", "a")})


@pytest.mark.parametrize(("margin", "level"), [(None, 30), (10, 30), (50, 50)])
def test_a_heavy_loss_before_training_widens_no_margin_beyond_the_contrasts(
    tmp_path, undrawn, margin, level
):
    """Random players lose about 35,000 here, and trained ones earn 200 or 40."""
    document = design(6400, margin=margin)
    document["set"] |= {"muddle": 1000}
    document["arms"]["b"] = {"luck": 0}
    (row,) = normpot.run_study(document, tmp_path)["contrasts"]
    margins = {one["metric"]: one["margin"] for one in row["changes"] if one["arm"] == "a"}
    assert margins["collective_return"] == pytest.approx(level)
    assert max(margins.values()) <= 0.4 * 200


def test_learners_who_failed_under_an_institution_have_not_settled(tmp_path, undrawn):
    """They never hunt, and so earn less than random players, together and alone."""
    document = design(400, {"escape": NEVER, "institutions": ["warden"]}) | {"set": {}}
    (row,) = normpot.run_study(document, tmp_path)["contrasts"]
    assert not open_changes(row) and (row["withheld"], row["settled"]) == ("learners_failed", False)
    assert row["not_checked"] == "the learners in a end no better off than random players"


def test_a_trend_among_scripts_is_qualified_only_if_they_meet_learners(tmp_path, undrawn):
    arms = ["among", "alone"]
    sweep = {"episode_timesteps": [2, 3, 4], "arms": arms, "trend": [{"a": arm} for arm in arms]}
    document = design(400, pilot_seeds=0, sweeps=[sweep], curve_episodes=4, evaluation_episodes=4)
    document["arms"]["among"] = {"policy": "random", "num_focal": 1, "background": ["arm:a"]}
    document["arms"]["alone"] = {"policy": "random"}
    rows = normpot.run_study(document, tmp_path)["trends"]
    assert {row["a"]: row.get("settled") for row in rows} == {"among": False, "alone": None}


def test_a_trend_in_a_final_value_says_that_more_training_may_change_it(tmp_path, undrawn):
    sweep = {"escape": [400, 800, 1600], "trend": True}
    document = design(400, pilot_seeds=0, sweeps=[sweep], curve_episodes=4, evaluation_episodes=4)
    document["arms"]["b"] = {"luck": 0}
    rows = normpot.run_study(document, tmp_path)["trends"]
    assert rows and all("More training may change that." in answer.trend(row) for row in rows)


def test_a_few_seeds_that_escape_are_a_change(tmp_path, undrawn):
    row = primary(tmp_path, 1600, {"luck": 0.2}, seeds=15, pilot_seeds=15)
    level = next(one for one in row["changes"] if (one["kind"], one["arm"]) == ("level", "a"))
    assert (level["low"], level["high"], level["status"]) == (0, 0, "unclear")


def test_a_script_among_learners_has_their_budget(tmp_path, undrawn):
    document = design(1600)
    for arm in "ab":
        among = {"policy": "random", "num_focal": 1, "background": [f"arm:{arm}"]}
        document["arms"][f"among {arm}"] = among
    document["primary"] |= {"a": "among a", "b": "among b"}
    (row,) = normpot.run_study(document, tmp_path)["contrasts"]
    assert row["settled"] is False and ("level", "among a") in open_changes(row)


def test_arms_that_have_both_stopped_are_equivalent(tmp_path, undrawn):
    row = primary(tmp_path, 400, {"escape": NEVER / 2}, margin=10)
    assert (row["verdict"], row["settled"]) == ("equivalent", True)


@pytest.mark.parametrize(
    ("changes", "why"),
    [
        ({"seeds": 4}, "5 seeds"),
        ({"pilot_seeds": 0}, "5 seeds"),
        ({"steps": 10}, "so few updates"),
        ({"steps": 3}, "cannot train for a quarter"),
    ],
)
def test_absence_of_evidence_is_not_settled(tmp_path, undrawn, changes, why):
    results = normpot.run_study(design(400, {"escape": NEVER / 2}) | changes, tmp_path)
    row = results["contrasts"][0]
    assert row["settled"] is False and why in row["not_checked"]
    assert answer.headline(results).endswith("and perhaps still changing.")


def test_learners_whom_training_never_moved_have_not_settled(tmp_path, undrawn):
    document = design(1280, agent="ppo") | {"arms": {"a": {"entropy_cost": 0.1}, "b": {}}}
    document["set"] |= {"learning_rate": 0, "num_worlds": 4}
    (row,) = normpot.run_study(document, tmp_path)["contrasts"]
    assert not open_changes(row) and not row["settled"] and "before training" in row["not_checked"]


def test_learners_who_beat_random_players_have_moved_however_wide_the_margin(tmp_path, undrawn):
    """A far richer arm widens the margin in the same way."""
    document = design(32_000, agent="ppo") | {"arms": {"a": {"entropy_cost": 0.02}, "b": {}}}
    document["set"] |= {"num_worlds": 4}
    document |= {"level_margin": 1, "conduct_margin": 1}
    (row,) = normpot.run_study(document, tmp_path)["contrasts"]
    assert row["settled"] and "not_checked" not in row


@pytest.mark.parametrize(
    ("margins", "settled"),
    [
        ({}, False),
        ({"conduct_margin": 0.9}, True),
        ({"conduct_margin": 0.9, "level_margin": 0.01}, False),
    ],
)
def test_each_margin_has_its_effect(tmp_path, undrawn, margins, settled):
    assert primary(tmp_path, 400, margin=10, **margins)["settled"] is settled


def test_the_speed_of_learning_and_scripts_are_exempt(tmp_path, undrawn, trained):
    document = design(400, metric="collective_return_auc")
    document["arms"] |= {"c": {"policy": "noop"}, "d": {"policy": "random"}}
    document["contrasts"] = [{"a": "c", "b": "d", "metric": "collective_return"}]
    rows = normpot.run_study(document, tmp_path)["contrasts"]
    assert [(row["settled"], row["by_budget"]) for row in rows] == [(None, [])] * 2
    assert {steps for steps, _ in trained} == {400}


def test_a_learner_against_a_script_is_judged_by_its_own_runs(tmp_path, undrawn):
    document = design(6400) | {"arms": {"a": {}, "b": {"policy": "noop"}}}
    (row,) = normpot.run_study(document, tmp_path)["contrasts"]
    assert row["settled"] and {one["arm"] for one in row["changes"]} == {"a", None}


def test_pilots_find_the_budget_before_the_studys_seeds_run_and_a_raise_keeps_them(
    tmp_path, trained, normpot_cli
):
    results = normpot.run_study(design(400, max_steps=1600), tmp_path)
    assert results["pilots"] == {"steps": 1600, "settled": False}
    is_own = [seed < 6 for _, seed in trained]
    assert is_own == sorted(is_own) and {steps for steps, seed in trained if seed < 6} == {
        400,
        1600,
    }

    trained.clear()
    results = normpot.run_study(design(400, max_steps=10**6), tmp_path)
    (row,) = results["contrasts"]
    assert results["pilots"] == {"steps": 6400, "settled": True} and row["settled"]
    assert {steps for steps, _ in trained} == {6400}  # Its own runs of 1,600 are now the shorter.
    assert [one["steps"] for one in row["by_budget"]] == [100, 400, 1600, 6400]
    assert results["cells"]["a"]["recipe"]["steps"] == 6400 and row["typical_difference"] == 160
    assert "changed after results had been written" in (tmp_path / "report.html").read_text()

    trained.clear()
    assert normpot.run_study(design(400, max_steps=10**6), tmp_path) == results and not trained
    assert Audit.of(tmp_path, ["budget"]).study.cells["a"].experiment.steps == 6400


def test_an_interrupted_ladder_goes_on_to_the_same_results(tmp_path, undrawn, trained, monkeypatch):
    document = design(1600, max_steps=5000, pilot_seeds=5)
    whole, count, train = normpot.run_study(document, tmp_path / "a"), len(trained), loop.train
    assert [one["steps"] for one in whole["contrasts"][0]["by_budget"]] == [400, 1250, 1600, 5000]

    def interrupted(*args):
        if len(trained) == count + 25:
            raise KeyboardInterrupt
        return train(*args)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop, "train", interrupted)
        normpot.run_study(document, tmp_path / "b")
    assert normpot.run_study(document, tmp_path / "b") == whole and len(trained) == 2 * count


def test_the_plan_gives_the_least_and_the_most_time(tmp_path, normpot_cli):
    (tmp_path / "s.toml").write_text(tomli_w.dumps(design(10**6)))
    plan = normpot_cli("study", tmp_path / "s.toml", "--dry-run", "--set", "max_steps=1e8")[1]
    assert "1,000,000, 4,000,000, 16,000,000, 64,000,000, 100,000,000" in plan
    least, most = (
        int(line.split("about ")[1].split()[0].replace(",", ""))
        for line in plan.splitlines()
        if line.startswith("At the")
    )
    assert most > 20 * least


@pytest.mark.parametrize(
    ("document", "words"),
    [
        (design(400, max_steps=399), "at least the first budget"),
        (design(400, metric="collective_return_auc", max_steps=800), "speed of learning"),
        (design(400, max_steps=800, policy="noop"), "no arm of the primary contrast"),
        (design(400, max_steps=800, sweeps=[{"steps": [10, 20]}]), "budgets of its own"),
        (design(400, {"max_steps": 800}), "for the whole study"),
        (design(400, pilot_seeds=3), "at least 5"),
        (design(400, pilot_seeds=0, max_steps=800), "at least 5"),
        (design(400, level_margin=0), "above 0"),
    ],
)
def test_what_cannot_work_is_refused(document, words):
    with pytest.raises(normpot.InputError, match=words):
        study.load(document)


def test_a_margin_cannot_be_changed_once_results_are_known(tmp_path, undrawn):
    primary(tmp_path, 40, seeds=1)
    with pytest.raises(normpot.InputError, match="margins of settling differ"):
        primary(tmp_path, 40, seeds=1, conduct_margin=0.8)


def test_tuning_goes_on_while_a_trial_that_is_behind_is_still_changing(tmp_path):
    """The quick learner has 61 at once. The slow one has 44 at 400 frames, and later 200."""
    arm = {"escape": {"choices": [10, 1000, NEVER]}}
    short = design(400, arm, seeds=1, tune={"trials": 3})
    assert normpot.run_study(short, tmp_path)["tuning"]["a"]["best"] == {"escape": 10}
    results = normpot.run_study(short | {"max_steps": 10**5, "pilot_seeds": 5}, tmp_path)
    found = results["tuning"]["a"]
    assert (found["best"], found["steps"]) == ({"escape": 1000}, 6400)
    assert [one["steps"] for one in found["shorter"]] == [400, 1600]
    assert [one["steps"] for one in results["contrasts"][0]["by_budget"]] == [1600, 6400]
    assert results["arms"]["a"]["collective_return"]["mean"] == 200
    assert "went on to 6,400 frames" in (tmp_path / "report.html").read_text()


def test_tuning_goes_on_while_a_trials_conduct_grows_from_almost_nothing(tmp_path, undrawn):
    """The slow learner's hunts go from 1 to 4 by 400 frames, and it has 200 by 6,400."""
    arm = {"escape": {"choices": [10, 4000, NEVER]}}
    document = design(400, arm, seeds=1, tune={"trials": 3}, max_steps=6400, pilot_seeds=5)
    assert normpot.run_study(document, tmp_path)["tuning"]["a"]["best"] == {"escape": 4000}


@pytest.mark.parametrize(("steps", "is_early"), [(1600, True), (6400, False)])
def test_a_schelling_check_that_finds_nothing_says_if_that_is_too_early(
    tmp_path, undrawn, steps, is_early
):
    """Nobody gains by staying at home, so there is no greed and no fear at any budget."""
    results = normpot.run_study(design(steps), tmp_path)
    found = Audit.of(tmp_path, ["schelling"]).run(runner.Resources())
    said = " ".join(in_words.sentences(results, found))
    assert ("no dilemma is shown so far" in said) == is_early == ("neither greed" not in said)


def test_tuning_carries_a_spread_of_trials_that_tie(tmp_path, undrawn):
    arm = {"escape": {"low": 5000, "high": 5e7, "log": True}}
    document = design(100, arm, seeds=1, tune={"trials": 9}, max_steps=6400, pilot_seeds=5)
    found = normpot.run_study(document, tmp_path)["tuning"]["a"]
    carried = sorted(one["settings"]["escape"] for one in found["trials"])
    assert len(found["shorter"][0]["trials"]) == 9 and len(carried) == 5
    assert (carried[0], carried[-1], found["best"]["escape"]) == (5000, 5e7, 5000)


@pytest.mark.parametrize(("slower", "outcome"), [(16, "unsettled"), (10**6, "fails")])
def test_an_audit_fails_only_learners_who_have_stopped_changing(tmp_path, undrawn, slower, outcome):
    results = normpot.run_study(design(6400, {"slower_apart": slower}), tmp_path)
    found = Audit.of(tmp_path, ["networks"]).run(runner.Resources())
    assert found["checks"]["networks"]["outcome"] == outcome
    assert ("too early to tell" in in_words.sentences(results, found)[0]) == (
        outcome == "unsettled"
    )


@pytest.mark.long
def test_an_audit_raises_the_budget_of_each_check_by_itself(tmp_path, undrawn, normpot_cli):
    normpot.run_study(design(6400, {"slower_apart": 4}, pilot_seeds=5), tmp_path)
    command = "audit", tmp_path, "--only", "networks,budget,deviation", "--max-steps", "110000"
    assert "At the most" in normpot_cli(*command, "--dry-run")[1]
    assert normpot_cli(*command)[0] == 0
    found = json.loads((tmp_path / "audit.json").read_text())
    networks, budget = found["checks"]["networks"], found["checks"]["budget"]
    assert (networks["outcome"], networks["pilots"]["steps"]) == ("holds", 25600)
    assert (budget["outcome"], budget["steps"]) == ("holds", [6400, 25600])
    assert found["deviation"]["a"]["pilots"]["steps"] == 6400


@pytest.mark.long
def test_a_deviator_that_is_still_learning_is_not_said_to_gain_nothing(tmp_path, undrawn):
    """Among hunters a deviator earns 10 + 40 p, and one that starts afresh has not got there."""
    document = design(1600)
    normpot.run_study(document, tmp_path)
    found = Audit.of(tmp_path, ["deviation"]).run(runner.Resources())["deviation"]
    assert [in_words.kind_of_gain(found[arm]) for arm in "ab"] == ["unsettled", "no gain shown"]


def test_two_outcomes_are_told_with_the_share_of_the_better(tmp_path, undrawn):
    results = normpot.run_study(design(6400, {"luck": 0.5}, seeds=10, pilot_seeds=0), tmp_path)
    (found,), values = results["two_outcomes"], results["arms"]["a"]["collective_return"]["seeds"]
    assert (found["arm"], found["lower"], found["higher"], found["better"]) == (
        "a",
        40,
        200,
        "higher",
    )
    assert 0 < found["low"] < found["share"] == values.count(200) / 10 < found["high"] < 1
    assert f"{values.count(200)} of 10 reached the better one" in answer.stability(results)
