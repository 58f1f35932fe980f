"""`normpot.train` is the command without its files."""

import gc
import os
import pickle

import numpy as np
import pytest

import normpot
from normpot.agents import checkpoints

pytestmark = pytest.mark.usefixtures("forget_plugins")

WORLD, SMALL = "grid_trust", {"episode_timesteps": 20}


def train(seed=0, **more):
    return normpot.train(WORLD, "trust", 60, seed, **SMALL, **more)


def test_it_makes_the_commands_checkpoint_and_writes_only_when_asked(normpot_cli):
    policy = train(3)
    assert not os.listdir() and policy == train(3) != train(4)
    words = "--agent=trust", "--steps=60", "--seed=3", "--set=episode_timesteps=20", "--episodes=1"
    assert normpot_cli("train", WORLD, *words, "--out=command")[0] == 0
    policy.save("saved")
    train(3, out="given")
    assert len({checkpoints.read(one) for one in (policy, "command", "saved", "given")}) == 1
    assert sorted(os.listdir("given")) == sorted(os.listdir("command"))
    for again in (lambda: policy.save("saved"), lambda: train(out="given")):
        with pytest.raises(normpot.InputError, match="policy.npz"):
            again()


def _episode(env):
    with env:
        step, seen = env.reset(), []
        while not step.last():
            step = env.step(0)
            seen.append(step.observation)
    return seen


def _study(**arm):
    arms = {"a": arm, "b": {"policy": "noop"}}
    primary = {"a": "a", "b": "b", "metric": "net_return"}
    design = {"world": WORLD, "seeds": 1, "evaluation_episodes": 1, "curve_points": 1}
    design |= {"set": SMALL, "arms": arms, "primary": primary}
    return normpot.run_study(design, f"study{len(os.listdir())}", 1)["arms"]["a"]


USES = {
    "evaluate": lambda one: normpot.evaluate(WORLD, one, 1).metrics,
    "trace": lambda one: normpot.trace(WORLD, one),
    "background": lambda one: normpot.trace(WORLD, "noop", num_focal=1, background=one, **SMALL),
    "continue": lambda one: normpot.trace(WORLD, train(continue_from=one)),
    "others": lambda one: _episode(normpot.single_agent_env(WORLD, others=one)),
    "load_actor": lambda one: normpot.load_actor(one).needs,
    "load_policy": lambda one: normpot.load_policy(WORLD, one).observations,
    "study": lambda one: _study(policy=one),
    "study continues": lambda one: _study(agent="trust", steps=20, continue_from=one),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_the_policy_goes_wherever_its_path_does(use):
    policy = train(out="path")
    np.testing.assert_equal(use(policy), use("path"))


def test_a_copy_stands_for_it_and_its_name_does_not_keep_it_in_memory():
    policy = train()
    copy, name = pickle.loads(pickle.dumps(policy)), policy.name
    del policy
    gc.collect()
    assert checkpoints.read(name) == copy.checkpoint
    del copy
    gc.collect()
    assert not checkpoints.exists(name)


def test_a_config_without_a_name_is_refused_before_it_is_trained():
    with pytest.raises(normpot.InputError, match="normpot.register"):
        normpot.train(normpot.get_config("coins"))
