"""PPO's arithmetic, and what each learner can and cannot solve."""

import contextlib

import acme
import jax
import numpy as np
import pytest
from acme.utils import loggers

from normpot.agents import ppo
from normpot.agents.acting import sample
from normpot.agents.config import PPOConfig
from normpot.agents.network_algorithm import Estimates
from normpot.agents.networks import Network
from normpot.core.registry import get_world
from normpot.engines.grid import chance
from normpot.evaluation import policies
from normpot.evaluation.episodes import measured
from normpot.studies.running import snapshots
from normpot.training import collection, loop, updates
from normpot.training.experiments import make_experiment
from normpot.training.run import Run
from normpot.worlds.normative_harvest.jax_scenario import episode_stream

pytestmark = pytest.mark.usefixtures("toy_world")
CORRIDOR = {"ascii_map": "P1PP\nPP2P\nPPP3", "num_players": 2, "episode_timesteps": 20}


def experiment(world, **values):
    return make_experiment(world, values)


def trained(*runs, workers=1):
    with contextlib.closing(loop.make_learner([Run(*run, workers) for run in runs])) as learning:
        while learning.steps < runs[0][0].steps:
            learning.step()
        return [learning.policy_of(run) for run in range(len(runs))]


def same(a, b):
    return all(np.array_equal(a.weights[name], b.weights[name]) for name in a.weights)


def test_advantages_by_hand():
    # δ = 1 + 2 − 2 = 1 and 0 + 3 − 4 = −1. The third frame lies beyond the episode's end.
    found = ppo.advantages(
        np.array([1.0, 0, 9]), np.array([2.0, 4, 6, 9]), np.array([True, True, False]), 0.5, 0.5
    )
    np.testing.assert_allclose(found, [1 - 0.25, -1, 0])


def test_the_loss_by_hand():
    network = Network((("x", (1,)),), num_actions=2, hidden_size=1, recurrent=False)
    weights = {name: np.zeros(shape) for name, shape in network.shapes().items()}
    zeros = np.zeros((1, 3))
    batch = ppo.Trajectory(
        network.blank_memory(3),
        {"x": np.zeros((1, 3, 1))},
        action=zeros.astype(int),
        log_probability=np.log([[0.25, 0.25, 0.9]]),  # The ratio is 2.
        reward=zeros,
        valid=np.array([[True, True, False]]),
        in_play=None,
        terminated=None,
        extras=Estimates(np.zeros((2, 3)), zeros),
        last_observation=None,
    )
    config = PPOConfig(entropy_cost=0.3, barrier_cost=0.1, value_cost=0.25)
    total, parts = ppo.loss(network, config, 0.5, weights, batch, (np.array([[2.0, -2, 50]]),) * 2)
    # A gain is clipped at 1.2; a loss of 2 is not.
    assert parts == pytest.approx({"policy_loss": 0.4, "value_loss": 2, "entropy": np.log(2)})
    assert total == pytest.approx(0.4 + 0.25 * 2 - 0.5 * (0.3 - 0.1) * np.log(2))


def test_actions_are_drawn_by_their_probabilities():
    uniform = (np.arange(100) + 0.5) / 100
    assert np.bincount(sample(np.log([0.2, 0.7, 0.1]), uniform)).tolist() == [20, 70, 10]


@pytest.mark.parametrize("groups", [1, 3])
def test_players_get_their_own_actions_back(groups):
    values = np.arange(12).reshape(4, 3)
    assert (
        collection.to_worlds(collection.to_networks(values, groups), 4).tolist() == values.tolist()
    )


def score(agent, steps=30_000, **config):
    made = experiment("cue", agent=agent, steps=steps, num_worlds=64, **config)
    episodes = measured(get_world("cue"), made.config, *trained((made, 0)), 0, 300, "jax")
    return np.mean([one.players[0]["score"].total for one in episodes])


def test_only_the_recurrent_learner_remembers_a_cue():
    assert score("ppo") > 0.9
    assert score("ppo", cue_frames=1) < 0.45
    # At 30,000 steps it is still learning, and rounding decides.
    assert score("recurrent_ppo", steps=60_000, cue_frames=1) > 0.9


def test_pqn_learns_the_cue_and_keeps_its_last_epsilon():
    """Of three actions, a random one is wrong twice."""
    assert score("pqn", final_epsilon=0.3) == pytest.approx(1 - 0.3 * 2 / 3, abs=0.06)


