"""One seat of a world as a Gymnasium environment."""

from collections.abc import Collection
from typing import Any

import gymnasium

from normpot import runtime
from normpot.interop import spaces
from normpot.interop.apart import Apart
from normpot.interop.single_agent import SingleAgent


class GymnasiumEnv(gymnasium.Env[Any, Any]):
    def __init__(self, env: SingleAgent, render_mode: str | None) -> None:
        self._env: Any = env
        self.render_mode, self.metadata = render_mode, dict(spaces.METADATA)
        self.observation_space = spaces.of_observation(env.observation_spec())
        self.action_space = gymnasium.spaces.Discrete(env.action_spec().num_values)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[Any, dict[str, Any]]:
        super().reset(seed=seed)
        if runtime.jax_would_hang() and not isinstance(self._env, Apart):
            self._env = Apart(self._env)
        return self._env.reset(seed).observation, {}

    def step(self, action: Any) -> tuple[Any, float, bool, bool, dict[str, Any]]:
        step = self._env.advance(action)
        terminated = step.discount == 0
        return step.observation, step.reward, terminated, step.last() and not terminated, {}

    def render(self) -> Any:
        return self._env.picture() if self.render_mode else None

    def close(self) -> None:
        self._env.close()


def gymnasium_env(
    world: str,
    seed: int | None = None,
    *,
    observations: Collection[str] | None = None,
    others: Any = None,
    render_mode: str | None = None,
    **config: Any,
) -> GymnasiumEnv:
    """You act for the first focal player. The policy `others` fills any other focal seats."""
    mode = spaces.checked_render_mode(render_mode)
    return GymnasiumEnv(SingleAgent(world, seed, observations, others, config), mode)
