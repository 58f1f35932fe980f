"""The audit, on a public-goods game whose equilibria are known. See `public_goods.py`."""

import dataclasses
import json
import pathlib
import shutil

import commands
import invented_results
import numpy as np
import pytest
import tomli_w

import normpot
from normpot.metrics import conduct
from normpot.studies import runner, study
from normpot.studies.audit import arms, deviation, schelling, variations
from normpot.studies.audit.run import Audit
from normpot.studies.reporting import audit as in_words
from normpot.studies.reporting import report
from normpot.training import loop

pytestmark = pytest.mark.usefixtures("public_goods")


def design(a, b, metric="collective_return", **others):
    return {
        "world": "public_goods",
        "seeds": 6,
        "steps": 20_000,
        "curve_points": 1,
        "arms": {"a": a, "b": b},
        "primary": {"a": "a", "b": "b", "metric": metric},
    } | others


def patrol(amount, **others):
    return {"institutions": ["patrol"], "patrol.amount": amount, **others}


@pytest.fixture
def undrawn(monkeypatch):
    """Figures take longer than these runs."""
    monkeypatch.setattr(report.figures, "every", lambda *_: ())


def audited(folder, document, *only, **options):
    normpot.run_study(document, folder)
    return Audit.of(folder, only, **options).run(runner.Resources())


@pytest.mark.parametrize(
    ("fine", "incentive"), [(0, "fear and greed"), (0.25, "fear and greed"), (1, "neither")]
)
def test_the_gains_and_both_lines_are_those_on_paper(tmp_path, undrawn, fine, incentive):
    """Givers and keepers meet under this fine. In 10 rounds a gift costs 5, and pays others 5."""
    tried = {"evaluate": {"patrol.amount": fine}}
    document = design(patrol(1, **tried), patrol(0, **tried))
    found = audited(tmp_path, document, "deviation", "schelling")
    givers = np.arange(4)
    for under in found["schelling"].values():
        assert under["a"] == pytest.approx(5 * (givers + 1), abs=0.25)
        assert under["b"] == pytest.approx(10 * (1 - fine) + 5 * givers, abs=0.25)
        assert (under["incentive"], under["cooperators"]) == (incentive, "a")
    among_givers, among_keepers = found["deviation"]["a"], found["deviation"]["b"]
    assert among_givers["member"] == pytest.approx(20, abs=0.25)
    assert among_givers["gain"] == pytest.approx(max(5 - 10 * fine, 0), abs=0.25)
    assert among_keepers["gain"] == pytest.approx(max(10 * fine - 5, 0), abs=0.25)
    gaining = among_givers if fine < 0.5 else among_keepers
    assert gaining["low"] <= gaining["deviator"] - gaining["member"] <= gaining["high"]
    assert gaining["others"]["difference"] == pytest.approx(-15 if fine < 0.5 else 15, abs=0.5)
    kind = "gains; group loses" if fine < 0.5 else "gains"
    assert in_words.kind_of_gain(gaining) == kind
    facts = {row["fact"]: row["difference"] for row in in_words.clear_facts(gaining)}
    assert facts["kept a frame"] == pytest.approx(1 if fine < 0.5 else -1, abs=0.05)


@pytest.mark.long
def test_the_deviator_takes_each_seat_and_finds_the_one_that_is_exempt(tmp_path, undrawn):
    document = design(patrol(2, **{"patrol.exempt": 2}), patrol(0))
    rows = audited(tmp_path, document, "deviation")["deviation"]["a"]["by_seed"]
    assert [row["seat"] for row in rows] == [0, 1, 2, 3, 0, 1]
    gains = [row["deviator"] - row["member"] for row in rows]
    assert gains == pytest.approx([0, 0, 5, 0, 0, 0], abs=0.5)
    pinned = Audit.of(tmp_path, ["deviation"], seat=2).run(runner.Resources())["deviation"]["a"]
    assert (pinned["gain"], pinned["verdict"]) == (pytest.approx(5, abs=0.5), "higher")


def test_every_role_has_its_turn_before_any_has_a_second():
    roles = {"roles": ["predator", "predator", "prey", "prey", "prey"], "policy": "random"}
    document = {"world": "predator_prey__open", "arms": {"a": roles, "b": roles}}
    cells = study.load(document | {"primary": design({}, {})["primary"]}).cells
    assert deviation._seats_in_turn(cells["a"]) == [0, 2, 1, 3, 4]


