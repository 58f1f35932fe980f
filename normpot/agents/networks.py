"""The policy and value network: an encoder, a hidden or recurrent layer, and one linear head."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents import periphery, pixels
from normpot.agents.algorithm import FORBIDDEN, Inputs, Memory

Weights = dict[str, jax.Array]
Observations = Mapping[str, Any]

PIXELS = "RGB"
OFFSETS = "OFFSETS"  # No input: where it is among the observations, it is added to the logits.
GREED = "greed"  # Among the weights of a Q-network, though no gradient sets it: 1 − ε.
_REWARD_SCALE = 0.2
_ACTION_AXES = {"head": -1, "head_bias": -1, "last_step": -2}
_FIRST_GAINS = {"head": 0.01, "critic_head": 0.01, GREED: 0, pixels.WHITENING: 0, pixels.MOMENTS: 0}


class Outputs(NamedTuple):
    logits: jax.Array  # [..., A]
    value: jax.Array  # [...]
    hidden: jax.Array  # [B, H] After the last frame.
    encoded: jax.Array  # [..., H] The first layer's units.


@dataclasses.dataclass(frozen=True)
class Network:
    inputs: Inputs
    num_actions: int
    hidden_size: int
    recurrent: bool
    for_q_values: bool = False  # Then its layers are normalised, and it holds `GREED`.
    whiten_pixels: bool = False
    pool_far_cells: bool = False

    @property
    def view(self) -> str:
        """The name of the largest observation."""
        return max(self.inputs, key=lambda entry: math.prod(entry[1]))[0]

    def _pools(self, shape: tuple[int, ...]) -> bool:
        return self.pool_far_cells and periphery.is_view(shape)

    def _factors(self, name: str, shape: tuple[int, ...], scale: Any = 1) -> np.ndarray:
        """Returns `scale` for each row of an input's weights."""
        factors = np.broadcast_to(
            np.float32(scale), pixels.grid(shape) if name == PIXELS else shape
        )
        return (periphery.factors(factors) if self._pools(shape) else factors).reshape(-1, 1)

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Returns the shape of each array of weights."""
        size = self.hidden_size
        shapes: dict[str, tuple[int, ...]] = {}
        for name, shape in self.inputs:
            if name == PIXELS:
                shapes |= pixels.shapes(shape[2], self.whiten_pixels)
            shapes[f"input_{name}"] = (len(self._factors(name, shape)), size)
        shapes |= {"encoder_bias": (size,), "hidden": (size, size), "hidden_bias": (size,)}
        if self.recurrent:
            shapes["last_step"] = (self.num_actions + 1, size)
            shapes |= {"gru_input": (size, 3 * size), "gru_state": (size, 3 * size)}
            shapes |= {"gru_bias": (3 * size,), "recalled": (size, size)}
        if self.for_q_values:
            shapes[GREED] = (1,)
        return shapes | {"head": (size, self.num_actions + 1), "head_bias": (self.num_actions + 1,)}

    def gains(self, input_scale: Mapping[str, Any]) -> dict[str, Any]:
        """Turns a factor for each input into one for each weight.

        Scaling a weight's first value and its Adam steps is the same as scaling its input, and
        leaves the trained network with nothing to remember about it.
        """
        gains: dict[str, Any] = dict.fromkeys(self.shapes(), 1.0)
        for name, shape in self.inputs:
            gains[f"input_{name}"] = self._factors(name, shape, input_scale.get(name, 1))
        return gains

    def initial_weights(self, key: jax.Array) -> Weights:
        return random_weights(key, self.shapes())

    def adapted(self, weights: Weights, other: "Network") -> Weights:
        """Returns the weights of a network that has other inputs and last actions, as this one's.

        What only this one has gets weights of 0, so that a new input changes nothing until it is
        learnt. The arrays may be NumPy's or JAX's, and may have leading axes.
        """
        xp, leading = weights["head"].__array_namespace__(), weights["head"].shape[:-2]
        found = {
            name: weights[name] if name in weights else xp.zeros((*leading, *shape), np.float32)
            for name, shape in self.shapes().items()
        }
        for name, axis in _ACTION_AXES.items():
            if name in found and self.num_actions != other.num_actions:
                rows = xp.moveaxis(found[name], axis, 0)
                kept = rows[: min(self.num_actions, other.num_actions)]
                added = xp.zeros((self.num_actions - len(kept), *rows.shape[1:]), np.float32)
                # After the actions comes the value, or the last reward.
                found[name] = xp.moveaxis(xp.concatenate([kept, added, rows[-1:]]), 0, axis)
        return found

    def blank_memory(self, count: int) -> Memory:
        hidden = jnp.zeros((count, self.hidden_size * self.recurrent))
        return Memory(hidden, jnp.full(count, -1, jnp.int32), jnp.zeros(count))

    def condensed(self, seen: Observations) -> Observations:
        """Returns those of a frame's observations that `unroll` takes in a smaller form."""
        found = {
            name: periphery.pooled(seen[name]) for name, shape in self.inputs if self._pools(shape)
        }
        return found | {PIXELS: pixels.banded(seen[PIXELS])} if self.whiten_pixels else found

    def _encode(self, weights: Weights, seen: Observations, count: int) -> jax.Array:
        total = jnp.float32(0) if self.for_q_values else weights["encoder_bias"]
        for name, shape in self.inputs:
            values = seen[name]
            if name == PIXELS:
                values = pixels.features(weights, values.reshape(count, -1), shape)
            flat = values.reshape(count, -1).astype(jnp.float32)
            total = total + flat @ weights[f"input_{name}"]
        return normalized(total) + weights["encoder_bias"] if self.for_q_values else total

    def unroll(
        self, weights: Weights, hidden: jax.Array, seen: Observations, action: Any, reward: Any
    ) -> Outputs:
        """Runs T frames of B players, given the `action` and `reward` (both [T, B]) before each."""
        frames, players = action.shape
        encoded = self._encode(weights, seen, frames * players)
        if self.recurrent:
            last_action = jax.nn.one_hot(action.ravel(), self.num_actions)
            last_reward = _REWARD_SCALE * reward.reshape(-1, 1)
            encoded += jnp.hstack([last_action, last_reward]) @ weights["last_step"]
        encoded = jax.nn.relu(encoded)
        features = encoded @ weights["hidden"]
        features = (normalized(features) if self.for_q_values else features) + weights[
            "hidden_bias"
        ]
        if self.recurrent:
            gates = (encoded @ weights["gru_input"] + weights["gru_bias"]).reshape(
                frames, players, -1
            )
            hidden, states = jax.lax.scan(lambda h, x: _gru(weights, h, x), hidden, gates)
            features += states.reshape(frames * players, -1) @ weights["recalled"]
        out = jax.nn.relu(features) @ weights["head"] + weights["head_bias"]
        out = out.reshape(frames, players, -1)
        logits = out[..., :-1]
        if OFFSETS in seen:
            logits += seen[OFFSETS].reshape(logits.shape)
        return Outputs(logits, out[..., -1], hidden, encoded.reshape(frames, players, -1))

    def step(self, weights: Weights, memory: Memory, seen: Observations) -> Outputs:
        """`unroll` for a single frame."""
        logits, value, hidden, encoded = self.unroll(
            weights, memory.hidden, seen, memory.action[None], memory.reward[None]
        )
        return Outputs(logits[0], value[0], hidden, encoded[0])


