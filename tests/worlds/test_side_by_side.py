"""Harvest's episodes on Lua are the same side by side as one by one."""

import numpy as np
import pytest

from normpot.core.registry import get_world
from normpot.evaluation import episodes, policies
from normpot.studies.design.settings import Cell
from normpot.training import loop
from normpot.training.run import Run
from normpot.worlds.normative_harvest import side_by_side

WORLD = get_world("normative_harvest")
YARD = {"num_players": 4, "ascii_map": "PP1PP2\nP2PP1P\nPPP3PP\n1PPPP3\nPP2PPP", "num_focal": 2}
RULES = {"episode_timesteps": 260, "resample_permitted_color": True, "rule_change_interval": 70}
CONFIG = YARD | RULES | {"enable_treatment_condition": True, "signal_reliability": 0.7}


def traces(policy, seed):
    played = episodes.recorded(WORLD, WORLD.config.of(CONFIG), policy, seed, 3, "lua", (), True)
    return [recorder.trace() for recorder, _ in played]


@pytest.mark.parametrize(
    "name", ["follower", pytest.param("recurrent_ppo", marks=pytest.mark.slow)]
)
def test_the_same_episodes(name, monkeypatch):
    if name in WORLD.agents:
        experiment = Cell.of("", WORLD, CONFIG | {"agent": name, "learning_rate": 0.1}).experiment
        loop.update(learner := loop.make_learner([Run(experiment, 0)]))
        policy = learner.policy()
    else:
        policy = policies.script(WORLD.name, WORLD.config.of(CONFIG), name)
    one_by_one = [traces(policy, seed) for seed in (1, 2)]
    monkeypatch.setattr(side_by_side, "_FEWEST_FRAMES", 0)
    monkeypatch.setattr(side_by_side, "EPISODES", 2)
    monkeypatch.setattr(episodes, "frames", None)  # The other way is not taken.
    np.testing.assert_equal([traces(policy, seed) for seed in (1, 2)], one_by_one)
