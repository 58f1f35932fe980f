"""Arms that continue from another arm's runs, train among them, or are evaluated with them."""

import shutil
import sys

import commands
import numpy as np
import players
import pytest

import normpot
from normpot.agents import checkpoints
from normpot.core import registry
from normpot.studies import study
from normpot.studies.reporting import conduct
from normpot.studies.review import cautions
from normpot.studies.running import pools, schedule, tasks
from normpot.studies.running.folder import StudyFolder

ECHO = commands.HERE / "echo_world.py"
STUDY = """\
world = "echo"
seeds = 2
steps = 6000
curve_points = 1
set = { num_worlds = 8, minibatches = 1, hidden_size = 8, learning_rate = 0.05 }
primary = { a = "mixed", b = "ones", metric = "last" }
[arms]
frozen = { continue_from = "twos", learning_rate = 0, steps = 32 }
ones = {}
twos = { wanted = 2, first_seed = 50 }
mixed = { evaluate = { num_focal = 1, background = ["arm:twos+2"] } }
pupil = { echo = true, num_focal = 1, background = "arm:frozen" }
"""


@pytest.fixture(scope="module", autouse=True)
def echo_world():
    normpot.load_plugin(str(ECHO))
    yield
    registry.remove_plugin("echo_world")
    del sys.modules["echo_world"]


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    place = tmp_path_factory.mktemp("linked")
    (place / "study.toml").write_text(STUDY)
    words = "study", place / "study.toml", "--plugin", ECHO, "--workers", 1, "--batch", 2
    commands.run(*words, "--out", place / "out")
    return place / "out", commands.results(place / "out"), words


def weights(out, results, arm):
    folders = results["cells"][arm]["folders"]
    return [checkpoints.load(out / folder).policy.weights["head"] for folder in folders]


@pytest.mark.slow
def test_each_arm_meets_the_players_that_it_names(linked):
    arms = linked[1]["arms"]
    found = {arm: [round(arms[arm][seat]["mean"]) for seat in ("first", "last")] for arm in arms}
    expected = {"ones": [1, 1], "twos": [2, 2], "frozen": [2, 2], "mixed": [1, 2], "pupil": [2, 2]}
    assert found == expected
    assert linked[1]["cells"]["mixed"]["evaluate"] == {"background": ["arm:twos+2"], "num_focal": 1}


@pytest.mark.slow
def test_a_run_continues_from_the_run_in_the_same_place(linked):
    out, results, _ = linked
    before, after = (weights(out, results, arm) for arm in ("twos", "frozen"))
    np.testing.assert_array_equal(before, after)
    assert not np.array_equal(*before)
    assert sorted(path.name[-6:] for path in out.glob("runs/*seed5?")) == [
        f"seed{seed}" for seed in range(50, 54)
    ]
    pupil = out / results["cells"]["pupil"]["folders"][0]
    assert round(normpot.evaluate("echo", pupil).metrics["last"]) == 2


@pytest.mark.slow
def test_a_study_resumes_to_the_same_results_without_the_later_runs(linked, tmp_path):
    out, results, words = linked
    shutil.copytree(out, tmp_path / "out")
    for arm in ("frozen", "pupil"):
        for folder in results["cells"][arm]["folders"]:
            shutil.rmtree(tmp_path / "out" / folder)
    commands.run(*words, "--out", tmp_path / "out")
    assert commands.results(tmp_path / "out") == results


@pytest.mark.slow
def test_a_checkpoint_keeps_its_partners_in_another_study_and_events_finds_them(linked):
    out, results, _ = linked
    arms = {"frozen": {}, "again": {"policy": out / results["cells"]["pupil"]["folders"][0]}}
    primary = {"a": "frozen", "b": "again", "metric": "last"}
    again = study.load({"world": "echo", "arms": arms, "primary": primary}).cells["again"]
    partner = out / results["cells"]["frozen"]["folders"][0] / "policy.npz"
    assert [one.checkpoint for one in again.experiment.members] == [partner.read_bytes()]
    filled = StudyFolder(out).study()
    source = conduct.of_run(StudyFolder(out).policy, filled.cells["mixed"], 1, {}, None)
    ((trace, seats),) = conduct.traces(filled.world, source, 1)
    assert (trace["action"].mean(axis=0).round().tolist(), seats) == ([1, 2], [0])


