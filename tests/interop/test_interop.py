"""normpot from other people's code, checked with their own test suites."""

import concurrent.futures
import functools
import importlib
import json
import multiprocessing
import os
import pickle
import shutil
import subprocess
import sys
import unittest

import gymnasium
import numpy as np
import pytest
from dm_env import test_utils
from gymnasium.utils.env_checker import check_env, data_equivalence
from pettingzoo.test import parallel_api_test, parallel_seed_test

import normpot
from normpot.engines.lab2d import meltingpot_import

HARVEST = "normative_harvest"
FEW = {f"num_{role}": 1 for role in ("engineers", "medics", "scavengers", "commanders")}
SMALL = {
    HARVEST: {"ascii_map": "P1P1P\n1PPP1\nPP1PP\n1PPP1\nP1P1P", "num_players": 6},
    "grid_trust": {},
    "mars_colony": FEW | {"num_parasites": 1, "max_colony_size": 6},
    "survival": {},
}
SMALL = {world: settings | {"episode_timesteps": 8} for world, settings in SMALL.items()}
STOCK = {world: {"episode_timesteps": 8} for world in ("coins", "daycare")}
EVERY = SMALL | STOCK
CLIFF = {"ascii_map": "P^ Pr", "num_agents": 2, "num_flows": 0, "stumble_probability": 0}
each_world = pytest.mark.parametrize("world", SMALL)
pytestmark = pytest.mark.filterwarnings(
    "ignore:.*alternative render modes", "ignore::normpot.SettingWarning"
)


def matches_specs(env):
    meltingpot_import.load(
        "meltingpot.testing.substrates"
    ).SubstrateTestCase().assert_step_matches_specs(env)


also_stock = pytest.mark.parametrize("world", [*SMALL, *STOCK])


@also_stock
def test_a_world_is_a_substrate(world):
    for build in (normpot.build, normpot.build_scenario):
        with build(world, **EVERY[world]) as env:
            matches_specs(env)


@each_world
def test_melting_pots_own_builder_builds_the_same_world(world):
    module = importlib.import_module(f"normpot.substrates.{world}")
    config = module.get_config(**SMALL[world])
    assert module.build(config.default_player_roles, config)["maxEpisodeLengthFrames"] == 8
    with pytest.raises(ValueError, match="role"):
        module.build(["king"], config)
    with normpot.build_from_config(config) as env:
        matches_specs(env)
        with normpot.build(world, **SMALL[world]) as ours:
            assert dict(env.observation_spec()[0]) == dict(ours.observation_spec()[0])
        assert len({env.reset().observation[0]["WORLD.RGB"].tobytes() for _ in range(3)}) > 1


def test_melting_pots_builder_cuts_the_table_as_ours_does():
    config = normpot.get_config("survival", **CLIFF)
    theirs = normpot.build_from_config(config, roles=["default"] * 2)
    seen = []
    for env in (theirs, normpot.build("survival", **CLIFF)):
        env.reset()
        seen.append([dict(own) for own in env.step([10, 0]).observation])
    np.testing.assert_equal(*seen)


def test_a_stock_config_is_melting_pots_and_an_edit_reaches_that_copy_alone():
    name = "collaborative_cooking__cramped"
    edited = normpot.get_config(name, cooking_pot_pseudoreward=2.0)
    assert (edited.cooking_pot_pseudoreward, normpot.get_config(name).cooking_pot_pseudoreward) == (
        2,
        0,
    )
    assert normpot.get_config(edited).cooking_pot_pseudoreward == 2
    with normpot.build_from_config(edited) as theirs, normpot.build(edited) as ours:
        assert theirs.action_spec() == ours.action_spec()
    with pytest.raises(normpot.InputError, match="did you mean 'cooking_pot_pseudoreward'"):
        normpot.get_config(name, cooking_pot_reward=1.0)
    with pytest.raises(normpot.InputError, match="give a config"):
        normpot.build_from_config(name)


def test_a_config_offers_the_observations_of_its_parameters():
    config = normpot.substrates.normative_harvest.get_config(**SMALL[HARVEST])
    config.enable_treatment_condition = True
    assert "PERMITTED_COLOR" in config.individual_observation_names


@also_stock
def test_a_single_agent_view_is_a_dm_env(world):
    class Conformance(test_utils.EnvironmentTestMixin, unittest.TestCase):
        def make_object_under_test(self):
            return normpot.single_agent_env(world, **EVERY[world])

    outcome = unittest.TestResult()  # Its 20 steps cross two ends of an episode.
    unittest.defaultTestLoader.loadTestsFromTestCase(Conformance).run(outcome)
    assert (outcome.testsRun, outcome.errors, outcome.failures) == (4, [], [])


@also_stock
def test_pettingzoo(world):
    make = functools.partial(normpot.pettingzoo_env, world, **EVERY[world])
    parallel_api_test(make(), 20)
    parallel_seed_test(make, 20)


@also_stock
def test_gymnasium(world):
    env = normpot.gymnasium_env(world, 0, render_mode="rgb_array", **EVERY[world])
    env.action_space.seed(0)
    check_env(env)


