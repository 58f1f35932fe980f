"""One seat of a world as a Gymnasium environment."""

from collections.abc import Collection
from typing import Any

import gymnasium
import numpy as np

from normpot.core import action_masks, runtime
from normpot.core.action_masks import ACTION_MASK
from normpot.core.errors import warn
from normpot.engines.lab2d.builder import Observation
from normpot.interop import rendering, spaces
from normpot.interop.infos import Info
from normpot.interop.rebuilt import idle_options
from normpot.interop.single_agent import SingleAgent
from normpot.interop.subprocess_proxy import SubprocessProxy


class GymnasiumEnv(gymnasium.Env[Any, Any]):
    metadata = rendering.METADATA
    observation_space: gymnasium.spaces.Dict

    def __init__(
        self, env: SingleAgent, render_mode: str | None, at_least_1d: bool = False
    ) -> None:
        self._env: Any = env
        self._renderer = rendering.Renderer(render_mode, env.world)
        self.render_mode, self.metadata = render_mode, dict(rendering.METADATA)
        self.observation_space = spaces.of_observation(
            env.observation_spec(), env.observation_bounds(), at_least_1d
        )
        self._num_actions = env.action_spec().num_values
        self.action_space = gymnasium.spaces.Discrete(self._num_actions)
        self._mask: dict[str, np.ndarray] = {}  # The latest action mask by its name, if any.
        self._seeded = env.given_seed is not None
        super().reset(seed=env.given_seed)  # Seeds `np_random`, from which wrappers draw.

    def __getstate__(self) -> dict[str, Any]:
        if self._seeded:
            return vars(self)
        return vars(self) | {"_np_random": None, "_np_random_seed": None}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Observation, Info]:
        warn(idle_options(options))
        super().reset(seed=seed)
        self._seeded = self._seeded or seed is not None
        if runtime.jax_would_hang() and not isinstance(self._env, SubprocessProxy):
            self._env = SubprocessProxy(self._env)
        first = self._env.reset(seed)
        self._renderer.update_window(self._env.picture)
        self._mask = dict(action_masks.only(first.observation))
        return spaces.fitted(first.observation, self.observation_space), dict(self._mask)

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, Info]:
        step = self._env.advance(action)
        self._renderer.update_window(self._env.picture)
        observation = spaces.fitted(step.observation, self.observation_space)
        self._mask = dict(action_masks.only(step.observation))
        terminated = step.discount == 0
        truncated = step.last() and not terminated
        return observation, step.reward, terminated, truncated, self._env.info() | self._mask

    def action_masks(self) -> np.ndarray:
        """Returns a flag for each action that is open now. SB3's `MaskablePPO` calls this."""
        return self._mask.get(ACTION_MASK, np.ones(self._num_actions)) > 0

    def render(self) -> Any:
        return self._renderer.render(self._env.picture)

    def close(self) -> None:
        self._renderer.close()
        self._env.close()


class RegisteredEnv(GymnasiumEnv):
    """What `gymnasium.make` builds: `gymnasium_env`, with `at_least_1d` on by default."""

    def __init__(
        self,
        world: str,
        seed: int | None = None,
        *,
        observations: Collection[str] | None = None,
        others: Any = None,
        engine: str | None = None,
        render_mode: str | None = None,
        at_least_1d: bool = True,
        **config: Any,
    ) -> None:
        rendering.check_engine(render_mode, engine)
        env = SingleAgent(world, seed, observations, others, config, engine)
        super().__init__(env, render_mode, at_least_1d)
        warn(env.idle_settings)


def gymnasium_env(
    world: str,
    seed: int | None = None,
    *,
    observations: Collection[str] | None = None,
    others: Any = None,
    engine: str | None = None,
    render_mode: str | None = None,
    at_least_1d: bool = False,
    **config: Any,
) -> GymnasiumEnv:
    """You act for the first focal player. The policy `others` fills any other focal seats.

    Args:
      world: a world's name.
      seed: decides its episodes, until `reset` is given another. The default is drawn.
      observations: the names of those to make. The default is what a player usually gets.
      others: a script's name, a checkpoint or an agent of your own.
      engine: as in `pettingzoo_env`.
      render_mode: "rgb_array" or "human".
      at_least_1d: give an observation of shape () the shape (1,), as Stable-Baselines3 needs.
      **config: the world's parameters, its population, and `institutions` with their dotted keys.

    Returns:
      The environment.
    """
    rendering.check_engine(render_mode, engine)
    seat = SingleAgent(world, seed, observations, others, config, engine)
    env = GymnasiumEnv(seat, render_mode, at_least_1d)
    warn(seat.idle_settings + spaces.idle_settings(seat.observation_spec(), at_least_1d))
    return env
