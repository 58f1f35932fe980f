"""A trained integrated brain as a checkpoint."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, Self

import jax
import numpy as np

from normpot.agents.brain import world_model
from normpot.agents.brain.integrated import networks
from normpot.agents.brain.integrated.config import IntegratedConfig
from normpot.agents.brain.integrated.team import IntegratedBrains
from normpot.agents.brain.policy import TrainedBrain


class TrainedIntegratedBrain(TrainedBrain):
    settings_type = IntegratedConfig
    team_type = IntegratedBrains

    @staticmethod
    def shapes(network: str, settings: Any, players: int) -> Mapping[str, tuple[int, ...]]:
        one = (
            world_model.SHAPES
            if network == "model"
            else networks.network(network, settings).shapes()
        )
        return {name: (players, *shape) for name, shape in one.items()}

    @property
    def num_networks(self) -> int:
        return max(map(len, jax.tree.leaves(self.stages[-1].weights)), default=1)

    @property
    def num_seats(self) -> int:
        return max(super().num_seats, self.num_networks)

    def for_seats(self, numbers: Sequence[int]) -> Self:
        """Returns a policy whose players are the ones with these numbers, which wrap around."""
        seated = super().for_seats(numbers)
        if self.num_networks == 1:
            return seated
        chosen = np.array(numbers) % self.num_networks
        stages = (
            stage._replace(weights=jax.tree.map(lambda stack: stack[chosen], stage.weights))
            for stage in seated.stages
        )
        return dataclasses.replace(seated, stages=tuple(stages))

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        notes, arrays = super().stored()
        return notes | {"players": self.num_networks}, arrays
