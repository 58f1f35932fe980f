"""A world's physics on JAX behind the `Environment` protocol."""

import dataclasses
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Self, TypeVar

import jax
import numpy as np

from normpot.core import environment, random_keys, runtime
from normpot.core.config import WorldConfig
from normpot.core.environment import (
    Array,
    Environment,
    EnvSpec,
    Facts,
    Observations,
    Restriction,
    State,
    Trace,
    Transition,
)
from normpot.core.world import World
from normpot.engines.pure.environment import JaxEnvironment, Physics, check_shapes

_T = TypeVar("_T")


def _traced(env: Environment, function: Callable[[Environment, Array, Array], _T], /) -> _T:
    """Returns the shapes of the function's result, without computing it."""
    noop = np.zeros(env.spec.num_focal, np.int32)
    shapes: _T = jax.eval_shape(functools.partial(function, env), random_keys.of(0, 0), noop)
    return shapes


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class JaxWorld:
    """A world on JAX, without institutions.

    It holds the physics once for each view that is wanted. All of them take the same states, and
    XLA leaves out any view that a compiled program does not read.
    """

    views: tuple[Physics, ...]
    num_players: int = dataclasses.field(metadata={"static": True})
    num_focal: int = dataclasses.field(metadata={"static": True})

    scenario = None

    @classmethod
    def of(cls, world: World, config: WorldConfig, views: Collection[str]) -> Self:
        """Builds a world, and checks the shapes that its functions return.

        Args:
          world: its record.
          config: its parameters, without institutions.
          views: what `observe` should show, as `JaxRules.environment` takes them.

        Returns:
          The environment.
        """
        runtime.dispatch_inline()
        physics = tuple(world.jax.environment(config, view) for view in views)
        for one in physics:
            if isinstance(one, JaxEnvironment):
                check_shapes(one)
        return cls(physics, len(config.seat_roles), len(config.focal_players))

    @property
    def physics(self) -> Physics:
        return self.views[0]

    @property
    def spec(self) -> EnvSpec:
        return EnvSpec(self.num_players, self.num_focal, self.num_actions, self, _traced)

    @property
    def num_actions(self) -> int:
        return self.physics.num_actions

    @property
    def episode_length(self) -> Array:
        return self.physics.episode_length

    def reset(self, key: Array, /) -> State:
        return self.physics.reset(key)

    def start(self, seed: Array, episode: Array, /) -> State:
        return self.physics.start(seed, episode)

    def observe(self, state: State, /) -> Observations:
        return {name: value for one in self.views for name, value in one.observe(state).items()}

    def global_state(self, state: State, /) -> Array:
        return self.physics.global_state(state)

    def step(self, state: State, actions: Array, /) -> tuple[State, Transition]:
        return self.physics.step(state, actions)

    def step_restricted(
        self, state: State, actions: Array, restrict: Restriction, /
    ) -> tuple[State, Transition]:
        return self.physics.step_restricted(state, actions, restrict)

    def collect(self, facts: Sequence[Facts], /) -> Trace:
        return environment.stacked(facts)

    def close(self) -> None:
        """Does nothing, since it holds no level."""
