"""Steps a world on JAX from Python, a frame at a time, for players that cannot be compiled."""

from collections.abc import Collection

import jax
import numpy as np

from normpot.core.environment import (
    Array,
    Environment,
    Observations,
    Restriction,
    State,
    Transition,
    Wrapper,
)


@jax.jit
def _reset(env: Environment, key: jax.Array) -> State:
    return env.reset(key)


@jax.jit
def _start(env: Environment, seed: jax.Array, episode: jax.Array) -> State:
    return env.start(seed, episode)


@jax.jit
def _observe(env: Environment, state: State) -> Observations:
    return env.observe(state)


@jax.jit
def _step(env: Environment, state: State, actions: jax.Array) -> tuple[State, Transition]:
    return env.step(state, actions)


class Stepwise(Wrapper):
    """The same `Environment`, with each function compiled apart and its results in NumPy.

    Args:
      wrapped: an environment on JAX.
      shown: the observations to hand out, as far as the world makes them. None is all.
    """

    def __init__(self, wrapped: Environment, shown: Collection[str] | None = None) -> None:
        self.wrapped, self._shown = wrapped, shown

    def reset(self, key: Array, /) -> State:
        return _reset(self.wrapped, key)

    def start(self, seed: int, episode: int, /) -> State:
        return _start(self.wrapped, np.uint32(seed), np.uint32(episode))

    def observe(self, state: State, /) -> Observations:
        seen = _observe(self.wrapped, state)
        shown = seen if self._shown is None else self._shown
        return {name: np.array(seen[name]) for name in shown if name in seen}

    def global_state(self, state: State, /) -> Array:
        return np.asarray(self.wrapped.global_state(state))

    def step(self, state: State, actions: Array, /) -> tuple[State, Transition]:
        state, transition = _step(self.wrapped, state, np.asarray(actions, np.int32))
        return state, jax.device_get(transition)

    def step_restricted(
        self, state: State, actions: Array, restrict: Restriction, /
    ) -> tuple[State, Transition]:
        """Steps without compiling, since `restrict` may be any Python function."""
        state, transition = self.wrapped.step_restricted(state, actions, restrict)
        return state, jax.device_get(transition)
