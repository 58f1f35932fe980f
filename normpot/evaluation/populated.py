"""A world on either engine with its background inside. It is an `Environment` like that world."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Protocol

import jax
import numpy as np

from normpot.core import environment
from normpot.core.environment import (
    Array,
    Facts,
    Observations,
    Restriction,
    State,
    Trace,
    Transition,
)


class Background(Protocol):
    """The policies of the seats that are not focal. In `env` every seat is."""

    @property
    def seats(self) -> Sequence[Array]:
        """Those of each policy."""

    def reset(self, env: Any, world: State, key: Array, /) -> Any:
        """Returns their memory at the start of the episode that `env.reset(key)` has begun."""

    def start(self, env: Any, world: State, seed: Array, episode: Array, /) -> Any: ...

    def act(self, env: Any, world: State, memory: Any, /) -> tuple[Sequence[Array], Any]:
        """Returns each policy's actions, in the order of `seats`, and the next memory."""

    def learn(self, env: Any, world: State, memory: Any, step: Transition, taken: Array, /) -> Any:
        """Returns the memory after a frame in which all players' actions were those `taken`."""


class PopulatedState(NamedTuple):
    world: State
    memory: Any


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class PopulatedEnvironment(environment.Wrapper):
    """The world gets the keys that it would get alone, so its draws are the same."""

    wrapped: Any  # With every seat focal.
    background: Background
    focal: Array  # Seats are not compiled in, so that one program serves any of them.
    # Observations that are made only for the background.
    hidden: frozenset[str] = dataclasses.field(default=frozenset(), metadata={"static": True})

    @property
    def num_actions(self) -> int:
        return int(self.wrapped.num_actions)

    @property
    def num_players(self) -> int:
        return len(self.focal) + sum(map(len, self.background.seats))

    @property
    def num_focal(self) -> int:
        return len(self.focal)

    @property
    def episode_length(self) -> Array:
        return self.wrapped.episode_length

    def reset(self, key: Array, /) -> PopulatedState:
        world = self.wrapped.reset(key)
        return PopulatedState(world, self.background.reset(self.wrapped, world, key))

    def start(self, seed: Array, episode: Array, /) -> PopulatedState:
        world = self.wrapped.start(seed, episode)
        return PopulatedState(world, self.background.start(self.wrapped, world, seed, episode))

    def observe(self, state: PopulatedState, /) -> Observations:
        seen = self.wrapped.observe(state.world).items()
        return {k: environment.rows(v, self.focal) for k, v in seen if k not in self.hidden}

    def scripted(self, name: str, state: PopulatedState) -> Array:
        return environment.rows(self.wrapped.scripted(name, state.world), self.focal)

    def step(self, state: PopulatedState, actions: Array, /) -> tuple[PopulatedState, Transition]:
        return self.step_restricted(state, actions, environment.unrestricted)

    def step_restricted(
        self, state: PopulatedState, actions: Array, restrict: Restriction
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

    def collect(self, facts: Sequence[Facts], /) -> Trace:
        trace: Trace = self.wrapped.collect(facts)
        return trace

    def close(self) -> None:
        self.wrapped.close()
