"""A world on either engine with its background inside. It is an `Environment` like that world."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from normpot.core import environment
from normpot.core.environment import (
    Array,
    Environment,
    EnvSpec,
    Observations,
    Restriction,
    State,
    Transition,
)

Memory = Any  # What a background carries from frame to frame. On JAX it is a pytree.


class Background(Protocol):
    """The policies in the seats that are not focal.

    Each method takes `env`, the world with every seat focal, and `world`, its current state.
    """

    @property
    def seats(self) -> Sequence[Array]:
        """The seats of each policy."""

    @property
    def observations(self) -> Sequence[str]:
        """The names of the observations that `env` must make for these policies."""

    def check_offered(self, env: Environment, /) -> None:
        """Raises `InputError` if a policy reads an observation that `env` does not make."""

    def reset(self, env: Environment, world: State, key: Array, /) -> Memory:
        """Returns their memory at the start of the episode that `env.reset(key)` has begun."""

    def start(self, env: Environment, world: State, seed: Array, episode: Array, /) -> Memory:
        """Returns their memory at the start of the episode that `env.start` has begun."""

    def act(
        self, env: Environment, world: State, memory: Memory, /
    ) -> tuple[Sequence[Array], Memory]:
        """Returns each policy's actions, in the order of `seats`, and the next memory."""

    def learn(
        self, env: Environment, world: State, memory: Memory, step: Transition, taken: Array, /
    ) -> Memory:
        """Returns the memory after a frame in which all players' actions were those `taken`."""


class PopulatedState(NamedTuple):
    world: State
    memory: Memory


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PopulatedEnvironment(environment.Wrapper):
    """Lets a background play some seats, and shows the caller only the others.

    The world gets the keys that it would get alone, so its random draws are the same.
    """

    wrapped: Environment  # With every seat focal.
    background: Background
    focal: Array  # Seats are not compiled in, so that one program serves any of them.
    # Observations that are made only for the background.
    hidden: frozenset[str] = dataclasses.field(default=frozenset(), metadata={"static": True})

    @property
    def spec(self) -> EnvSpec:
        return dataclasses.replace(self.wrapped.spec, num_focal=len(self.focal), env=self)

    def reset(self, key: Array, /) -> PopulatedState:
        world = self.wrapped.reset(key)
        return PopulatedState(world, self.background.reset(self.wrapped, world, key))

    def start(self, seed: Array, episode: Array, /) -> PopulatedState:
        world = self.wrapped.start(seed, episode)
        return PopulatedState(world, self.background.start(self.wrapped, world, seed, episode))

    def observe(self, state: PopulatedState, /) -> Observations:
        seen = self.wrapped.observe(state.world).items()
        return {k: environment.rows(v, self.focal) for k, v in seen if k not in self.hidden}

    def global_state(self, state: PopulatedState, /) -> Array:
        return self.wrapped.global_state(state.world)

    def step(self, state: PopulatedState, actions: Array, /) -> tuple[PopulatedState, Transition]:
        return self.step_restricted(state, actions, environment.unrestricted)

    def step_restricted(
        self, state: PopulatedState, actions: Array, restrict: Restriction, /
    ) -> tuple[PopulatedState, Transition]:
        env, background = self.wrapped, self.background
        theirs, memory = background.act(env, *state)
        taken = restrict(environment.seated([actions, *theirs], [self.focal, *background.seats]))
        world, step = env.step(state.world, taken)
        return PopulatedState(world, background.learn(env, world, memory, step, taken)), Transition(
            reward=environment.rows(step.reward, self.focal),
            terminated=environment.rows(step.terminated, self.focal),
            truncated=step.truncated,
            facts={"reward": step.reward, "action": taken, **step.facts},
            acted=environment.rows(step.acted, self.focal),
            others_play_on=~np.all(step.terminated),
        )
