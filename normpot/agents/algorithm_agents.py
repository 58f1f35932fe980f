"""The record of any `Algorithm`, and the built-in ones. They import JAX when they are called."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from normpot.agents.config import CENTRAL, PPOConfig, PQNConfig
from normpot.core import plugins
from normpot.core.agents import Agent, AlgorithmConfig

if TYPE_CHECKING:
    from normpot.agents.algorithm import Algorithm
    from normpot.agents.base import Learner, Run
    from normpot.core.policy import Policy


def agent(
    summary: str, kind: Callable[[], type[Algorithm]], config: type[AlgorithmConfig]
) -> Agent:
    """Returns a learner for either engine. `kind` returns the algorithm's class."""

    def batch_learner(runs: Sequence[Run]) -> Learner:
        from normpot.agents.learner import JaxLearner

        return JaxLearner(kind(), runs)

    def learner(run: Run) -> Learner:
        from normpot.agents.lua_learner import LuaLearner

        return batch_learner([run]) if run.experiment.engine == "jax" else LuaLearner(kind(), run)

    def restore(notes: Mapping[str, Any], arrays: Mapping[str, Any]) -> Policy:
        from normpot.agents.policy import AlgorithmPolicy

        return AlgorithmPolicy.restored(kind(), notes, arrays)

    return Agent(summary, learner, restore, config, batch_learner=batch_learner, is_algorithm=True)


def of_users(kind: type[Algorithm]) -> Agent:
    """Returns the record under which `normpot.register` lists it."""
    if not (isinstance(kind.Settings, type) and issubclass(kind.Settings, AlgorithmConfig)):
        raise plugins.fault(kind, "Settings must be a subclass of normpot.Algorithm.Settings")
    summary = plugins.summary(kind, kind.__name__)
    return agent(summary, lambda: kind, kind.Settings)


def _ppo() -> type[Algorithm]:
    from normpot.agents.ppo import PPO

    return PPO


def _recurrent_ppo() -> type[Algorithm]:
    from normpot.agents.ppo import RecurrentPPO

    return RecurrentPPO


def _pqn() -> type[Algorithm]:
    from normpot.agents.pqn import PQN

    return PQN


_PQN = agent("Parallel Q-learning on the symbolic view.", _pqn, PQNConfig)._replace(
    defaults={"normalize_returns": True, "critic": CENTRAL, "learning_rate": 1e-3}
)
_PPO = agent("Feed-forward PPO on the symbolic view.", _ppo, PPOConfig)
_RECURRENT = agent(
    "PPO with a GRU that also sees its last action and reward.", _recurrent_ppo, PPOConfig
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
