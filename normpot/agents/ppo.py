"""Proximal policy optimisation (Schulman et al., 2017): from a trajectory to new weights.

Shapes: T frames, B players (one or more from each world).
"""

import functools
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import optax

from normpot.agents.acting import log_probability
from normpot.agents.algorithm import Trajectory
from normpot.agents.config import PPOConfig
from normpot.agents.network_algorithm import (
    Log,
    NetworkAlgorithm,
    advantages,
    descend,
    discount_now,
    masked_mean,
    replayed,
)
from normpot.agents.networks import OFFSETS, Network, Weights, allowed
from normpot.core.environment import Array


def loss(
    network: Network,
    config: PPOConfig,
    remaining: jax.Array,
    weights: Weights,
    batch: Trajectory,
    targets: tuple[jax.Array, jax.Array],
) -> tuple[jax.Array, Log]:
    """−min(ρ A, clip(ρ) A) + c_v (V − target)² / 2 − remaining (c_e entropy + c_b mean log π).

    `targets` are the advantages for the policy, and those for the critic.
    Only the value learns from a frame in which its player was removed and could do nothing.
    A is standardised. The last term, a log barrier, keeps every action alive. With entropy alone,
    Harvest's early fines extinguish planting before the learner has found which colour is safe.
    """
    chose = batch.valid & batch.acted
    mean, (advantage, value_advantage) = functools.partial(masked_mean, over=chose), targets
    logits, value, *_ = replayed(network, weights, batch)
    value_loss = masked_mean(
        0.5 * (value - batch.extras.value[:-1] - value_advantage) ** 2, batch.valid
    )
    centred = advantage - mean(advantage)
    standard = centred / (jnp.sqrt(mean(centred**2)) + 1e-8)
    ratio = jnp.exp(log_probability(logits, batch.action) - batch.log_probability)
    clipped = jnp.clip(ratio, 1 - config.clip_epsilon, 1 + config.clip_epsilon)
    policy_loss = -mean(jnp.minimum(ratio * standard, clipped * standard))
    entropy = -mean((jax.nn.softmax(logits) * jax.nn.log_softmax(logits)).sum(axis=-1))
    open_actions = allowed(logits) if OFFSETS in batch.observation else None
    barrier = mean(jax.nn.log_softmax(logits).mean(axis=-1, where=open_actions))
    exploration = config.entropy_cost * entropy + config.barrier_cost * barrier
    total = policy_loss + config.value_cost * value_loss - remaining * exploration
    return total, {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}


def learn(
    network: Network,
    config: PPOConfig,
    weights: Weights,
    optimizer_state: optax.OptState,
    trajectory: Trajectory,
    gains: Mapping[str, Array],
    remaining: jax.Array,
    key: jax.Array,
) -> tuple[Weights, optax.OptState, Log]:
    """One update. `remaining` is the share of training that is left; `gains` scale the steps."""
    estimate = functools.partial(
        advantages,
        trajectory.extras.scaled_reward,
        trajectory.extras.value,
        trajectory.valid,
        discount_now(config, remaining),
    )
    advantage = estimate(config.gae_lambda)
    targets = advantage, advantage if config.value_lambda is None else estimate(config.value_lambda)
    own = functools.partial(loss, network, config, remaining)
    return descend(
        own, config, weights, optimizer_state, trajectory, targets, gains, remaining, key
    )


class PPO(NetworkAlgorithm):
    Settings = PPOConfig
    settings: PPOConfig

    def learn(self, *arguments: Any) -> tuple[Weights, optax.OptState, Log]:
        return learn(self.network, self.settings, *arguments)


class RecurrentPPO(PPO):
    recurrent = True
