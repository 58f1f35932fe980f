"""An `Algorithm` as an Acme learner, which counts, logs and hands out its runs' policies."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.algorithm import Algorithm, AlgorithmSpec, Tree
from normpot.agents.base import Learner
from normpot.agents.policy import AlgorithmPolicy
from normpot.core import random_keys
from normpot.core.activity import ACTIVITY, AMOUNTS
from normpot.core.environment import Array
from normpot.core.errors import InputError, warn
from normpot.core.governance import NOT_FINITE
from normpot.core.policy import TrainedPolicy
from normpot.core.registry import get_world
from normpot.evaluation import batches, governed
from normpot.training import updates
from normpot.training.run import Run
from normpot.training.updates import Clock, Plan

_SECONDS_PER_CALL = 2.0  # For one run on a core. Progress is shown and saved between calls.


@jax.jit
def _for_evaluation(algorithms: Algorithm, weights: Tree) -> Tree:
    """Takes and returns arrays with leading axes of runs and of networks."""
    return jax.vmap(lambda own, stack: jax.vmap(own.for_evaluation)(stack))(algorithms, weights)


class BaseLearner(Learner):
    """What training shares on both engines.

    Args:
      plans: each run's own.
      runs: they train as one batch, with the inputs and actions of all of them.
    """

    def __init__(self, plans: Sequence[Plan], runs: Sequence[Run]) -> None:
        self._runs, self._algorithms = runs, [plan.algorithm for plan in plans]
        spec = AlgorithmSpec.covering([one.spec for one in self._algorithms])
        if any(one.spec != self._algorithms[0].spec for one in self._algorithms):
            plans = [
                Plan(type(p.algorithm)(p.algorithm.settings, spec), p.rollout_length) for p in plans
            ]
        self._plans, self.plan = plans, plans[0]
        self._logger, self.steps, self.updates = runs[0].logger, 0, 0
        self._steps, self._updates = np.zeros((2, len(runs)), np.int64)
        self._pauses = self._budgets = np.array([run.steps for run in runs], np.int64)
        self._faults = np.zeros(len(runs), int)  # They are kept, so that each costs only its run.
        institutions = max(len(run.config.governance.institutions) for run in runs)
        self._activity = np.zeros((len(runs), institutions, len(AMOUNTS)))  # Sums over training.
        self._evaluated: Tree = None  # All runs' weights on the host, until the next update.

    @functools.cached_property
    def plans(self) -> Plan:
        """The runs' plans, stacked on the device."""
        return batches.stacked(self._plans)

    def _update(self, clocks: Clock, most: int) -> Mapping[str, Array]:
        """Makes up to `most` updates, and returns the numbers to log as `updates.advance` does."""
        raise NotImplementedError

    def _weights(self) -> Tree:
        """Returns the weights, with leading axes of runs and of networks."""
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
        chosen, own = np.arange(count) % policy.num_networks, self._algorithms[place]
        theirs = jax.tree.map(lambda stack: stack[chosen], policy.weights)
        weights = jax.vmap(functools.partial(own.continued, trained=policy.algorithm))(theirs)
        self._set_weights(place, own.resized(weights, self.plan.algorithm.spec))
        self._evaluated = None

    def step(self) -> None:
        """Collects one rollout for each run, and learns from it."""
        if self.has_spent(self._budgets.tolist()):
            warn(["The budget is spent, and a learning rate that falls with it, as PPO's, is 0."])
        self._train(self._steps + 1, 1)

    def advance(self) -> None:
        """Makes several updates, but takes no run past the first that reaches its pause."""
        run, settings = self._runs[0], self.plan.algorithm.settings
        seconds = settings.num_worlds * self.plan.rollout_length * run.experiment.seconds_per_step
        most = int(np.clip(_SECONDS_PER_CALL / seconds, 1, updates.MOST_UPDATES))
        self._train(self._budgets if self.has_spent(self._pauses.tolist()) else self._pauses, most)

    def _train(self, limits: np.ndarray, most: int) -> None:
        """Updates the runs and logs each update. A batch of runs logs its means."""
        clocks = Clock.of(self._updates, self._steps, self._budgets, limits)
        log, self._evaluated = jax.device_get(dict(self._update(clocks, most))), None
        frames, activity, faults = log.pop("frames"), log.pop(ACTIVITY), log.pop(NOT_FINITE, [0])
        self._faults = np.maximum(self._faults, np.max(faults, axis=0))
        for number in np.flatnonzero(frames.any(axis=1)):
            has_played = frames[number] > 0
            self._steps += frames[number]
            self._updates += has_played
            self._activity += activity[number]
            means = {name: float(rows[number][has_played].mean()) for name, rows in log.items()}
            self._logger.write(self._counted() | means)

    def _counted(self) -> dict[str, int]:
        """A batch has come as far as its slowest run."""
        self.steps, self.updates = int(self._steps.min()), int(self._updates.min())
        return {"steps": self.steps, "updates": self.updates}

    def pause_at(self, steps: Sequence[int]) -> None:
        self._pauses = np.array(steps, np.int64)

    def steps_of(self, place: int) -> int:
        return int(self._steps[place])

    def activity_of(self, place: int) -> np.ndarray:
        own = len(self._runs[place].config.governance.institutions)
        return np.asarray(self._activity[place, :own] / self._steps[place])

    def policy_of(self, place: int) -> TrainedPolicy:
        return self.policy(place)

    def policy(self, run: int = 0) -> TrainedPolicy:
        config, own = self._runs[run].config, self._algorithms[run]
        config.governance.check_finite(self._faults[run])
        if self._evaluated is None:
            self._evaluated = jax.device_get(_for_evaluation(self.plans.algorithm, self._weights()))
        weights = jax.tree.map(lambda stack: np.array(stack[run]), self._evaluated)
        # Such a policy would never act, and pass for one that chose not to.
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(weights)):
            raise InputError("training diverged; lower learning_rate or the rewards")
        withheld = {*config.withheld_observations, *dict(config.governance.blank_observations)}
        observation_mask = {name: np.bool_(name not in withheld) for name, _ in own.spec.inputs}
        return AlgorithmPolicy(
            own, self.plan.algorithm.resized(weights, own.spec), observation_mask
        )


