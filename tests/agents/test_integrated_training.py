"""Training the integrated brain and the plain PPO in Survival, and using what they store."""

import contextlib
import json
import pathlib

import numpy as np
import pytest

import normpot
from normpot import cli
from normpot.agents import checkpoints
from normpot.training import loop
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

SMALL = {"episode_timesteps": 40, "num_agents": 2, "save_interval": 100, "hidden_size": 8}
SMALL |= {"new_maps": True, "shared_weights": False}
TRAIN = "train", "survival", "--agent", "integrated_brain", "--steps", 400, "--episodes", 1
TRAIN += tuple(f"--set={key}={value}" for key, value in SMALL.items())


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = tmp_path_factory.mktemp("brain")
    assert cli.main([*map(str, TRAIN), "--out", str(folder)]) == 0
    return folder


def metrics(policy, **settings):
    return normpot.evaluate("survival", policy, 2, **settings).metrics


def test_each_phase_brings_its_layer(trained):
    found = [metrics(trained / f"phase-{phase}") for phase in range(1, 7)]
    assert [one["share_chance"] > 0 for one in found] == [True] + [False] * 5
    assert [one["share_reflective"] > 0 for one in found] == [False] * 2 + [True] * 4
    assert [one["share_planner"] > 0 for one in found] == [False] * 4 + [True] * 2
    assert [one["speech"] > 0 for one in found[1:]] == [False] * 4 + [True]
    assert found[3] == metrics(trained, phase=4)
    for part in ("planner", "voice", "reflective", "fast"):
        assert metrics(trained, without=part)[f"share_{part}"] == 0


def test_the_reflective_layer_meets_plans_in_the_phase_that_adds_the_planner(trained):
    before, after = (one.weights["goal"] for one in checkpoints.load(trained).policy.stages[3:5])
    has_plan = np.s_[:, 31]
    assert (before["input_STATE"][has_plan] != after["input_STATE"][has_plan]).any()


def test_separate_weights_are_stored_for_each_player_and_follow_it_to_another_seat(trained):
    policy = checkpoints.load(trained).policy
    weights, swapped = (one.stages[-1].weights for one in (policy, policy.for_seats([1, 0])))
    for network, name in (("goal", "head"), ("voice", "head"), ("model", "second")):
        first, second = weights[network][name]
        assert (first != second).any()
        np.testing.assert_equal(swapped[network][name], np.stack([second, first]))
    assert metrics(trained, num_agents=3)["lifetime"] > 0


def test_a_broken_training_ends_as_an_unbroken_one(trained, tmp_path, normpot_cli, monkeypatch):
    replace = pathlib.Path.replace

    def dying(draft, path):
        if path.name == "memory.json" and json.loads(draft.read_text())["steps"] == 300:
            raise KeyboardInterrupt
        return replace(draft, path)

    with monkeypatch.context() as patch:
        patch.setattr(pathlib.Path, "replace", dying)
        assert normpot_cli(*TRAIN, "--out", tmp_path)[0] == 130
    assert normpot_cli(*TRAIN, "--out", tmp_path)[0] == 0
    assert (tmp_path / "memory.json").read_bytes() == (trained / "memory.json").read_bytes()
    assert metrics(tmp_path) == metrics(trained)


def test_it_can_be_watched(trained, tmp_path, normpot_cli):
    words = "record", "survival", "--policy", trained, "--out", tmp_path / "one.png"
    assert normpot_cli(*words)[0] == 0
    assert (tmp_path / "one.png").stat().st_size > 10_000


def learnt(**values):
    values = SMALL | {"agent": "integrated_brain", "steps": 200, "curve_points": 1} | values
    values = {name: value for name, value in values.items() if value is not None}
    experiment = make_experiment("survival", values)
    with contextlib.closing(loop.make_learner([Run(experiment, 0)])) as learner:
        while learner.steps < experiment.steps:
            learner.step()
        stage = learner.policy().stages[-1]
        return repr(stage.memories), stage.weights["goal"]["head"].tobytes()


@pytest.mark.long
@pytest.mark.parametrize(
    "setting",
    [
        *({"confidence": 0}, {"voice_interval": 3}, {"shared_weights": True}),
        *({"bootstrap": False}, {"credit_ticks": 2}, {"planner_threshold": 900}),
        {"agent": "brain", "bootstrap": False},
    ],
    ids=str,
)
def test_each_setting_changes_the_training(setting):
    if setting.get("agent"):
        basic = {"agent": "brain", "shared_weights": None}
        assert learnt(**basic | setting) != learnt(**basic)
    else:
        assert learnt(**setting) != learnt()


@pytest.mark.slow
def test_the_plain_ppo_trains_and_draws_new_actions_in_each_episode(tmp_path, normpot_cli, refusal):
    settings = "episode_timesteps=20", "num_worlds=4", "hidden_size=8", "stumble_probability=0"
    settings += "ascii_map=.....r\n..P...\n......", "num_agents=1", "num_flows=0", "regrowth=0"
    words = "train", "survival", "--agent=recurrent_ppo", "--steps=160", "--episodes=1"
    assert normpot_cli(*words, *(f"--set={one}" for one in settings), "--out", tmp_path)[0] == 0
    one, four = (normpot.evaluate("survival", tmp_path, count).metrics for count in (1, 4))
    assert one["speech"] != four["speech"]
    words = "evaluate", "survival", "--policy", tmp_path, "--set=phase=3"
    assert "not for a plain network" in refusal(*words)
