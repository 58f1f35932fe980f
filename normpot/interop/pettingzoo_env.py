"""A world as a PettingZoo `ParallelEnv`."""

import functools
from collections.abc import Collection, Mapping
from typing import Any

import dm_env
import gymnasium
import numpy as np
import pettingzoo

from normpot.errors import InputError
from normpot.interop import spaces
from normpot.interop.rebuilt import Seeded
from normpot.registry import get_world
from normpot.substrates import door
from normpot.world import WorldConfig

ByAgent = dict[str, Any]


def _scenario(world: str, config: WorldConfig, names: Collection[str] | None, seed: int) -> Any:
    return get_world(world).build_scenario(config, seed, names)


class PettingZooEnv(pettingzoo.ParallelEnv):  # type: ignore[type-arg]
    """Agents are called `player_SEAT`. One that dies for good leaves `agents`."""

    def __init__(
        self,
        world: str,
        config: WorldConfig,
        seed: int | None,
        observations: Collection[str] | None,
        render_mode: str | None,
    ) -> None:
        self.metadata, self.render_mode = spaces.METADATA | {"name": world}, render_mode
        self._world = Seeded(
            functools.partial(_scenario, world, config, observations), config, seed
        )
        self.possible_agents = [f"player_{seat}" for seat in config.focal_players]
        self.agents, env = list[str](), self._world.built
        self.observation_spaces = {
            agent: spaces.of_observation(spec)
            for agent, spec in zip(self.possible_agents, env.observation_spec(), strict=True)
        }
        self.action_spaces = {
            agent: gymnasium.spaces.Discrete(env.level.num_actions)
            for agent in self.possible_agents
        }

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"agents": []}

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def _by_agent(self, values: Any) -> ByAgent:
        named = dict(zip(self.possible_agents, values, strict=True))
        return {agent: named[agent] for agent in self.agents}

    def _observations(self, timestep: dm_env.TimeStep) -> ByAgent:
        return self._by_agent(
            {name: np.array(value) for name, value in own.items()} for own in timestep.observation
        )

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        episode = self._world.next_episode(seed)
        self._world.built.level.episode, self.agents = episode - 1, list(self.possible_agents)
        return self._observations(self._world.built.reset()), {agent: {} for agent in self.agents}

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            raise InputError("no episode is in progress; call reset")
        if missing := [agent for agent in self.agents if agent not in actions]:
            raise InputError(f"there is no action for {missing[0]}; give one for each of `agents`")
        env = self._world.built
        timestep = env.step([actions[a] if a in self.agents else 0 for a in self.possible_agents])
        terminated = self._by_agent(env.finished())
        truncated = {agent: timestep.last() and not terminated[agent] for agent in self.agents}
        seen, rewards = self._observations(timestep), self._by_agent(map(float, timestep.reward))
        self.agents = [agent for agent in seen if not (terminated[agent] or truncated[agent])]
        return seen, rewards, terminated, truncated, {agent: {} for agent in seen}

    def render(self) -> Any:
        return self._world.picture() if self.render_mode else None

    def close(self) -> None:
        self.agents = []
        self._world.close()


def pettingzoo_env(
    world: str,
    seed: int | None = None,
    *,
    observations: Collection[str] | None = None,
    render_mode: str | None = None,
    **config: Any,
) -> PettingZooEnv:
    """You act for every player, unless `config` names the focal ones and leaves residents."""
    door.require()
    parameters = get_world(world).config.of(config).without_residents(config)
    if not parameters.focal_players:
        raise InputError("there is no focal player to act for; set ego_index to a seat")
    mode = spaces.checked_render_mode(render_mode)
    return PettingZooEnv(world, parameters, seed, observations, mode)
