"""PPO as an Acme learner, with rollout and update compiled together."""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from acme.utils import counting

from normpot.agents import ppo, rollouts
from normpot.agents.base import Learner, Run, TrainedPolicy
from normpot.agents.networks import Network, Weights
from normpot.agents.policy import Policy, each
from normpot.core import random_keys
from normpot.core.agents import PPOConfig
from normpot.core.environment import Environment
from normpot.core.errors import InputError, warn
from normpot.core.registry import get_world

_TRAINING = 0x7EA1

Emphasis = Callable[[], Mapping[str, Any]] | None  # See `Players.emphasis`.


class Plan(NamedTuple):
    """What the compiled update is specialised to."""

    network: Network
    world_network: Network  # The same without the inputs and actions that institutions add.
    config: PPOConfig
    num_focal: int
    rollout_length: int
    emphasis: Emphasis

    @property
    def gains(self) -> dict[str, Any]:
        return self.network.gains(self.emphasis() if self.emphasis else {})

    @property
    def num_networks(self) -> int:
        return 1 if self.config.shared_weights else self.num_focal


class TrainState(NamedTuple):
    """What learning changes, with a leading axis of networks."""

    weights: Weights
    optimizer_state: Any


class RunnerState(NamedTuple):
    train_state: TrainState
    worlds: rollouts.Worlds


