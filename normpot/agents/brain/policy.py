"""A trained brain as a checkpoint: how it stood after each of its phases."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from normpot.agents.brain import config, reflective, world_model
from normpot.agents.brain.config import BrainConfig
from normpot.agents.brain.state import AgentBrainState
from normpot.agents.brain.team import Brains
from normpot.core.errors import InputError
from normpot.core.policy import TrainedPolicy
from normpot.substrates.survival.config import PARTS, WildsConfig


class Stage(NamedTuple):
    weights: dict[str, Any]  # Of the networks "goal", "voice" and "model", where it has them.
    memories: list[dict[str, Any]]  # Each player's, as JSON.


def check_memories(memories: Any, settings: BrainConfig) -> None:
    """Raises whatever reading them raises."""
    for stored in memories:
        AgentBrainState(settings, PARTS, {key: stored[key] for key in ("long_term", "spatial")})


@dataclasses.dataclass(frozen=True, eq=False)
class TrainedBrain(TrainedPolicy):
    settings: BrainConfig
    stages: tuple[Stage, ...]
    untrained: str | None = None  # A part that was off in training, and so stays off.

    settings_type: ClassVar[type[BrainConfig]] = BrainConfig
    team_type: ClassVar[type[Brains]] = Brains

    @staticmethod
    def shapes(network: str, settings: Any, players: int) -> Mapping[str, tuple[int, ...]]:
        """Returns the shape of each array of a network's weights, among so many `players`."""
        if network == "model":
            return world_model.SHAPES
        return reflective.network(network, settings).shapes()

    @property
    def num_seats(self) -> int:
        return len(self.stages[-1].memories) or 1

    def check_fits(self, world: WildsConfig) -> None:
        if (world.phase or 0) > len(self.stages):
            raise InputError(f"the checkpoint ends with phase {len(self.stages)}; lower phase")

    def for_seats(self, numbers: Sequence[int]) -> Self:
        """Its players share their weights, and differ in what they remember."""
        stages = (
            Stage(weights, [memories[k % len(memories)] for k in numbers] if memories else [])
            for weights, memories in self.stages
        )
        return dataclasses.replace(self, stages=tuple(stages))

    def actor(self, seed: Any, phase: int | None = None, without: str | None = None) -> Brains:
        """It goes on remembering, and learns no more weights."""
        phase = phase or len(self.stages)
        weights, memories = self.stages[phase - 1]
        parts = config.parts(phase, without) - {self.untrained}
        if "model" not in weights:
            parts -= {"planner"}
        return self.team_type(self.settings, parts, seed, weights, memories)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        stages = [{"networks": list(one.weights), "memories": one.memories} for one in self.stages]
        notes = {"settings": self.settings.as_dict(), "untrained": self.untrained, "stages": stages}
        return notes, {
            f"phase{phase}_{network}_{name}": np.asarray(array)
            for phase, stage in enumerate(self.stages, start=1)
            for network, weights in stage.weights.items()
            for name, array in weights.items()
        }

    @classmethod
    def restored(cls, notes: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        settings, stages = cls.settings_type.of(notes["settings"]), []
        for phase, stage in enumerate(notes["stages"], start=1):
            weights: dict[str, Any] = {network: {} for network in stage["networks"]}
            for network, own in weights.items():
                for name, shape in cls.shapes(network, settings, notes.get("players", 1)).items():
                    own[name] = arrays[f"phase{phase}_{network}_{name}"]
                    if own[name].shape != shape or not np.isfinite(own[name]).all():
                        raise ValueError(f"the weights of phase {phase} are malformed")
            check_memories(stage["memories"], settings)
            stages.append(Stage(weights, stage["memories"]))
        if not 1 <= len(stages) <= len(config.PHASES):
            raise ValueError("its phases are malformed")
        return cls(settings, tuple(stages), notes["untrained"])
