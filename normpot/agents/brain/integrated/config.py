"""The integrated brain's settings."""

import dataclasses
from typing import ClassVar

from normpot.agents.brain.config import GIVEN_PHASES, BrainConfig
from normpot.agents.config import PPOConfig
from normpot.core.agents import Training
from normpot.core.parameters import parameter


@dataclasses.dataclass(frozen=True)
class IntegratedConfig(BrainConfig):
    STEPS: ClassVar[int] = 100_000

    reflective_interval: int = parameter(
        10, "Ticks between the reflective layer's turns.", 1, 10**6
    )
    death_cost: float = parameter(0.0, "What dying costs PPO, beside the damage.", 0, 1000)
    learning_rate: float = parameter(3e-3, "PPO's step size; it falls to 0 in each phase.", 0, 1)
    discount: float = parameter(0.8, "γ, from one decision to the next.", 0, 1)
    voice_share: float = parameter(
        0.5, "Phase 6's share of the ticks; 3, 4 and 5 split the rest 3 : 1 : 1.", 0, 1
    )
    planner_threshold: float = parameter(0.1, "The gain at which a plan is adopted.", 0, 1000)
    voice_interval: int = parameter(10, "Ticks between the voice's turns.", 1, 10**6)
    confidence: float = parameter(
        0.6, "The probability from which a reflective goal overrides; below it, it blends.", 0, 1
    )
    shared_weights: bool = parameter(True, "One set of networks for all players, or one each.")

    def overlong(self, training: Training) -> list[str]:
        frames = training.world.episode_timesteps
        found = [line.replace(" and the voice have", " has") for line in super().overlong(training)]
        if "voice_interval" in training.given and self.voice_interval > frames:
            found.append(
                "voice_interval outlasts the episode, so the voice has one turn in a life."
            )
        return found

    def phase_ends(self, steps: int) -> list[int]:
        silent = steps - round(steps * self.voice_share)
        return [0] * GIVEN_PHASES + [3 * silent // 5, 4 * silent // 5, silent, steps]

    @property
    def ppo(self) -> PPOConfig:
        return dataclasses.replace(super().ppo, num_worlds=16)