def random_weights(key: jax.Array, shapes: Mapping[str, tuple[int, ...]]) -> Weights:
    """Normal with variance 1 / fan-in, which gives each observation a like say at the start."""
    # One draw for all: each call to the generator adds to the compile time.
    noise = jax.random.normal(key, (sum(map(math.prod, shapes.values())),))
    weights, used = {}, 0
    for name, shape in shapes.items():
        gain = 0.0 if name.endswith("_bias") else _FIRST_GAINS.get(name, 1.0)
        block = noise[used : used + math.prod(shape)].reshape(shape)
        weights[name] = block * gain / math.sqrt(max(math.prod(shape[:-1]), 16))
        used += block.size
    return weights


def normalized(units: jax.Array) -> jax.Array:
    """Layer normalisation, without a learnt gain."""
    return jax.nn.standardize(units, axis=-1)


def with_mask(seen: Observations, action_mask: jax.Array | None) -> Observations:
    """Returns the observations with `OFFSETS` that shut out any masked actions."""
    if action_mask is None:
        return seen
    return {**seen, OFFSETS: jnp.where(action_mask, seen.get(OFFSETS, 0.0), FORBIDDEN)}


def allowed(logits: jax.Array) -> jax.Array:
    return logits > FORBIDDEN / 2


def _gru(weights: Weights, hidden: jax.Array, gates: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Cho et al. (2014). The +1 starts it leaning towards keeping what it holds."""
    keep, reset, new = jnp.split(gates, 3, axis=-1)
    old_keep, old_reset, old_new = jnp.split(hidden @ weights["gru_state"], 3, axis=-1)
    keep = jax.nn.sigmoid(keep + old_keep + 1)
    candidate = jnp.tanh(new + jax.nn.sigmoid(reset + old_reset) * old_new)
    hidden = keep * hidden + (1 - keep) * candidate
    return hidden, hidden
