"""What PPO and PQN share: the network, its critic, λ-returns and Adam's steps over minibatches.

Shapes: T frames, B players (one or more from each world).
"""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import jax
import jax.numpy as jnp
import optax

from normpot.agents import critic, pixels
from normpot.agents.algorithm import Algorithm, AlgorithmSpec, Decision, Memory, Trajectory, Tree
from normpot.agents.config import CENTRAL, OF_THE_INPUTS, SHARED, NetworkConfig, check_same_inputs
from normpot.agents.networks import PIXELS, Network, Observations, Outputs, Weights, with_mask
from normpot.core.environment import Array
from normpot.core.errors import InputError

Log = dict[str, jax.Array]
_RISING_SHARE = 0.2  # Of the budget.
_RARE_INPUT_GAIN = 50.0
# The parts of a trajectory that are not [T, B, ...]. Of these a loss gets only the memory.
_NOT_BY_FRAME = "memory", "terminated", "last_observation", "global_state", "all_extras"


class Estimates(NamedTuple):
    """What `NetworkAlgorithm.with_estimates` puts in a trajectory's `extras` for the loss."""

    value: jax.Array  # [T + 1, B] The critic's. It is 0 after termination.
    scaled_reward: jax.Array  # [T, B] The rewards in the value's unit.
    context: jax.Array | None = None  # [T, B, ...] What a critic of its own also sees.


class Extras(NamedTuple):
    """What `act` keeps for learning."""

    value: jax.Array  # [B] All of it, or the part that a critic of its own does not give.
    encoded: jax.Array | None  # [B, H] For that critic.
    condensed: Observations  # [B, ...] Less to keep than what they were made from.


class LearningState(NamedTuple):
    """What learning keeps beside the policy's weights. A checkpoint leaves it out."""

    optimizer: optax.OptState
    critic: Weights
    statistics: critic.Statistics | None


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


def discount_now(config: NetworkConfig, remaining: jax.Array) -> Array:
    """The horizon, 1 / (1 − γ), grows geometrically from that of `first_discount`.

    Players who look far ahead from the start all walk to the first reward that they find, and never
    come upon another.
    """
    if config.first_discount is None:
        return config.discount
    risen = jnp.minimum((1 - remaining) / _RISING_SHARE, 1)
    return 1 - (1 - config.first_discount) ** (1 - risen) * (1 - config.discount) ** risen


def masked_mean(values: jax.Array, over: jax.Array) -> jax.Array:
    """Returns the mean of the values where `over` is true, or 0 if it is nowhere."""
    return (values * over).sum() / jnp.maximum(over.sum(), 1)


def replayed(network: Network, weights: Weights, batch: Trajectory) -> Outputs:
    """Runs the network over a trajectory again. The values are those of whichever critic it has."""
    last_action = jnp.concatenate([batch.memory.action[None], batch.action[:-1]])
    last_reward = jnp.concatenate([batch.memory.reward[None], batch.reward[:-1]])
    out = network.unroll(weights, batch.memory.hidden, batch.observation, last_action, last_reward)
    if batch.extras.context is None:
        return out
    return out._replace(
        value=critic.value(weights, out.encoded, batch.extras.context, network.for_q_values)
    )


def optimizer(config: NetworkConfig) -> optax.GradientTransformation:
    """Returns Adam with clipped gradients, but without a learning rate: `descend` applies that."""
    return optax.chain(
        optax.clip_by_global_norm(config.max_gradient_norm), optax.scale_by_adam(eps=1e-5)
    )


