"""The policy and value network: an encoder, a hidden or recurrent layer, and one linear head."""

import dataclasses
import math
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.algorithm import Inputs, Memory

Weights = dict[str, jax.Array]
Observations = Mapping[str, Any]

PIXELS = "RGB"
OFFSETS = "OFFSETS"  # No input: where it is among the observations, it is added to the logits.
FORBIDDEN = -1e4  # The offset that masks an action.
_PATCH = 8  # Melting Pot's sprites, so the first convolution sees one cell at a time.
_PATCH_FEATURES = 16
_REWARD_SCALE = 0.2


@dataclasses.dataclass(frozen=True)
class Network:
    inputs: Inputs
    num_actions: int
    hidden_size: int
    recurrent: bool

    @property
    def view(self) -> str:
        """The name of the largest observation."""
        return max(self.inputs, key=lambda entry: math.prod(entry[1]))[0]

    def shapes(self) -> dict[str, tuple[int, ...]]:
        """Returns the shape of each array of weights."""
        size = self.hidden_size
        shapes: dict[str, tuple[int, ...]] = {}
        for name, shape in self.inputs:
            features = math.prod(shape)
            if name == PIXELS:
                shapes["convolution"] = (_PATCH, _PATCH, shape[2], _PATCH_FEATURES)
                shapes["convolution_bias"] = (_PATCH_FEATURES,)
                features = shape[0] // _PATCH * (shape[1] // _PATCH) * _PATCH_FEATURES
            shapes[f"input_{name}"] = (features, size)
        shapes |= {"encoder_bias": (size,), "hidden": (size, size), "hidden_bias": (size,)}
        if self.recurrent:
            shapes["last_step"] = (self.num_actions + 1, size)
            shapes |= {"gru_input": (size, 3 * size), "gru_state": (size, 3 * size)}
            shapes |= {"gru_bias": (3 * size,), "recalled": (size, size)}
        return shapes | {"head": (size, self.num_actions + 1), "head_bias": (self.num_actions + 1,)}

    def gains(self, input_scale: Mapping[str, Any]) -> dict[str, Any]:
        """Turns a factor for each input into one for each weight.

        Scaling a weight's first value and its Adam steps is the same as scaling its input, and
        leaves the trained network with nothing to remember about it.
        """
        gains: dict[str, Any] = dict.fromkeys(self.shapes(), 1.0)
        for name, shape in self.inputs:
            if name == PIXELS:
                shape = (shape[0] // _PATCH, shape[1] // _PATCH, _PATCH_FEATURES)
            factors = np.broadcast_to(np.float32(input_scale.get(name, 1)), shape)
            gains[f"input_{name}"] = factors.reshape(-1, 1)
        return gains

    def initial_weights(self, key: jax.Array) -> Weights:
        """Normal with variance 1 / fan-in, which gives each observation a like say at the start."""
        shapes = self.shapes()
        # One draw for all: each call to the generator adds to the compile time.
        noise = jax.random.normal(key, (sum(map(math.prod, shapes.values())),))
        weights, used = {}, 0
        for name, shape in shapes.items():
            gain = 0.0 if name.endswith("_bias") else 0.01 if name == "head" else 1.0
            block = noise[used : used + math.prod(shape)].reshape(shape)
            weights[name] = block * gain / math.sqrt(max(math.prod(shape[:-1]), 16))
            used += block.size
        return weights

    def extended(self, weights: Weights, smaller: "Network") -> Weights:
        """Takes the weights of a network that lacks some of these inputs and last actions.

        Those get weights of 0, so that a new input changes nothing until it is learnt.
        """
        found = {name: jnp.zeros(shape) for name, shape in self.shapes().items()} | weights
        if added := self.num_actions - smaller.num_actions:
            for name, axis in (("head", 1), ("head_bias", 0), ("last_step", 0)):
                if name in found:  # After the actions comes the value, or the last reward.
                    found[name] = jnp.insert(
                        found[name], np.full(added, smaller.num_actions), 0, axis
                    )
        return found

    def blank_memory(self, count: int) -> Memory:
        hidden = jnp.zeros((count, self.hidden_size * self.recurrent))
        return Memory(hidden, jnp.full(count, -1, jnp.int32), jnp.zeros(count))

    def _encode(self, weights: Weights, seen: Observations, count: int) -> jax.Array:
        total = weights["encoder_bias"]
        for name, shape in self.inputs:
            values = seen[name]
            if name == PIXELS:
                values = _convolve(weights, values.reshape(count, *shape))
            flat = values.reshape(count, -1).astype(jnp.float32)
            total = total + flat @ weights[f"input_{name}"]
        return total

    def unroll(
        self, weights: Weights, hidden: jax.Array, seen: Observations, action: Any, reward: Any
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Runs T frames of B players, given the `action` and `reward` (both [T, B]) before each.

        Returns the logits [T, B, A], the values [T, B] and the last hidden state [B, H].
        """
        frames, players = action.shape
        encoded = self._encode(weights, seen, frames * players)
        if self.recurrent:
            last_action = jax.nn.one_hot(action.ravel(), self.num_actions)
            last_reward = _REWARD_SCALE * reward.reshape(-1, 1)
            encoded += jnp.hstack([last_action, last_reward]) @ weights["last_step"]
        encoded = jax.nn.relu(encoded)
        features = encoded @ weights["hidden"] + weights["hidden_bias"]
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
        return logits, out[..., -1], hidden

    def step(
        self, weights: Weights, memory: Memory, seen: Observations
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """`unroll` for a single frame."""
        logits, value, hidden = self.unroll(
            weights, memory.hidden, seen, memory.action[None], memory.reward[None]
        )
        return logits[0], value[0], hidden


def allowed(logits: jax.Array) -> jax.Array:
    return logits > FORBIDDEN / 2


def _convolve(weights: Weights, pixels: jax.Array) -> jax.Array:
    """A convolution whose stride is its size is one product of matrices, far faster on a CPU."""
    count, height, width, _ = pixels.shape
    patches = pixels.reshape(count, height // _PATCH, _PATCH, width // _PATCH, -1).swapaxes(2, 3)
    kernel = weights["convolution"].reshape(-1, _PATCH_FEATURES)
    brightness = patches.reshape(-1, len(kernel)) / 64 - 1
    return jax.nn.relu(brightness @ kernel + weights["convolution_bias"])


def _gru(weights: Weights, hidden: jax.Array, gates: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Cho et al. (2014). The +1 starts it leaning towards keeping what it holds."""
    keep, reset, new = jnp.split(gates, 3, axis=-1)
    old_keep, old_reset, old_new = jnp.split(hidden @ weights["gru_state"], 3, axis=-1)
    keep = jax.nn.sigmoid(keep + old_keep + 1)
    candidate = jnp.tanh(new + jax.nn.sigmoid(reset + old_reset) * old_new)
    hidden = keep * hidden + (1 - keep) * candidate
    return hidden, hidden
