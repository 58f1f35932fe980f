"""A damaged folder or a full disk gets one line, and its advice works."""

import errno
import json
import os
import pathlib
import shutil

import commands
import pytest

from normpot.studies.reporting import report

SCRIPTS = """\
world = "grid_trust"
seeds = 2
evaluation_episodes = 2
curve_points = 2
[arms.random]
policy = "random"
[arms.noop]
policy = "noop"
[primary]
a = "random"
b = "noop"
metric = "harvest"
"""


@pytest.fixture
def stored(tmp_path, monkeypatch):
    """A finished study. Drawing its report again would be most of these tests' time."""
    monkeypatch.setattr(report, "build", lambda folder: folder.read("results.json"))
    shutil.unpack_archive(pathlib.Path(__file__).parents[1] / "stored" / "study-1.zip", tmp_path)
    return tmp_path


@pytest.mark.parametrize("name", ["study.json", "runs/*/run.json"])
def test_a_damaged_file_is_named_before_anything_is_run(stored, name, refusal):
    whole = (path := min(stored.glob(name))).read_text()
    for text in ("", "[]", "null", "{}", '{"format_version": 1}', whole[: len(whole) // 2]):
        path.write_text(text)
        assert f"{path} is damaged" in refusal("study", stored / "study.toml", "--out", stored)


def test_a_stray_file_among_the_runs_does_not_hide_whose_they_are(stored, normpot_cli):
    for name in (".DS_Store", "notes.txt"):
        (stored / "runs" / name).write_text("mine")
    runs = commands.contents(stored / "runs")
    (stored / "study.json").unlink()
    status, output, errors = normpot_cli("study", stored / "study.toml", "--out", stored)
    assert status == 0, errors
    assert "study.json was lost" in output
    assert commands.contents(stored / "runs") == runs


def test_the_advice_for_a_damaged_manifest_works_and_keeps_every_run(stored, normpot_cli, refusal):
    words = "study", stored / "study.toml", "--out", stored
    before = commands.results(stored)["arms"]["control"]["r_eval"]["seeds"]
    runs = commands.contents(stored / "runs")
    (stored / "notes.txt").write_text("mine")
    (stored / "unfinished").mkdir()
    (stored / "unfinished" / "draft.txt").write_text("mine")
    (stored / "study.json").write_text('{"format_version": 1, "design"')
    assert "delete it and run the study again" in refusal(*words)
    (stored / "study.json").unlink()
    assert "other files" in refusal(*words, "--set=enforcement=0.3")
    status, output, _ = normpot_cli(*words)
    assert status == 0
    assert "study.json was lost" in output
    assert commands.results(stored)["arms"]["control"]["r_eval"]["seeds"] == before
    assert commands.contents(stored / "runs") == runs
    assert (stored / "unfinished" / "draft.txt").read_text() == "mine"


@pytest.fixture
def scripts(tmp_path, monkeypatch):
    monkeypatch.setattr(report, "build", lambda folder: folder.read("results.json"))
    (tmp_path / "scripts.toml").write_text(SCRIPTS)
    return "study", tmp_path / "scripts.toml", "--out", tmp_path / "out", "--workers=1"


def test_a_full_disk_names_the_path_and_the_study_resumes(scripts, normpot_cli, monkeypatch):
    room = iter(range(3))  # For the manifest and two runs.

    def fsync(descriptor):
        if next(room, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fsync)
        status, _, errors = normpot_cli(*scripts)
    assert status == 2
    for words in (f"full at {scripts[3] / 'runs'}", "resumes"):
        assert words in errors.splitlines()[-1]
    assert "2 still to do" in normpot_cli(*scripts, "--dry-run")[1]
    assert normpot_cli(*scripts)[0] == 0


@pytest.mark.slow
@pytest.mark.parametrize("metric", ["harvest", "harvest_auc"])
def test_a_contrast_can_name_the_cells_of_a_sweep(tmp_path, normpot_cli, metric):
    text = SCRIPTS.replace('a = "random"', 'a = "random (regrowth=0.1)"')
    text = text.replace('"harvest"', f'"{metric}"') + "[[sweeps]]\nregrowth = [0.1]"
    (tmp_path / "swept.toml").write_text(text)
    words = "--out", tmp_path / "out", "--workers=1", "--set=episode_timesteps=20"
    status, output, errors = normpot_cli("study", tmp_path / "swept.toml", *words)
    assert status == 0, errors
    assert "random (regrowth=0.1) arm" in " ".join(output.split())


def test_a_scripts_number_is_that_of_evaluate_or_the_study_says_why_not(scripts, normpot_cli):
    assert normpot_cli(*scripts)[0] == 0
    results = commands.results(scripts[3])
    (note,) = results["notes"]
    assert "episode_timesteps = 500" in note and "has 200" in note
    words = "evaluate", "grid_trust", "--policy=random", "--episodes=2", "--json"
    advised = json.loads(normpot_cli(*words, "--set=episode_timesteps=500")[1])
    assert advised["metrics"]["harvest"] == results["arms"]["random"]["harvest"]["seeds"][0]
    plan = normpot_cli(*scripts[:2], "--dry-run", "--set=episode_timesteps=200")[1]
    assert "Scripted arms" not in plan