def test_naming_focal_players_leaves_residents():
    assert len(normpot.pettingzoo_env(HARVEST, **SMALL[HARVEST]).possible_agents) == 6
    env = normpot.pettingzoo_env(HARVEST, **SMALL[HARVEST], ego_index=3)
    assert env.possible_agents == ["player_3"]


def test_death_terminates_and_the_clock_truncates():
    env = normpot.pettingzoo_env("survival", **CLIFF, episode_timesteps=2)
    env.reset(seed=0)
    _, _, terminated, truncated, _ = env.step({"player_0": 2, "player_1": 0})
    assert (list(terminated.values()), any(truncated.values())) == ([True, False], False)
    assert env.step({"player_1": 0})[2:4] == ({"player_1": False}, {"player_1": True})
    for action, ends in ((2, (True, False)), (0, (False, True))):
        single = normpot.gymnasium_env("survival", **CLIFF, episode_timesteps=1)
        single.reset(seed=0)
        assert single.step(action)[2:4] == ends
        with pytest.raises(normpot.InputError, match="reset"):
            single.step(0)


def test_a_commons_that_is_spent_terminates():
    env, ends = normpot.gymnasium_env("grid_trust", 0), (False, False)
    env.reset()
    while not any(ends):
        ends = env.step(0)[2:4]  # The scripted others take everything.
    assert ends == (True, False)


def first_frames(env, seed=None):
    if isinstance(env, gymnasium.Env):
        return [env.reset(seed=seed)[0], env.step(1)[0]]
    return [env.reset(seed=seed)[0], env.step(dict.fromkeys(env.agents, 1))[0]]


@pytest.mark.parametrize("world", ["grid_trust", "survival"])
@pytest.mark.parametrize("make", ["gymnasium_env", "pettingzoo_env"])
def test_a_seed_decides_the_episodes_and_without_one_they_differ(world, make):
    def new():
        return getattr(normpot, make)(world, observations=["RGB"])

    used = new()
    first_frames(used, 1)
    assert data_equivalence(first_frames(used, 7), first_frames(new(), 7))
    expected = normpot.build(world, 7).reset().observation[0]["RGB"]
    seen = first_frames(used, 7)[0]
    assert np.array_equal(seen.get("player_0", seen)["RGB"], expected)
    assert len({pickle.dumps(first_frames(new())) for _ in range(4)}) > 1


def test_a_pickle_goes_on_with_the_next_episode_in_a_spawned_worker():
    envs = [
        normpot.gymnasium_env(HARVEST, 3, **SMALL[HARVEST]),
        normpot.pettingzoo_env("survival", 3),
    ]
    for env in envs:
        first_frames(env)
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        there = list(pool.map(first_frames, envs))
    assert data_equivalence(there, list(map(first_frames, envs)))


def test_an_agent_from_a_file_is_pickled_as_its_factory():
    example = os.path.join(os.path.dirname(__file__), "..", "..", "examples", "own_agent.py:make")
    env = normpot.gymnasium_env("grid_trust", 0, others=example, render_mode="rgb_array")
    with pytest.raises(normpot.InputError, match="call reset"):
        env.render()
    assert data_equivalence(first_frames(pickle.loads(pickle.dumps(env))), first_frames(env))


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True, timeout=300)


@pytest.mark.slow
def test_a_forked_vector_environment_runs_across_the_ends_of_episodes():
    code = f"""
import gymnasium, normpot
make = lambda: normpot.gymnasium_env("{HARVEST}", **{SMALL[HARVEST]})
for _ in range(2):
    envs = gymnasium.vector.AsyncVectorEnv([make], context="fork")
    print(envs.reset(seed=0)[0]["RGB"].sum(), [n for n in range(20) if envs.step([1])[3].all()])
    envs.close()
    make().reset()  # The second fork comes after JAX has started.
"""
    before, after = python(code).splitlines()
    assert before == after
    assert before.endswith(" [7, 16]")


@pytest.mark.long
def test_building_and_closing_200_environments_leaks_nothing():
    code = f"""
import gc, json, os, normpot
def cycle(rounds):
    for _ in range(rounds):
        for world, settings in {SMALL}.items():
            with normpot.build(world, **settings) as env:
                env.reset()
    gc.collect()
    pages = int(open("/proc/self/statm").read().split()[1])
    return len(os.listdir("/proc/self/fd")), pages * os.sysconf("SC_PAGESIZE") / 2**20
print(json.dumps([cycle(3), cycle(50)]))
"""
    (handles, megabytes), (handles_after, megabytes_after) = json.loads(python(code))
    assert handles_after == handles
    assert megabytes_after - megabytes < 20  # One level that stayed open would hold several.


class Counter:
    """A `Policy` that takes its actions in turn."""

    def __init__(self):
        self.seen = []

    def initial_state(self):
        return 0

    def step(self, timestep, count):
        self.seen.append((count, timestep.first(), set(timestep.observation)))
        return count % 5, count + 1


def idle():
    return lambda observation: 0


