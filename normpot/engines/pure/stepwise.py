"""Steps a world on JAX from Python, a frame at a time, for players that cannot be compiled."""

from collections.abc import Sequence
from typing import Self

import jax
import numpy as np

from normpot.core import random_keys
from normpot.core.config import WorldConfig
from normpot.core.environment import (
    Array,
    Environment,
    Facts,
    Observations,
    State,
    Trace,
    Transition,
    Wrapper,
)
from normpot.core.world import World
from normpot.engines.pure.environment import environment_of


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
    """The same `Environment`, with each function compiled apart and its results in NumPy."""

    wrapped: Environment

    def __init__(self, env: Environment, num_focal: int) -> None:
        self.wrapped, self.num_focal = env, num_focal
        self.num_actions, self.episode_length = env.num_actions, int(env.episode_length)

    @classmethod
    def of(cls, world: World, config: WorldConfig, view: str) -> Self:
        return cls(environment_of(world, config, view), len(config.focal_players))

    def shapes(self) -> tuple[Observations, Transition]:
        """Returns what `observe` and `step` give, as shapes and types, without playing."""
        env = self.wrapped
        state = jax.eval_shape(lambda: env.reset(random_keys.of(0, 0)))
        _, transition = jax.eval_shape(env.step, state, np.zeros(self.num_focal, np.int32))
        return jax.eval_shape(env.observe, state), transition

    def reset(self, key: Array) -> State:
        return _reset(self.wrapped, key)

    def start(self, seed: int, episode: int) -> State:
        return _start(self.wrapped, np.uint32(seed), np.uint32(episode))

    def observe(self, state: State) -> Observations:
        return {name: np.array(value) for name, value in _observe(self.wrapped, state).items()}

    def step(self, state: State, actions: Array) -> tuple[State, Transition]:
        state, transition = _step(self.wrapped, state, np.asarray(actions, np.int32))
        return state, jax.device_get(transition)

    def collect(self, facts: Sequence[Facts]) -> Trace:
        return self.wrapped.collect(facts)

    def close(self) -> None:
        self.wrapped.close()
