"""Training a brain: its phases, its files, and studies of it."""

import json
import pathlib
import shutil

import commands
import pytest

import normpot
from normpot import cli
from normpot.agents import checkpoints
from normpot.studies import runner, study
from normpot.studies.running import execution
from normpot.studies.running.folder import StudyFolder
from normpot.studies.running.records import Evaluation
from normpot.worlds.survival import learner

SMALL = {"episode_timesteps": 40, "num_agents": 2, "save_interval": 50}
TRAIN = "train", "survival", "--agent=brain", "--steps", 400, "--episodes", 1
TRAIN += tuple(f"--set={key}={value}" for key, value in SMALL.items())
STUDY = """\
world = "survival"
agent = "brain"
seeds = 2
steps = 400
evaluation_episodes = 2
curve_points = 2
curve_episodes = 1
set = { episode_timesteps = 40, num_agents = 2, save_interval = 50, signals = true }
primary = { a = "changed", b = "whole", metric = "share_fast" }

[arms.whole]

[arms.changed]
evaluate = { phase = 2 }
"""


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("brain")
    assert cli.main([*map(str, TRAIN), "--out", str(folder)]) == 0
    return folder


def metrics(policy, **settings):
    return normpot.evaluate("survival", policy, 2, **settings).metrics


def test_each_phase_has_a_checkpoint_and_brings_its_layer(trained):
    found = [metrics(trained / f"phase-{phase}") for phase in range(1, 7)]
    assert [one["share_chance"] > 0 for one in found] == [True] + [False] * 5
    assert [one["share_reflective"] > 0 for one in found] == [False] * 2 + [True] * 4
    assert [one["share_planner"] > 0 for one in found] == [False] * 4 + [True] * 2
    assert [one["speech"] > 0 for one in found[1:]] == [False] * 4 + [True]
    assert found[3] == metrics(trained, phase=4)
    assert found[1] == metrics("heuristic", episode_timesteps=40, num_agents=2)


@pytest.mark.parametrize("part", ["reflex", "planner", "voice", "reflective", "fast"])
def test_a_layer_that_is_switched_off_chooses_nothing(trained, part):
    assert metrics(trained, without=part)[f"share_{part}"] == 0


def test_without_the_fast_layer_no_goal_is_carried_out(trained):
    found = metrics(trained, without="fast")
    assert found["share_reflective"] == found["share_planner"] == 0


def test_a_checkpoint_brings_its_memories_and_warns_on_another_map(trained):
    env = normpot.build_scenario("survival", num_agents=2)
    actor = normpot.load_actor(trained)
    actor.observe_first(env.reset())
    assert (actor.states[0].spatial.tile > 0).sum() > 49
    assert actor.states[0].ltm.ticks == 300
    assert "map_seed=0" in normpot.evaluate("survival", trained, 1, seed=1).cautions[0]


@pytest.mark.parametrize(("target", "count"), [("memory.json", 11), ("policy.npz", 6)])
def test_a_training_that_dies_in_a_save_ends_as_an_unbroken_one(
    trained, tmp_path, normpot_cli, monkeypatch, target, count
):
    replace, saves = pathlib.Path.replace, []

    def dying(draft, path):
        saves.append(path.name)
        if saves.count(target) == count:
            raise KeyboardInterrupt
        return replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(pathlib.Path, "replace", dying)
        assert normpot_cli(*TRAIN, "--out", tmp_path)[0] == 130
    assert json.loads((tmp_path / "memory.json").read_text())["steps"] < 400
    assert normpot_cli(*TRAIN, "--out", tmp_path)[0] == 0
    assert (tmp_path / "memory.json").read_bytes() == (trained / "memory.json").read_bytes()
    assert metrics(tmp_path) == metrics(trained)
    assert (tmp_path / "log.csv").read_bytes() == (trained / "log.csv").read_bytes()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[: len(text) // 2], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[]", "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"agents": []}), "damaged"),
        (lambda text: json.dumps(json.loads(text) | {"steps": 399}), "memory.json is damaged"),
        (lambda text: text.replace('"visits": 1', '"visits": -1'), "damaged"),
        (lambda text: text.replace('"baseline": ', '"baseline": NaN, "x": '), "damaged"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "newer"),
    ],
)
def test_damaged_memories_are_refused_and_left_alone(trained, tmp_path, refusal, damage, cause):
    shutil.copytree(trained, tmp_path, dirs_exist_ok=True)
    (tmp_path / "memory.json").write_text(damage((trained / "memory.json").read_text()))
    before = commands.contents(tmp_path)
    assert cause in refusal(*TRAIN, "--out", tmp_path)
    assert commands.contents(tmp_path) == before


def test_another_training_is_not_resumed(trained, refusal):
    assert "another seed" in refusal(*TRAIN, "--seed", 1, "--out", trained)


def test_an_early_checkpoint_has_no_later_phase(trained, refusal):
    words = "evaluate", "survival", "--policy", trained / "phase-3", "--set", "phase=5"
    assert "ends with phase 3" in refusal(*words)


def test_arms_that_change_the_evaluation_share_their_runs_which_another_study_reuses(
    tmp_path, normpot_cli, monkeypatch
):
    (first := tmp_path / "first.toml").write_text(STUDY)
    status, output, _ = normpot_cli("study", first, "--out", tmp_path / "first", "--workers", 1)
    results = commands.results(tmp_path / "first")
    assert (status, len(list((tmp_path / "first" / "runs").iterdir()))) == (0, 2)
    assert "not retrained: changed" in " ".join(output.split())
    assert not any("same runs" in caution for caution in results["cautions"])
    changed, whole = (results["arms"][arm] for arm in ("changed", "whole"))
    assert changed["share_planner"]["mean"] == 0 < whole["share_planner"]["mean"]
    assert changed["return_auc"]["mean"] is None
    assert (tmp_path / "first" / "figures" / "by-seed-1.png").exists()

    (second := tmp_path / "second.toml").write_text(STUDY.replace("phase = 2", "phase = 3"))
    left = runner.pending(study.load(str(second)), None, StudyFolder(tmp_path / "first"))
    monkeypatch.setattr(learner.BrainLearner, "step", None)
    (task,) = (one for one in left if (one.run.seed, one.part) == (1, "lua-2"))
    task = task._replace(trained=StudyFolder(tmp_path / "first").trained(task.run))
    (finished,) = execution.execute(task, None, 0, print)
    again = finished.record["evaluations"][Evaluation("lua", 2).name]["metrics"]
    assert again["return"] == whole["return"]["seeds"][1]
    assert len(checkpoints.from_bytes(task.trained.policy, "").policy.stages) == 6


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("{ phase = 2 }", "3", "must be a table"),
        ("phase = 2", "steps = 2", "unknown parameter 'steps'"),
        ("phase = 2 }", 'channel = "muted" }\npolicy = "reflex"', "trained first"),
    ],
)
def test_a_bad_change_of_evaluation_is_refused(tmp_path, refusal, old, new, cause):
    (tmp_path / "study.toml").write_text(STUDY.replace(old, new))
    assert cause in refusal("study", tmp_path / "study.toml", "--dry-run")


def test_a_folder_without_the_runs_is_not_reused(tmp_path, refusal):
    shutil.unpack_archive(commands.HERE / "stored" / "study-1.zip", tmp_path / "other")
    words = "study", "survival-ablations", "--out", tmp_path / "out", "--reuse", tmp_path / "other"
    assert "no trained run" in refusal(*words)
    assert not (tmp_path / "out").exists()
