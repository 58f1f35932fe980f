"""The compiled program of training: it collects a batch of runs' frames and learns from them."""

import dataclasses
import functools
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.acting import each
from normpot.agents.algorithm import Algorithm, AlgorithmSpec, Trajectory, Tree
from normpot.core import plugins, random_keys
from normpot.core.action_masks import ACTION_MASK
from normpot.core.environment import Array, Environment
from normpot.core.registry import get_world
from normpot.evaluation import governed
from normpot.training import collection, restarts
from normpot.training.run import Run

_TRAINING = 0x7EA1
MOST_UPDATES = 64  # In one call to the device.
_LOW_BITS = 24  # A count of steps is held in two parts, since it may not fit 32 bits.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class Plan:
    """How a run learns. Plans that differ only in the algorithm's numbers stack as a batch."""

    algorithm: Algorithm
    rollout_length: int = dataclasses.field(metadata={"static": True})

    @property
    def num_focal(self) -> int:
        return self.algorithm.spec.num_focal

    @property
    def num_networks(self) -> int:
        return 1 if self.algorithm.settings.shared_weights else self.num_focal


class TrainState(NamedTuple):
    """What learning changes, with a leading axis of networks."""

    weights: Tree
    state: Tree


class RunnerState(NamedTuple):
    """All that one run on JAX carries from update to update."""

    train_state: TrainState
    worlds: collection.Worlds


