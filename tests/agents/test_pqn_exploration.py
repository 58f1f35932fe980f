"""PQN explores in training alone, and a trained policy does not start exploring again."""

import contextlib

import pytest
from acme.utils import loggers

import normpot
from normpot.agents import checkpoints
from normpot.agents.networks import GREED

pytestmark = pytest.mark.usefixtures("public_goods")
PQN = {"agent": "pqn", "num_worlds": 4, "rollout_length": 10, "hidden_size": 4, "steps": 400}


def epsilons(**settings):
    """Returns the ε of each update's training, and that of the policy handed out after it."""
    found = []
    with contextlib.closing(normpot.make_learner("public_goods", **PQN | settings)) as learner:
        learner._logger = log = loggers.InMemoryLogger()
        for _ in range(3):
            learner.step()
            found.append((log.data[-1]["epsilon"], 1 - learner.policy().weights[GREED].item()))
    return tuple(zip(*found, strict=True))


def test_every_policy_has_the_final_epsilon_while_training_explores():
    """After updates that began at 0, 10% and 20% of the budget, of which half is for exploring."""
    training, handed_out = epsilons(exploration_share=0.5, final_epsilon=0.1)
    assert training == pytest.approx([1, 0.82, 0.64])
    assert handed_out == pytest.approx([0.1] * 3)


@pytest.mark.parametrize("final", [0.01, 0.25])
def test_a_run_that_continues_starts_at_its_final_epsilon(final):
    trained = normpot.train("public_goods", **PQN)
    assert checkpoints.load(trained).policy.weights[GREED].item() == pytest.approx(0.95)
    training, _ = epsilons(continue_from=trained, final_epsilon=final)
    assert training == pytest.approx([final] * 3, abs=1e-6)
