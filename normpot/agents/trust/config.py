"""The names and settings of Grid Trust's learners."""

import dataclasses
from collections.abc import Collection
from typing import Any, Self

from normpot.core.agents import LearnerConfig
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.idle import Idle
from normpot.core.parameters import parameter


@dataclasses.dataclass(frozen=True)
class GridTrustConfig(LearnerConfig):
    BUDGET = ("episodes",)
    IDLE = (
        Idle(
            ("max_steps",),
            "while episode_timesteps is given",
            lambda _, training: "episode_timesteps" in training.given,
        ),
    )

    episodes: int = parameter(2000, "Episodes of training.", 1, 10**9)
    max_steps: int = parameter(500, "episode_timesteps, unless that is given.", 1, 100_000)
    log_interval: int = parameter(100, "Episodes in each line of `train`'s log.", 1, 10**9)
    gamma: float = parameter(0.9, "The discount.", 0, 1)
    lr: float = parameter(0.01, "The learning rate.", 0, 100)
    epsilon: float = parameter(0.1, "Chance of a random action.", 0, 1)
    forgetting: float = parameter(0.0, "Share of its record that trust forgets in a frame.", 0, 1)

    def world_defaults(self, steps: int | None) -> dict[str, Any]:
        return {"episode_timesteps": self.max_steps}

    def fitted(self, world: WorldConfig, steps: int, given: Collection[str]) -> tuple[Self, int]:
        length, episodes = world.episode_timesteps, self.episodes
        if "steps" in given:
            episodes = -(-steps // length)
            if "episodes" in given and episodes != self.episodes:
                raise InputError("steps and episodes both say how long to train; give one of them")
        return dataclasses.replace(self, episodes=episodes, max_steps=length), episodes * length


def input_scale() -> dict[str, Any]:
    """Brings PPO's inputs to like sizes. Up to 27 units lie in view, and 3 on a tile."""
    return {"SUMMARY": (2, 2, 0.1, 0.1), "TILE": 1.0, "GRID": (0.5, 0.5, 0.5, 1)}
