"""The parts that PPO and PQN share: critics, normalised returns, whitening and early restarts."""

import contextlib
import types

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from dilemmas import COINS, COMMONS
from hypothesis import given
from hypothesis import strategies as st

import normpot
from normpot.agents import checkpoints, critic, periphery, pixels
from normpot.agents.algorithm import AlgorithmSpec, Memory, Trajectory
from normpot.agents.config import PPOConfig, PQNConfig
from normpot.agents.network_algorithm import Estimates, discount_now
from normpot.agents.networks import GREED
from normpot.agents.policy import AlgorithmPolicy
from normpot.agents.ppo import PPO
from normpot.agents.pqn import PQN
from normpot.core.environment import innermost
from normpot.core.experiment import Experiment
from normpot.evaluation.environments import make_env
from normpot.studies.design.settings import Cell
from normpot.training import loop, restarts, updates
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

FRAMES, WORLDS, SEATS = 5, 2, 2
SPEC = AlgorithmSpec((("x", (3,)),), num_actions=2, num_focal=SEATS, global_state_size=1)
SMALL = {"num_worlds": WORLDS, "minibatches": 2, "hidden_size": 8}


def trajectory(reward, first_action=-1, **fields):
    reward = np.array(reward, np.float32)
    memory = Memory(None, np.full(reward.shape[1], first_action), None)
    blank = Trajectory._make([None] * len(Trajectory._fields))
    return blank._replace(memory=memory, reward=reward, valid=np.ones(reward.shape, bool), **fields)


def test_the_sums_of_rewards_and_their_scale_by_hand():
    """Under a discount of a half the sums are 4 and then 2 + 6, whose spread is 2."""
    after, context = critic.Statistics.blank(1, 0).followed(trajectory([[4], [6]]), 0.5)
    assert after.sums[0].tolist() == pytest.approx([8, 9.2, 9.8, 9.96])
    assert after.scales[0] == pytest.approx(1 / 2)
    assert context[:, 0, 0].tolist() == pytest.approx([-6.6 / 2.6, -1, 1], abs=1e-5)
    assert after.followed(trajectory([[0]], first_action=1), 0.5)[0].sums[0, 0] == 4
    assert after.followed(trajectory([[0]]), 0.5)[0].sums[0, 0] == 0  # A new episode.


def test_no_reward_and_an_unchanging_one_give_finite_numbers():
    for reward in (0, 3):
        after, context = critic.Statistics.blank(1, 0).followed(trajectory([[reward]] * 9), 0)
        assert np.isfinite(context).all() and 0 <= after.scales[0] * reward <= 101


def updated(kind=PPO, unit=1.0, state=1.0, others=1.0, **settings):
    """The first player's network after one update on invented frames.

    `state` scales the global state's last frames, and `others` what the second seat sees.
    """
    algorithm = kind(kind.Settings.of(SMALL | settings), SPEC)
    plan, rng = updates.Plan(algorithm, FRAMES), np.random.default_rng(0)
    seen = rng.normal(size=(FRAMES + 1, WORLDS, SEATS, 3)) * np.array([[1], [others]])
    reward, action = rng.normal(size=seen.shape[:3]), rng.integers(2, size=seen.shape[:3])
    whole = np.broadcast_to(
        rng.normal(size=(FRAMES + 1, WORLDS, 1, 1)), (*seen.shape[:3], 1)
    ).copy()
    whole[2:] *= state

    def by_network(values):
        if plan.num_networks > 1:
            return jnp.moveaxis(values, 2, 0)
        return jnp.reshape(values, (1, FRAMES + 1, WORLDS * SEATS, *values.shape[3:]))

    def played(weights, seen, reward, action, whole):
        memory = algorithm.initial_memory(len(seen[0]))
        extras = jax.vmap(lambda one: algorithm.act(weights, memory, {"x": one}).extras)(seen)
        taken, valid = (action[1:], jnp.full(reward[1:].shape, -0.7)), jnp.ones(reward.shape, bool)
        ends = valid[1:], None, ~valid, extras, {"x": seen[-1]}, whole
        return Trajectory(memory, {"x": seen[:-1]}, *taken, unit * reward[1:], *ends)

    @jax.jit
    def update(key):
        before = updates.initial_train_state(plan, key)
        frames = jax.vmap(played)(before.weights, *map(by_network, (seen, reward, action, whole)))
        return updates.update_networks(plan, before, frames, 0.1, key)[0].weights

    return np.concatenate([own[0].ravel() for own in update(jax.random.key(0)).values()])


