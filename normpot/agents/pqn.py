"""Parallel Q-learning, after Gallici et al. (2025): Q(λ) with layer normalisation, and with neither
a replay buffer nor a target network.

Q = V + A − mean A, where V is the critic's, and a player takes the action with the highest A.
"""

import dataclasses
from collections.abc import Mapping

import jax
import jax.numpy as jnp
import numpy as np
import optax

from normpot.agents.algorithm import FORBIDDEN, Algorithm, Trajectory
from normpot.agents.config import PQNConfig
from normpot.agents.network_algorithm import (
    Log,
    NetworkAlgorithm,
    advantages,
    descend,
    discount_now,
    masked_mean,
    replayed,
)
from normpot.agents.networks import (
    GREED,
    OFFSETS,
    Network,
    Observations,
    Weights,
    allowed,
)
from normpot.core.environment import Array


def _offered(scores: jax.Array, observation: Observations) -> Array:
    """Returns bool[..., A], or bool[A]: the actions that are not masked."""
    if OFFSETS not in observation:
        return np.ones(scores.shape[-1], bool)
    return allowed(observation[OFFSETS].reshape(scores.shape))


def _centred(scores: jax.Array, offered: Array) -> jax.Array:
    return scores - scores.mean(axis=-1, keepdims=True, where=offered)


class PQN(NetworkAlgorithm):
    """Its weights also hold 1 − ε, the chance of taking the best action on purpose."""

    Settings = PQNConfig
    settings: PQNConfig

    @property
    def network(self) -> Network:
        return dataclasses.replace(super().network, for_q_values=True)

    def choose(
        self, weights: Weights, scores: jax.Array, observation: Observations
    ) -> tuple[jax.Array, jax.Array]:
        offered = _offered(scores, observation)
        best = jnp.where(offered, scores, -jnp.inf).argmax(axis=-1)
        evenly = (1 - weights[GREED]) / offered.sum(axis=-1, keepdims=True)
        probabilities = weights[GREED] * jax.nn.one_hot(best, self.spec.num_actions) + evenly
        logits = jnp.where(offered, jnp.log(jnp.maximum(probabilities, 1e-30)), FORBIDDEN)
        return logits, _centred(scores, offered).max(axis=-1, where=offered, initial=-jnp.inf)

    def for_evaluation(self, weights: Weights) -> Weights:
        """Returns the weights with ε at `final_epsilon`, whatever it is in training now."""
        return weights | {GREED: jnp.full(1, 1 - self.settings.final_epsilon, jnp.float32)}

    def continued(self, weights: Weights, trained: Algorithm) -> Weights:
        """Starts at the final ε, since a return to random play would damage a trained policy."""
        return self.for_evaluation(super().continued(weights, trained))

    def loss(self, weights: Weights, batch: Trajectory, target: jax.Array) -> tuple[jax.Array, Log]:
        """(Q − target)² / 2, for the action taken."""
        out = replayed(self.network, weights, batch)
        taken = jax.nn.one_hot(batch.action, self.spec.num_actions)
        advantage = (_centred(out.logits, _offered(out.logits, batch.observation)) * taken).sum(
            axis=-1
        )
        loss = masked_mean(0.5 * (out.value + advantage - target) ** 2, batch.valid)
        return loss, {"value_loss": loss}

    def learn(
        self,
        weights: Weights,
        optimizer_state: optax.OptState,
        trajectory: Trajectory,
        gains: Mapping[str, Array],
        remaining: jax.Array,
        key: jax.Array,
    ) -> tuple[Weights, optax.OptState, Log]:
        """target[t] = r[t] + γ ((1 − λ) max Q[t+1] + λ target[t+1]). The values are max Q."""
        config, best = self.settings, trajectory.extras.value
        discount = discount_now(config, remaining)
        value_advantage = advantages(
            trajectory.extras.scaled_reward, best, trajectory.valid, discount, config.q_lambda
        )
        targets = best[:-1] + value_advantage
        weights, state, log = descend(
            self.loss, config, weights, optimizer_state, trajectory, targets, gains, remaining, key
        )
        explored = jnp.minimum((1 - remaining) / config.exploration_share, 1)
        greed = jnp.maximum(weights[GREED], explored * (1 - config.final_epsilon))  # ε never rises.
        return weights | {GREED: greed}, state, log | {"epsilon": 1 - greed[0]}
