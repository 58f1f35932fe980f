"""`normpot train`, and what can be done with its checkpoint."""

import contextlib
import csv
import io
import json
import pathlib

import acme
import numpy as np
import pytest
from acme.utils import loggers
from hypothesis import given
from hypothesis import strategies as st
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

import normpot
from normpot import cli
from normpot.agents import checkpoints
from normpot.evaluation import policies

pytestmark = pytest.mark.slow

WORLD = "normative_harvest"


def train(out, *words):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        assert cli.main(["train", WORLD, "--out", str(out), "--json", *words]) == 0
    return json.loads(output.getvalue())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    out = tmp_path_factory.mktemp("trained")
    train(out, "--steps", "5e5", "--seed", "1", "--set", "enable_treatment_condition=true")
    return out


def test_a_policy_trained_on_jax_beats_doing_nothing_on_melting_pot(folder):
    # An idle ego gets −100, and a random one less.
    assert normpot.evaluate(WORLD, folder, episodes=2, engine="lua").metrics["r_eval"] > 0


def test_its_actor_runs_in_acmes_loop(folder):
    with normpot.build_scenario(
        WORLD, enable_treatment_condition=True, episode_timesteps=30
    ) as env:
        loop = acme.EnvironmentLoop(env, normpot.load_actor(folder), logger=loggers.NoOpLogger())
        assert loop.run_episode()["episode_length"] == 30


def test_both_logs_hold_the_same_numbers(folder):
    rows = list(csv.DictReader((folder / "log.csv").read_text().splitlines()))
    events = EventAccumulator(str(folder / "tensorboard")).Reload().Scalars("entropy")
    assert [event.step for event in events] == list(range(1280, 500_481, 1280))
    assert [event.step for event in events] == [int(row["steps"]) for row in rows]
    assert [event.value for event in events] == pytest.approx([float(r["entropy"]) for r in rows])


@pytest.mark.parametrize("name", ["policy.npz", "log.csv", "tensorboard"])
def test_nothing_is_overwritten(folder, tmp_path, refusal, name):
    assert (folder / name).exists()
    (tmp_path / name).write_text("mine")
    assert f"already holds {name}" in refusal("train", WORLD, "--out", tmp_path)
    assert (tmp_path / name).read_text() == "mine"


def test_a_checkpoint_is_evaluated_without_its_signal(folder):
    settings = {"enable_treatment_condition": False, "episode_timesteps": 30}
    policy, *_ = policies.resolve(normpot.WORLDS[WORLD], folder, settings)
    assert "PERMITTED_COLOR" in checkpoints.load(folder).policy.observations
    assert "PERMITTED_COLOR" not in policy.observations
    result = normpot.evaluate(WORLD, folder, 1, engine="lua", **settings)
    assert result.episodes == 1
    (caution,) = result.cautions
    assert "trained with PERMITTED_COLOR" in caution and "sees zeros" in caution
    assert normpot.evaluate(WORLD, folder, 1, engine="lua", episode_timesteps=30).cautions == []


def test_a_checkpoint_for_other_observations_is_refused(folder, refusal):
    words = "evaluate", WORLD, "--policy", folder, "--set"
    assert "focal" in refusal(*words, "ego_index=none")
    with (
        normpot.build_scenario(WORLD, observations=["RGB"], num_players=1) as env,
        pytest.raises(normpot.InputError, match="needs the observation"),
    ):
        normpot.load_actor(folder).observe_first(env.reset())


@given(st.floats(0, 0.999), st.booleans())
def test_damage_anywhere_is_noticed_or_harmless(folder, place, cut):
    content = bytearray((folder / "policy.npz").read_bytes())
    position = int(place * len(content))
    content[position] ^= 0xFF
    (damaged := folder / "damaged.npz").write_bytes(content[:position] if cut else content)
    try:
        weights = checkpoints.load(damaged).policy.weights
    except normpot.InputError as error:
        assert "damaged.npz" in str(error)
    else:
        np.testing.assert_equal(weights, checkpoints.load(folder).policy.weights)


def test_loading_never_runs_code(tmp_path, refusal):
    class Trap:
        def __reduce__(self):
            return pathlib.Path.touch, (tmp_path / "ran",)

    np.savez(tmp_path / "policy.npz", description=np.array([Trap()]))
    assert "not a normpot checkpoint" in refusal("evaluate", WORLD, "--policy", tmp_path)
    assert not (tmp_path / "ran").exists()


def test_a_later_format_asks_for_an_upgrade(folder, tmp_path, refusal, monkeypatch):
    saved = checkpoints.load(folder)
    with monkeypatch.context() as patch:
        patch.setattr(checkpoints, "FORMAT_VERSION", 2)
        checkpoints.save(saved, tmp_path)
    assert "newer normpot" in refusal("evaluate", WORLD, "--policy", tmp_path)


@pytest.mark.parametrize(("shared", "networks"), [("true", 1), ("false", 16)])
def test_all_sixteen_players_learn(tmp_path, shared, networks):
    settings = ["num_focal=16", f"shared_weights={shared}", "num_worlds=8", "episode_timesteps=100"]
    result = train(tmp_path, "--steps", "8000", *(f"--set={setting}" for setting in settings))
    assert checkpoints.load(tmp_path).policy.num_networks == networks
    assert len(result["players"]) == 16
    scores = [player["r_eval"] for player in result["players"]]
    assert np.mean(scores) == pytest.approx(result["metrics"]["r_eval"])
    assert len(set(scores)) > 1
    rows = list(csv.DictReader((tmp_path / "log.csv").read_text().splitlines()))
    assert float(rows[-1]["entropy"]) < float(rows[0]["entropy"])


@pytest.mark.long
def test_a_policy_trained_on_jaxs_pixels_runs_on_melting_pots(tmp_path):
    settings = "--set=episode_timesteps=20", "--set=num_players=1"
    train(tmp_path, "--agent", "conv_ppo", "--steps", "300", "--episodes", "1", *settings)
    assert checkpoints.load(tmp_path).policy.observations == ("READY_TO_SHOOT", "RGB")
    result = normpot.evaluate(WORLD, tmp_path, episodes=3, engine="lua")
    assert (result.engine, result.metrics["c"] > 0) == ("lua", True)
