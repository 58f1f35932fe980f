"""Agents that were made elsewhere: a Melting Pot `Policy`, an Acme actor or a function."""

import os
import pkgutil
import runpy
import sys
from collections.abc import Sequence
from typing import Any

import acme
import dm_env

from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, brief
from normpot.core.policy import Actor, Policy, can_play
from normpot.core.world import World
from normpot.engines.lab2d import meltingpot_import
from normpot.evaluation import governed

_KINDS = (
    "a Melting Pot Policy, an Acme actor, a JaxPolicy, "
    "or a function from an observation to an action"
)


class _Seated(acme.Actor):
    """One `Policy` in every focal seat, with a state for each, as in Melting Pot's populations."""

    def __init__(self, policy: Any) -> None:
        self._policy = policy
        self.code = getattr(policy, "function", policy.step)  # Where a wrong action comes from.

    def observe_first(self, timestep: dm_env.TimeStep) -> None:
        self._timestep = timestep
        self._states = [self._policy.initial_state() for _ in timestep.observation]

    def select_action(self, observation: Sequence[Any]) -> list[Any]:
        actions = []
        for seat, own in enumerate(observation):
            timestep = self._timestep._replace(observation=own, reward=self._timestep.reward[seat])
            action, self._states[seat] = self._policy.step(timestep, self._states[seat])
            actions.append(action)
        return actions

    def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
        self._timestep = next_timestep

    def update(self, wait: bool = False) -> None:
        """A policy does not learn."""


class _Stateless:
    def __init__(self, function: Any) -> None:
        self.function = function

    def initial_state(self) -> None:
        """It has none."""

    def step(self, timestep: dm_env.TimeStep, state: None) -> tuple[Any, None]:
        return self.function(timestep.observation), None


class ExternalPolicy(Policy):
    """An agent that is stepped from Python, with the `observations` that it names, if any."""

    observations: tuple[str, ...] | None = None

    def __init__(self, agent: Any) -> None:
        """`agent` may be the name of its factory."""
        self._factory = agent if isinstance(agent, str) else None
        agent = _make(agent) if self._factory else agent
        if isinstance(agent, type) or not can_play(agent):
            raise InputError(f"an agent of your own must be {_KINDS}, not {brief(agent)}")
        self.agent, names = agent, getattr(agent, "observations", None)
        if names is not None:
            self.observations = tuple(dict.fromkeys([names] if isinstance(names, str) else names))

    def observations_in(self, world: World, config: WorldConfig) -> tuple[str, ...] | None:
        """Returns the observations that it gets, on whichever engine plays.

        Unless the agent names its own, it gets a picture and what a learner sees. In a world that
        names no learner's observations, None stands for all that JAX makes.
        """
        names = self.observations
        if names is None and world.rules.jax and world.rules.lua and world.players.observations:
            names = *world.players.observations, *["RGB"] * meltingpot_import.is_installed()
        if names is None and world.rules.lua:
            names = *governed.usual_on_lua(world, config), "RGB"
        if names is None:
            return None
        return tuple(dict.fromkeys([*names, *governed.observations(world, config)]))

    def __getstate__(self) -> dict[str, Any]:
        """A class from a file cannot be pickled, so its factory is called again."""
        return vars(self) | ({"agent": None} if self._factory else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        self.agent = _make(self._factory) if self._factory else self.agent

    def actor(self, seed: int, /) -> Actor:
        if hasattr(self.agent, "select_action"):
            return self.agent
        return _Seated(
            self.agent if hasattr(self.agent, "initial_state") else _Stateless(self.agent)
        )


def _make(name: str) -> Any:
    """Calls `module:factory` or `file.py:factory`. Modules are sought in this folder too."""
    source, _, attribute = name.rpartition(":")
    if os.getcwd() not in sys.path:
        sys.path.append(os.getcwd())
    try:
        if source.endswith(".py"):
            sys.path.append(os.path.dirname(os.path.abspath(source)))
            factory = runpy.run_path(source)[attribute]
        else:
            factory = pkgutil.resolve_name(name)
        return factory()
    except Exception as error:
        raise InputError(
            f"cannot make the policy {name} ({type(error).__name__}: {error}); "
            "name a function that takes no arguments and returns your agent"
        ) from error
