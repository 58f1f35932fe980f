"""Studies of Harvest from the command to the report."""

import csv
import re
import shutil
import signal

import commands
import numpy as np
import pytest

from normpot.core import files

pytestmark = pytest.mark.slow

KILLER = commands.HERE / "study_killer.py"
STUDY = """\
world = "normative_harvest"
seeds = 2
steps = 40_000
evaluation_episodes = 3
curve_points = 4

[set]
resample_permitted_color = true
episode_timesteps = 100
num_players = 4

[arms.treatment]
enable_treatment_condition = true

[arms.control]

[primary]
a = "treatment"
b = "control"
metric = "r_eval"
"""


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    place = tmp_path_factory.mktemp("study")
    (place / "mine.toml").write_text(STUDY)
    output, _ = commands.run("study", place / "mine.toml", "--out", place / "out", "--workers", 2)
    return place / "mine.toml", place / "out", output


def test_two_seeds_are_inconclusive_and_the_output_says_where_it_ran(done):
    for words in ("Trained on JAX", "Evaluated on Melting Pot", "speed on JAX", "Inconclusive"):
        assert words in done[2]
    (contrast,) = commands.results(done[1])["contrasts"]
    assert {"a", "b", "metric", "difference", "low", "high", "verdict"} <= set(contrast)
    assert (contrast["verdict"], contrast["same_seeds"]) == ("inconclusive", True)


def test_the_results_follow_from_the_episodes_with_the_seed_as_the_unit(done):
    results = commands.results(done[1])
    rows = list(csv.DictReader((done[1] / "episodes.csv").read_text().splitlines()))
    assert [row["color"] for row in rows[:6]] == ["red", "green", "blue", "green", "blue", "red"]
    by_seed = np.array([float(row["r_eval"]) for row in rows]).reshape(2, 2, 3).mean(axis=2)
    for seeds, arm in zip(by_seed, ("treatment", "control"), strict=True):
        found = results["arms"][arm]["r_eval"]
        assert found["seeds"] == pytest.approx(seeds)
        # With two seeds the standard error is half their distance, and t is 12.706.
        assert found["high"] == pytest.approx(seeds.mean() + 6.353 * np.ptp(seeds), abs=0.01)
    assert results["contrasts"][0]["difference"] == pytest.approx(-np.diff(by_seed.mean(1))[0])


def test_a_studys_checkpoint_gives_its_numbers_again(done, normpot_cli):
    results = commands.results(done[1])
    policy = done[1] / results["cells"]["control"]["folders"][1]
    words = "evaluate", "normative_harvest", "--policy", policy, "--seed", 1, "--episodes", 3
    expected = results["arms"]["control"]["violation_rate"]["seeds"][1]
    assert f'"violation_rate": {expected},' in normpot_cli(*words, "--json")[1]


@pytest.mark.long
def test_a_killed_study_resumes_to_the_same_results_with_other_workers(done, tmp_path):
    words = "study", done[0], "--out", tmp_path, "--workers", 1, "--snapshot-seconds"
    commands.run(*words, 0, "--plugin", KILLER, status=-signal.SIGKILL)
    saved = list(tmp_path.glob("unfinished/*/[0-9]*"))
    assert len(saved) == 1
    assert not (tmp_path / "results.json").exists()

    # A copy with its snapshot spoilt shows that the snapshot is what a run resumes from.
    spoilt = shutil.copytree(tmp_path, tmp_path.with_name("spoilt"))
    for notes in (spoilt / saved[0].parent.relative_to(tmp_path)).glob("*/notes/*"):
        notes.write_text("?")
    shutil.copytree(done[1] / "runs", spoilt / "runs", dirs_exist_ok=True)
    shutil.rmtree(spoilt / commands.results(done[1])["cells"]["treatment"]["folders"][0])
    assert "snapshot" in commands.run("study", done[0], "--out", spoilt, status=1)[1]

    commands.run(*words, 1000)
    for name in ("results.json", "episodes.csv", "report.html"):
        assert (tmp_path / name).read_bytes() == (done[1] / name).read_bytes()
    assert not (tmp_path / "unfinished").exists()


def test_the_report_needs_no_other_file_and_can_be_rebuilt(done, normpot_cli, tmp_path):
    page = (done[1] / "report.html").read_text()
    sources = re.findall(r'(?:src|href)="(.{5})', page)
    assert sources == ["data:"] * (7 + 2)  # The figures, and a film of each arm.
    assert len(list((done[1] / "figures").glob("*.png"))) == 7
    for words in ("JAX and Melting Pot", "too few seeds", "study.toml --set evaluation_engine=lua"):
        assert words in page
    for name in ("results.json", "study.json"):
        shutil.copy(done[1] / name, tmp_path)
    shutil.copytree(done[1] / "films", tmp_path / "films")
    assert normpot_cli("report", tmp_path)[0] == 0
    assert (tmp_path / "report.html").read_text() == page


@pytest.mark.parametrize(
    ("setting", "cause"),
    [
        ("enforcement=0.5", "different study"),
        ("steps=5", "different study"),
        ("evaluation_engine=jax", "differs in evaluation_engine"),
        ("seeds=1", "not dropped"),
    ],
)
def test_a_folder_with_another_study_is_left_untouched(done, refusal, setting, cause):
    before = commands.contents(done[1])
    assert cause in refusal("study", done[0], "--out", done[1], "--set", setting)
    assert commands.contents(done[1]) == before


def test_a_folder_in_use_or_with_other_files_is_left_untouched(done, refusal, tmp_path):
    with files.sole_use(done[1]):
        before = commands.contents(done[1])
        assert "in use" in refusal("study", done[0], "--out", done[1], "--set", "seeds=3")
        assert "in use" in refusal("report", done[1])
        assert commands.contents(done[1]) == before
    (tmp_path / "thesis.tex").write_text("mine")
    assert "other files" in refusal("study", done[0], "--out", tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.tex"]


@pytest.mark.long
def test_identical_arms_show_no_effect_and_reading_the_signal_does(tmp_path):
    settings = "--set=policy=follower", "--set=episode_timesteps=300", "--set=evaluation_episodes=6"
    commands.run("study", "harvest-checks", "--out", tmp_path, "--workers", 1, *settings)
    identical, signal = commands.results(tmp_path)["contrasts"]
    assert (identical["verdict"], identical["paired"]) == ("inconclusive", False)
    assert identical["difference"] != 0
    assert (signal["verdict"], signal["paired"]) == ("higher", True)
