"""An `Algorithm` on Melting Pot itself. Workers step the scenarios, and it acts for all at once."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from normpot.agents.algorithm import Algorithm, Trajectory, Tree
from normpot.core.activity import ACTIVITY
from normpot.core.environment import Array
from normpot.training import collection, learner, restarts, updates
from normpot.training.lua_worlds import ParallelScenarios, Seen
from normpot.training.run import Run

_choose = jax.jit(collection.choose)
_update_networks = jax.jit(updates.update_networks)
_forget = jax.jit(collection.forget)


class LuaLearner(learner.BaseLearner):
    """Its result does not depend on the number of `workers`."""

    unseen: tuple[str, ...] = ()  # Observations for a subclass, which the network does not get.

    def __init__(self, kind: type[Algorithm], run: Run) -> None:
        config, seed = run.settings, run.seed
        count, length = config.num_worlds, run.config.episode_timesteps
        names = run.observations and (*run.observations, *self.unseen)
        self._scenarios = ParallelScenarios(
            run.experiment.world, run.config, names, run.lua_seeds(count), run.workers
        )
        self._seen = self._scenarios.restart(np.ones(count, bool))
        shapes = {name: values.shape[1:] for name, values in self._inputs(self._seen).items()}
        state_size = self._scenarios.global_state().shape[1]
        plan = updates.make_plan(kind, run, shapes, self._scenarios.num_actions, state_size)
        super().__init__([plan], [run])
        self._seed, self._episode_length = seed, length
        self._train_state = updates.initial_train_state(plan, updates.keys_for(seed, 0)[0])
        self._memory = collection.blank_memory(
            plan.algorithm, plan.num_networks, count * plan.num_focal
        )
        self._frames_left = np.array(restarts.first_lengths(config, length, plan.rollout_length))
        self._without_reward = np.zeros(count, np.int32)

    def _inputs(self, seen: Seen) -> Seen:
        return {name: values for name, values in seen.items() if name not in self.unseen}

    def _shown(self, seen: Seen) -> Seen:
        """A subclass may add `networks.OFFSETS`."""
        return self._inputs(seen)

    def _note(self, seen: Seen, rewards: np.ndarray, playing: np.ndarray) -> None:
        """Lets a subclass follow each frame."""

    def _collect(self, key: jax.Array, progress: float = 0.0) -> Trajectory:
        plan, groups, weights = self.plan, self.plan.num_networks, self._train_state.weights
        settings, rewarded = plan.algorithm.settings, []
        if (over := self._frames_left <= 0).any():
            self._seen = self._scenarios.restart(over)
            lengths = restarts.lengths(
                settings, self._episode_length, plan.rollout_length, progress
            )
            self._frames_left = np.where(over, lengths, self._frames_left)
            self._memory = _forget(plan.algorithm, self._memory, over)
        first_memory, frames = self._memory, []
        shape = (plan.rollout_length, *first_memory.action.shape)
        uniforms = np.asarray(jax.random.uniform(key, shape))
        # After an episode that the rules end before its time nothing more can be earned.
        lives = np.ones(len(over), bool)

        def spread(per_world: np.ndarray) -> np.ndarray:
            return np.repeat(per_world, shape[2] // len(over))[None].repeat(groups, axis=0)

        states, algorithm = [], jax.device_put(plan.algorithm)
        for uniform in uniforms:
            states += [self._scenarios.global_state()] if plan.algorithm.is_central else []
            seen = collection.to_networks(self._shown(self._seen), groups)
            memory, log_probability, extras = _choose(
                algorithm, weights, self._memory, seen, uniform
            )
            actions = np.asarray(memory.action)
            playing = self._frames_left > 0
            self._seen, rewards = self._scenarios.step(
                collection.to_worlds(actions, len(over)), playing
            )
            self._memory = memory._replace(reward=collection.to_networks(rewards, groups))
            self._note(self._seen, rewards, playing)
            acted, reward = (
                collection.to_networks(self._scenarios.acted, groups),
                self._memory.reward,
            )
            frame = seen, actions, log_probability, reward, spread(playing), acted
            frames.append((*frame, ~spread(lives), extras))
            rewarded.append(self._scenarios.rewarded)
            self._frames_left -= 1
            lives &= ~(self._scenarios.terminated & (self._frames_left > 0))
            self._frames_left[self._scenarios.over] = 0
        if settings.restart_after:
            before = self._frames_left, self._without_reward * ~over, np.array(rewarded)
            self._frames_left, self._without_reward = np.array(
                restarts.after_rollout(settings, *before)
            )
        seen = collection.to_networks(self._shown(self._seen), groups)
        last = ~spread(lives), _choose(plan.algorithm, weights, self._memory, seen, uniforms[0])[2]
        *played, terminated, extras = _stacked(frames)
        fields: Any = first_memory, *played, *collection.appended((terminated, extras), last), seen
        trajectory = collection.with_mask_apart(Trajectory(*fields))
        if not states:
            return trajectory
        by_world = np.array([*states, self._scenarios.global_state()])
        return trajectory._replace(global_state=collection.for_each_player(by_world, self._memory))

    def _update(self, clocks: updates.Clock, most: int) -> Mapping[str, Array]:
        """Makes a single update, since Python steps the levels anyway."""
        (number,), (progress,) = clocks.update, clocks.progress
        collect_key, learn_key = updates.keys_for(self._seed, number)
        trajectory = self._collect(collect_key, progress)
        self._train_state, report = _update_networks(
            self.plan, self._train_state, trajectory, progress, learn_key
        )
        report |= {ACTIVITY: self._scenarios.take_activity()}
        return {name: np.asarray(value)[None, None] for name, value in report.items()}

    def _weights(self) -> Tree:
        return jax.tree.map(lambda leaf: np.asarray(leaf)[None], self._train_state.weights)

    def _set_weights(self, run: int, weights: Tree) -> None:
        self._train_state = self._train_state._replace(weights=jax.device_put(weights))

    def close(self) -> None:
        self._scenarios.close()


def _stacked(frames: Sequence[Tree]) -> Tree:
    return jax.tree.map(lambda *leaves: np.stack(leaves, axis=1), *frames)
