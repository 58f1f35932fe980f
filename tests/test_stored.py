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