@pytest.mark.long
def test_only_the_convolutional_learner_reads_a_cue_from_pixels():
    assert score("ppo", in_pixels_only=True) < 0.45
    assert score("conv_ppo", in_pixels_only=True, learning_rate=4e-3) > 0.9
    assert score("conv_pqn", in_pixels_only=True) > 0.9


@pytest.mark.slow
def test_a_batch_of_seeds_and_arms_trains_each_as_it_would_alone():
    arms = [
        experiment("normative_harvest", steps=2000, enable_treatment_condition=posted, **CORRIDOR)
        for posted in (True, False)
    ]
    runs = [(arms[0], 0), (arms[1], 0), (arms[0], 1)]
    together = trained(*runs)
    for run, policy in zip(runs, together, strict=True):
        (alone,) = trained(run)
        assert alone.observations == policy.observations
        for name, weights in alone.weights.items():
            np.testing.assert_allclose(policy.weights[name], weights, atol=2e-4)
    assert np.abs(together[0].weights["head"] - together[1].weights["head"]).max() > 1e-3
    assert ["PERMITTED_COLOR" in one.observations for one in together] == [True, False, True]


def test_an_update_never_calls_back_to_the_host():
    learning = loop.make_learner([Run(experiment("normative_harvest", **CORRIDOR), 0)] * 3)
    clocks = updates.Clock.of(*np.ones((4, 3), int))
    program = updates.advance.lower(learning.batch, learning.states, clocks, 1).as_text()
    assert "stablehlo.while" in program
    assert not any(word in program for word in ("callback", "infeed", "outfeed", "stablehlo.send"))


def test_the_learner_speaks_acme_and_a_restored_one_goes_on_alike():
    runs, log = [Run(experiment("cue", agent="recurrent_ppo", cue_frames=1), 0)], []

    class Logger(loggers.NoOpLogger):
        write = log.append

    first, second = (
        loop.make_learner([Run(runs[0].experiment, 0, log=Logger())]),
        loop.make_learner(runs),
    )
    assert isinstance(first, acme.Learner)
    first.step()
    second.restore(first.save())
    assert not same(first.policy(), loop.make_learner(runs).policy())
    first.step()
    second.step()
    assert same(*first.get_variables(["policy"]), second.policy())
    assert [(row["steps"], row["updates"]) for row in log] == [(256, 1), (512, 2)]


def test_a_snapshot_of_a_later_format_asks_for_an_upgrade(tmp_path, monkeypatch):
    learning = loop.make_learner([Run(experiment("cue", agent="recurrent_ppo", cue_frames=1), 0)])
    store = snapshots.Store(tmp_path, learning)
    with monkeypatch.context() as patch:
        patch.setattr(snapshots, "FORMAT_VERSION", 2)
        store.save([7])
        assert store.restore() == [7]
    with pytest.raises(RuntimeError, match="newer normpot"):
        store.restore()


def test_a_diverged_learner_hands_out_no_policy():
    learning = loop.make_learner([Run(experiment("cue", agent="recurrent_ppo"), 0)])
    state = learning.save()
    state["arrays"][0] *= np.nan
    learning.restore(state)
    with pytest.raises(ValueError, match="diverged"):
        learning.policy()


@pytest.mark.long
def test_the_convolutional_learner_learns_on_lua_whatever_the_number_of_workers():
    """Zaps are dear here, so there is one thing to learn."""
    made = experiment(
        "normative_harvest",
        **CORRIDOR | {"num_players": 1, "c_value": 5},
        **{"agent": "conv_ppo", "training_engine": "lua", "num_worlds": 4, "steps": 2400},
    )
    (policy,) = trained((made, 0), workers=2)
    assert same(policy, *trained((made, 0), workers=1))
    world = get_world("normative_harvest")
    spent = [
        sum(one.players[0]["c"].total for one in measured(world, made.config, player, 0, 20, "lua"))
        for player in (policy, policies.script(world.name, made.config, "random"))
    ]
    assert spent[0] < spent[1] / 2


def test_training_and_evaluation_never_share_a_stream_of_chance():
    evaluated = {tuple(episode_stream(5, number).tolist()) for number in range(20)}
    keys = (key for update in range(5) for key in updates.keys_for(5, update))
    streams = (jax.vmap(chance.stream)(jax.random.split(key, 64)) for key in keys)
    practised = {tuple(stream) for batch in streams for stream in batch.tolist()}
    assert (len(evaluated), len(practised)) == (20, 640)
    assert not evaluated & practised