@each_world
def test_any_policy_is_scored_with_all_metrics(world):
    policy = Counter()
    result = normpot.evaluate(world, policy, 2, **SMALL[world])
    seats = len(normpot.WORLDS[world].config.of(SMALL[world]).focal_players)
    assert [count for count, _, _ in policy.seen] == [n for n in range(8) for _ in range(seats)] * 2
    assert all(first == (count == 0) for count, first, _ in policy.seen)
    assert "RGB" in policy.seen[0][2]
    assert "WORLD.RGB" not in policy.seen[0][2]
    assert set(result.metrics) >= set(normpot.WORLDS[world].metrics)


def test_a_factorys_agent_scores_as_the_script_that_it_copies(normpot_cli):
    flags = [f"--set={key}={value}" for key, value in SMALL[HARVEST].items()]
    words = "evaluate", HARVEST, *flags, "--set=startup_grey_grace=0", "--json", "--policy"
    scripted = normpot_cli(*words, "noop")
    assert json.loads(scripted[1])["metrics"]["penalties"] > 0
    assert normpot_cli(*words, "test_interop:idle") == scripted


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["nowhere:make"], "No module named 'nowhere'"),
        (["nowhere.py:make"], "No such file"),
        (["test_interop:absent"], "absent"),
        (["builtins:int"], "must be a Melting Pot Policy"),
        (["test_interop:idle", "--engine", "jax"], "choose from lua"),
    ],
)
def test_a_bad_factory_gets_one_line(refusal, words, cause):
    assert cause in refusal("evaluate", "grid_trust", "--policy", *words)


def test_a_bad_action_of_a_users_agent_is_named():
    with pytest.raises(normpot.InputError, match="from 0 to 5"):
        normpot.evaluate("grid_trust", lambda observation: 6)


def scenario(world, policy, seed=0, **settings):
    substrate = normpot.build(world, seed, observations=["RGB", *policy.observations], **settings)
    seats = len(substrate.action_spec())
    return meltingpot_import.load("meltingpot.utils.scenarios.scenario").build_scenario(
        substrate=substrate,
        bots={"ours": policy},
        bots_by_role={"default": ["ours"]},
        roles=["default"] * seats,
        is_focal=[True] + [False] * (seats - 1),
        permitted_observations=["RGB"],
    )


def test_residents_play_in_melting_pots_scenario_as_in_ours():
    settings = SMALL[HARVEST] | {"episode_timesteps": 40}
    theirs = scenario(HARVEST, normpot.load_policy(HARVEST, "resident"), **settings)
    played = []
    for env in (theirs, normpot.build_scenario(HARVEST, observations=["RGB"], **settings)):
        with env:
            steps = [env.reset(), *(env.step([frame % 7]) for frame in range(40))]
        played.append([(step.reward[0], step.observation[0]["RGB"]) for step in steps])
    np.testing.assert_equal(*played)
    assert min(reward for reward, _ in played[0]) == -10


@pytest.mark.parametrize(
    ("world", "name"),
    [(world, name) for world in list(SMALL)[1:] for name in normpot.WORLDS[world].policies],
)
def test_every_script_is_a_policy(world, name):
    policy = normpot.load_policy(world, name, **SMALL[world])
    assert isinstance(policy, meltingpot_import.load("meltingpot.utils.policies.policy").Policy)
    with scenario(world, policy, **SMALL[world]) as env:
        actions = []
        env.observables().background.action.subscribe(actions.append)
        env.reset()
        if name in ("inheritance", "inheritance_all", "gossip"):
            with pytest.raises(normpot.InputError, match="every seat"):
                env.step([0])
            return
        for _ in range(12):
            env.step([0])
    assert np.any(actions) == (name != "noop")


def test_a_checkpoint_is_a_policy_with_the_network_of_its_seat(tmp_path, normpot_cli):
    normpot_cli("train", "grid_trust", "--set=episodes=2", "--set=epsilon=0", "--out", tmp_path)
    env, actor = normpot.build("grid_trust"), normpot.load_actor(tmp_path)
    actor.observe_first(first := env.reset())
    for seat, expected in enumerate(actor.select_action(first.observation)):
        policy = normpot.load_policy("grid_trust", tmp_path, seat=seat)
        own = first._replace(observation=first.observation[seat], reward=first.reward[seat])
        assert policy.step(own, policy.initial_state())[0] == expected
    with pytest.raises(normpot.InputError, match="needs the observation"):
        policy.step(own._replace(observation={}), None)


def test_a_ppo_checkpoint_plays_harvest_in_melting_pots_scenario(tmp_path):
    stored = os.path.join(os.path.dirname(__file__), "..", "stored", "study-1.zip")
    shutil.unpack_archive(stored, tmp_path)
    results = json.loads((tmp_path / "results.json").read_text())
    policy = normpot.load_policy(HARVEST, tmp_path / results["cells"]["treatment"]["folders"][0])
    with scenario(HARVEST, policy, **SMALL[HARVEST], enable_treatment_condition=True) as env:
        actions = []
        env.observables().background.action.subscribe(actions.append)
        env.reset()
        env.step([0])
    assert len(set(actions[0])) > 1  # Seats do not share their luck.
