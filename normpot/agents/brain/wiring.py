"""Small networks whose weights are written down as rules, one for each hidden unit."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np


class Rule(NamedTuple):
    """It adds `weight` × relu(`bias` + the weighted `inputs`) to one output."""

    inputs: Mapping[str, float]
    bias: float
    output: int
    weight: float


class Wired:
    def __init__(self, inputs: Sequence[str], rules: Sequence[Rule], rest: Sequence[float]) -> None:
        """`rest` holds the outputs when no rule applies."""
        self.first, self.second = (
            np.zeros((len(inputs), len(rules))),
            np.zeros((len(rules), len(rest))),
        )
        self._biases, self._rest = np.array([rule.bias for rule in rules]), np.array(rest)
        for unit, rule in enumerate(rules):
            self.second[unit, rule.output] = rule.weight
            for name, weight in rule.inputs.items():
                self.first[inputs.index(name), unit] = weight

    def __call__(self, rows: Sequence[Sequence[float]]) -> np.ndarray:
        hidden = np.maximum(np.array(rows, float) @ self.first + self._biases, 0)
        logits: np.ndarray = hidden @ self.second + self._rest
        return logits
