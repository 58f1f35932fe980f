"""What earlier releases stored still opens. Never write these archives again; add new ones."""

import pathlib
import shutil

import commands
import pytest

from normpot.agents import checkpoints
from normpot.studies import runner, study
from normpot.studies.folder import StudyFolder


@pytest.fixture
def stored(tmp_path):
    shutil.unpack_archive(pathlib.Path(__file__).parent / "stored" / "study-1.zip", tmp_path)
    return tmp_path


def test_a_stored_study_is_whole_and_needs_no_run_again(stored, normpot_cli):
    before = commands.results(stored)["arms"]["control"]["r_eval"]
    assert runner.pending(study.load(str(stored / "study.toml")), StudyFolder(stored), 1) == []
    assert normpot_cli("report", stored)[0] == 0
    assert normpot_cli("study", stored / "study.toml", "--out", stored)[0] == 0
    assert commands.results(stored)["arms"]["control"]["r_eval"]["seeds"] == before["seeds"]


def test_a_stored_checkpoint_loads(stored):
    saved = checkpoints.load(stored / commands.results(stored)["cells"]["treatment"]["folders"][1])
    assert (saved.training["seed"], saved.config["num_players"]) == (1, 2)
    assert saved.policy.weights["input_SYMBOLIC"].shape == (1, 968, 2)
    assert "PERMITTED_COLOR" in saved.policy.observations


@pytest.fixture
def worlds(tmp_path):
    shutil.unpack_archive(pathlib.Path(__file__).parent / "stored" / "worlds-1.zip", tmp_path)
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
