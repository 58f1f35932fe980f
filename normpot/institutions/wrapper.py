"""A world under its institutions. It is an `Environment` like the one inside.

On Lua, `governed_level.py` runs it on each frame that the level has played.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import numpy as np

from normpot.core import environment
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
from normpot.institutions.chain import MARKS, InstitutionChain
from normpot.institutions.mixed_chain import MixedChain


class GovernedState(NamedTuple):
    world: State
    government: Any  # The chain's state. Snapshots hold this name.


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class GovernedEnvironment(environment.Wrapper):
    """Shows each frame's facts to the institutions, and applies their effects.

    Their transfers and shaping are added to the rewards, their observations to the world's, and an
    action that they forbid is replaced before the world sees it. The world gets the keys that it
    would get alone, so its random draws are the same with and without institutions.
    """

    wrapped: Environment
    chain: InstitutionChain | MixedChain

    @property
    def spec(self) -> EnvSpec:
        common = self.chain.static.common
        return dataclasses.replace(
            self.wrapped.spec,
            num_players=common.num_players,
            num_actions=common.num_actions,
            env=self,
        )

    def reset(self, key: Array, /) -> GovernedState:
        return GovernedState(self.wrapped.reset(key), self.chain.reset(key))

    def start(self, seed: Array, episode: Array, /) -> GovernedState:
        return GovernedState(self.wrapped.start(seed, episode), self.chain.start(seed, episode))

    def observe(self, state: GovernedState, /) -> Observations:
        seen = {**self.wrapped.observe(state.world), **self.chain.observe(state.government)}
        if self.chain.static.marks and self.chain.static.common.view and "RGB" in seen:
            seen["RGB"] = self.chain.marked(seen["RGB"], seen[MARKS])
        return seen

    def global_state(self, state: GovernedState, /) -> Array:
        return self.wrapped.global_state(state.world)

    def _of_focal(self, values: Array) -> Array:
        focal = self.chain.static.focal
        return values if focal == tuple(range(len(values))) else values[np.array(focal, int)]

    def step(self, state: GovernedState, actions: Array, /) -> tuple[GovernedState, Transition]:
        return self.step_restricted(state, actions, environment.unrestricted)

    def step_restricted(
        self, state: GovernedState, actions: Array, restrict: Restriction, /
    ) -> tuple[GovernedState, Transition]:
        static = self.chain.static
        num_players = static.common.num_players

        def allowed(everybody: Array) -> Array:
            return state.government.allowed(restrict(everybody))

        def moves(everybody: Array) -> Array:
            return static.for_the_world(allowed(everybody))

        others = [seat for seat in range(num_players) if seat not in static.focal]
        idle = np.zeros(len(others), np.int32)
        taken = allowed(environment.seated([actions, idle], [static.focal, others]))
        own = static.for_the_world(self._of_focal(taken))
        if static.forbids or restrict is not environment.unrestricted:
            world, step = self.wrapped.step_restricted(state.world, own, moves)
        else:
            world, step = self.wrapped.step(state.world, own)
        # Only the world knows what its residents did, and only this knows of extra actions.
        by_residents = np.isin(np.arange(num_players), others) & (taken == 0)
        facts = {"reward": step.reward, **step.facts}
        facts["action"] = (taken + by_residents * facts.get("action", 0)).astype(np.int32)
        after, pay, added = self.chain.step(state.government, facts)
        acted = step.acted
        if "timed_out" in added:
            acted = ~self._of_focal(added["timed_out"]) & (acted != 0)
        reward = step.reward + self._of_focal(pay)  # A fine reaches the learner here.
        return GovernedState(world, after), step._replace(
            reward=reward, facts=facts | added, acted=acted
        )

    def collect(self, facts: Sequence[Facts], /) -> Trace:
        return environment.stacked(facts)