@pytest.mark.parametrize("kind", [PPO, PQN])
def test_the_unit_of_reward_does_not_matter_once_returns_are_normalised(kind):
    settings = {"critic": "central", "normalize_returns": True}
    usual = updated(kind, **settings)
    np.testing.assert_allclose(updated(kind, unit=1000, **settings), usual, atol=1e-6)
    assert not np.allclose(updated(kind, unit=1000, critic="central"), usual, atol=1e-4)


@pytest.mark.parametrize(("kind", "matters"), [("own", False), ("central", True)])
def test_only_a_central_critic_learns_from_the_others_views_and_the_global_state(kind, matters):
    settings = {"critic": kind, "shared_weights": False}
    usual = updated(**settings)
    for change in ({"others": -3.0}, {"state": -3.0}):
        assert np.array_equal(updated(**change, **settings), usual) != matters


@pytest.mark.parametrize(
    ("kind", "change"),
    [(PPO, {"value_lambda": 1}), (PPO, {"critic": "own"}), (PQN, {"q_lambda": 0})]
    + [(kind, {"first_discount": 0}) for kind in (PPO, PQN)],
)
def test_a_setting_has_an_effect(kind, change):
    assert not np.array_equal(updated(kind, **change), updated(kind))


def test_pqns_loss_and_choice_by_hand():
    """With scores of 1 and 3 and a value of 10, Q is 9 and 11."""
    algorithm = PQN(PQNConfig(hidden_size=1), SPEC)
    weights = {name: np.zeros(shape) for name, shape in algorithm.network.shapes().items()}
    weights |= {"head_bias": np.array([1.0, 3, 10]), GREED: np.array([0.8])}
    memory, zeros = algorithm.initial_memory(3), np.zeros((1, 3))
    actions, valid = np.array([[0, 1, 1]]), np.array([[True, True, False]])
    frames = {"x": np.zeros((1, 3, 3))}, actions, zeros, zeros, valid, None, None
    batch = Trajectory(memory, *frames, Estimates(zeros, zeros), None)
    assert algorithm.loss(weights, batch, np.array([[7.0, 15, 99]]))[0] == (2 + 8) / 2
    decision = algorithm.act(weights, memory, {"x": np.zeros((3, 3))})
    assert np.exp(decision.logits[0]) == pytest.approx([0.1, 0.9])
    assert decision.extras.value[0] == 11


def test_whitening_weighs_a_look_by_its_rarity():
    """A look with a share p lies √((1 − p) / p) spreads from the mean."""
    picture = np.zeros((1, 80, 80, 3), np.uint8)
    picture[0, :8, 8:16] = 255
    cells = pixels.banded(picture)
    assert np.flatnonzero(cells).tolist() == list(range(48, 96))
    weights = {name: np.zeros(shape) for name, shape in pixels.shapes(3, True).items()}
    affine = pixels.whitened(weights, cells)[pixels.WHITENING]
    lengths = np.linalg.norm(cells.reshape(100, -1) / 255 @ affine[:-1] + affine[-1], axis=1)
    assert lengths[:2] == pytest.approx([99**-0.5, 99**0.5], rel=0.01)


def test_training_episodes_grow_by_hand():
    """They are 10 × 10,000 ** (((world / 2 + progress) / 2) ** 2), in whole rollouts."""
    settings = PPOConfig(num_worlds=2, first_episode_frames=10)
    assert restarts.lengths(settings, 100_000, 7, 0.0).tolist() == [21, 105]
    assert restarts.lengths(settings, 100_000, 7, 1.0).tolist() == [1785, 100_000]
    assert restarts.lengths(PPOConfig(), 100_000, 7, 0.0) == 100_000


@given(st.lists(st.booleans(), min_size=1, max_size=3), st.integers(0, 99))
def test_frames_without_reward_are_counted_from_the_last_one(rewarded, before):
    count = before
    for one in rewarded:
        count = 0 if one else count + 1
    frames = np.array([7]), np.array([before]), np.array(rewarded)[:, None]
    left, idle = restarts.after_rollout(PPOConfig(num_worlds=1, restart_after=2), *frames)
    assert (idle, left) == (count, 7 if count < 2 else 0)


@pytest.mark.parametrize("engine", ["jax", "lua"])
@pytest.mark.parametrize(("growth", "restarted"), [(0, True), (1, False)])
def test_only_a_world_without_rewards_restarts_early(engine, growth, restarted):
    """With no coins, or a room full of them. A restart clears the memory of the last action."""
    settings = {"num_worlds": 1, "rollout_length": 20, "hidden_size": 2, "coin_growth": growth}
    settings |= {"first_episode_frames": 0, "restart_after": 30, "engine": engine}
    settings |= {"whole_episode_share": 0}
    with contextlib.closing(normpot.make_learner(COINS, **settings)) as made:
        left = []
        for _ in range(3):
            made.step()
            own = made._frames_left if engine == "lua" else made.states.worlds.frames_left
            left.append(own.item())
    assert left == ([4980, 0, 4980] if restarted else [4980, 4960, 4940])


