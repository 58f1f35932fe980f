"""Everything that decides a run, in a form that can be sent to a worker."""

import dataclasses
import functools
import hashlib
from collections.abc import Callable
from typing import Any, Self

from normpot.core import archives, keys
from normpot.core.agents import Agent, LearnerConfig
from normpot.core.config import WorldConfig
from normpot.core.population import BACKGROUND, Member
from normpot.core.registry import get_agent, get_world

EvalOverrides = tuple[tuple[str, Any], ...]  # World parameters that change once training is over.


def members_in(eval_overrides: EvalOverrides) -> tuple[Member, ...]:
    return tuple(
        one for one in dict(eval_overrides).get(BACKGROUND) or () if isinstance(one, Member)
    )


def overrides_with_each(
    eval_overrides: EvalOverrides, function: Callable[[Member], Member]
) -> EvalOverrides:
    """Returns them with each member of their background replaced."""
    if not members_in(eval_overrides):
        return eval_overrides
    return tuple(
        (
            dict(eval_overrides) | {BACKGROUND: tuple(map(function, members_in(eval_overrides)))}
        ).items()
    )


def _reads_pixels(checkpoint: bytes | None) -> bool:
    notes = archives.description_of(checkpoint)["policy"] if checkpoint else {}
    return "RGB" in (notes.get("observations") or ())


@dataclasses.dataclass(frozen=True)
class Experiment:
    """Everything that decides a run's policy and curve, but for the seed.

    `training.experiments.make_experiment` makes one from a user's settings, and checks them. To
    build an environment and train nothing, the first two fields are enough.
    """

    world: str
    config: WorldConfig  # The world's parameters, its institutions and its population.
    policy: str | None = None  # A script's name or a checkpoint's path, in place of training.
    agent: str = ""  # The learner's name.
    learner: LearnerConfig = LearnerConfig()  # Its settings.
    engine: str = "jax"  # Where it trains.
    steps: int = 0
    curve_points: int = 1
    curve_episodes: int = 1
    checkpoint: bytes | None = dataclasses.field(default=None, repr=False)  # That `policy` names.
    plugins: tuple[tuple[str, str], ...] = ()  # Those of its world and player, with their digests.
    start: Member | None = None  # The trained players that it continues from.

    def describe(self) -> dict[str, Any]:
        """Returns it as JSON, without the world's parameters that are at their defaults."""
        described = {
            "world": self.world,
            "config": self.config.changes(),
            "policy": self.policy,
            "agent": self.agent,
            "learner": self.learner.as_dict(),
            "engine": self.engine,
            "steps": self.steps,
            "curve_points": self.curve_points,
            "curve_episodes": self.curve_episodes,
        }
        if self.checkpoint:
            described["checkpoint"] = hashlib.sha256(self.checkpoint).hexdigest()[:16]
        if self.plugins:
            described["plugins"] = dict(self.plugins)
        if self.start:
            described["continue_from"] = self.start.name
        return described

    @functools.cached_property
    def key(self) -> str:
        """A hash of the settings. It changes between releases only if the runs' behaviour does."""
        pixels = bool(self.config.governance) and self._has_pixel_networks
        settings = keys.of_settings(self.world, self.config, self.learner, pixels, self.policy)
        described = self.describe() | settings
        if self.checkpoint:  # Its content counts, wherever it lies.
            del described["policy"]
        if self.start:
            described["continue_from"] = self.start
        return keys.fingerprint(described)

    @property
    def _has_pixel_networks(self) -> bool:
        """In the focal seats or in the background."""
        own = _reads_pixels(self.checkpoint) if self.policy else self.agent_record.pixels
        return own or any(
            one.experiment._has_pixel_networks if one.experiment else _reads_pixels(one.checkpoint)
            for one in self.config.seating.background
        )

    @property
    def agent_record(self) -> Agent:
        return get_agent(get_world(self.world), self.agent)

    @property
    def is_evaluated_afterwards(self) -> bool:
        """Scripts train nothing, and online learners are scored as they learn."""
        return not (self.policy or self.learns_online)

    @property
    def trains_on_jax(self) -> bool:
        return self.engine == "jax" and not self.policy

    @property
    def has_a_network_each(self) -> bool:
        """Whether it trains several players, each with a network of its own."""
        shares = self.policy or self.learner.as_dict().get("shared_weights", True)
        return not shares and len(self.config.focal_players) > 1

    @property
    def can_batch(self) -> bool:
        """Whether several of its runs can train as one compiled program."""
        return self.trains_on_jax and self.agent_record.learner is None

    @property
    def learns_online(self) -> bool:
        return not self.policy and self.agent_record.online

    @property
    def seconds_per_step(self) -> float:
        """A rough cost on one core of playing a frame and learning from it."""
        agent = self.agent_record
        size = 1 if agent.pixels else self.learner.relative_size
        learning = agent.seconds_per_step * size * len(self.config.focal_players)
        return self.config.seconds_per_frame(self.engine) + learning

    @property
    def curve_steps(self) -> list[int]:
        """The curve is measured after the first update that reaches each of these steps."""
        return [self.steps * (k + 1) // self.curve_points for k in range(self.curve_points)]

    @property
    def members(self) -> tuple[Member, ...]:
        """Those that it trains among, and the one that it continues from."""
        return *self.config.seating.background, *([self.start] if self.start else [])

    @functools.cached_property
    def stage(self) -> int:
        """It is 0 unless it needs other runs, and else one more than the latest of theirs."""
        return max((one.experiment.stage + 1 for one in self.members if one.experiment), default=0)

    @property
    def steps_in_all(self) -> int:
        """Its budget, with those of the arms that it continues from."""
        before = self.start and self.start.experiment
        return self.steps + (before.steps_in_all if before else 0)

    def with_each(self, function: Callable[[Member], Member]) -> Self:
        """Returns the experiment with each of its `members` replaced."""
        config = self.config.seating_as(self.config.seating.with_each(function))
        return dataclasses.replace(self, config=config, start=self.start and function(self.start))

    def config_in(self, eval_overrides: EvalOverrides) -> WorldConfig:
        return self.config.replaced(dict(eval_overrides)) if eval_overrides else self.config

    def run_name(self, seed: int) -> str:
        """Names a run's folder. Identical cells share it, and an arm's name is no part of it."""
        return f"{self.key}-seed{seed}"