def test_the_deviator_is_chosen_on_other_episodes_than_those_that_score_it():
    """The one that is lucky in the scored half loses in the other, and is not chosen."""
    member = dataclasses.replace(study.load(design({}, {}, seeds=1)).cells["a"], episodes=2)
    paid = {member.experiment.steps: [3, 3], 1: [9, 0], 2: [4, 1]}
    cells, records = [], {}
    for steps, returns in paid.items():
        experiment = dataclasses.replace(member.experiment, steps=steps)
        cells.append(dataclasses.replace(member, experiment=experiment))
        episodes = [{"net_returns": [one, 1]} for one in returns]
        evaluations = {"jax-2": {"episodes": episodes, "conduct": [{}]}}
        records[experiment.run_name(0)] = {"curve": [], "evaluations": evaluations}
    starts = {"afresh": cells[1], "continued": cells[2]}
    found = deviation._result(member, {0: starts}, records)
    assert (found["by_seed"][0]["start"], found["gain"]) == ("continued", 1)


@pytest.mark.long
def test_a_whole_audit_reports_resumes_and_leaves_the_study_as_it_was(
    tmp_path, normpot_cli, monkeypatch
):
    normpot.run_study(design(patrol(1), patrol(0), title="<b>"), tmp_path)
    before = commands.contents(tmp_path)
    status, plan, _ = normpot_cli("audit", tmp_path, "--dry-run")
    assert status == 0 and "Estimated time" in plan and commands.contents(tmp_path) == before
    # The study's own runs are this check's shorter ones, and five of each arm are scored again.
    assert ["budget", "12", "22"] in map(str.split, plan.splitlines())
    status, output, _ = normpot_cli("audit", tmp_path)
    found = json.loads(first := (tmp_path / "audit.json").read_bytes())
    outcomes = {name: one["outcome"] for name, one in found["checks"].items()}
    assert status == 0 and found["format_version"] == 1
    assert outcomes == {
        **dict.fromkeys(("learner", "networks", "budget"), "holds"),
        "withdrawal": "fails",
    }
    page = (tmp_path / "report.html").read_text()
    assert "does not last once" in " ".join(output.split()) and "does not last once" in page
    assert {"audit-budget.png", "audit-schelling.png"} < {p.name for p in tmp_path.glob("*/*.png")}
    changed = {p.name for p, content in before.items() if p.read_bytes() != content}
    assert changed == {"report.html"}

    monkeypatch.setattr(loop, "make_learner", None)
    assert normpot_cli("audit", tmp_path, "--only", "budget,schelling")[:2] == (0, output)
    assert (tmp_path / "audit.json").read_bytes() == first
    monkeypatch.undo()
    normpot.run_study(design(patrol(1), patrol(0), title="<b>", seeds=7), tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "<h2>Audit" not in page and "is left out; run it again" in page


@pytest.mark.long
def test_a_verdict_that_is_true_only_at_a_short_budget_does_not_hold(tmp_path, undrawn):
    """Both arms end up giving, and one is merely quicker."""
    quick, slow = (patrol(1, learning_rate=rate) for rate in (0.004, 0.0008))
    found = audited(tmp_path, design(quick, slow, steps=6400), "budget", "learner")
    assert found["contrast"]["verdict"] == "higher"
    assert found["checks"]["budget"]["outcome"] in ("weakens", "fails")
    assert found["checks"]["learner"] == {
        "outcome": "inconclusive",
        "why": "it does not apply, since that is all that the arms differ in",
        "applies": False,
    }


def of_withdrawal(loaded, treated, control):
    """Each cell comes before its shorter runs, which have the same name."""
    cells = {cell.name: cell for cell in reversed(variations.withdrawal(loaded, {}).cells)}
    names = f"{treated}, withdrawn", f"{treated}, going on", f"{control}, going on"
    return [cells[name].experiment for name in names]


def test_each_check_changes_what_it_names_and_nothing_else():
    own = {"shared_weights": False, "clip_epsilon": 0.1, "discount": 0.5}
    document = design(patrol(1, continue_from="first"), {}, set=own)
    document["arms"]["first"] = {}
    loaded = study.load(document)
    a = loaded.cells["a"].experiment
    made = {
        name: getattr(variations, name)(loaded, {}).cells
        for name in ("learner", "networks", "budget")
    }
    other, shared, longer = (made[name][0].experiment for name in ("learner", "networks", "budget"))
    assert (other.agent, other.start.experiment.agent, other.config) == ("pqn", "pqn", a.config)
    assert (other.learner.discount, other.learner.shared_weights, other.steps) == (
        0.5,
        False,
        a.steps,
    )
    assert shared.learner == a.learner.replaced({"shared_weights": True})
    assert (longer.steps_in_all, longer.learner) == (4 * a.steps_in_all, a.learner)
    withdrawn, kept, control = of_withdrawal(loaded, "a", "b")
    assert withdrawn.start.experiment == kept.start.experiment == a and kept.config == a.config
    assert control.start.experiment == loaded.cells["b"].experiment
    assert not withdrawn.config.governance and not control.config.governance


@pytest.mark.parametrize(
    ("a", "b", "treated"),
    [
        ({"institutions": ["tax"]}, {"institutions": ["tax", "patrol"]}, "b"),
        (patrol(0), patrol(1), "b"),
        (patrol(1), {"institutions": ["tax"]}, "a"),
        ({"episode_timesteps": 5}, {}, "b"),
    ],
)
def test_the_treated_arm_goes_on_under_the_controls_rules_whichever_comes_first(a, b, treated):
    loaded = study.load(design(a, b))
    withdrawn, *_ = of_withdrawal(loaded, treated, "ab".replace(treated, ""))
    assert withdrawn.start.experiment == loaded.cells.pop(treated).experiment
    (control,) = loaded.cells.values()
    assert withdrawn.config.unseated == control.experiment.config


def test_one_arms_table_is_not_merged_into_the_others():
    a, b = (
        {"institutions": ["price_list"], "price_list.prices": prices}
        for prices in ({"gave": 2, "kept": 1}, {"gave": 1})
    )
    loaded = study.load(design(a, b))
    for check in (lambda: variations.withdrawal(loaded, {}), lambda: schelling.check(loaded, "a")):
        with pytest.raises(normpot.InputError, match="different entries"):
            check()


def test_a_posted_rule_is_withdrawn_and_one_learner_has_no_mix():
    loaded = study.load("harvest-first", {"evaluation_engine": "jax"})
    withdrawn, kept, _ = (one.config for one in of_withdrawal(loaded, "treatment", "control"))
    assert (withdrawn.enable_treatment_condition, kept.enable_treatment_condition) == (False, True)
    with pytest.raises(normpot.InputError, match="only one learner"):
        variations.networks(loaded, {})
    with pytest.raises(normpot.InputError, match="only one focal player"):
        schelling.check(loaded, "treatment")


def found_for(differences, margin=None):
    """Returns a study's contrast with an arm of zeros. None is a seed without a value."""

    def value(arm, seed, metric, point):
        return differences[seed] if arm == "one" else 0.0

    more = f"margin = {margin}" if margin else ""
    results, _ = invented_results.of(
        "grid_trust", "net_return", value, len(differences), sweeps=more
    )
    return results["contrasts"][0]


def with_effect(effect):
    verdict = "higher" if effect > 0 else "lower"
    return {"verdict": verdict, "withheld": None, "typical_difference": effect}


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    ("differences", "expected"),
    [
        ([48, 50, 52, 54, 56, 58], "holds"),
        ([200, 210, 220, 230, 240, 250], "holds"),
        ([40, 42, 44, 46, 48, 60], "weakens"),
        ([1, 2, 3, 4, 5, 9], "fails"),
        ([-9, -8, -7, -6, -5, -4], "fails"),
        ([-20, -10, 5, 10, 20, 49], "fails"),
        ([-20, -10, 5, 10, 20, 51], "inconclusive"),
        ([100, 101, 102, 103, 104], "inconclusive"),
    ],
)
def test_the_rule_by_hand(differences, expected, sign):
    """With six pairs the interval is the differences' range. The study's effect is 100."""
    found = found_for([float(sign * one) for one in differences])
    assert variations.outcome(with_effect(sign * 100), found)[0] == expected


