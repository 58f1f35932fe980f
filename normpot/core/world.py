"""The record through which commands and studies use a world without knowing which it is.

It describes the world alone. `evaluation.environments.make_env` adds institutions and a background.
"""

import dataclasses
import pathlib
from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from normpot.core.agents import DEFAULTS, Agent
from normpot.core.config import WorldConfig
from normpot.core.environment import Trace
from normpot.core.errors import InputError
from normpot.core.facts import Fact
from normpot.core.measures import Measures
from normpot.core.policy import Actor, Policy

# A world's functions take its own subclass of `WorldConfig`, and return types of the layers above
# this one or of libraries that ship none: Melting Pot, dm_env and Acme.
Config = Any
Builder = Callable[[Config, int, Collection[str] | None], Any]  # Takes a seed and observations.

MAXIMIZE, MINIMIZE = DIRECTIONS = "maximize", "minimize"
COMMON_SCRIPTS = {"random": "Picks an action at random.", "noop": "Always takes action 0."}


@dataclasses.dataclass(frozen=True)
class LuaRules:
    """A world on Melting Pot. `normpot.lua_rules` makes one from a level's definition."""

    definition: Callable[[Config, int], Any]  # Takes a seed, and returns a `Definition`.
    # A `Builder` of a `LevelEnvironment`, in which the caller acts for the focal players. It
    # also takes the `scenario_options` of the world's own kind of checkpoint.
    scenario: Callable[..., Any]
    substrate: Builder  # Returns a Melting Pot `Substrate`, in which it acts for all.
    players_parameter: str = "num_players"  # The one that counts the seats.
    folder: pathlib.Path | None = None  # Of its own Lua, for a world outside normpot.
    facts: Callable[[Config], Mapping[str, Fact]] = lambda _: {}  # Those that it declares.
    # Whether a scenario plays another seed's episodes exactly once its level's `seed` is changed.
    plays_any_seed: bool = False


@dataclasses.dataclass(frozen=True)
class JaxRules:
    """A world as pure functions."""

    # Takes a view, and returns a `JaxEnvironment`. A view is "SYMBOLIC", "RGB" or, in a world with
    # scripts of its own, `ADVICE` and a script's name.
    environment: Callable[[Config, str], Any]
    # If it has a twin in Lua: takes overrides, frames and a seed, and returns `EngineComparison`s.
    compare: Callable[[Mapping[str, Any], int, int], list[Any]] | None = None


@dataclasses.dataclass(frozen=True)
class Rules:
    """A world's parameters, and its physics on either engine or on both."""

    config: type[WorldConfig]
    jax: JaxRules | None = None
    lua: LuaRules | None = None

    def __post_init__(self) -> None:
        if not (isinstance(self.config, type) and issubclass(self.config, WorldConfig)):
            raise InputError("a world's config must be a subclass of normpot.WorldConfig")
        if not (isinstance(self.jax, JaxRules | None) and isinstance(self.lua, LuaRules | None)):
            raise InputError("give jax=normpot.JaxRules(...), and lua=normpot.lua_rules(...)")
        if not (self.jax or self.lua):
            raise InputError("a world needs rules on at least one engine: jax or lua")


@dataclasses.dataclass(frozen=True)
class Players:
    """Who can take a world's focal seats."""

    scripts: Mapping[str, str] = dataclasses.field(default_factory=lambda: COMMON_SCRIPTS)
    default_script: str = "random"  # It drives the players that nobody else does.
    # Its learners, of which the first is the default.
    agents: Mapping[str, Agent] = dataclasses.field(default_factory=lambda: DEFAULTS)
    # What a learner sees on Lua, with its view first. The default is the scenario's.
    observations: tuple[str, ...] | None = None
    # Returns the factors by which PPO scales each observation.
    input_scale: Callable[[], Mapping[str, Any]] | None = None
    # Takes one of its `scripts` and a seed, and returns an actor that plays it on Lua. A world
    # without this has only the common scripts.
    script_actor: Callable[[Config, str, int], Actor] | None = None
    # Takes a policy, a seed and an episode's number. It returns an actor if the world's parameters
    # change how that policy plays, and None if the policy's own `actor` serves.
    actor: Callable[[Config, Policy, int, int], Actor | None] | None = None
    renewed_each_episode: bool = False  # Each episode gets a new actor from `actor`.


@dataclasses.dataclass(frozen=True)
class Display:
    """What `play` and `record` need."""

    panel: Callable[[Any, Policy], Any]  # Takes a `Match` and its policy, and returns a `Panel`.
    observations: tuple[str, ...] = ()  # Those that the panel reads.


class TraceMetric(NamedTuple):
    """A metric that a user has registered."""

    name: str
    function: Callable[[Trace], object]
    direction: str | None = None  # One of `DIRECTIONS`, if it says whether more is better.


@dataclasses.dataclass(frozen=True)
class World:
    """A world as `normpot.register` takes it.

    Attributes:
      summary: one line for `normpot list`.
      rules: its parameters and its physics.
      players: its scripts and learners.
      measures: its own metrics, its score and the layout of its report.
      display: the panel with which it can be played and filmed, if any.
    """

    summary: str
    rules: Rules
    players: Players = dataclasses.field(default_factory=Players)
    measures: Measures = dataclasses.field(default_factory=Measures)
    display: Display | None = None
    # The registry fills these in.
    name: str = ""
    trace_metrics: tuple[TraceMetric, ...] = ()

    @property
    def config(self) -> type[WorldConfig]:
        return self.rules.config

    @property
    def policies(self) -> Mapping[str, str]:
        """The scripted ones, each with a line of description."""
        return self.players.scripts

    @property
    def agents(self) -> tuple[str, ...]:
        return tuple(self.players.agents)

    @property
    def metrics(self) -> dict[str, str]:
        """Each with its definition."""
        return {name: metric.definition for name, metric in self.measures.metrics.items()}

    def facts(self, config: WorldConfig) -> Mapping[str, Fact]:
        """Returns those that the world declares, beyond the common ones."""
        return self.rules.lua.facts(config) if self.rules.lua else {}

    @property
    def score(self) -> str:
        return self.measures.score

    @property
    def engines(self) -> tuple[str, ...]:
        """Those that it runs on, with Lua first."""
        return tuple(name for name in ("lua", "jax") if getattr(self.rules, name))

    @property
    def lua(self) -> LuaRules:
        if self.rules.lua is None:
            raise InputError(f"{self.name} runs on JAX alone, and this needs a world in Lua")
        return self.rules.lua

    @property
    def jax(self) -> JaxRules:
        if self.rules.jax is None:
            raise InputError(f"{self.name} has no JAX engine; use build_scenario")
        return self.rules.jax
