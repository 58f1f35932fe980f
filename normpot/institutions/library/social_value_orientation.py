"""A weight on the others' rewards, given as an angle θ.

r_i + shaping_i = cos θ r_i + sin θ mean_j r_j, over the others
"""

import jax.numpy as jnp

from normpot.core.environment import Array, Facts
from normpot.core.institution import Effects, Institution
from normpot.core.parameters import parameter


class SocialValueOrientation(Institution):
    """Learners care what the others earn. It is shaping, and never counts."""

    angle: float = parameter(
        45.0, "In degrees: 0 is selfish, 45 prosocial, 90 altruistic, -45 competitive.", -180, 180
    )

    def step(self, state: None, facts: Facts, key: Array) -> tuple[None, Effects]:
        own, angle = facts["reward"] + facts["transfer"], jnp.radians(self.angle)
        others = (own.sum() - own) / max(len(own) - 1, 1)
        return state, Effects(shaping=(jnp.cos(angle) - 1) * own + jnp.sin(angle) * others)
