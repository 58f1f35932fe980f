"""A world on JAX under its institutions. It is an `Environment` like the world inside it."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import environment, random_keys
from normpot.core.environment import Array, Facts, Observations, State, Trace, Transition
from normpot.institutions.chain import ChainState, InstitutionChain


class GovernedState(NamedTuple):
    world: State
    government: ChainState  # Snapshots hold this name.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class GovernedEnvironment:
    """The world gets the keys that it would get alone, so its draws are the same."""

    wrapped: Any
    chain: InstitutionChain

    @property
    def num_actions(self) -> int:
        return self.chain.static.common.num_actions

    @property
    def num_players(self) -> int:
        return self.chain.static.common.num_players

    @property
    def episode_length(self) -> Array:
        return self.wrapped.episode_length

    def reset(self, key: jax.Array, /) -> GovernedState:
        return GovernedState(self.wrapped.reset(key), self.chain.reset(key))

    def start(self, seed: Array, episode: Array, /) -> GovernedState:
        chain = self.chain.reset(random_keys.of(seed, episode))
        return GovernedState(self.wrapped.start(seed, episode), chain)

    def observe(self, state: GovernedState, /) -> Observations:
        return {**self.wrapped.observe(state.world), **self.chain.observe(state.government)}

    def scripted(self, name: str, state: GovernedState) -> Array:
        return self.wrapped.scripted(name, state.world)

    def _of_focal(self, values: jax.Array) -> jax.Array:
        focal = self.chain.static.focal
        return values if focal == tuple(range(len(values))) else values[np.array(focal, int)]

    def _seated(self, focal: jax.Array, others: Array) -> jax.Array:
        seats = self.chain.static.focal
        if seats == tuple(range(self.num_players)):
            return focal
        return jnp.asarray(others).at[np.array(seats, int)].set(focal)

    def step(self, state: GovernedState, actions: jax.Array, /) -> tuple[GovernedState, Transition]:
        chain, nobody = self.chain, jnp.zeros(self.num_players, jnp.int32)
        allowed = functools.partial(chain.allowed, state.government)
        actions = self._of_focal(allowed(self._seated(actions.astype(jnp.int32), nobody)))
        moves = chain.for_the_world(actions)
        if hasattr(self.wrapped, "step_restricted"):
            world, step = self.wrapped.step_restricted(state.world, moves, allowed)
        else:
            world, step = self.wrapped.step(state.world, moves)
        facts = {"reward": step.reward, **step.facts}
        facts["action"] = self._seated(actions, facts.get("action", nobody))
        after, pay, added = chain.step(state.government, facts)
        acted = step.acted
        if "timed_out" in added:
            acted = jnp.logical_and(acted, ~self._of_focal(added["timed_out"]))
        reward = step.reward + self._of_focal(pay)
        return GovernedState(world, after), step._replace(
            reward=reward, facts=facts | added, acted=acted
        )

    def collect(self, facts: Sequence[Facts], /) -> Trace:
        return environment.stacked(facts)

    def close(self) -> None:
        self.wrapped.close()
