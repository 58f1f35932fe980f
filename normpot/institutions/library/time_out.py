"""A time-out for breaking a rule."""

from typing import NamedTuple

import jax.numpy as jnp

from normpot.core.environment import Array, Facts
from normpot.core.institution import Effects, Spec
from normpot.core.parameters import parameter
from normpot.institutions.library.enforcement import Enforcement


class _State(NamedTuple):
    left: Array  # The frames that each player has yet to sit out.
    counts: Array  # Whether the next frame is one of them.


class TimeOut(Enforcement):
    """Whoever is accused cannot act for a while."""

    frames: int = parameter(25, "Its length. A new accusation starts it again.", 1, 10**6)

    def opening(self, spec: Spec) -> _State:
        return _State(jnp.zeros(spec.num_players, int), jnp.ones(spec.num_players, bool))

    def sanction(
        self, state: _State, accused: Array, facts: Facts, spec: Spec
    ) -> tuple[_State, Effects]:
        left = jnp.where(accused, self.frames, jnp.maximum(state.left - state.counts, 0))
        # The offence itself may freeze and remove a player for longer than its time-out.
        counts = facts["present"] if "frozen" in facts else state.counts
        return _State(left, counts), Effects(forbid=jnp.tile(left[:, None] > 0, spec.num_actions))

    def shown(self, state: _State) -> dict[str, Array]:
        return {"LEFT": state.left / self.frames}