def make_plan(
    kind: type[Algorithm],
    run: Run,
    shapes: Mapping[str, tuple[int, ...]],
    num_actions: int,
    state_size: int,
) -> Plan:
    """Returns the algorithm, made for a run's world, with the length of its rollouts.

    Args:
      kind: the algorithm's class.
      run: supplies its settings.
      shapes: those of the observations, [F, ...].
      num_actions: with those that institutions add.
      state_size: the length of the world's `global_state`.

    Returns:
      The plan.
    """
    world, episode_length = get_world(run.experiment.world), run.config.episode_timesteps
    inputs = tuple(
        (name, shape[1:]) for name, shape in sorted(shapes.items()) if name != ACTION_MASK
    )
    added_inputs = governed.observations(world, run.config)
    added_actions = governed.extra_actions(world, run.config)
    added, count = (tuple(added_inputs), len(added_actions)), len(run.config.focal_players)
    spec = AlgorithmSpec(inputs, num_actions, *added, world.players.input_scale, count, state_size)
    # Rollouts are evened out, so that the last of an episode wastes few frames.
    length = -(-episode_length // -(-episode_length // run.settings.rollout_length))
    return Plan(kind(run.settings, spec), length)


def keys_for(seed: Array, update: Array) -> jax.Array:
    """Returns two keys for an update. Update 0 is the start. Evaluation never uses these."""
    return jax.random.split(jax.random.fold_in(random_keys.of(seed, update), _TRAINING))


def initial_train_state(plan: Plan, key: jax.Array) -> TrainState:
    """Returns each network's first weights and state, from the algorithm's `init`."""

    def one(key: jax.Array) -> TrainState:
        made = plan.algorithm.init(key)
        if not (isinstance(made, tuple) and len(made) == 2 and jax.tree.leaves(made[0])):
            raise plugins.fault(plan.algorithm.init, "init must return the weights and a state")
        return TrainState(*jax.tree.map(jnp.asarray, made))

    train_state: TrainState = each(one, plan.num_networks)(jax.random.split(key, plan.num_networks))
    return train_state


def update_networks(
    plan: Plan, train_state: TrainState, trajectory: Trajectory, progress: jax.Array, key: jax.Array
) -> tuple[TrainState, dict[str, jax.Array]]:
    """Updates each network from its own players' frames. `progress` runs from 0 to 1.

    For PPO and PQN the algorithm's `update` is `NetworkAlgorithm.update`.
    """
    update, worlds = plan.algorithm.update, plan.algorithm.settings.num_worlds

    def by_world(leaf: jax.Array) -> jax.Array:
        """From [networks, T + 1, B, ...] to [T + 1, W, F, ...]."""
        return jnp.moveaxis(leaf, 0, 2).reshape(leaf.shape[1], worlds, -1, *leaf.shape[3:])

    all_extras = jax.tree.map(by_world, trajectory.extras) if plan.algorithm.is_central else None

    def one(before: TrainState, trajectory: Trajectory) -> tuple[TrainState, Mapping[str, Any]]:
        made = update(*before, trajectory._replace(all_extras=all_extras), progress, key)
        if not (isinstance(made, tuple) and len(made) == 3 and isinstance(made[2], Mapping)):
            raise plugins.fault(update, "update must return weights, a state and a dictionary")
        after = TrainState(*jax.tree.map(jnp.asarray, made[:2]))
        if jax.tree.map(jnp.shape, after) != jax.tree.map(jnp.shape, before):
            raise plugins.fault(update, "update must keep the shapes that init gave")
        return after, jax.tree.map(jnp.asarray, made[2])

    train_state, parts = each(one, plan.num_networks)(train_state, trajectory)
    frames = trajectory.valid.sum()
    return train_state, jax.tree.map(jnp.mean, dict(parts)) | {
        "reward_per_frame": (trajectory.reward * trajectory.valid).sum() / frames,
        "frames": frames // plan.num_focal,
    }


def _start(plan: Plan, env: Environment, seed: jax.Array) -> RunnerState:
    weights_key, worlds_key = keys_for(seed, 0)
    count = plan.algorithm.settings.num_worlds
    worlds = collection.Worlds(
        jax.vmap(env.reset)(jax.random.split(worlds_key, count)),
        restarts.first_lengths(plan.algorithm.settings, env.episode_length, plan.rollout_length),
        collection.blank_memory(plan.algorithm, plan.num_networks, count * plan.num_focal),
        jnp.zeros(count, jnp.int32)
        if restarts.is_on(plan.algorithm.settings.restart_after)
        else None,
    )
    return RunnerState(initial_train_state(plan, weights_key), worlds)


class Batch(NamedTuple):
    """What stays the same while some runs train. Every array has a leading axis of runs."""

    plans: Plan
    envs: Environment
    seeds: Array  # uint32[runs]


@jax.jit
def start(batch: Batch) -> Tree:
    """Returns each run's first `RunnerState`, with a leading axis of runs."""
    return each(_start, len(batch.seeds))(*batch)


class Clock(NamedTuple):
    """Where each run of a batch stands. Runs drift apart where episodes end early."""

    update: Array  # uint32[runs] The number of the next.
    high_steps: Array  # int32[runs] Its steps so far, without their `_LOW_BITS`.
    low_steps: Array  # int32[runs]
    budget: Array  # float32[runs]
    left: Array  # int32[runs] The steps after which it waits for the others.

    @classmethod
    def of(cls, updates: Array, steps: Array, budgets: Array, limits: Array) -> "Clock":
        """Takes each run's updates and steps so far, its budget, and the steps where it waits."""
        high, low = np.divmod(steps, 2**_LOW_BITS)
        left = np.clip(limits - steps, 0, 2**31 - 1)
        high, low, left = np.array([high, low, left], np.int32)
        return cls(updates.astype(np.uint32) + 1, high, low, budgets.astype(np.float32), left)

    @property
    def progress(self) -> Array:
        """The share of the budget that is spent, float32[runs]."""
        high, low = (part.astype(np.float32) for part in (self.high_steps, self.low_steps))
        return (high * 2**_LOW_BITS + low) / self.budget

    def after(self, frames: Array) -> "Clock":
        """Returns it after an update of so many frames, or of 0 where a run has waited."""
        high, low = jnp.divmod(self.low_steps + frames, 2**_LOW_BITS)
        update = self.update + (frames > 0)
        return Clock(update, self.high_steps + high, low, self.budget, self.left - frames)


def _update(
    plan: Plan, env: Environment, seed: jax.Array, state: RunnerState, clock: Clock
) -> Tree:
    """Collects a trajectory for one run and learns from it. Returns its state and its log."""
    collect_key, learn_key = keys_for(seed, clock.update)
    worlds, trajectory, of_institutions = collection.collect(
        env,
        plan.algorithm,
        state.train_state.weights,
        state.worlds,
        plan.rollout_length,
        collect_key,
        clock.progress,
    )
    train_state, report = update_networks(
        plan, state.train_state, trajectory, clock.progress, learn_key
    )
    return RunnerState(train_state, worlds), report | of_institutions


@jax.jit
def _update_each(batch: Batch, states: RunnerState, clocks: Clock) -> Tree:
    """Updates each run that has steps left. The others stay as they are, and report zeros."""
    after, reports = each(_update, len(batch.seeds))(*batch, states, clocks)
    if len(batch.seeds) == 1:
        return after, reports
    idle = states, jax.tree.map(jnp.zeros_like, reports)
    return collection.where(clocks.left > 0, (after, reports), idle)


@functools.partial(jax.jit, donate_argnums=1)
def advance(
    batch: Batch, states: RunnerState, clocks: Clock, most: Array
) -> tuple[RunnerState, dict[str, jax.Array]]:
    """Updates a batch of runs again and again, without leaving the device.

    Args:
      batch: the runs.
      states: where they stand, with a leading axis of runs. These arrays are consumed.
      clocks: it stops when no run has any steps `left`.
      most: or after so many updates, up to `MOST_UPDATES`. The result does not depend on how the
        updates are divided among calls.

    Returns:
      The next states, and the numbers to log, each [MOST_UPDATES, runs, ...]. They are zeros where
      there was no update.
    """

    def goes_on(carry: tuple[Array, RunnerState, Clock, Tree]) -> Array:
        done, _, clocks, _ = carry
        return (done < most) & (clocks.left > 0).any()

    def once(carry: tuple[Array, RunnerState, Clock, Tree]) -> Tree:
        done, states, clocks, log = carry
        states, reports = _update_each(batch, states, clocks)
        log = jax.tree.map(lambda rows, row: rows.at[done].set(row), log, reports)
        return done + 1, states, clocks.after(reports["frames"]), log

    shapes = _update_each.eval_shape(batch, states, clocks)[1]
    log = jax.tree.map(lambda like: jnp.zeros((MOST_UPDATES, *like.shape), like.dtype), shapes)
    _, states, _, log = jax.lax.while_loop(goes_on, once, (jnp.int32(0), states, clocks, log))
    return states, log
