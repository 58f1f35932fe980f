"""The record of any `Algorithm`, and the records of the built-in ones."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from etils import epy

from normpot.agents.config import CENTRAL, PPOConfig, PQNConfig
from normpot.core import plugins
from normpot.core.agents import Agent, AlgorithmConfig
from normpot.core.policy import Policy

with epy.lazy_imports():  # They need JAX, which a listing of the learners does not.
    from normpot.agents import algorithm, policy, ppo, pqn


def agent(
    summary: str, kind: Callable[[], type[algorithm.Algorithm]], config: type[AlgorithmConfig]
) -> Agent:
    """Returns the record of a learner for either engine. `kind` returns the algorithm's class."""

    def restore(notes: Mapping[str, Any], arrays: Mapping[str, Any]) -> Policy:
        return policy.AlgorithmPolicy.restored(kind(), notes, arrays)

    return Agent(summary, None, restore, config, algorithm=kind, resizes=True)


def of_users(kind: type[algorithm.Algorithm]) -> Agent:
    """Returns the record under which `normpot.register` lists it."""
    if not (isinstance(kind.Settings, type) and issubclass(kind.Settings, AlgorithmConfig)):
        raise plugins.fault(kind, "Settings must be a subclass of normpot.Algorithm.Settings")
    summary = plugins.summary(kind, kind.__name__)
    return agent(summary, lambda: kind, kind.Settings)._replace(resizes=False)


_PQN = agent("Parallel Q-learning on the symbolic view.", lambda: pqn.PQN, PQNConfig)._replace(
    defaults={"normalize_returns": True, "critic": CENTRAL, "learning_rate": 1e-3}
)
_PPO = agent("Feed-forward PPO on the symbolic view.", lambda: ppo.PPO, PPOConfig)
_RECURRENT = agent(
    "PPO with a GRU that also sees its last action and reward.", lambda: ppo.RecurrentPPO, PPOConfig
)
ON_SYMBOLS = {
    "ppo": _PPO._replace(seconds_per_step=5e-6),
    "recurrent_ppo": _RECURRENT._replace(seconds_per_step=1.1e-5),
    "pqn": _PQN._replace(seconds_per_step=5e-6),
}
AGENTS = ON_SYMBOLS | {
    "conv_ppo": _PPO._replace(
        summary="Convolutional PPO on the RGB view.",
        defaults={"whiten_pixels": True, "learning_rate": 2e-3},
        defaults_on_lua={"num_worlds": 16},
        pixels=True,
        seconds_per_step=4e-5,
    ),
    "conv_pqn": _PQN._replace(
        summary="Convolutional parallel Q-learning on the RGB view.",
        defaults={**_PQN.defaults, "whiten_pixels": True},
        defaults_on_lua={"num_worlds": 16},
        pixels=True,
        seconds_per_step=4e-5,
    ),
}
