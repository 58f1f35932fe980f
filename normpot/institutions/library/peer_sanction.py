"""Enforcement by the players themselves, after Köster et al. (2022)."""

from collections.abc import Collection

import jax.numpy as jnp

from normpot.core.environment import Array, Facts
from normpot.core.institution import Effects, Spec
from normpot.core.parameters import parameter
from normpot.institutions import sight
from normpot.institutions.library.enforcement import Enforcement

SANCTION = "sanction"


def _has_zapper(facts: Collection[str]) -> bool:
    return "fired" in facts and "zapped" in facts


class PeerSanction(Enforcement):
    """An offence marks a player. A zap on a marked player fines it and pays; other zaps cost.

    In a world without a zapper, the extra action `sanction` is the zap.
    """

    frames: int = parameter(100, "How long a mark lasts, unless a zap clears it.", 1, 10**6)
    amount: float = parameter(3.0, "What a marked player pays when it is zapped.", 0, 1e6)
    bounty: float = parameter(2.0, "What those who zapped it share.", 0, 1e6)
    cost: float = parameter(0.02, "What a zap costs that hits no marked player.", 0, 1e6)

    def actions_given(self, facts: Collection[str]) -> tuple[str, ...]:
        return () if _has_zapper(facts) else (SANCTION,)

    def opening(self, spec: Spec) -> Array:
        """Its state is the frames for which each player is yet marked."""
        return jnp.zeros(spec.num_players, int)

    def sanction(
        self, state: Array, accused: Array, facts: Facts, spec: Spec
    ) -> tuple[Array, Effects]:
        if _has_zapper(spec.facts):
            fired, zapped = facts["fired"], facts["zapped"]
        else:
            fired, zapped = sight.beam(spec, SANCTION, facts)
        # A zap is judged by the marks that the zapper saw.
        hits = zapped & (state > 0)
        punished, wasted = hits.any(axis=0), fired & ~hits.any(axis=1)
        shares = (hits / jnp.maximum(hits.sum(axis=0), 1)).sum(axis=1)
        left = jnp.where(accused, self.frames, jnp.where(punished, 0, jnp.maximum(state - 1, 0)))
        return left, Effects(
            transfer=self.bounty * shares - self.amount * punished - self.cost * wasted,
            mark=left > 0,
            record={"punishments": shares, "other_zaps": wasted},
        )
