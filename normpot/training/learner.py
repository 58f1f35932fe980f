"""An `Algorithm` as an Acme learner. On JAX its collection and update are compiled together."""

import functools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.acting import each
from normpot.agents.algorithm import Algorithm, AlgorithmSpec, Trajectory, Tree
from normpot.agents.base import Learner
from normpot.agents.policy import AlgorithmPolicy
from normpot.core import plugins, random_keys
from normpot.core.activity import ACTIVITY, AMOUNTS
from normpot.core.environment import Array, Environment
from normpot.core.errors import InputError, warn
from normpot.core.governance import NOT_FINITE
from normpot.core.policy import TrainedPolicy
from normpot.core.registry import get_world
from normpot.evaluation import governed
from normpot.training import collection, restarts
from normpot.training.run import Run

_TRAINING = 0x7EA1


class Plan(NamedTuple):
    """What the compiled update is specialised to."""

    algorithm: Algorithm
    rollout_length: int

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
      The plan. Equal plans share their compiled code.
    """
    world, episode_length = get_world(run.experiment.world), run.config.episode_timesteps
    inputs = tuple((name, shape[1:]) for name, shape in sorted(shapes.items()))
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
        jnp.zeros(count, jnp.int32) if plan.algorithm.settings.restart_after else None,
    )
    return RunnerState(initial_train_state(plan, weights_key), worlds)


@functools.partial(jax.jit, static_argnums=0)
def _start_all(plan: Plan, envs: Environment, seeds: jax.Array) -> Tree:
    """Returns each run's first `RunnerState`. `envs` and the result have a leading axis of runs."""
    return each(functools.partial(_start, plan), len(seeds))(envs, seeds)


class Clock(NamedTuple):
    """Where each run of a batch stands. Runs drift apart where episodes end early."""

    update: Array  # uint32[runs] The number of the next.
    progress: Array  # float32[runs] From 0 to 1.
    waits: Array  # bool[runs] It stays as it is, until the others have come as far.


@functools.partial(jax.jit, static_argnums=0, donate_argnums=3)
def _update_all(
    plan: Plan, envs: Environment, seeds: jax.Array, states: RunnerState, clocks: Clock
) -> Tree:
    """Collects a trajectory for each run and learns from it, as one compiled program.

    Each argument but `plan` has a leading axis of runs. It returns the next states, and numbers to
    log.
    """

    def update(env: Environment, seed: jax.Array, state: RunnerState, clock: Clock) -> Tree:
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
        after = RunnerState(train_state, worlds)
        if len(seeds) > 1:
            after = jax.tree.map(functools.partial(jnp.where, clock.waits), state, after)
        return after, report | of_institutions

    return each(update, len(seeds))(envs, seeds, states, clocks)


