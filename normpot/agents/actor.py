"""Acme actors for a scenario's focal players: lists of observations in, lists of actions out."""

from collections.abc import Sequence
from typing import Any

import acme
import dm_env
import jax
import numpy as np

from normpot.agents.algorithm import Memory
from normpot.agents.networks import Observations
from normpot.agents.policy import Policy, action_key
from normpot.core.errors import InputError


@jax.jit
def _act(policy: Policy, memory: Memory, seen: Observations, moment: jax.Array) -> Any:
    return policy.act(memory, seen, action_key(*moment))


class PolicyActor(acme.Actor):
    """Samples from a trained policy. Given a `source`, `update` fetches its latest weights."""

    def __init__(self, policy: Policy, seed: int = 0, source: acme.VariableSource | None = None):
        self.needs = self._needs = policy.observations
        self._policy = jax.device_put(policy)
        self._seed, self._source = seed, source
        self._episode, self._frame = -1, 0

    def observe_first(self, timestep: dm_env.TimeStep) -> None:
        self._policy.check_seats(len(timestep.observation))
        for name, shape in self._policy.algorithm.spec.inputs:
            if name in self._needs and np.shape(timestep.observation[0].get(name, [])) != shape:
                raise InputError(
                    f"the policy needs the observation {name} with shape {shape}; build the "
                    "scenario with the parameters that it was trained with"
                )
        self._memory = self._policy.initial_memory(len(timestep.observation))
        self._episode, self._frame = self._episode + 1, 0

    def _seen(self, observation: Sequence[Observations]) -> dict[str, np.ndarray]:
        return {name: np.array([own[name] for own in observation]) for name in self._needs}

    def select_action(self, observation: Sequence[Observations]) -> list[int]:
        seen = self._seen(observation)
        moment = np.array([self._seed, self._episode, self._frame], np.uint32)
        actions, self._memory = _act(self._policy, self._memory, seen, moment)
        self._frame += 1
        return list(np.asarray(actions).tolist())

    def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
        self._memory = self._memory._replace(reward=np.array(next_timestep.reward, np.float32))

    def update(self, wait: bool = False) -> None:
        if self._source:
            (self._policy,) = jax.device_put(self._source.get_variables(["policy"]))


class RenumberedActor(acme.Actor):
    """Plays `numbers[action]` for each action of another actor."""

    def __init__(self, actor: acme.Actor, numbers: Sequence[int]) -> None:
        self._actor, self._numbers, self.needs = actor, numbers, getattr(actor, "needs", None)

    def observe_first(self, timestep: dm_env.TimeStep) -> None:
        self._actor.observe_first(timestep)

    def select_action(self, observation: Sequence[Observations]) -> list[int]:
        return [self._numbers[action] for action in self._actor.select_action(observation)]

    def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
        self._actor.observe(action, next_timestep)

    def update(self, wait: bool = False) -> None:
        self._actor.update(wait)
