"""Payments that the players choose to make."""

import jax.numpy as jnp

from normpot.core.environment import Array, Facts
from normpot.core.institution import Effects, Institution, Spec
from normpot.core.parameters import parameter
from normpot.institutions import sight


class Gifting(Institution):
    """An extra action, by which a player pays whoever is just ahead of it.

    It reaches as far as a zap. Those whom it reaches share the gift; if nobody, it costs nothing.
    """

    amount: float = parameter(1.0, "What a gift moves from the giver to the others.", 0, 1e6)

    def actions_for(self, spec: Spec) -> tuple[str, ...]:
        return (spec.name,)

    def init(self, spec: Spec, key: Array) -> Spec:
        return spec

    def step(self, state: Spec, facts: Facts, key: Array) -> tuple[Spec, Effects]:
        reached = sight.beam(state, state.name, facts)[1] & state.scope
        given = reached.any(axis=1)
        received = (reached / jnp.maximum(reached.sum(axis=1, keepdims=True), 1)).sum(axis=0)
        return state, Effects(
            transfer=self.amount * (received - given),
            record={f"{state.name}_given": given, f"{state.name}_received": received},
        )
