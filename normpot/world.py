"""The record through which commands and studies use a world without knowing which it is."""

import dataclasses
import pkgutil
from collections.abc import Mapping
from typing import Any

from normpot.parameters import Parameters, parameter


@dataclasses.dataclass(frozen=True)
class WorldConfig(Parameters):
    """What every world's parameters offer."""

    episode_timesteps: int = parameter(1000, "Frames in an episode.", 1, 100_000)

    @property
    def focal_players(self) -> tuple[int, ...]:
        """The seats that a policy under study takes."""
        raise NotImplementedError

    @property
    def withheld_observations(self) -> tuple[str, ...]:
        """Those that only other arms get. A learner sees zeros in their place."""
        return ()

    def why_not_on_jax(self) -> str | None:
        """Says what keeps these parameters off the JAX engine, if anything does."""
        return None


@dataclasses.dataclass(frozen=True)
class Lazy:
    """A function named `module:function` and imported when called, which keeps listings fast."""

    name: str

    def __call__(self, *args: Any) -> Any:
        return pkgutil.resolve_name(self.name)(*args)


@dataclasses.dataclass(frozen=True)
class World:
    name: str
    summary: str
    config: type[WorldConfig]
    build: Lazy  # (config, seed, observations) -> Substrate
    build_scenario: Lazy  # (config, seed, observations) -> dm_env.Environment
    evaluate: Lazy  # (config, policy, seed, episodes, engine) -> list[EpisodeResult]
    agents: tuple[str, ...]
    policies: Mapping[str, str]  # Scripted ones, each with a line of description.
    metrics: Mapping[str, str]  # Each with its definition.
    score: str  # The metric by which policies are judged; more is better.
    headline: tuple[str, ...]  # The metrics in a study's tables.
    curves: tuple[str, ...]  # The metrics that are followed through training.
    build_jax: Lazy | None = None  # (config, view) -> an environment of pure functions
    task: Lazy | None = None  # (config, view) -> agents.rollouts.Task
    score_gap: str | None = None  # The metric for a reference policy's score minus the score.
    reward_parts: Mapping[str, int] = dataclasses.field(default_factory=dict)  # With their signs.
    reward_parameters: tuple[str, ...] = ()  # Arms that differ in these get a warning.
    grouped_by: str = ""  # What sorts episodes into `groups`.
    groups: tuple[str, ...] = ()

    @property
    def engines(self) -> tuple[str, ...]:
        return ("lua", "jax") if self.task else ("lua",)

    @property
    def worst_group(self) -> str:
        return f"worst_{self.grouped_by}"