def descend(
    loss: Callable[[Weights, Trajectory, Tree], tuple[jax.Array, Log]],
    config: NetworkConfig,
    weights: Weights,
    optimizer_state: optax.OptState,
    trajectory: Trajectory,
    targets: Tree,
    gains: Mapping[str, Array],
    remaining: jax.Array,
    key: jax.Array,
) -> tuple[Weights, optax.OptState, Log]:
    """Takes `epochs` × `minibatches` steps of Adam. A minibatch has all frames of some players.

    Args:
      loss: takes the weights, a minibatch and its targets. It returns the loss and numbers to log.
      config: the learner's settings.
      weights: the network's weights, and its critic's.
      optimizer_state: Adam's.
      trajectory: the frames to learn from, with `Estimates` as its extras.
      targets: arrays [T, B], which go to `loss` with their frames.
      gains: a factor on each weight's steps.
      remaining: the share of training that is left. The steps shrink with it.
      key: shuffles the players.

    Returns:
      The next weights, Adam's next state, and the means of the logged numbers.
    """
    rates = {name: config.learning_rate * remaining * gain for name, gain in gains.items()}
    left_out: Any = dict.fromkeys(_NOT_BY_FRAME)
    by_frame = trajectory._replace(**left_out)

    def gradient_step(
        carry: tuple[Weights, optax.OptState], players: jax.Array
    ) -> tuple[Tree, Log]:
        weights, state = carry
        memory = jax.tree.map(lambda leaf: leaf[players], trajectory.memory)
        frames, own = jax.tree.map(lambda leaf: leaf[:, players], (by_frame, targets))
        gradients, log = jax.grad(loss, has_aux=True)(weights, frames._replace(memory=memory), own)
        steps, state = optimizer(config).update(gradients, state)
        return ({name: weights[name] - rates[name] * steps[name] for name in weights}, state), log

    count = trajectory.action.shape[1]
    orders = jnp.argsort(jax.random.uniform(key, (config.epochs, count)), axis=1)
    batches = orders.reshape(-1, count // config.minibatches)
    (weights, state), log = jax.lax.scan(gradient_step, (weights, optimizer_state), batches)
    return weights, state, jax.tree.map(jnp.mean, log)


class NetworkAlgorithm(Algorithm):
    """A subclass writes `learn`, and may write `choose`."""

    settings: NetworkConfig
    recurrent: ClassVar[bool] = False

    def choose(
        self, weights: Weights, scores: jax.Array, observation: Observations
    ) -> tuple[jax.Array, Any]:
        """Turns the network's [B, A] into logits, and what they add to the critic's value."""
        return scores, 0

    def learn(
        self,
        weights: Weights,
        optimizer_state: optax.OptState,
        trajectory: Trajectory,
        gains: Mapping[str, Array],
        remaining: jax.Array,
        key: jax.Array,
    ) -> tuple[Weights, optax.OptState, Log]:
        """`remaining` is the share of training that is left. `gains` scale each weight's steps."""
        raise NotImplementedError

    @property
    def network(self) -> Network:
        spec, size = self.spec, self.settings.hidden_size
        whitens = self.settings.whiten_pixels and PIXELS in dict(spec.inputs)
        pools = self.settings.pool_far_cells
        return Network(spec.inputs, spec.num_actions, size, self.recurrent, False, whitens, pools)

    @property
    def is_central(self) -> bool:
        return self.settings.critic == CENTRAL

    @property
    def _gains(self) -> dict[str, Any]:
        return self.network.gains(self.spec.input_scale() if self.spec.input_scale else {})

    def _gains_of_institutions(self, trajectory: Trajectory) -> dict[str, jax.Array]:
        """Returns the factors on Adam's steps for the weights of the institutions' observations.

        Adam moves all weights about equally fast, so a flag that is seldom raised would hardly be
        learnt beside a view of hundreds of cells. An input's factor grows from 1, if it is always
        on, to `_RARE_INPUT_GAIN`. It is divided by the observation's largest sum, so that neither
        the observation's size nor its unit matters.
        """
        scaled, gains = self.spec.input_scale() if self.spec.input_scale else {}, {}
        for name in (name for name in self.spec.added_inputs if name not in scaled):
            sizes = jnp.where(trajectory.valid[..., None], abs(trajectory.observation[name]), 0)
            mean = sizes.sum(axis=(0, 1)) / trajectory.valid.sum()
            share_off = 1 - mean / jnp.maximum(sizes.max(axis=(0, 1)), 1e-30)
            gain = jnp.maximum(_RARE_INPUT_GAIN * share_off, 1) / sizes.sum(axis=-1).max(initial=1)
            gains[f"input_{name}"] = gain[:, None]
        return gains

    def init(self, key: jax.Array) -> tuple[Weights, LearningState]:
        """Runs of one seed start with the same weights for the world, under any institutions."""
        spec, settings = self.spec, self.settings
        for_the_world = dataclasses.replace(
            self.network,
            inputs=tuple(one for one in spec.inputs if one[0] not in spec.added_inputs),
            num_actions=spec.num_actions - spec.added_actions,
        )
        drawn = self.network.adapted(for_the_world.initial_weights(key), for_the_world)
        weights, own, statistics = jax.tree.map(jnp.multiply, drawn, self._gains), {}, None
        size, networks = settings.hidden_size, 1 if settings.shared_weights else spec.num_focal
        state_size = spec.global_state_size * self.is_central
        if settings.critic != SHARED:
            context_size = len(critic.DECAYS) + state_size + size * self.is_central
            own = critic.initial_weights(jax.random.fold_in(key, 1), size, context_size)
        if own or settings.normalize_returns:
            players = settings.num_worlds * spec.num_focal // networks
            statistics = critic.Statistics.blank(players, state_size)
        return weights, LearningState(optimizer(settings).init(weights | own), own, statistics)

    def initial_hidden(self, count: int) -> jax.Array:
        return jnp.asarray(self.network.blank_memory(count).hidden)

    def act(self, weights: Weights, memory: Memory, observation: Observations) -> Decision:
        condensed = self.network.condensed(observation)
        out = self.network.step(weights, memory, {**observation, **condensed})
        logits, added = self.choose(weights, out.logits, observation)
        value, encoded = out.value, None
        if self.settings.critic != SHARED:
            value, encoded = jnp.zeros_like(value), out.encoded
        return Decision(logits, Extras(value + added, encoded, condensed), out.hidden)

    def act_with_mask(
        self, weights: Weights, memory: Memory, observation: Observations, action_mask: jax.Array
    ) -> Decision:
        return self.act(weights, memory, with_mask(observation, action_mask))

    def with_estimates(
        self, state: LearningState, trajectory: Trajectory
    ) -> tuple[Trajectory, critic.Statistics | None]:
        """Returns the trajectory with `Estimates` as its extras, and the next statistics."""
        settings, shape = self.settings, trajectory.action.shape
        value, encoded, condensed = trajectory.extras
        seen = {**trajectory.observation, **{name: one[:-1] for name, one in condensed.items()}}
        seen = dict(with_mask(seen, trajectory.action_mask))
        statistics, reward = state.statistics, trajectory.reward
        context: Any = None
        if statistics:
            statistics, context = statistics.followed(trajectory, settings.discount)
            reward *= statistics.scales[0] if settings.normalize_returns else 1
        if self.is_central:
            group = critic.group_view(trajectory.all_extras.encoded, shape[1])
            context = jnp.concatenate([context, group], axis=-1)
        if state.critic:
            value += critic.value(state.critic, encoded, context, self.network.for_q_values)
        value = jnp.where(trajectory.terminated | ~jnp.isfinite(value), 0, value)
        return trajectory._replace(
            # Flat observations are faster to pick minibatches from.
            observation={name: one.reshape(*shape, -1) for name, one in seen.items()},
            extras=Estimates(value, reward, context[:-1] if state.critic else None),
            action_mask=None,
        ), statistics

    def update(
        self,
        weights: Weights,
        state: LearningState,
        trajectory: Trajectory,
        progress: jax.Array,
        key: jax.Array,
    ) -> tuple[Weights, LearningState, Log]:
        valued, statistics = self.with_estimates(state, trajectory)
        gains = self._gains | dict.fromkeys(state.critic, critic.GAIN)
        gains |= self._gains_of_institutions(valued)
        remaining = jnp.maximum(1 - progress, 0)
        learnt, optimizer_state, log = self.learn(
            weights | state.critic, state.optimizer, valued, gains, remaining, key
        )
        if self.network.whiten_pixels:
            learnt |= pixels.whitened(learnt, trajectory.extras.condensed[PIXELS][0])
        own = {name: learnt.pop(name) for name in state.critic}
        return learnt, LearningState(optimizer_state, own, statistics), log

    def continued(self, weights: Weights, trained: Algorithm) -> Weights:
        ours, fewest = self.network, self.spec.num_actions - self.spec.added_actions
        if not (
            isinstance(trained, type(self))
            and set(trained.spec.inputs) <= set(ours.inputs)
            and fewest <= trained.spec.num_actions <= ours.num_actions
            and (trained.settings.hidden_size, trained.recurrent)
            == (ours.hidden_size, self.recurrent)
        ):
            raise InputError("its network has another kind, size, view or number of actions")
        check_same_inputs(ours, trained.network)
        return ours.adapted(weights, trained.network)

    def resized(self, weights: Weights, spec: AlgorithmSpec) -> Weights:
        return type(self)(self.settings, spec).network.adapted(weights, self.network)

    def weight_shapes(self) -> dict[str, jax.ShapeDtypeStruct]:
        shapes = self.network.shapes().items()
        return {name: jax.ShapeDtypeStruct(shape, jnp.float32) for name, shape in shapes}

    def stored(self) -> dict[str, Any]:
        return dataclasses.asdict(self.network)

    @classmethod
    def restored(cls, notes: Mapping[str, Any]) -> Self:
        settings = {name: notes[name] for name in ("hidden_size", *OF_THE_INPUTS) if name in notes}
        return super().restored({**notes, "settings": settings})
