"""What `normpot.build_jax` returns: pure `reset` and `step` that give dm_env's time steps."""

from collections.abc import Collection
from typing import Any, NamedTuple

import dm_env
import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.actions import checked_actions
from normpot.core.environment import Array, Environment, State
from normpot.core.errors import InputError

_NEXT_EPISODE = 0x4E57


class Running(NamedTuple):
    state: State
    frame: jax.Array  # -1 once the next episode is due.
    over: jax.Array
    next_key: jax.Array


class WithTimesteps:
    """For any `Environment`. Rewards and observations have a leading axis of focal players.

    The observations `withheld` are left out, where a learner would get zeros.
    """

    def __init__(self, env: Environment, withheld: Collection[str]) -> None:
        self._env, self._withheld = env, withheld
        self._num_focal, self._num_actions = env.spec.num_focal, env.spec.num_actions
        self._compiled_reset = jax.jit(self._reset)
        self._compiled_step = jax.jit(self._step)

    def reset(self, key: jax.Array) -> tuple[State, dm_env.TimeStep]:
        state, timestep = self._compiled_reset(key)
        return state, timestep

    def step(self, state: State, actions: Array) -> tuple[State, dm_env.TimeStep]:
        """Plays a frame. After an episode's last, it starts the next, as `dm_env` specifies.

        Values cannot be checked under `jit`; there an action out of range is action 0.
        """
        if not any(isinstance(leaf, jax.core.Tracer) for leaf in jax.tree.leaves(actions)):
            actions = checked_actions(actions, self._num_focal, self._num_actions)
        actions = jnp.asarray(actions, jnp.int32)
        if actions.shape != (self._num_focal,):
            raise InputError(f"actions must have shape ({self._num_focal},), not {actions.shape}")
        state, timestep = self._compiled_step(state, actions)
        return state, timestep

    def _valid(self, actions: jax.Array) -> jax.Array:
        return jnp.where((actions >= 0) & (actions < self._num_actions), actions, 0)

    def observation_spec(self) -> dict[str, dm_env.specs.Array]:
        _, timestep = jax.eval_shape(self._reset, jax.random.key(0))
        return {
            name: dm_env.specs.Array(value.shape, value.dtype, name)
            for name, value in timestep.observation.items()
        }

    def action_spec(self) -> dm_env.specs.BoundedArray:
        most = self._num_actions - 1
        return dm_env.specs.BoundedArray((self._num_focal,), np.int32, 0, most, "action")

    def reward_spec(self) -> dm_env.specs.Array:
        return dm_env.specs.Array((self._num_focal,), np.float32, "REWARD")

    def _begin(self, key: jax.Array) -> Running:
        next_key = jax.random.fold_in(key, _NEXT_EPISODE)
        return Running(self._env.reset(key), jnp.int32(0), jnp.bool_(False), next_key)

    def _timestep(self, now: Running, reward: Any) -> dm_env.TimeStep:
        first = now.frame == 0
        kind = dm_env.StepType.MID + now.over.astype(jnp.int32) - first
        reward = jnp.where(first, 0, reward).astype(jnp.float32)
        discount = (~first & ~now.over).astype(jnp.float32)
        seen = self._env.observe(now.state)
        offered = {name: value for name, value in seen.items() if name not in self._withheld}
        return dm_env.TimeStep(kind, reward, discount, offered)

    def _reset(self, key: jax.Array) -> tuple[Running, dm_env.TimeStep]:
        now = self._begin(key)
        return now, self._timestep(now, jnp.zeros(self._num_focal))

    def _step(self, before: Running, actions: jax.Array) -> tuple[Running, dm_env.TimeStep]:
        state, step = self._env.step(before.state, self._valid(actions))
        frame = jnp.where(before.over, -1, before.frame + 1)
        over = jnp.all(step.terminated) | step.truncated | (frame >= self._env.episode_length)
        # Unlike a `cond`, a loop under `vmap` costs nothing in frames in which no world ends.
        now = jax.lax.while_loop(
            lambda now: now.frame < 0,
            lambda now: self._begin(now.next_key),
            Running(state, frame, over, before.next_key),
        )
        return now, self._timestep(now, step.reward)
