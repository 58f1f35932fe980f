"""PPO on Melting Pot itself. Workers step the scenarios; one network acts and learns for all."""

import functools
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents import learner, ppo, rollouts
from normpot.agents.base import Run
from normpot.agents.networks import Memory, Observations, Weights
from normpot.agents.scenarios import ParallelScenarios, Seen
from normpot.core.registry import get_world


@functools.partial(jax.jit, static_argnums=0)
def _choose(
    plan: learner.Plan, weights: Weights, memory: Memory, seen: Observations, uniform: jax.Array
) -> tuple[Memory, jax.Array, jax.Array]:
    return rollouts.choose(plan.network, weights, memory, seen, uniform)


_update_networks = jax.jit(learner.update_networks, static_argnums=0)
_forget = jax.jit(rollouts.forget)


class LuaLearner(learner.BaseLearner):
    """Its result does not depend on the number of `workers`."""

    unseen: tuple[str, ...] = ()  # Observations for a subclass, which the network does not get.

    def __init__(self, run: Run, recurrent: bool = False) -> None:
        config, seed, world = run.settings, run.seed, get_world(run.recipe.world)
        count, length = config.num_worlds, run.config.episode_timesteps
        names = run.observations and (*run.observations, *self.unseen)
        self._scenarios = ParallelScenarios(
            world.name, run.config, names, run.lua_seeds(count), run.workers
        )
        self._seen = self._scenarios.restart(np.ones(count, bool))
        shapes = {name: values.shape[1:] for name, values in self._inputs(self._seen).items()}
        plan = learner.make_plan(run, shapes, self._scenarios.num_actions, recurrent)
        super().__init__(plan, [run])
        self._seed, self._episode_length = seed, length
        self._train_state = learner.initial_train_state(plan, learner.keys_for(seed, 0)[0])
        self._memory = rollouts.blank_memory(
            plan.network, plan.num_networks, count * plan.num_focal
        )
        self._frames_left = np.array(
            rollouts.first_episode_lengths(length, count, plan.rollout_length)
        )

    def _inputs(self, seen: Seen) -> Seen:
        return {name: values for name, values in seen.items() if name not in self.unseen}

    def _shown(self, seen: Seen) -> Seen:
        """A subclass may add `networks.OFFSETS`."""
        return self._inputs(seen)

    def _note(self, seen: Seen, rewards: np.ndarray, playing: np.ndarray) -> None:
        """Lets a subclass follow each frame."""

    def _collect(self, key: jax.Array) -> ppo.Rollout:
        plan, groups, weights = self.plan, self.plan.num_networks, self._train_state.weights
        if (over := self._frames_left <= 0).any():
            self._seen = self._scenarios.restart(over)
            self._frames_left[over] = self._episode_length
            self._memory = _forget(plan.network, self._memory, over)
        first_memory, frames, acted = self._memory, [], []
        shape = (plan.rollout_length, *first_memory.action.shape)
        uniforms = np.asarray(jax.random.uniform(key, shape))
        # After an episode that the rules end before its time nothing more can be earned.
        lives = np.ones(len(over), bool)

        def spread(per_world: np.ndarray) -> np.ndarray:
            return np.repeat(per_world, shape[2] // len(over))[None].repeat(groups, axis=0)

        for uniform in uniforms:
            seen = rollouts.to_networks(self._shown(self._seen), groups)
            memory, log_probability, value = _choose(plan, weights, self._memory, seen, uniform)
            actions = np.asarray(memory.action)
            playing = self._frames_left > 0
            self._seen, rewards = self._scenarios.step(
                rollouts.to_worlds(actions, len(over)), playing
            )
            self._memory = memory._replace(reward=rollouts.to_networks(rewards, groups))
            self._note(self._seen, rewards, playing)
            reward, value = self._memory.reward, np.asarray(value) * spread(lives)
            frames.append((seen, actions, log_probability, reward, spread(playing), value))
            self._frames_left -= 1
            acted.append(rollouts.to_networks(self._scenarios.acted, groups))
            lives &= ~(self._scenarios.terminated & (self._frames_left > 0))
            self._frames_left[self._scenarios.over] = 0
        seen = rollouts.to_networks(self._shown(self._seen), groups)
        last_value = _choose(plan, weights, self._memory, seen, uniforms[0])[2] * spread(lives)
        rollout = ppo.Rollout(first_memory, *_stacked(frames))
        if not np.all(acted):
            rollout = rollout._replace(acted=_stacked(acted))
        return rollout._replace(value=jnp.concatenate([rollout.value, last_value[:, None]], 1))

    def _update(self, number: np.uint32, progress: np.float32) -> dict[str, jax.Array]:
        collect_key, learn_key = learner.keys_for(self._seed, number)
        rollout = self._collect(collect_key)
        self._train_state, report = _update_networks(
            self.plan, self._train_state, rollout, progress, learn_key
        )
        return dict(report)

    def _weights(self, run: int) -> Weights:
        return self._train_state.weights

    def _set_weights(self, run: int, weights: Weights) -> None:
        self._train_state = self._train_state._replace(weights=jax.device_put(weights))

    def close(self) -> None:
        self._scenarios.close()


def _stacked(frames: Sequence[Any]) -> Any:
    return jax.tree.map(lambda *leaves: np.stack(leaves, axis=1), *frames)
