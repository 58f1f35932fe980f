"""The adapters with `engine="jax"`."""

import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test

import normpot

COMMONS = "commons_harvest__open"
FINED = {"institutions": "fine", "fine.rule": "ate", "fine.amount": 3, "episode_timesteps": 40}


def test_pettingzoo_plays_the_episode_that_trace_does_and_adds_up_its_rewards():
    trace = normpot.trace(COMMONS, "greedy", 5, "jax", **FINED)
    env = normpot.pettingzoo_env(COMMONS, engine="jax", **FINED)
    seen, _ = pickle.loads(pickle.dumps(env)).reset(seed=5)
    np.testing.assert_equal(env.reset(seed=5)[0], seen)
    assert set(seen["player_0"]) == {"SYMBOLIC", "READY_TO_SHOOT"}
    for actions, ate in zip(trace["action"], trace["ate"], strict=True):
        seen, rewards, terminated, truncated, infos = env.step(
            dict(zip(env.agents, actions, strict=True))
        )
        assert list(rewards.values()) == (-2 * ate).tolist()
        assert infos["player_3"]["reward_parts"] == {
            "reward": ate[3],
            "transfer": -3 * ate[3],
            "shaping": 0,
        }
        assert all(env.observation_space(agent).contains(own) for agent, own in seen.items())
    assert trace["ate"].sum() > 10 and not env.agents
    assert all(truncated.values()) and not any(terminated.values())
    assert env.observation_space("player_0")["SYMBOLIC"].high.max() == 1
    parallel_api_test(env, num_cycles=50)


@pytest.mark.filterwarnings("ignore")
def test_gymnasium_takes_pictures_and_scripts_for_the_others():
    env = normpot.gymnasium_env("coins", engine="jax", observations=["RGB"], others="greedy")
    assert env.observation_space["RGB"].shape == (88, 88, 3)
    check_env(env, skip_render_check=True)
    env.reset(seed=0)
    # Only the other player moves, and it costs this one 2 for each of its coins that it takes.
    assert min(env.step(0)[1] for _ in range(290)) == -2


def test_harvests_control_is_not_shown_the_rule():
    def names(posted):
        env = normpot.single_agent_env(
            "normative_harvest", engine="jax", enable_treatment_condition=posted
        )
        return set(env.observation_spec())

    assert names(True) - names(False) == {"PERMITTED_COLOR"}


@pytest.mark.parametrize("adapter", [normpot.pettingzoo_env, normpot.gymnasium_env])
@pytest.mark.parametrize(
    ("world", "options", "named"),
    [
        (COMMONS, {"engine": "jax", "render_mode": "rgb_array"}, 'needs engine="lua"'),
        (COMMONS, {"engine": "jxa"}, "jax"),
        (COMMONS, {"engine": "jax", "observations": ["POSITION"]}, "POSITION"),
        ("grid_trust", {"engine": "jax"}, "lua"),
    ],
)
def test_what_jax_cannot_do_is_refused(adapter, world, options, named):
    with pytest.raises(normpot.InputError, match=named):
        adapter(world, **options)
