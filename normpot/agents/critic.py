"""A critic with a layer of its own, and the running statistics that it and the rewards go by.

A player's view says little about how its world is doing, and under a common reward that is nearly
all of its value. So the critic also gets the player's recent rewards. A central one gets the
world's global state too, and what the other focal players see. No checkpoint holds any of this.

Shapes: T frames, B players, W worlds, F focal players, H hidden units, K numbers of global state.
"""

import math
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp

from normpot.agents.algorithm import Trajectory
from normpot.agents.networks import Weights, normalized, random_weights

DECAYS = (0.8, 0.95, 0.99)
GAIN = 3.0  # It learns faster than the policy, whose steps go by it.
_KEPT = 0.99  # Of the moments, by each update.
_MOST_SPREADS = 5.0


class Statistics(NamedTuple):
    """Of 4 + K numbers: a player's rewards summed under the discount and under each of `DECAYS`,
    and the global state.
    """

    sums: jax.Array  # [B, 4] The latest.
    moments: jax.Array  # [3, 4 + K] Decaying totals of 1, the numbers and their squares.

    @classmethod
    def blank(cls, players: int, state_size: int) -> Self:
        count = 1 + len(DECAYS)
        return cls(jnp.zeros((players, count)), jnp.zeros((3, count + state_size)))

    def followed(self, trajectory: Trajectory, discount: float) -> tuple[Self, jax.Array]:
        """Returns them after the trajectory, and float[T + 1, B, 3 + K] for a critic.

        Those are standardised, so that no unit matters.
        """
        decays, valid = jnp.array([discount, *DECAYS], jnp.float32), trajectory.valid[..., None]
        first = jnp.where(trajectory.memory.action[:, None] < 0, 0, self.sums)

        def add(sums: jax.Array, reward: jax.Array) -> tuple[jax.Array, jax.Array]:
            return (sums * decays + reward,) * 2

        last, sums = jax.lax.scan(add, first, jnp.where(valid, trajectory.reward[..., None], 0))
        numbers = jnp.concatenate([first[None], sums])
        if self.moments.shape[1] > len(decays):
            numbers = jnp.concatenate([numbers, trajectory.global_state], axis=-1)
        powers = [jnp.where(valid, numbers[1:] ** power, 0).sum(axis=(0, 1)) for power in range(3)]
        after = type(self)(last, _KEPT * self.moments + jnp.stack(powers))
        standard = (numbers - after.moments[1] / after.moments[0]) * after.scales
        return after, jnp.nan_to_num(jnp.clip(standard[..., 1:], -_MOST_SPREADS, _MOST_SPREADS))

    @property
    def scales(self) -> jax.Array:
        """One over each standard deviation, or 0 if all values were 0. The return's is first."""
        count, total, squares = self.moments
        # The floor is for a number that never varies, where rounding alone would be left.
        variance = jnp.maximum(squares - total**2 / count, 1e-4 * squares) / count
        return jnp.where(variance > 0, jax.lax.rsqrt(variance), 0)


def group_view(encoded: jax.Array, players: int) -> jax.Array:
    """Turns all focal players' encodings, [T + 1, W, F, H], into their mean: [T + 1, B, H]."""
    mean = sum(encoded[:, :, place] for place in range(encoded.shape[2])) / encoded.shape[2]
    # A world that is stepped past its end may return anything.
    return jnp.repeat(jnp.nan_to_num(mean, posinf=0), players // encoded.shape[1], axis=1)


def initial_weights(key: jax.Array, hidden_size: int, context_size: int) -> Weights:
    shapes = {
        "critic_hidden": (hidden_size, hidden_size),
        "critic_context": (context_size, hidden_size),
        "critic_bias": (hidden_size,),
        "critic_head": (hidden_size, 1),
        "critic_head_bias": (1,),
    }
    return random_weights(key, shapes)


def value(weights: Weights, encoded: jax.Array, context: jax.Array, layer_norm: bool) -> jax.Array:
    """Takes a player's own encoding [..., H] and its context, and returns float[...]."""
    rows = math.prod(encoded.shape[:-1])
    features = encoded.reshape(rows, -1) @ weights["critic_hidden"]
    features += context.reshape(rows, -1) @ weights["critic_context"]
    features = (normalized(features) if layer_norm else features) + weights["critic_bias"]
    out = jax.nn.relu(features) @ weights["critic_head"] + weights["critic_head_bias"]
    return out.reshape(encoded.shape[:-1])