@pytest.mark.slow
@pytest.mark.parametrize(
    "institutions", [("inequity_aversion", "none"), ("none", "inequity_aversion")]
)
def test_a_checkpoint_trains_on_when_an_observation_goes_or_comes(
    normpot_cli, monkeypatch, tmp_path, institutions
):
    words = "train", "echo", "--steps=1", "--episodes=1", "--set=num_worlds=4"
    monkeypatch.chdir(tmp_path)
    first, second = (f"--set=institutions={name}" for name in institutions)
    assert normpot_cli(*words, first, "--out=first")[0] == 0
    later = second, "--set=learning_rate=0", "--continue-from=first", "--out=second"
    assert normpot_cli(*words, *later)[0] == 0
    before, after = (checkpoints.load(name).policy.weights for name in ("first", "second"))
    np.testing.assert_equal({name: after[name] for name in before}, before)
    assert not any(after[name].any() for name in set(after) - set(before))


def loaded(arms, **more):
    primary = {"a": "a", "b": "b", "metric": "harvest"}
    document = {"world": "grid_trust", "agent": "ppo", "seeds": 3, "primary": primary}
    return study.load(document | {"arms": {"a": {}, "b": {"regrowth": 0.5}} | arms} | more)


def test_a_run_whose_lender_has_failed_fails_alone(tmp_path):
    sent = []

    class Failing(pools.ThisProcess):
        def _poll(self, new):
            sent.extend(new)
            for job in new:
                job.outcome = "it broke"

    wanted = tasks.runs_of(loaded({"c": {"continue_from": "a"}}).cells.values())
    failures = schedule.complete(wanted, Failing(60), 1, StudyFolder(tmp_path), None)
    failures = {key: error for key, error in failures.items() if error != "it broke"}
    assert (len(sent), len(failures)) == (6, 3)
    assert all("it needs the players of runs/" in error for error in failures.values())


def test_a_key_follows_what_is_met_and_not_its_name(tmp_path):
    def key(**arm):
        return loaded({"twin": {}, "c": {"num_focal": 2} | arm}).cells["c"].experiment.key

    one, same, other = (
        players.always(tmp_path / name, "grid_trust", [action], ("SUMMARY", (4,)))
        for name, action in (("one", 1), ("same", 1), ("other", 2))
    )
    shutil.copy(
        f"{one}/{checkpoints.FILE_NAME}", same
    )  # An archive holds the time that it was written.
    for setting in ("background", "continue_from"):
        keys = [key(**{setting: name}) for name in ("arm:a", "arm:b", "arm:a+1", one, other)]
        assert len({*keys, key()}) == 6
        assert [key(**{setting: name}) for name in ("arm:twin", same)] == [keys[0], keys[3]]


def test_arms_that_differ_only_in_a_name_share_their_runs():
    arms = {"twin": {}} | {name: {"continue_from": name[2:]} for name in ("c-a", "c-twin")}
    assert len(tasks.runs_of(loaded(arms).cells.values())) == 9


def test_evaluations_with_different_partners_are_kept_apart():
    arms = {
        name: {"evaluate": {"num_focal": 2, "background": name}}
        for name in ("arm:a", "arm:b", "arm:b+1", "noop")
    }
    wanted = tasks.runs_of(loaded(arms).cells.values())
    (run, evaluations), *_ = wanted.items()
    assert len({one.name for one in evaluations}) == 5
    assert [one.seed for one, own in wanted.items() if not own] == [3]  # It only lends, as b+1.
    lent = [tasks.EvaluateTask(run, one).with_policies(str.encode) for one in evaluations]
    assert [one.evaluation.name for one in lent] == [one.name for one in evaluations]