class JaxLearner(BaseLearner):
    """Trains one run, or a batch of runs that `studies.running.batching` has put together.

    A step is one frame of one world.
    """

    def __init__(self, kind: type[Algorithm], runs: Sequence[Run]) -> None:
        experiment, configs = runs[0].experiment, [run.config for run in runs]
        world = get_world(experiment.world)
        envs = batches.environments(world.name, configs, [experiment.agent_record.view])
        env = envs[0]
        state = jax.eval_shape(env.reset, random_keys.of(0, 0))
        seen, whole = jax.eval_shape(lambda one: (env.observe(one), env.global_state(one)), state)
        added = {name for config in configs for name in governed.observations(world, config)}
        most_actions = max(len(governed.extra_actions(world, config)) for config in configs)

        def plan(run: Run) -> Plan:
            foreign = added.difference(governed.observations(world, run.config))
            shapes = {name: value.shape for name, value in seen.items() if name not in foreign}
            lacking = most_actions - len(governed.extra_actions(world, run.config))
            return updates.make_plan(kind, run, shapes, env.num_actions - lacking, whole.size)

        super().__init__(list(map(plan, runs)), runs)
        seeds = jnp.asarray(np.array([run.seed for run in runs], np.uint32))
        self.batch = updates.Batch(self.plans, batches.stacked(envs), seeds)
        self.states = updates.start(self.batch)

    def _update(self, clocks: Clock, most: int) -> Mapping[str, Array]:
        self.states, log = updates.advance(self.batch, self.states, clocks, np.int32(most))
        return dict(log)

    def _weights(self) -> Tree:
        return self.states.train_state.weights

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
        self._evaluated = None
        self._counted()
