"""The integrated brain's PPO networks. Their weights have a leading axis: of 1, or of players."""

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


def choosers(kind: str, settings: BrainConfig, weights: Weights) -> list[reflective.Chooser]:
    net = network(kind, settings)
    return [
        reflective.Chooser(net, LEANINGS[kind], settings.ppo, own) for own in unstacked(weights)
    ]
