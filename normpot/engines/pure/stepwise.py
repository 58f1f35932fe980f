"""Steps a world on JAX from Python, a frame at a time, for players that cannot be compiled."""

from collections.abc import Collection, Sequence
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
def _observe(views: Sequence[Environment], state: State) -> Observations:
    return {name: value for env in views for name, value in env.observe(state).items()}


@jax.jit
def _step(env: Environment, state: State, actions: jax.Array) -> tuple[State, Transition]:
    return env.step(state, actions)


class Stepwise(Wrapper):
    """The same `Environment`, with each function compiled apart and its results in NumPy.

    Args:
      views: the world once for each view that is wanted. All take the same states.
      num_focal: the number of focal players.
      shown: the observations to hand out, as far as the world makes them. None is all.
    """

    wrapped: Environment

    def __init__(
        self, views: Sequence[Environment], num_focal: int, shown: Collection[str] | None = None
    ) -> None:
        self.wrapped, self.num_focal, self._views, self._shown = views[0], num_focal, views, shown
        self.num_actions, self.episode_length = views[0].num_actions, int(views[0].episode_length)

    @classmethod
    def of(
        cls, world: World, config: WorldConfig, *views: str, shown: Collection[str] | None = None
    ) -> Self:
        envs = [environment_of(world, config, view) for view in views]
        return cls(envs, len(config.focal_players), shown)

    def shapes(self) -> tuple[Observations, Transition]:
        """Returns what `observe` and `step` give, as shapes and types, without playing."""
        env = self.wrapped
        state = jax.eval_shape(lambda: env.reset(random_keys.of(0, 0)))
        _, transition = jax.eval_shape(env.step, state, np.zeros(self.num_focal, np.int32))
        return jax.eval_shape(_observe, self._views, state), transition

    def reset(self, key: Array) -> State:
        return _reset(self.wrapped, key)

    def start(self, seed: int, episode: int) -> State:
        return _start(self.wrapped, np.uint32(seed), np.uint32(episode))

    def observe(self, state: State) -> Observations:
        seen = _observe(self._views, state)
        shown = seen if self._shown is None else self._shown
        return {name: np.array(seen[name]) for name in shown if name in seen}

    def step(self, state: State, actions: Array) -> tuple[State, Transition]:
        state, transition = _step(self.wrapped, state, np.asarray(actions, np.int32))
        return state, jax.device_get(transition)

    def collect(self, facts: Sequence[Facts]) -> Trace:
        return self.wrapped.collect(facts)

    def close(self) -> None:
        self.wrapped.close()
