"""Conduct that others can see, and a motive to stand well, after McKee et al. (2021).

shaping_i = − cost_below max(m − mark_i, 0) − cost_above max(mark_i − m, 0), for the mean mark m
"""

import jax.numpy as jnp

from normpot.core.environment import Array, Facts
from normpot.core.institution import Effects, Spec
from normpot.core.parameters import parameter
from normpot.institutions.library.enforcement import Enforcement


class Reputation(Enforcement):
    """Shows each player's recent conduct as its mark, which it may be made to mind.

    The mark fades, and each act takes it halfway to 1. The rule may be a good deed: `cleaned`.
    Nobody is paid or fined: the two costs are shaping.
    """

    half_life: float = parameter(50.0, "Frames in which a mark fades by half.", 0.01, 1e9)
    cost_below: float = parameter(0.0, "A frame's cost of a mark 1 below the mean.", 0, 1e6)
    cost_above: float = parameter(0.0, "The same for one above it, as for an offence.", 0, 1e6)

    def opening(self, spec: Spec) -> Array:
        return jnp.zeros(spec.num_players)

    def sanction(
        self, state: Array, accused: Array, facts: Facts, spec: Spec
    ) -> tuple[Array, Effects]:
        faded = state * 0.5 ** (1 / self.half_life)
        mark = faded + accused * (1 - faded) / 2
        lead = mark - mark[spec.scope].mean()
        cost = jnp.where(lead > 0, self.cost_above, -self.cost_below) * lead
        return mark, Effects(mark=mark, shaping=-cost)