class BaseLearner(Learner):
    """What training shares on both engines: counting, logging and handing out policies."""

    def __init__(self, plan: Plan, runs: Sequence[Run]) -> None:
        self.plan, self._budget, self._logger = plan, runs[0].steps, runs[0].logger
        self._withheld = [
            {*run.config.withheld_observations, *dict(run.config.governance.blank_observations)}
            for run in runs
        ]
        self.steps = self.updates = 0
        self._steps, self._updates = np.zeros((2, len(runs)), np.int64)
        self._pause = math.inf
        self._governance = [run.config.governance for run in runs]
        self._faults = np.zeros(len(runs), int)  # They are kept, so that each costs only its run.
        institutions = len(self._governance[0].institutions)
        self._activity = np.zeros((len(runs), institutions, len(AMOUNTS)))  # Sums over training.

    def _update(self, clocks: Clock) -> dict[str, jax.Array]:
        raise NotImplementedError

    def _weights(self, run: int) -> Tree:
        raise NotImplementedError

    def _set_weights(self, run: int, weights: Tree) -> None:
        raise NotImplementedError

    def start_from(self, policy: Any, place: int = 0) -> None:
        """The optimiser and the schedules start afresh. One network may become one for each."""
        policy, count = getattr(policy, "unbraked", policy), self.plan.num_networks
        if not isinstance(policy, AlgorithmPolicy):
            raise InputError("it was trained by another kind of learner")
        if count == 1 < min(policy.num_networks, self.plan.num_focal):
            raise InputError("it has a network for each player; set shared_weights=false")
        chosen = np.arange(count) % policy.num_networks
        theirs = jax.tree.map(lambda stack: stack[chosen], policy.weights)
        continued = functools.partial(self.plan.algorithm.continued, trained=policy.algorithm)
        self._set_weights(place, jax.vmap(continued)(theirs))

    def step(self) -> None:
        """Collects one rollout and learns from it. A batch of runs logs its means."""
        if self.steps >= self._budget:
            warn(["The budget is spent, and a learning rate that falls with it, as PPO's, is 0."])
        waits = (self._steps >= self._pause) & (self.steps < self._pause)
        progress = (self._steps / self._budget).astype(np.float32)
        report = self._update(Clock(self._updates.astype(np.uint32) + 1, progress, waits))
        self._steps += np.asarray(report.pop("frames")) * ~waits
        self._activity += np.asarray(report.pop(ACTIVITY)) * ~waits[:, None, None]
        self._faults = np.maximum(self._faults, report.pop(NOT_FINITE, 0))
        self._updates += ~waits
        means = {name: float(np.mean(value)) for name, value in jax.device_get(report).items()}
        self._logger.write(self._counted() | means)

    def _counted(self) -> dict[str, int]:
        """A batch has come as far as its slowest run."""
        self.steps, self.updates = int(self._steps.min()), int(self._updates.min())
        return {"steps": self.steps, "updates": self.updates}

    def pause_at(self, steps: int) -> None:
        self._pause = steps

    def steps_of(self, place: int) -> int:
        return int(self._steps[place])

    def activity_of(self, place: int) -> np.ndarray:
        return np.asarray(self._activity[place] / self._steps[place])

    def policy_of(self, place: int) -> TrainedPolicy:
        return self.policy(place)

    def policy(self, run: int = 0) -> TrainedPolicy:
        self._governance[run].check_finite(self._faults[run])
        observation_mask = {
            name: np.bool_(name not in self._withheld[run])
            for name, _ in self.plan.algorithm.spec.inputs
        }
        weights = jax.vmap(self.plan.algorithm.for_evaluation)(self._weights(run))
        weights = jax.tree.map(np.array, weights)
        # Such a policy would never act, and pass for one that chose not to.
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(weights)):
            raise InputError("training diverged; lower learning_rate or the rewards")
        return AlgorithmPolicy(self.plan.algorithm, weights, observation_mask)


class JaxLearner(BaseLearner):
    """Trains one run, or a batch of runs whose envs have the same shapes and episode length.

    A step is one frame of one world.
    """

    def __init__(self, kind: type[Algorithm], runs: Sequence[Run]) -> None:
        envs = [run.environment() for run in runs]
        env = envs[0]
        state = jax.eval_shape(env.reset, random_keys.of(0, 0))
        seen, whole = jax.eval_shape(lambda one: (env.observe(one), env.global_state(one)), state)
        shapes = {name: value.shape for name, value in seen.items()}
        plan = make_plan(kind, runs[0], shapes, env.num_actions, whole.size)
        super().__init__(plan, runs)
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *envs)
        self.envs = jax.device_put(stacked)
        self._seeds = jnp.asarray(np.array([run.seed for run in runs], np.uint32))
        self.states = _start_all(plan, self.envs, self._seeds)

    def _update(self, clocks: Clock) -> dict[str, jax.Array]:
        self.states, report = _update_all(self.plan, self.envs, self._seeds, self.states, clocks)
        return dict(report)

    def _weights(self, run: int) -> Tree:
        return jax.tree.map(lambda stack: np.asarray(stack)[run], self.states.train_state.weights)

    def _set_weights(self, run: int, weights: Tree) -> None:
        train_state = self.states.train_state
        stacks = jax.tree.map(lambda old, new: old.at[run].set(new), train_state.weights, weights)
        self.states = self.states._replace(train_state=train_state._replace(weights=stacks))

    def save(self) -> dict[str, Any]:
        arrays = [leaf.copy() for leaf in jax.tree.leaves(self.states)]  # An update consumes them.
        ahead = (self._steps - self.steps).tolist(), (self._updates - self.updates).tolist()
        counts = {"steps": self.steps, "updates": self.updates, "ahead": ahead}
        watched = {"activity": self._activity.ravel().tolist(), "faults": self._faults.tolist()}
        return {"arrays": arrays, **counts, **watched}

    def restore(self, state: dict[str, Any]) -> None:
        arrays = [jnp.array(array) for array in state["arrays"]]
        self.states = jax.tree.unflatten(jax.tree.structure(self.states), arrays)
        self._steps, self._updates = np.add(state["ahead"], [[state["steps"]], [state["updates"]]])
        self._activity = np.reshape(state["activity"], self._activity.shape)
        self._faults = np.array(state["faults"])
        self._counted()