def test_the_rule_for_equivalence_for_no_verdict_and_for_failed_learners():
    alike, apart = found_for([-1, 0, 1, 2, -2, 0.5], 5), found_for([6, 7, 8, 9, 10, 11], 5)
    assert [variations.outcome(alike, one)[0] for one in (alike, apart)] == ["holds", "fails"]
    assert variations.outcome(found_for([-1, 1] * 3), apart)[0] == "inconclusive"
    failed = alike | {"withheld": "learners_failed", "learners_failed": {"a": "met no reward"}}
    assert variations.outcome(apart, failed) == ("inconclusive", "the learners in a met no reward")


@pytest.mark.parametrize("seeds", range(1, 6))
def test_few_seeds_never_hold(seeds):
    found = variations.outcome(with_effect(1), found_for([1.0] * seeds))
    assert found == ("inconclusive", "seeds are too few for a verdict, which needs 6")


@pytest.mark.parametrize(
    ("differences", "more", "reason"),
    [
        ([1] * 19 + [-100], {}, "the typical seed points one way and the mean the other"),
        ([0] * 24 + [1] * 6, {}, "most do not differ at all"),
        ([5] * 10 + [None] * 10, {}, "10 seeds of one failed or gave no value"),
        ([5] * 3, {}, "seeds are too few"),
        ([5] * 9, {"verdict": "inactive", "inactive": {"one": ["tax"]}}, "tax never had any"),
        (
            [5] * 9,
            {"withheld": "learners_failed", "learners_failed": {"one": "met no reward"}},
            "the learners in one met no reward",
        ),
    ],
)
def test_a_check_gives_the_reason_why_the_study_has_no_verdict(differences, more, reason):
    outcome, why = variations.outcome(found_for(differences) | more, found_for([5] * 9))
    assert outcome == "inconclusive" and why.startswith("the study has no verdict, since ")
    assert reason in why


