"""The brain's settings, and the parts that each phase adds."""

import dataclasses
from collections.abc import Collection
from typing import Any, ClassVar, Self

from normpot.agents.config import PPOConfig
from normpot.core.agents import LearnerConfig, Training
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.parameters import parameter
from normpot.substrates.survival.brain_parts import PHASES as PHASES
from normpot.substrates.survival.brain_parts import parts as parts

CHOOSERS = {"goal": "reflective", "voice": "voice"}  # PPO's networks, and the part that each is.
GIVEN_PHASES = 2  # Their weights are written down, so they take no ticks.


def _ticks(default: int, doc: str) -> Any:
    return parameter(default, doc, 1, 10**6)


@dataclasses.dataclass(frozen=True)
class BrainConfig(LearnerConfig):
    STEPS: ClassVar[int] = 200_000

    reflective_interval: int = _ticks(5, "Ticks between the reflective layer's turns.")
    planning_interval: int = _ticks(20, "Ticks between the planner's turns.")
    save_interval: int = _ticks(10_000, "Ticks of training between saves of the memories.")
    voice_share: float = parameter(
        0.25, "Phase 6's share of the ticks; 3 to 5 split the rest.", 0, 1
    )
    credit_ticks: int = parameter(4, "Ticks of return that a memory records.", 1, 30)
    long_term_capacity: int = parameter(2000, "Most pairs of situation and goal.", 1, 10**5)
    reflex_threshold: float = parameter(0.6, "The probability at which a reflex fires.", 0, 1)
    planner_threshold: float = parameter(0.5, "The gain at which a plan is adopted.", 0, 1000)
    death_cost: float = parameter(10.0, "What dying costs PPO, for the life forgone.", 0, 1000)
    learning_rate: float = parameter(2e-3, "PPO's step size; it falls to 0 in each phase.", 0, 1)
    discount: float = parameter(0.9, "γ, from one decision to the next.", 0, 1)
    gae_lambda: float = parameter(0.7, "λ of the advantage estimate.", 0, 1)
    entropy_cost: float = parameter(0.01, "Weight of the entropy bonus; it falls likewise.", 0, 10)
    hidden_size: int = parameter(64, "Units in each of PPO's two hidden layers.", 1, 4096)
    bootstrap: bool = parameter(True, "Value an episode's end as if life went on, and not at 0.")

    def fitted(self, world: WorldConfig, steps: int, given: Collection[str]) -> tuple[Self, int]:
        if getattr(world, "phase", None):
            raise InputError("phase is for evaluation; in a study, write evaluate = { phase = N }")
        steps = steps if "steps" in given else self.STEPS
        if len(set(self.phase_ends(steps))) <= len(PHASES) - GIVEN_PHASES:
            raise InputError("a phase would get no ticks; raise steps, or change voice_share")
        return self, steps

    def overlong(self, training: Training) -> list[str]:
        outcomes = {
            "reflective_interval": "the reflective layer and the voice have one turn in a life",
            "planning_interval": "the planner has one turn in a life",
            "credit_ticks": "only a death is remembered",
        }
        return [
            f"{name} outlasts the episode, so {outcome}."
            for name, outcome in outcomes.items()
            if name in training.given and getattr(self, name) > training.world.episode_timesteps
        ]

    def phase_ends(self, steps: int) -> list[int]:
        """Returns the steps at which each phase is over."""
        silent = steps - round(steps * self.voice_share)
        return [0] * GIVEN_PHASES + [silent // 3, 2 * silent // 3, silent, steps]

    @property
    def ppo(self) -> PPOConfig:
        """A "world" is here a stretch of one life, and a "frame" a decision."""
        own = ("learning_rate", "discount", "gae_lambda", "entropy_cost", "hidden_size")
        return PPOConfig(
            **{name: getattr(self, name) for name in own},
            num_worlds=64,
            rollout_length=8,
            epochs=3,
            minibatches=2,
            barrier_cost=self.entropy_cost,
        )
