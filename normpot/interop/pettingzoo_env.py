"""A world as a PettingZoo `ParallelEnv`."""

import functools
from collections.abc import Collection, Iterable, Mapping
from typing import Any

import gymnasium
import numpy as np
import pettingzoo
from gymnasium.utils import seeding

from normpot.core.actions import checked_actions
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, warn
from normpot.core.registry import get_world
from normpot.engines.lab2d.builder import Stacked
from normpot.evaluation import scenarios
from normpot.interop import idle_settings, infos, rendering, spaces
from normpot.interop.rebuilt import Seeded, idle_options

ByAgent = dict[str, Any]


def _scenario(
    world: str, config: WorldConfig, names: Collection[str] | None, engine: str | None, seed: int
) -> Any:
    return scenarios.build(get_world(world), config, seed, names, engine=engine)


class PettingZooEnv(pettingzoo.ParallelEnv):  # type: ignore[type-arg]
    """Agents are called `player_SEAT`. One that dies for good leaves `agents`, by default."""

    def __init__(
        self,
        world: str,
        config: WorldConfig,
        seed: int | None,
        observations: Collection[str] | None,
        render_mode: str | None,
        at_least_1d: bool = False,
        keep_dead: bool = False,
        engine: str | None = None,
    ) -> None:
        rendering.check_engine(render_mode, engine)
        self._renderer = rendering.Renderer(render_mode, world)
        self.metadata, self.render_mode = rendering.METADATA | {"name": world}, render_mode
        self._world = Seeded(
            functools.partial(_scenario, world, config, observations, engine), config, seed
        )
        self._keep_dead, self._ended = keep_dead, False
        # Wrappers draw from this, as they do from a Gymnasium environment's.
        self.np_random, _ = seeding.np_random(self._world.given_seed)

        env = self._world.built
        specs, bounds = env.observation_spec(), env.observation_bounds()
        self.possible_agents = [f"player_{seat}" for seat in config.focal_players]
        self.agents: list[str] = []
        self._num_actions = env.num_actions
        self.observation_spaces = {
            agent: spaces.of_observation(spec, bounds, at_least_1d)
            for agent, spec in zip(self.possible_agents, specs, strict=True)
        }
        first = self.observation_spaces[self.possible_agents[0]]
        self._shapes = {name: (len(specs), *(first[name].shape or ())) for name in specs[0]}
        self.action_spaces = {
            agent: gymnasium.spaces.Discrete(env.num_actions) for agent in self.possible_agents
        }
        if env.has_pictures:
            self.state_space = spaces.box(env.level.spec("WORLD.RGB"))
        self.idle_settings = spaces.idle_settings(specs[0], at_least_1d)
        if keep_dead and not env.players_leave:
            self.idle_settings.append("keep_dead does nothing, since no agent ends before another.")

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"agents": [], "_ended": False}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if self._world.given_seed is None:
            self.np_random, _ = seeding.np_random()

    def observation_space(self, agent: str) -> Any:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        return self.action_spaces[agent]

    def _by_agent(self, values: Iterable[Any]) -> ByAgent:
        named = dict(zip(self.possible_agents, values, strict=True))
        if len(self.agents) == len(named):
            return named
        return {agent: named[agent] for agent in self.agents}

    def _observations(self, seen: Stacked) -> ByAgent:
        """Each agent's are rows of one new array, which is faster than a copy for each."""
        each: list[dict[str, np.ndarray]] = [{} for _ in self.possible_agents]
        for name, shape in self._shapes.items():
            rows = np.array(seen[name]).reshape(shape)
            for place, own in enumerate(each):
                own[name] = rows[place, ...]
        return self._by_agent(each)

    def reset(
        self, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[ByAgent, ByAgent]:
        warn(idle_options(options))
        episode = self._world.next_episode(seed)
        if seed is not None:
            self.np_random, _ = seeding.np_random(self._world.given_seed)
        self._world.built.level.episode, self.agents = episode - 1, list(self.possible_agents)
        self._world.built.begin()
        seen = self._observations(self._world.built.stacked())
        self._renderer.update_window(self._world.picture)
        # SuperSuit writes these infos over those of an episode's last step, so they stay empty.
        return seen, {agent: {} for agent in self.agents}

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[ByAgent, ByAgent, ByAgent, ByAgent, ByAgent]:
        if not self.agents:
            if self._ended and not actions:  # How SuperSuit's `black_death_v3` finds the end.
                return {}, {}, {}, {}, {}
            raise InputError("no episode is in progress; call reset")
        try:
            chosen = {agent: actions[agent] for agent in self.agents}
        except KeyError as error:
            message = f"there is no action for {error.args[0]}; give one for each of `agents`"
            raise InputError(message) from None
        env, everybody = self._world.built, [chosen.get(one, 0) for one in self.possible_agents]
        env.advance_focal(checked_actions(everybody, len(everybody), self._num_actions))
        self._renderer.update_window(self._world.picture)

        stacked, is_last = env.stacked(), not env.level.running
        if self._keep_dead and not is_last:
            terminated = dict.fromkeys(self.agents, False)
        else:
            terminated = self._by_agent(env.finished())
        truncated = {agent: is_last and not own for agent, own in terminated.items()}
        seen = self._observations(stacked)
        rewards = self._by_agent(np.asarray(stacked["REWARD"], float).tolist())
        info = self._by_agent(infos.after_step(env))
        self.agents = [] if is_last else [agent for agent, own in terminated.items() if not own]
        self._ended = not self.agents
        return seen, rewards, terminated, truncated, info

    def state(self) -> np.ndarray:
        """Returns Melting Pot's global observation, WORLD.RGB: uint8[height, width, 3]."""
        return self._world.picture()

    def render(self) -> np.ndarray | None:
        return self._renderer.render(self._world.picture)

    def close(self) -> None:
        self.agents, self._ended = [], False
        self._renderer.close()
        self._world.close()


def pettingzoo_env(
    world: str,
    seed: int | None = None,
    *,
    observations: Collection[str] | None = None,
    engine: str | None = None,
    render_mode: str | None = None,
    at_least_1d: bool = False,
    keep_dead: bool = False,
    **config: Any,
) -> PettingZooEnv:
    """You act for every player, unless `config` names the focal ones and leaves residents.

    Args:
      world: a world's name.
      seed: decides its episodes, until `reset` is given another. The default is drawn.
      observations: the names of those to make. The default is what a player usually gets.
      engine: "lua", which is the default where the world has it, or "jax". JAX is several times
        faster and shows the symbolic view by default, but has no events and cannot render.
      render_mode: "rgb_array" or "human".
      at_least_1d: give an observation of shape () the shape (1,), as Stable-Baselines3 needs.
      keep_dead: keep the dead in `agents` until the episode ends, as vector environments need.
      **config: the world's parameters, its population, and `institutions` with their dotted keys.

    Returns:
      A PettingZoo `ParallelEnv`.
    """
    world = get_world(world).name
    parameters = get_world(world).config.of(config).without_residents(config)
    if not parameters.focal_players:
        raise InputError("there is no focal player to act for; set ego_index to a seat")
    env = PettingZooEnv(
        world, parameters, seed, observations, render_mode, at_least_1d, keep_dead, engine
    )
    warn(idle_settings.of_scenario(parameters, observations) + env.idle_settings)
    return env