def test_the_global_state_counts_the_apples_on_both_engines():
    world = normpot.WORLDS[COMMONS]
    config = world.config.of({"institutions": "tax"})
    for engine, key in (("lua", 0), ("jax", jax.random.key(0))):
        env = make_env(Experiment(world.name, config), engine, observations=())
        assert env.global_state(env.reset(key)).tolist() == [64]


def test_the_default_minibatches_give_way_to_fewer_worlds():
    assert make_experiment(COMMONS, {"num_worlds": 12}).learner.minibatches == 4
    with pytest.raises(normpot.InputError, match="must divide"):
        Cell.of("", normpot.WORLDS[COMMONS], {"num_worlds": 12, "minibatches": 16})


def test_a_world_that_wraps_somebody_elses_is_not_taken_for_one_of_our_wrappers():
    world = types.SimpleNamespace(wrapped=object())
    assert innermost(world) is world


def test_random_seats_take_only_the_worlds_own_actions():
    algorithm = PPO(PPOConfig(hidden_size=1), AlgorithmSpec((("x", (1,)),), num_actions=3))
    weights = {name: np.zeros((1, *shape)) for name, shape in algorithm.network.shapes().items()}
    weights["head_bias"][0, 2] = 99
    policy = AlgorithmPolicy(algorithm, weights, {"x": True}).random_in(range(10, 50), 2)
    actions, _ = policy.act(policy.init(60), {"x": np.zeros((60, 1))}, jax.random.key(0))
    assert set(actions[10:50].tolist()) == {0, 1} and (actions == 2).sum() == 20


def test_continuing_with_other_pixels_names_the_setting():
    spec = AlgorithmSpec((("RGB", (8, 8, 3)),), num_actions=2)
    old, new = (PPO(PPOConfig(whiten_pixels=whitens), spec) for whitens in (False, True))
    with pytest.raises(normpot.InputError, match="whiten_pixels at false"):
        new.continued({}, old)


def test_the_horizon_grows_over_the_first_fifth_by_hand():
    """From 4 frames to 100, so it is 20 half way."""
    config = PPOConfig(first_discount=0.75, discount=0.99)
    found = [discount_now(config, jnp.float32(left)) for left in (1, 0.9, 0.8, 0)]
    assert found == pytest.approx([0.75, 0.95, 0.99, 0.99], abs=1e-6)
    assert discount_now(PPOConfig(discount=0.5), jnp.float32(1)) == 0.5


@given(st.integers(0, 10), st.integers(0, 10), st.sampled_from([(), (3,)]))
def test_a_cell_counts_in_its_own_block_alone_and_near_ones_have_one_each(row, column, channels):
    views = np.zeros((2, 11, 11, *channels), np.uint8)
    views[1, row, column] = 1
    expected = np.zeros((2, 7, 7, *channels))
    expected[1, [0, 0, 0, 1, 1, 1, 2, 3, 4, 5, 6][row], np.clip(column - 2, 0, 6)] = 1
    assert np.array_equal(periphery.pooled(views), expected.reshape(2, -1))


def test_a_block_of_nine_cells_has_a_third_of_their_factor():
    factors = periphery.factors(np.full((11, 11, 2), 3.0))
    assert factors[[0, 0, 5], [0, 3, 3], 1].tolist() == pytest.approx([1, 3**0.5, 3])


def test_a_run_that_continues_is_far_sighted_at_once_and_takes_a_checkpoints_inputs(tmp_path):
    world = normpot.WORLDS[COINS]
    old = Cell.of("", world, {"pool_far_cells": False}).experiment
    spec = AlgorithmSpec((("SYMBOLIC", (11, 11, 4)),), num_actions=7)
    shapes = (algorithm := PPO(old.learner, spec)).network.shapes().items()
    weights = {name: np.zeros((1, *shape), np.float32) for name, shape in shapes}
    saved = loop.checkpoint(Run(old, 0), AlgorithmPolicy(algorithm, weights, {"SYMBOLIC": True}), 1)
    del saved.training["settings"]["pool_far_cells"]  # As in the first release.
    checkpoints.save(saved, tmp_path)
    fresh, going_on, asked = (
        Cell.of("", world, values).experiment.learner
        for values in (
            {},
            {"continue_from": str(tmp_path)},
            {"continue_from": "arm:a", "first_discount": 0.5},
        )
    )
    assert (fresh.first_discount, going_on.first_discount, asked.first_discount) == (0.8, None, 0.5)
    assert [one.pool_far_cells for one in (fresh, going_on, asked)] == [True, False, True]