def test_in_a_sweep_an_arm_stands_for_its_cell_at_the_same_point():
    arms = {"c": {"continue_from": "a"}}
    both = loaded(arms, sweeps=[{"arms": ["a", "c"], "window_size": [3, 4]}]).cells
    alone = loaded(arms, sweeps=[{"arms": ["c"], "window_size": [3, 4]}]).cells
    assert (
        both["c (window_size=4)"].experiment.start.experiment
        == both["a (window_size=4)"].experiment
    )
    assert alone["c (window_size=4)"].experiment.start.experiment == alone["a"].experiment


@pytest.mark.parametrize(("partner", "warned"), [("a+1", True), ("a+3", False), ("b+1", False)])
def test_runs_that_share_players_are_named(partner, warned):
    arm = {"evaluate": {"num_focal": 2, "background": f"arm:{partner}"}}
    assert any("share players" in one for one in cautions.about(loaded({"c": arm}))) == warned


@pytest.mark.parametrize(
    ("arms", "cause"),
    [
        ({"c": {"continue_from": "c"}}, "none of them can be trained first"),
        (
            {"c": {"continue_from": "d"}, "d": {"num_focal": 1, "background": "arm:c"}},
            "'c' needs 'd' needs 'c'",
        ),
        ({"c": {"continue_from": "aa"}}, "no arm and no checkpoint 'aa'"),
        ({"c": {"continue_from": "noop"}}, "is a script"),
        ({"c": {"continue_from": "a", "policy": "noop"}}, "leave out policy"),
        ({"c": {"continue_from": "a", "hidden_size": 8}}, "keep hidden_size at 64"),
        ({"c": {"continue_from": "a", "agent": "trust"}}, "cannot take the weights of ppo"),
        ({"c": {"continue_from": "a", "shared_weights": True}}, "keep shared_weights false"),
        ({"c": {"policy": "noop"}, "d": {"continue_from": "c"}}, "trains nothing"),
        ({"c": {"evaluate": {"num_focal": 1, "background": "arm:z"}}}, "unknown arm 'z'"),
        ({"c": {"evaluate": {"num_focal": 1, "networks": [4]}}}, "from 0 to 3"),
        ({"c": {"networks": [0]}}, "put it under `evaluate`"),
    ],
)
def test_links_that_cannot_hold_are_refused_when_the_file_is_read(arms, cause):
    with pytest.raises(normpot.InputError, match=cause):
        loaded(arms)


@pytest.mark.parametrize(
    ("agent", "settings"),
    [
        ("trust", ["--set=episodes=1"]),
        pytest.param(
            "trust_ppo", ["--steps=20", "--set=num_worlds=2", "--workers=1"], marks=pytest.mark.slow
        ),
    ],
)
def test_train_continues_from_a_checkpoint(normpot_cli, refusal, tmp_path, agent, settings):
    words = "train", "grid_trust", "--agent", agent, "--set=episode_timesteps=10", "--episodes=1"
    first, second, words = tmp_path / "first", tmp_path / "second", (*words, *settings)
    assert normpot_cli(*words, "--out", first)[0] == 0
    still = "--set=lr=0" if agent == "trust" else "--set=learning_rate=0"
    assert normpot_cli(*words, still, "--seed=7", "--continue-from", first, "--out", second)[0] == 0
    before, after = (checkpoints.load(one).policy.stored()[1] for one in (first, second))
    np.testing.assert_equal(after, before)
    other = players.always(tmp_path / "other", "grid_trust", [1], ("SUMMARY", (4,)))
    assert "cannot continue from" in refusal(
        *words, "--continue-from", other, "--out", tmp_path / "x"
    )
    assert not (tmp_path / "x").exists()