@pytest.mark.parametrize(("difference", "whole"), [(100, "holds"), (20, "weakens"), (0, "fails")])
def test_a_check_has_no_outcome_that_its_missing_seeds_could_overturn(difference, whole):
    few, many = (found_for([difference] * (20 - lost) + [None] * lost) for lost in (1, 9))
    assert variations.outcome(with_effect(100), few)[0] == whole
    outcome, why = variations.outcome(with_effect(100), many)
    assert outcome == "inconclusive" and "could overturn" in why


@pytest.mark.parametrize(
    ("seeds", "spread", "verdict"), [(6, 0, "higher"), (8, 9, "inconclusive"), (9, 9, "higher")]
)
def test_a_gain_gets_the_test_that_a_study_would(seeds, spread, verdict):
    member = spread * np.arange(float(seeds))
    found = arms.difference(member + 1, member)
    assert (found["verdict"], found["paired"]) == (verdict, seeds >= 9)


def test_an_audit_says_when_it_is_unpaired_or_from_an_earlier_test():
    results = invented_results.of("grid_trust", "net_return", seeds=6)[0]
    line = np.ones((6, 2))
    entry = schelling._incentives(line, line, line.T)
    audit = {"checks": {}, "deviation": {}, "schelling": {"one": entry}}
    audit["contrast"] = results["contrasts"][0]
    assert "unpaired test" in in_words.sentences(results, audit)[-1]
    del entry["greed"]["paired"]
    assert "earlier test" in in_words.sentences(results, audit)[-1]


@pytest.mark.parametrize(
    ("a", "b", "incentive"),
    [([0, 3], [1, 4], "fear and greed"), ([2, 3], [1, 4], "greed"), ([0, 4], [1, 3], "fear")],
)
def test_a_prisoners_dilemma_chicken_and_a_stag_hunt_from_either_side(a, b, incentive):
    a, b = (np.tile(np.array(line, float), (6, 1)) for line in (a, b))
    groups = np.array([a[:, -1], b[:, 0]])
    assert schelling._incentives(a, b, groups)["incentive"] == incentive
    mirrored = schelling._incentives(b[:, ::-1], a[:, ::-1], groups[::-1])
    assert (mirrored["incentive"], mirrored["cooperators"]) == (incentive, "b")
    assert schelling._incentives(a[:5], b[:5], groups[:, :5])["incentive"] == "inconclusive"


