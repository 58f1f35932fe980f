"""What earlier releases stored still opens. Never write these archives again; add new ones."""

import json
import re
import shutil
import subprocess
import sys

import commands
import numpy as np
import pytest

import normpot
from normpot.agents import checkpoints
from normpot.engines.lab2d.builder import Level
from normpot.studies import runner, study
from normpot.studies.running.folder import StudyFolder
from normpot.studies.running.snapshots import Store

STORED = commands.HERE / "stored"


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(STORED / "study-1.zip", tmp_path)
    return tmp_path


def test_a_stored_study_is_whole_and_needs_no_run_again(stored, normpot_cli):
    before = commands.results(stored)["arms"]["control"]["r_eval"]
    assert runner.pending(study.load(str(stored / "study.toml")), StudyFolder(stored)) == []
    assert normpot_cli("report", stored)[0] == 0
    assert normpot_cli("study", stored / "study.toml", "--out", stored)[0] == 0
    assert commands.results(stored)["arms"]["control"]["r_eval"]["seeds"] == before["seeds"]


def test_a_stored_runs_budget_is_not_given_as_the_steps_taken(stored, normpot_cli):
    output = " ".join(normpot_cli("study", stored / "study.toml", "--out", stored)[1].split())
    assert "had a budget of" in output and "trained for" not in output


def test_a_stored_checkpoint_loads(stored):
    saved = checkpoints.load(stored / commands.results(stored)["cells"]["treatment"]["folders"][1])
    assert (saved.training["seed"], saved.config["num_players"]) == (1, 2)
    assert saved.policy.weights["input_SYMBOLIC"].shape == (1, 968, 2)
    assert "PERMITTED_COLOR" in saved.policy.observations


@pytest.fixture
def worlds(tmp_path):
    shutil.unpack_archive(STORED / "worlds-1.zip", tmp_path)
    return tmp_path


def test_a_stored_recording_plays_out_as_it_did(worlds, normpot_cli):
    assert normpot_cli("replay", worlds / "episode.npz")[0] == 0


def test_the_other_worlds_stored_checkpoints_load(worlds):
    assert checkpoints.load(worlds / "trust").policy.weights.shape == (4, 6, 4)
    assert len(checkpoints.load(worlds / "colony").policy.tables) == 50
    assert len(checkpoints.load(worlds / "brain").policy.stages[-1].memories) == 2


def test_a_stored_training_is_resumed_with_its_memories(worlds, normpot_cli):
    before = (worlds / "brain" / "memory.json").read_bytes()
    settings = "episode_timesteps=40", "num_agents=2", "save_interval=50", "hidden_size=2"
    words = "train", "survival", "--steps=400", "--episodes=1", *(f"--set={s}" for s in settings)
    assert normpot_cli(*words, "--out", worlds / "brain")[0] == 0
    assert (worlds / "brain" / "memory.json").read_bytes() == before


EPISODES = json.loads((STORED / "episodes-1.json").read_text())


@pytest.mark.parametrize("pin", EPISODES, ids="{0[world]}-{0[policy]}-{0[engine]}".format)
def test_a_seed_plays_the_episodes_that_it_did(pin, worlds, monkeypatch):
    _, is_checkpoint, name = pin["policy"].rpartition(":")
    policy = worlds / name if is_checkpoint else name
    # Changes of rule have since got a stream of their own.
    monkeypatch.setattr(Level, "shares_one_stream", "rule_change_interval" in pin["config"])
    found = normpot.evaluate(pin["world"], policy, 2, 7, pin["engine"], **pin["config"]).metrics
    assert {name: found[name] for name in pin["metrics"]} == pytest.approx(pin["metrics"])


