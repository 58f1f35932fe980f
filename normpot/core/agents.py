"""The record of a kind of learner, and the settings that learners share."""

import dataclasses
import functools
import math
import pathlib
from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.idle import Idle
from normpot.core.parameters import Parameters, parameter


class Training(NamedTuple):
    """The circumstances that decide whether a learner's setting has an effect."""

    world: WorldConfig
    given: Collection[str]  # The keys that the user set.


@dataclasses.dataclass(frozen=True)
class LearnerConfig(Parameters):
    """What every learner's settings offer."""

    IDLE: ClassVar[Sequence[Idle]] = ()
    BUDGET: ClassVar[tuple[str, ...]] = ()  # Other keys than `steps` that say how long it trains.

    @property
    def relative_size(self) -> float:
        """How much work its network does on symbols, where `Agent.seconds_per_step` is for 1."""
        return 1

    def world_defaults(self, steps: int | None) -> dict[str, Any]:
        """Parameters of the world that hold unless they are given. `steps` is None unless given."""
        return {}

    def fitted(self, world: WorldConfig, steps: int, given: Collection[str]) -> tuple[Self, int]:
        """Returns the settings and the steps, made to agree. The user named the keys `given`."""
        return self, steps

    def with_a_network_each(self, given: Collection[str]) -> Self:
        """Returns the settings without shared weights, unless the keys `given` decide that."""
        return self

    def overlong(self, training: Training) -> list[str]:
        """Names each period that the user set and that outlasts the episode."""
        return []

    def continuing(self, stored: Mapping[str, Any] | None, given: Collection[str]) -> Self:
        """Returns the settings for a run from trained weights. A checkpoint has its `stored`."""
        return self

    def check_continues(self, before: Self, several_players: bool) -> None:
        """Raises `InputError` if weights that were trained with `before` cannot be this one's."""


@dataclasses.dataclass(frozen=True)
class AlgorithmConfig(LearnerConfig):
    """The settings that every `Algorithm` has, since the collector reads them."""

    IDLE: ClassVar[Sequence[Idle]] = (
        Idle(
            ("shared_weights",),
            "with one focal player",
            lambda _, training: len(training.world.focal_players) == 1,
        ),
    )

    TRACED: ClassVar[tuple[str, ...]] = (
        "first_episode_frames",
        "restart_after",
        "whole_episode_share",
    )

    num_worlds: int = parameter(64, "Worlds stepped side by side.", 1, 65_536)
    rollout_length: int = parameter(20, "Frames from each world in one update.", 1, 10_000)
    shared_weights: bool = parameter(
        True, "One network for all focal players. Default: unless their roles or scopes differ."
    )
    first_episode_frames: int = parameter(
        0,
        "Training episodes grow from this to their full length; 0: none is cut.",
        0,
        10**9,
    )
    restart_after: int = parameter(
        0,
        "Frames without any reward that end a training episode; 0: never.",
        0,
        10**9,
    )
    whole_episode_share: float = parameter(
        0.0, "Share of the worlds whose training episodes neither of those two cuts short.", 0, 1
    )

    def with_a_network_each(self, given: Collection[str]) -> Self:
        return self if "shared_weights" in given else self.replaced({"shared_weights": False})

    @functools.cached_property
    def num_short_worlds(self) -> int:
        """The number of worlds whose training episodes may end early."""
        if not (self.first_episode_frames or self.restart_after):
            return 0
        return self.num_worlds - math.ceil(self.whole_episode_share * self.num_worlds)

    def traced_numbers(self) -> dict[str, np.ndarray]:
        """Leaves out a restart that is off, since the collector then compiles to less."""
        off = [
            name for name in ("first_episode_frames", "restart_after") if not getattr(self, name)
        ]
        found = {name: one for name, one in super().traced_numbers().items() if name not in off}
        return found | {"num_short_worlds": np.array(self.num_short_worlds, np.int32)}

    def overlong(self, training: Training) -> list[str]:
        frames = training.world.episode_timesteps
        if "rollout_length" in training.given and self.rollout_length > frames:
            return [f"rollout_length outlasts the episode, so it is cut to {frames:,} frames."]
        return []

    def check_continues(self, before: Self, several_players: bool) -> None:
        if several_players and self.shared_weights and not before.shared_weights:
            raise InputError("it has a network each; keep shared_weights false")


class Agent(NamedTuple):
    """A kind of learner: an `Algorithm`, or a `Learner` of its own, which may use one."""

    summary: str
    learner: Callable[[Any], Any] | None  # Takes a `Run`, and returns its own kind of `Learner`.
    # Takes what a policy's `stored` gave, and returns that policy.
    restore: Callable[[Mapping[str, Any], Mapping[str, Any]], Any]
    config: type[LearnerConfig] = LearnerConfig
    defaults: Mapping[str, Any] = {}  # Where they differ from those of `config`.
    steps: int | None = None  # Its default budget, if that is not a study's usual one.
    engines: tuple[str, ...] = ("lua", "jax")  # On which it can train.
    pixels: bool = False  # It sees RGB in place of the world's usual view.
    online: bool = False  # It is scored on the episodes that it learns in.
    tied_to_seats: bool = False  # Its policy keeps something for each seat, whatever its settings.
    # What it takes in of an institution: "all", its "rewards" alone, or "nothing".
    responds_to: str = "all"
    seconds_per_step: float = 1e-5  # Roughly, for the estimate of a study's time.
    # Returns its subclass of `Algorithm`, if it has one. Its `config` is then an `AlgorithmConfig`.
    algorithm: Callable[[], Any] | None = None
    # If `normpot train` can resume it: takes a `Run` and a folder, and returns a `TrainingFolder`.
    folder: Callable[[Any, pathlib.Path], Any] | None = None
    defaults_on_lua: Mapping[str, Any] = {}  # Where they differ again, if it trains there.
    continues: bool = True  # Its learner can `start_from` a trained policy.
    # Its algorithm has `resized`, so runs with other inputs and actions can share a batch.
    resizes: bool = False

    @property
    def view(self) -> str:
        return "RGB" if self.pixels else "SYMBOLIC"

    def settings(self, overrides: Mapping[str, Any]) -> LearnerConfig:
        return self.config.of({**self.defaults, **overrides})


# The learners of a world that names none. `normpot.worlds` lists them, since they are defined above
# this layer.
DEFAULTS: dict[str, Agent] = {}
