"""Proximal policy optimisation (Schulman et al., 2017): from a rollout to new weights.

Shapes: T frames, B players (one or more from each world).
"""

import dataclasses
from collections.abc import Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import optax

from normpot.agents.acting import log_probability
from normpot.agents.algorithm import Algorithm, Decision, Memory, Trajectory
from normpot.agents.networks import OFFSETS, Network, Observations, Weights, allowed
from normpot.core.agents import PPOConfig
from normpot.core.errors import InputError


class Rollout(NamedTuple):
    """No episode starts inside a rollout. Frames after an episode's end are not `valid`."""

    memory: Memory  # [B] Before the first frame.
    seen: Observations  # [T, B, ...]
    action: jax.Array  # [T, B]
    log_probability: jax.Array  # [T, B]
    reward: jax.Array  # [T, B]
    valid: jax.Array  # [T, B]
    value: jax.Array  # [T + 1, B]
    acted: jax.Array | None = None  # [T, B] False while removed. None if nobody ever is.


def advantages(
    reward: jax.Array, value: jax.Array, valid: jax.Array, discount: float, gae_lambda: float
) -> jax.Array:
    """A[t] = δ[t] + γ λ A[t+1], with δ[t] = r[t] + γ V[t+1] − V[t], and 0 where not valid.

    Players cannot see the clock, so an episode's end is a cut-off and the last value is kept.
    """
    errors = reward + discount * value[1:] - value[:-1]

    def earlier(later: jax.Array, step: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        error, counts = step
        advantage = counts * (error + discount * gae_lambda * later)
        return advantage, advantage

    return jax.lax.scan(earlier, jnp.zeros_like(value[0]), (errors, valid), reverse=True)[1]


def loss(
    weights: Weights,
    network: Network,
    config: PPOConfig,
    batch: Rollout,
    advantage: jax.Array,
    remaining: jax.Array,
) -> tuple[jax.Array, dict[str, jax.Array]]:
    """−min(ρ A, clip(ρ) A) + c_v (V − target)² / 2 − remaining (c_e entropy + c_b mean log π).

    Only the value learns from a frame in which its player was removed and could do nothing.
    A is standardised. The last term, a log barrier, keeps every action alive. With entropy alone,
    early fines extinguish planting before the learner has found which colour is safe.
    """

    chose = batch.valid if batch.acted is None else batch.valid & batch.acted

    def mean(values: jax.Array, over: jax.Array = chose) -> jax.Array:
        return (values * over).sum() / jnp.maximum(over.sum(), 1)

    last_action = jnp.concatenate([batch.memory.action[None], batch.action[:-1]])
    last_reward = jnp.concatenate([batch.memory.reward[None], batch.reward[:-1]])
    logits, value, _ = network.unroll(
        weights, batch.memory.hidden, batch.seen, last_action, last_reward
    )
    value_loss = mean(0.5 * (value - batch.value[:-1] - advantage) ** 2, batch.valid)
    centred = advantage - mean(advantage)
    standard = centred / (jnp.sqrt(mean(centred**2)) + 1e-8)
    ratio = jnp.exp(log_probability(logits, batch.action) - batch.log_probability)
    clipped = jnp.clip(ratio, 1 - config.clip_epsilon, 1 + config.clip_epsilon)
    policy_loss = -mean(jnp.minimum(ratio * standard, clipped * standard))
    entropy = -mean((jax.nn.softmax(logits) * jax.nn.log_softmax(logits)).sum(axis=-1))
    open_actions = allowed(logits) if OFFSETS in batch.seen else None
    barrier = mean(jax.nn.log_softmax(logits).mean(axis=-1, where=open_actions))
    exploration = config.entropy_cost * entropy + config.barrier_cost * barrier
    total = policy_loss + config.value_cost * value_loss - remaining * exploration
    return total, {"policy_loss": policy_loss, "value_loss": value_loss, "entropy": entropy}


def optimizer(config: PPOConfig) -> optax.GradientTransformation:
    return optax.chain(
        optax.clip_by_global_norm(config.max_gradient_norm), optax.scale_by_adam(eps=1e-5)
    )


def learn(
    network: Network,
    config: PPOConfig,
    weights: Weights,
    optimizer_state: Any,
    rollout: Rollout,
    gains: Mapping[str, Any],
    remaining: jax.Array,
    key: jax.Array,
) -> tuple[Weights, Any, dict[str, jax.Array]]:
    """Takes `epochs` × `minibatches` steps. A minibatch is some players' whole rollouts.

    `remaining` is the share of training that is left. `gains` scale each weight's steps.
    """
    rate = config.learning_rate * remaining
    advantage = advantages(
        rollout.reward, rollout.value, rollout.valid, config.discount, config.gae_lambda
    )

    def gradient_step(carry: tuple[Weights, Any], players: jax.Array) -> Any:
        weights, state = carry
        memory = jax.tree.map(lambda leaf: leaf[players], rollout.memory)
        rest, own = jax.tree.map(lambda leaf: leaf[:, players], (rollout[1:], advantage))
        gradients, parts = jax.grad(loss, has_aux=True)(
            weights, network, config, Rollout(memory, *rest), own, remaining
        )
        steps, state = optimizer(config).update(gradients, state)
        weights = {name: weights[name] - rate * gains[name] * steps[name] for name in weights}
        return (weights, state), parts

    count = advantage.shape[1]
    orders = jnp.argsort(jax.random.uniform(key, (config.epochs, count)), axis=1)
    batches = orders.reshape(-1, count // config.minibatches)
    (weights, state), parts = jax.lax.scan(gradient_step, (weights, optimizer_state), batches)
    return weights, state, jax.tree.map(jnp.mean, parts)


class PPO(Algorithm):
    """Its extras are the values."""

    Settings = PPOConfig
    settings: PPOConfig
    recurrent: ClassVar[bool] = False

    @property
    def network(self) -> Network:
        spec = self.spec
        return Network(spec.inputs, spec.num_actions, self.settings.hidden_size, self.recurrent)

    @property
    def _gains(self) -> dict[str, Any]:
        return self.network.gains(self.spec.input_scale() if self.spec.input_scale else {})

    def init(self, key: jax.Array) -> tuple[Weights, Any]:
        """Runs of one seed start with the same weights for the world, under any institutions."""
        spec = self.spec
        for_the_world = dataclasses.replace(
            self.network,
            inputs=tuple(one for one in spec.inputs if one[0] not in spec.added_inputs),
            num_actions=spec.num_actions - spec.added_actions,
        )
        drawn = self.network.extended(for_the_world.initial_weights(key), for_the_world)
        weights = jax.tree.map(jnp.multiply, drawn, self._gains)
        return weights, optimizer(self.settings).init(weights)

    def initial_hidden(self, count: int) -> jax.Array:
        return jnp.asarray(self.network.blank_memory(count).hidden)

    def act(self, weights: Weights, memory: Memory, observation: Observations) -> Decision:
        return Decision(*self.network.step(weights, memory, observation))

    def update(
        self,
        weights: Weights,
        state: Any,
        trajectory: Trajectory,
        progress: jax.Array,
        key: jax.Array,
    ) -> tuple[Weights, Any, dict[str, jax.Array]]:
        rollout, remaining = as_rollout(trajectory), jnp.maximum(1 - progress, 0)
        return learn(
            self.network, self.settings, weights, state, rollout, self._gains, remaining, key
        )

    def continued(self, weights: Weights, trained: Algorithm) -> Weights:
        ours, fewest = self.network, self.spec.num_actions - self.spec.added_actions
        if not (
            isinstance(trained, PPO)
            and set(trained.spec.inputs) <= set(ours.inputs)
            and fewest <= trained.spec.num_actions <= ours.num_actions
            and (trained.settings.hidden_size, trained.recurrent)
            == (ours.hidden_size, self.recurrent)
        ):
            raise InputError("its network has another kind, size, view or number of actions")
        return ours.extended(weights, trained.network)

    def weight_shapes(self) -> dict[str, jax.ShapeDtypeStruct]:
        shapes = self.network.shapes().items()
        return {name: jax.ShapeDtypeStruct(shape, jnp.float32) for name, shape in shapes}

    def stored(self) -> dict[str, Any]:
        return dataclasses.asdict(self.network)

    @classmethod
    def restored(cls, notes: Mapping[str, Any]) -> Self:
        return super().restored({**notes, "settings": {"hidden_size": notes["hidden_size"]}})


class RecurrentPPO(PPO):
    recurrent = True


def as_rollout(trajectory: Trajectory) -> Rollout:
    """Flat observations are faster to pick minibatches from."""
    shape, values = trajectory.action.shape, trajectory.extras
    return Rollout(
        memory=trajectory.memory,
        seen={name: one.reshape(*shape, -1) for name, one in trajectory.observation.items()},
        action=trajectory.action,
        log_probability=trajectory.log_probability,
        reward=trajectory.reward,
        valid=trajectory.valid,
        # A world that is stepped past its end may return anything.
        value=jnp.where(trajectory.terminated | ~jnp.isfinite(values), 0, values),
        acted=trajectory.in_play,
    )
