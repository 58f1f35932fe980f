"""The integrated brain's PPO networks. Their weights have a leading axis: of 1, or of players."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import jax
import numpy as np

from normpot.agents.brain import reflective
from normpot.agents.brain.config import BrainConfig
from normpot.agents.brain.integrated import goals, summary
from normpot.agents.networks import Network, Weights

LEANINGS = reflective.LEANINGS | {"goal": np.zeros(len(goals.GOALS), np.float32)}


def network(kind: str, settings: BrainConfig) -> Network:
    inputs = (("STATE", (summary.SIZES[kind],)),)
    return Network(inputs, len(LEANINGS[kind]), settings.hidden_size, recurrent=False)


def stacked(each: Sequence[Weights]) -> Weights:
    weights: Weights = jax.tree.map(lambda *arrays: np.stack(arrays), *each)
    return weights


def unstacked(weights: Mapping[str, Any]) -> list[Weights]:
    rows = zip(*weights.values(), strict=True)
    return [jax.device_put(dict(zip(weights, row, strict=True))) for row in rows]


class Chooser(reflective.Chooser):
    """It decides in NumPy, since for a few rows a call to JAX costs ten times the arithmetic."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.weights = jax.device_get(self.weights)

    def learn(self, stretches: Sequence[reflective.Stretch], remaining: float, seed: int) -> None:
        super().learn(stretches, remaining, seed)
        self.weights = jax.device_get(self.weights)

    def decide(
        self, states: Sequence[Sequence[float]], rng: np.random.Generator
    ) -> list[reflective.Decision]:
        rows, weights = np.array(states, np.float32), self.weights
        encoded = np.maximum(rows @ weights["input_STATE"] + weights["encoder_bias"], 0)
        hidden = np.maximum(encoded @ weights["hidden"] + weights["hidden_bias"], 0)
        out = hidden @ weights["head"] + weights["head_bias"]
        logits = out[:, :-1] + self._leaning
        logits -= np.logaddexp.reduce(logits, axis=1, keepdims=True)
        actions = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1).tolist()
        return [
            reflective.Decision(row, action, logits.item(k, action), out.item(k, -1))
            for k, (row, action) in enumerate(zip(rows, actions, strict=True))
        ]


def choosers(kind: str, settings: BrainConfig, weights: Weights) -> list[Chooser]:
    net, config = network(kind, settings), settings.ppo
    if kind == "voice":
        # The next turn can take a word back, so it is judged by the ticks until then.
        config = dataclasses.replace(config, discount=0.0)
    return [Chooser(net, LEANINGS[kind], config, own) for own in unstacked(weights)]
