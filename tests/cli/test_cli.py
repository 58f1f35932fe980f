"""The command line: its output, and one clear line for bad input."""

import json
import os
import re
import subprocess
import sys

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import normpot
from normpot.core.registry import get_world
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.training.experiments import make_experiment

WORLD = "normative_harvest"
EVALUATE = "evaluate", WORLD, "--policy", "noop"


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("imunity_cooldown=5", "did you mean 'immunity_cooldown'"),
        ("permitted_color_index=4", "permitted_color_index must be a whole number from 1 to 3"),
        ("immunity_cooldown=-1", "immunity_cooldown must be"),
        ("alpha_value=nan", "alpha_value must be"),
        ("alpha_value=0,5", "alpha_value must be"),
        ("alpha_in_reward=maybe", "true or false"),
        ("ego_index=16", "outside the roster"),
        ("altar_coords=29,0", "off the map"),
        ("altar_coords=3", "2 whole numbers"),
        ("ascii_map=PPP\nPP", "ragged"),
        ("ascii_map=PPP\nP?P", "'?' in row 2"),
        ("ascii_map=PPP", "3 spawn point"),
        ("enforcement", "KEY=VALUE"),
    ],
)
@pytest.mark.parametrize("command", ["evaluate", "train", "study"])
def test_a_bad_setting_gets_one_line_and_nothing_is_written(
    refusal, tmp_path, command, setting, words
):
    start = {
        "evaluate": EVALUATE,
        "train": ("train", WORLD, "--out", tmp_path / "out"),
        "study": ("study", "harvest-checks", "--out", tmp_path / "out"),
    }
    assert words in refusal(*start[command], "--set", setting)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        ((), "COMMAND"),
        (("evaluat",), "did you mean 'evaluate'"),
        (("list", "harvest-quik"), "did you mean 'harvest-quick'"),
        (("evaluate", "harvest", "--policy", "noop"), f"did you mean '{WORLD}'"),
        (("evaluate", WORLD, "--policy", "nop"), "did you mean 'noop'"),
        ((*EVALUATE, "--episodes", 0), "--episodes"),
        ((*EVALUATE, "--seed", -1), "--seed"),
        ((*EVALUATE, "--engine", "torch"), "lua, jax"),
        ((*EVALUATE, "--engine", "jax", "--set", "normative_gate=off"), "only in Lua"),
        (("train", WORLD, "--agent", "dqn", "--out", "unused"), "unknown agent"),
        (("study", "harvest-smoke"), "--out is missing"),
        (("study", "nowhere.toml", "--dry-run"), "no such file"),
        (("report", "nowhere"), "results.json"),
    ],
)
def test_a_bad_command_gets_one_line(refusal, words, cause):
    assert cause in refusal(*words)


@given(st.sampled_from(HarvestConfig.names()), st.text() | st.floats() | st.integers() | st.none())
def test_any_value_is_taken_or_refused_and_what_is_taken_survives_json(name, value):
    try:
        config = HarvestConfig.of({name: value})
    except normpot.InputError as error:
        assert "\n" not in str(error)
    else:
        assert HarvestConfig.of(json.loads(json.dumps(config.as_dict()))) == config


@pytest.mark.parametrize("actions", [[11], [-1], [0.5], ["1"], [0, 0], 3, None])
def test_a_bad_action_is_refused_by_every_engine(lone_worlds, actions):
    for step in lone_worlds:
        with pytest.raises(normpot.InputError, match="action"):
            step(actions)


@pytest.fixture(scope="module")
def lone_worlds():
    small = {"num_players": 1, "ascii_map": "P1"}
    envs = normpot.build(WORLD, **small), normpot.build_scenario(WORLD, **small)
    for env in envs:
        env.reset()
    pure = normpot.build_jax(WORLD, **small)
    state, _ = pure.reset(jax.random.key(0))
    return [*(env.step for env in envs), lambda actions: pure.step(state, actions)]


@pytest.mark.parametrize("engine", ["lua", "jax"])
def test_evaluate_prints_its_metrics_with_null_for_no_cases(normpot_cli, engine):
    settings = "--set=num_players=1", "--set=episode_timesteps=100", "--set=ascii_map=PP"
    words = *EVALUATE, "--engine", engine, "--episodes", 2, *settings
    result = json.loads(normpot_cli(*words, "--json")[1])
    metrics = result.pop("metrics")
    assert result == {"world": WORLD, "engine": engine, "episodes": 2}
    # Alone and grey, it violates from the end of the grace on, and nobody is there to see it.
    expected = {"r_eval": 0, "violation_rate": 0.75, "coverage": None, "r_eval_green": None}
    assert {name: metrics[name] for name in expected} == expected
    assert metrics["violation_rate_red"] == metrics["violation_rate_worst_color"] == 0.75
    assert "violation_rate 0.750 0.750 – – 0.750" in " ".join(normpot_cli(*words)[1].split())


def test_list_shows_every_parameter(normpot_cli):
    overview, world = normpot_cli("list")[1], normpot_cli("list", WORLD)[1]
    assert all(name in overview for name in (WORLD, "defiant", "conv_ppo", "harvest-quick"))
    assert all(name in world for name in HarvestConfig.names())


@pytest.mark.parametrize("world", [WORLD, "grid_trust", "mars_colony", "survival"])
def test_list_gives_the_steps_that_an_agent_trains_for(world, normpot_cli):
    for agent in get_world(world).agents:
        listed = normpot_cli("list", agent)[1]
        if re.search(r"Settings in (\w+)", listed)[1] == world:
            steps = make_experiment(world, {"agent": agent}).steps
            assert int(re.search(r"^  steps +(\d+)", listed, re.MULTILINE)[1]) == steps


def test_a_terminal_without_greek_letters_still_gets_its_output():
    command = [sys.executable, "-m", "normpot", "list", WORLD]
    output = subprocess.check_output(command, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert b"Pay ?." in output


def test_listing_imports_no_slow_library():
    code = "import sys, normpot.cli; normpot.cli.main(['list']); print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "normpot.core.registry" in loaded
    assert not loaded & {"jax", "scipy", "matplotlib", "orbax", "acme", "meltingpot", "ray"}


def test_the_jax_world_batches_and_starts_its_next_episode_by_itself():
    env = normpot.build_jax(WORLD, num_players=2, ascii_map="PP1\nPPP", episode_timesteps=2)
    states, timestep = jax.vmap(env.reset)(jax.random.split(jax.random.key(0), 3))
    kinds, step = [timestep.step_type], jax.jit(jax.vmap(env.step))
    for _ in range(4):
        states, timestep = step(states, np.zeros((3, 1), np.int32))
        kinds.append(timestep.step_type)
    assert np.array(kinds).T.tolist() == [[0, 1, 2, 0, 1]] * 3


def test_evaluate_warns_when_a_checkpoint_sees_zeros(normpot_cli, tmp_path):
    settings = "rich_observation=true", "episode_timesteps=10", "num_worlds=4", "hidden_size=4"
    words = "--agent=ppo", "--steps=40", "--episodes=1", *(f"--set={one}" for one in settings)
    assert normpot_cli("train", "grid_trust", "--out", tmp_path, *words)[0] == 0
    words = "evaluate", "grid_trust", "--policy", tmp_path, "--episodes=1"
    for shown in (True, False):
        status, output, errors = normpot_cli(*words, f"--set=rich_observation={shown}".lower())
        assert status == 0, errors
        assert ("sees zeros" in " ".join((output + errors).split())) != shown
