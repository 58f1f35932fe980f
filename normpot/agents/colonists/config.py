"""The kinds of colony, by what their colonists learn and hand on."""

import dataclasses
from collections.abc import Collection
from typing import Any, Self

from normpot.core.agents import LearnerConfig
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.parameters import parameter

MINDS = {
    "learning": "Colonists learn whom to trade with. Newcomers know nothing.",
    "no_learning": "The same colonists with a learning rate of 0.",
    "inheritance": "Newcomers get the honest survivors' mean Q-values.",
    "inheritance_all": "Newcomers get the mean Q-values of all survivors, parasites too.",
    "stereotypes": "A stranger is judged by the record of the role that it presents.",
    "gossip": "Colonists who meet pass on their verdicts, and judge strangers by them.",
}


@dataclasses.dataclass(frozen=True)
class LifeConfig(LearnerConfig):
    """Training is the life of one colony, so its steps are its cycles."""

    BUDGET = ("episode_timesteps",)

    log_interval: int = parameter(100, "Cycles between the rows of `train`'s log.", 1, 10**9)

    def world_defaults(self, steps: int | None) -> dict[str, Any]:
        return {"episode_timesteps": steps} if steps else {}

    def fitted(self, world: WorldConfig, steps: int, given: Collection[str]) -> tuple[Self, int]:
        if "steps" in given and steps != world.episode_timesteps:
            raise InputError("steps and episode_timesteps both count the cycles; give one of them")
        return self, world.episode_timesteps
