"""The learners' defaults in the stock substrates. `docs/learners.md` says how they were chosen."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from normpot.agents import algorithm_agents
from normpot.agents.config import CENTRAL, PPOConfig, PQNConfig
from normpot.core.agents import Agent
from normpot.core.institution import View

_SHARED = {
    "num_worlds": 32,
    "rollout_length": 100,
    "minibatches": 16,
    "hidden_size": 32,
    "learning_rate": 1e-3,
    "discount": 0.995,
    "first_discount": 0.8,
    "normalize_returns": True,
    "critic": CENTRAL,
    "first_episode_frames": 150,
    "restart_after": 150,
    "whole_episode_share": 0.5,
}
_OWN: dict[type, dict[str, Any]] = {
    PPOConfig: {
        "gae_lambda": 0.93,
        "value_lambda": 0.95,
        "value_cost": 0.5,
        "entropy_cost": 0.03,
        "barrier_cost": 0.0,
    },
    PQNConfig: {"q_lambda": 0.85},
}
_OF_PIXELS = ("defaults", "steps", "pixels", "seconds_per_step")
WITH_A_TWIN = {
    name: agent._replace(
        defaults=_SHARED
        | _OWN[agent.config]
        | {"whiten_pixels": agent.pixels, "pool_far_cells": not agent.pixels},
        defaults_on_lua={"num_worlds": 8},  # Each is a level of some 70 MB.
        steps=200_000 if agent.pixels else 1_000_000,
        seconds_per_step=agent.seconds_per_step / (2 if agent.pixels else 1),
    )
    for name, agent in algorithm_agents.AGENTS.items()
}
WITH_A_TWIN["recurrent_conv_ppo"] = WITH_A_TWIN["recurrent_ppo"]._replace(
    summary="Convolutional PPO with a GRU.",
    **{key: getattr(WITH_A_TWIN["conv_ppo"], key) for key in _OF_PIXELS},
)


def _on_lua_alone(name: str, summary: str) -> Agent:
    """Each world takes a second to build and some hundred megabytes.

    No episode is restarted for want of rewards, since in some substrates the first takes long.
    """
    agent, own = WITH_A_TWIN[name], {"num_worlds": 4, "restart_after": 0, "whiten_pixels": True}
    own["pool_far_cells"] = False
    return agent._replace(
        summary=summary,
        defaults={**agent.defaults, **own},
        defaults_on_lua={},
        steps=100_000,
        pixels=True,
        seconds_per_step=WITH_A_TWIN["conv_ppo"].seconds_per_step,
    )


WITHOUT_A_TWIN = {
    "conv_ppo": _on_lua_alone("conv_ppo", WITH_A_TWIN["conv_ppo"].summary),
    "recurrent_ppo": _on_lua_alone("recurrent_ppo", WITH_A_TWIN["recurrent_conv_ppo"].summary),
    "conv_pqn": _on_lua_alone("conv_pqn", WITH_A_TWIN["conv_pqn"].summary),
}


USUAL_VIEW = View(left=5, right=5, forward=9, backward=1)


@functools.cache
def input_scale(view: View) -> Callable[[], dict[str, Any]]:
    """Returns the factors for a learner's inputs. A view's nearest cells decide the next step."""
    return functools.partial(_input_scale, view)


def _input_scale(view: View) -> dict[str, Any]:
    rows, columns = view.shape
    steps = np.abs(np.arange(rows) - view.forward)[:, None] + np.abs(np.arange(columns) - view.left)
    cells = np.where(steps <= 1, 6, np.where(steps <= 3, 3, 1))[..., None]
    return {"SYMBOLIC": cells, "RGB": cells / 2, "MARKS": cells[..., 0]}