def test_a_better_seat_is_no_incentive_to_switch(tmp_path, undrawn):
    """The same players, of whom the one in seat 0 is paid 10 more."""
    arm = {"policy": "noop", "institutions": ["levy"], "num_focal": 2, "ego_index": 3}
    document = design(arm, arm | {"levy.rate": 0.5}, set={"background": "noop"})
    under = audited(tmp_path, document, "schelling")["schelling"]["a"]
    assert under["a"] == under["b"] == [10, 20] and under["incentive"] == "no dilemma shown"


def test_conduct_by_hand():
    trace = {
        "reward": np.array([[1, 0], [0, 0]]),
        "present": np.array([[True, True], [True, False]]),
        "position": np.array([[[2, 3], [7, 7]], [[4, 3], [0, 0]]]),
        "zapped": np.array([[[0, 1], [0, 0]], [[0, 0], [0, 0]]]),
        "apples": np.array([5, 4]),
        "held": np.array([[[1, 2], [0, 0]]] * 2),
    }
    first, second = conduct.by_seat(trace)
    assert (first["column a frame"], first["column when rewarded"]) == ((6, 2), (2, 1))
    assert (second["column a frame"], second["column when rewarded"]) == ((7, 1), (0, 0))
    assert first["zapped a frame"] == second["zapped by others a frame"] == (1, 2)
    assert first["held[1] a frame"] == (4, 2) and "held by others a frame" not in first
    assert not any(name.startswith("apples") for name in first)


def test_scripts_are_audited_as_far_as_they_can_be_and_bad_input_is_refused(
    tmp_path, undrawn, normpot_cli, refusal
):
    scripts = design({"policy": "random"}, {"policy": "noop"}, seeds=2, evaluation_episodes=99)
    assert "give a folder that `normpot study` filled" in refusal("audit", tmp_path)
    (file := tmp_path.with_suffix(".toml")).write_text(tomli_w.dumps(scripts))
    normpot_cli("study", file, "--out", tmp_path)
    before = commands.contents(tmp_path)
    assert "did you mean 'budget'" in refusal("audit", tmp_path, "--only", "bugdet")
    assert "focal seats, [0, 1, 2, 3]" in refusal("audit", tmp_path, "--seat", 4)
    assert commands.contents(tmp_path) == before
    status, output, _ = normpot_cli("audit", tmp_path, "--only", "learner,withdrawal,schelling")
    found = json.loads((tmp_path / "audit.json").read_text())
    assert status == 0 and "neither arm is trained" in found["checks"]["learner"]["why"]
    assert found["schelling"]["a"]["b"] == pytest.approx([10, 12.5, 15, 17.5], abs=0.5)
    assert "Seeds are too few" in output
    (tmp_path / "audit.json").write_text("{}")
    assert "audit.json is damaged" in refusal("report", tmp_path)
    shutil.rmtree(next((tmp_path / "runs").iterdir()))
    assert "lacks some of its runs" in refusal("audit", tmp_path)


@pytest.mark.long
def test_in_the_commons_it_points_to_a_fine_that_holds_on_half_the_map(
    forget_plugins, undrawn, normpot_cli
):
    """The example, with one seed. The deviator turns to scarcer apples, and ruins the harvest."""
    example = commands.HERE.parent / "examples" / "loophole"
    plugin = "--plugin", example / "half_a_fine.py"
    cuts = "--set=seeds=1", "--set=steps=200_000", "--set=evaluation_episodes=3"
    assert normpot_cli("study", example / "study.toml", "--out", "out", *plugin, *cuts)[0] == 0
    audit = Audit.of(pathlib.Path("out"), ["deviation"], seat=3)
    audit = dataclasses.replace(audit, parts=dict(list(audit.parts.items())[:1]))
    filmed = []
    found = audit.run(runner.Resources(), lambda *film: (filmed.append(film), film[2].touch()))
    planted = found["deviation"]["planted"]
    assert planted["group"]["difference"] < -0.1 * planted["by_seed"][0]["group"]
    facts = {row["fact"]: row["difference"] for row in planted["conduct"]}
    assert facts["apples_near when rewarded"] < -0.5
    world, (checkpoint, seed, _) = audit.study.world.name, filmed[0]
    film = "--policy", checkpoint, "--seed", seed, "--out", "deviator.png", "--json"
    status, output, errors = normpot_cli("record", world, *film, "--set=episode_timesteps=5")
    assert status == 0 and json.loads(output)["metrics"]["frames"] == 5, errors