def make_plan(
    run: Run, shapes: dict[str, tuple[int, ...]], num_actions: int, recurrent: bool
) -> Plan:
    """`shapes` are the observations', with the focal axis first."""
    config, episode_length, world = (
        run.settings,
        run.config.episode_timesteps,
        get_world(run.recipe.world),
    )
    inputs = tuple((name, shape[1:]) for name, shape in sorted(shapes.items()))
    # Rollouts are evened out, so that the last of an episode wastes few frames.
    length = -(-episode_length // -(-episode_length // config.rollout_length))
    network = Network(inputs, num_actions, config.hidden_size, recurrent)
    added_inputs, added_actions = world.rules.added_by_institutions(run.config)
    world_network = dataclasses.replace(
        network,
        inputs=tuple(one for one in inputs if one[0] not in added_inputs),
        num_actions=num_actions - len(added_actions),
    )
    num_focal = next(iter(shapes.values()))[0]
    return Plan(network, world_network, config, num_focal, length, world.players.emphasis)


def keys_for(seed: Any, update: Any) -> jax.Array:
    """Returns two keys for an update. Update 0 is the start. Evaluation never uses these."""
    return jax.random.split(jax.random.fold_in(random_keys.of(seed, update), _TRAINING))


def initial_train_state(plan: Plan, key: jax.Array) -> TrainState:
    """Whatever their institutions, runs of one seed start from the same weights for the world."""

    def one(key: jax.Array) -> TrainState:
        drawn = plan.network.extended(plan.world_network.initial_weights(key), plan.world_network)
        weights = jax.tree.map(jnp.multiply, drawn, plan.gains)
        return TrainState(weights, ppo.optimizer(plan.config).init(weights))

    train_state: TrainState = each(one, plan.num_networks)(jax.random.split(key, plan.num_networks))
    return train_state


def update_networks(
    plan: Plan, train_state: TrainState, rollout: ppo.Rollout, progress: jax.Array, key: jax.Array
) -> tuple[TrainState, dict[str, jax.Array]]:
    """Updates each network from its own players' frames. `progress` runs from 0 to 1."""
    remaining = jnp.maximum(1 - progress, 0)

    def one(train_state: TrainState, rollout: ppo.Rollout) -> Any:
        return ppo.learn(
            plan.network, plan.config, *train_state, rollout, plan.gains, remaining, key
        )

    weights, state, parts = each(one, plan.num_networks)(train_state, rollout)
    frames = rollout.valid.sum()
    report = jax.tree.map(jnp.mean, parts) | {
        "reward_per_frame": (rollout.reward * rollout.valid).sum() / frames,
        "frames": frames // plan.num_focal,
    }
    return TrainState(weights, state), report


def _start(plan: Plan, env: Environment, seed: jax.Array) -> RunnerState:
    weights_key, worlds_key = keys_for(seed, 0)
    count = plan.config.num_worlds
    worlds = rollouts.Worlds(
        jax.vmap(env.reset)(jax.random.split(worlds_key, count)),
        rollouts.first_episode_lengths(env.episode_length, count, plan.rollout_length),
        rollouts.blank_memory(plan.network, plan.num_networks, count * plan.num_focal),
    )
    return RunnerState(initial_train_state(plan, weights_key), worlds)


@functools.partial(jax.jit, static_argnums=0)
def _start_all(plan: Plan, envs: Any, seeds: jax.Array) -> Any:
    return each(functools.partial(_start, plan), len(seeds))(envs, seeds)


@functools.partial(jax.jit, static_argnums=0, donate_argnums=3)
def _update_all(
    plan: Plan, envs: Any, seeds: jax.Array, states: Any, number: jax.Array, progress: jax.Array
) -> Any:
    def update(env: Environment, seed: jax.Array, state: RunnerState) -> Any:
        collect_key, learn_key = keys_for(seed, number)
        worlds, rollout = rollouts.collect(
            env,
            plan.network,
            state.train_state.weights,
            state.worlds,
            plan.rollout_length,
            collect_key,
        )
        train_state, report = update_networks(plan, state.train_state, rollout, progress, learn_key)
        return RunnerState(train_state, worlds), report

    return each(update, len(seeds))(envs, seeds, states)


class BaseLearner(Learner):
    """What PPO shares on both engines: counting, logging and handing out policies."""

    def __init__(self, plan: Plan, runs: Sequence[Run]) -> None:
        self.plan, self._budget, self._logger = plan, runs[0].steps, runs[0].logger
        self._withheld = [
            {*run.config.withheld_observations, *dict(run.config.governance.blank_observations)}
            for run in runs
        ]
        self._counter = counting.Counter()
        self.steps = self.updates = 0

    def _update(self, number: np.uint32, progress: np.float32) -> dict[str, jax.Array]:
        raise NotImplementedError

    def _weights(self, run: int) -> Weights:
        raise NotImplementedError

    def _set_weights(self, run: int, weights: Weights) -> None:
        raise NotImplementedError

    def start_from(self, policy: Any, place: int = 0) -> None:
        """The optimiser and the schedules start afresh. One network may become one for each."""
        policy, ours = getattr(policy, "unbraked", policy), self.plan.network
        if not (
            isinstance(policy, Policy)
            and set(policy.network.inputs) <= set(ours.inputs)
            and self.plan.world_network.num_actions
            <= policy.network.num_actions
            <= ours.num_actions
            and (policy.network.hidden_size, policy.network.recurrent)
            == (ours.hidden_size, ours.recurrent)
        ):
            raise InputError("its network has another kind, size, view or number of actions")
        count = self.plan.num_networks
        if count == 1 < min(policy.num_networks, self.plan.num_focal):
            raise InputError("it has a network for each player; set shared_weights=false")
        chosen = np.arange(count) % policy.num_networks
        theirs = {name: stack[chosen] for name, stack in policy.weights.items()}
        extended = functools.partial(ours.extended, smaller=policy.network)
        self._set_weights(place, jax.vmap(extended)(theirs))

    def step(self) -> None:
        """Collects one rollout and learns from it. A batch of runs logs its means."""
        if self.steps >= self._budget:
            warn(
                ["The budget is spent and the learning rate is 0, so further steps learn nothing."]
            )
        report = self._update(np.uint32(self.updates + 1), np.float32(self.steps / self._budget))
        means = {name: float(np.mean(value)) for name, value in jax.device_get(report).items()}
        frames = round(means.pop("frames"))
        self.steps, self.updates = self.steps + frames, self.updates + 1
        self._logger.write(self._counter.increment(steps=frames, updates=1) | means)

    def policy_of(self, place: int) -> TrainedPolicy:
        policy: TrainedPolicy = self.policy(place)
        return policy

    def policy(self, run: int = 0) -> Any:
        heeds = {
            name: np.bool_(name not in self._withheld[run]) for name, _ in self.plan.network.inputs
        }
        weights = jax.tree.map(np.array, self._weights(run))
        # Such a policy would never act, and pass for one that chose not to.
        if not all(np.isfinite(array).all() for array in weights.values()):
            raise InputError("training diverged; lower learning_rate or the rewards")
        return Policy(self.plan.network, weights, heeds)


class PPOLearner(BaseLearner):
    """Trains one run, or a batch of runs whose envs have the same shapes and episode length.

    A step is one frame of one world. The learning rate falls to zero over the runs' budget.
    """

    def __init__(self, runs: Sequence[Run], recurrent: bool = False) -> None:
        envs = [run.environment() for run in runs]
        env = envs[0]
        seen = jax.eval_shape(lambda key: env.observe(env.reset(key)), random_keys.of(0, 0))
        shapes = {name: value.shape for name, value in seen.items()}
        plan = make_plan(runs[0], shapes, env.num_actions, recurrent)
        super().__init__(plan, runs)
        stacked = jax.tree.map(lambda *leaves: np.stack(leaves), *envs)
        self.envs = jax.device_put(stacked)
        self._seeds = jnp.asarray(np.array([run.seed for run in runs], np.uint32))
        self.states = _start_all(plan, self.envs, self._seeds)

    def _update(self, number: np.uint32, progress: np.float32) -> dict[str, jax.Array]:
        self.states, report = _update_all(
            self.plan, self.envs, self._seeds, self.states, number, progress
        )
        return dict(report)

    def _weights(self, run: int) -> Weights:
        return {
            name: np.asarray(stack)[run] for name, stack in self.states.train_state.weights.items()
        }

    def _set_weights(self, run: int, weights: Weights) -> None:
        train_state = self.states.train_state
        stacks = {
            name: stack.at[run].set(weights[name]) for name, stack in train_state.weights.items()
        }
        self.states = self.states._replace(train_state=train_state._replace(weights=stacks))

    def save(self) -> dict[str, Any]:
        arrays = [np.array(leaf) for leaf in jax.tree.leaves(self.states)]
        return {"arrays": arrays, "steps": self.steps, "updates": self.updates}

    def restore(self, state: dict[str, Any]) -> None:
        arrays = [jnp.array(array) for array in state["arrays"]]
        self.states = jax.tree.unflatten(jax.tree.structure(self.states), arrays)
        steps, updates = int(state["steps"]), int(state["updates"])
        self._counter.increment(steps=steps - self.steps, updates=updates - self.updates)
        self.steps, self.updates = steps, updates