@pytest.mark.parametrize("name", ["grid", "mars", "survival", "harvest"])
def test_a_stored_study_of_any_world_resumes_without_a_run(name, tmp_path, normpot_cli):
    shutil.unpack_archive(STORED / "studies-1.zip", tmp_path)
    folder = tmp_path / name
    before, runs = commands.results(folder), commands.contents(folder / "runs")
    status, _, errors = normpot_cli("study", folder / "study.toml", "--out", folder)
    assert status == 0, errors
    assert commands.contents(folder / "runs") == runs
    after = commands.results(folder)
    for key in ("a", "b", "metric", "difference", "verdict"):
        assert after["contrasts"][0][key] == pytest.approx(before["contrasts"][0][key])
    for arm, metrics in before["arms"].items():
        for metric, estimate in metrics.items():
            assert after["arms"][arm][metric]["seeds"] == estimate["seeds"], (arm, metric)


@pytest.fixture
def release(tmp_path):
    shutil.unpack_archive(STORED / "release-1.zip", tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["commons", "harvest", "mars", "survival"])
def test_a_recording_from_when_chance_had_one_stream_plays_to_its_end(name, release, normpot_cli):
    status, output, errors = normpot_cli("replay", release / "recordings" / f"{name}.npz")
    assert status == 0 and "broken off" not in output + errors


def test_a_study_whose_runs_would_now_differ_is_judged_again_and_takes_no_more(
    release, normpot_cli, refusal
):
    folder = release / "commons"
    before, runs = commands.results(folder), commands.contents(folder / "runs")
    words = "study", folder / "study.toml", "--out", folder
    assert "0 still to do" in normpot_cli(*words, "--dry-run")[1]
    for _ in range(2):
        status, output, _ = normpot_cli(*words)
        assert status == 0 and output.count("An earlier release made these runs") == 1
    after = commands.results(folder)
    assert after["format_version"] == 2
    for arm, metrics in before["arms"].items():
        for metric, estimate in metrics.items():
            assert after["arms"][arm][metric]["seeds"] == estimate["seeds"], (arm, metric)
    assert after["contrasts"][0]["low"] is None is not before["contrasts"][0]["low"]
    events = "events", folder, "--arm=fined", "--arm=mixed", "--before=1", "--after=1"
    assert normpot_cli(*events, "--out", release / "events")[0] == 0
    assert "an earlier release made its runs differently" in refusal(*words, "--set=seeds=3")
    assert commands.contents(folder / "runs") == runs


def test_a_snapshot_holds_what_a_learner_has_after_one_step(tmp_path):
    shutil.unpack_archive(commands.HERE / "stored" / "snapshot-1.zip", tmp_path)
    yard = {
        "num_players": 3,
        "ascii_map": "PP1PP2\nP2PP1P\nPPP3PP\n1PPPP3",
        "episode_timesteps": 40,
    }
    small = yard | {"num_worlds": 4, "hidden_size": 4}
    resumed, unbroken = (
        normpot.make_learner("normative_harvest", "recurrent_ppo", 1000, **small) for _ in range(2)
    )
    Store(tmp_path, resumed).restore()
    unbroken.step()
    assert resumed.steps == unbroken.steps == 80
    for stored, fresh in zip(resumed.save()["arrays"], unbroken.save()["arrays"], strict=True):
        np.testing.assert_allclose(stored, fresh, atol=1e-3)


def test_every_name_in_the_api_reference_works_after_importing_normpot_alone():
    page = (commands.HERE.parent / "docs" / "api.md").read_text()
    found = re.findall(r"(?:^::: |`)normpot\.([\w.]*\w)", page, re.MULTILINE)
    names = {one.replace("WORLD.", "survival.") for one in found} - {"NAME"}
    assert {*normpot.__all__, "institutions.Fine", "studies.runner.run"} < names
    # One name of each package comes first, before another's import could bring it along.
    first = {name.partition(".")[0]: name for name in sorted(names) if "." in name}
    for name in first.values():
        code = f"import normpot; normpot.{name}"
        code += "".join(f"; normpot.{one}" for one in sorted(names)) * name.startswith("agents")
        subprocess.run([sys.executable, "-c", code], check=True, env=commands.environment())
