"""A learner that is stepped past its budget goes on, or says in one line that it cannot."""

import contextlib

import numpy as np
import pytest
from acme.utils import loggers

import normpot
from normpot.training import loop
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

GRID = {"grid_size": 4, "cluster_count": 1, "num_agents": 1, "episode_timesteps": 10}
PPO = GRID | {"steps": 40, "num_worlds": 2, "hidden_size": 4, "rollout_length": 1}
BRAIN = {"steps": 40, "episode_timesteps": 5, "hidden_size": 4, "num_agents": 2}


@contextlib.contextmanager
def spent(world, logger=None, **values):
    experiment = make_experiment(world, values)
    with contextlib.closing(loop.make_learner([Run(experiment, 0, log=logger)])) as learner:
        while learner.steps < experiment.steps:
            learner.step()
        yield learner


@pytest.mark.parametrize("agent", ["trust", "baseline", "always_brake"])
def test_a_linear_learner_goes_on_learning_in_new_episodes(agent):
    log = loggers.InMemoryLogger()
    with spent("grid_trust", log, agent=agent, episodes=3, log_interval=2, **GRID) as learner:
        weights = learner.policy().weights
        played = [learner.step() or learner._env.scenario.level.episode for _ in range(3)]
        assert (played, learner.steps) == ([3, 4, 5], 60)
        assert (learner.policy().weights != weights).any()
    assert [row["episodes"] for row in log.data] == [2, 3, 4, 6]


@pytest.mark.parametrize(
    ("world", "values", "words"),
    [("mars_colony", {"steps": 3}, "all its 3 cycles"), ("survival", BRAIN, "all its 40 steps")],
)
def test_a_learner_whose_training_has_an_end_says_so_and_keeps_its_policy(world, values, words):
    with spent(world, **values) as learner:
        before = learner.policy().stored()
        with pytest.raises(normpot.InputError, match=f"{words}; make a learner with more steps"):
            learner.step()
        np.testing.assert_equal(learner.policy().stored(), before)


@pytest.mark.parametrize("agent", ["ppo", "trust_ppo"])
def test_ppo_goes_on_playing_with_the_weights_that_it_ended_on(agent):
    with spent("grid_trust", agent=agent, **PPO) as learner:
        weights, steps = learner.policy().stored()[1], learner.steps
        learner.step()
        assert learner.steps > steps
        np.testing.assert_equal(learner.policy().stored()[1], weights)
