"""Acme actors that think for all of a world's players at once, on its table of observations."""

from collections.abc import Sequence
from typing import Any

import acme
import dm_env
import numpy as np

from normpot.core import action_masks
from normpot.core.errors import InputError
from normpot.engines.lab2d.builder import Observation, Stacked


class Team(acme.Actor):
    """A subclass works on stacked arrays. Acme's methods, with their lists, translate to those."""

    needs: tuple[str, ...] | None = ()  # Observations; None for those that a learner sees.
    code: object = None  # A user's function that chooses its actions, which are then checked.
    _up_to_date: bool | None = None

    def begin(self, seen: Stacked) -> None:
        """Starts an episode."""

    def catch_up(self, seen: Stacked) -> None:
        """Takes in a frame that `learn` was not shown, for a caller that never observes."""

    def act(self, seen: Stacked) -> Sequence[int]:
        raise NotImplementedError

    def overruled(self, seat: int, action: int) -> None:
        """Somebody else has replaced the action that `act` just gave this seat."""

    def learn(self, seen: Stacked, last: bool) -> None:
        """Takes in the frame that followed `act`."""

    def _stacked(self, observations: Sequence[Observation]) -> Stacked:
        names = observations[0] if self.needs is None else self.needs
        for name in names if observations else ():
            if name not in observations[0]:
                raise InputError(
                    f"the policy needs the observation {name}; build the scenario with the "
                    "parameters that it was trained with"
                )
        names = *names, *action_masks.only(observations[0] if observations else {})
        seen = {name: np.array([own[name] for own in observations]) for name in names}
        return seen | {"REWARD": np.zeros(len(observations))}

    def observe_first(self, timestep: dm_env.TimeStep) -> None:
        self._up_to_date = True
        self.begin(self._stacked(timestep.observation))

    def select_action(self, observation: Sequence[Observation]) -> list[int]:
        if self._up_to_date is None:
            raise InputError("call observe_first before select_action")
        seen = self._stacked(observation)
        if not self._up_to_date:
            self.catch_up(seen)
        self._up_to_date = False
        return [int(action) for action in self.act(seen)]

    def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
        self._up_to_date = True
        rewards = {"REWARD": np.array(next_timestep.reward)}
        self.learn(self._stacked(next_timestep.observation) | rewards, next_timestep.last())

    def update(self, wait: bool = False) -> None:
        """A team that learns does so in `observe`."""


class RandomTeam(Team):
    def __init__(self, num_actions: int, seed: int) -> None:
        self._num_actions, self._rng = num_actions, np.random.default_rng(seed)

    def act(self, seen: Stacked) -> Any:
        return (self._rng.random(len(seen["REWARD"])) * self._num_actions).astype(np.intp)


class Idle(Team):
    def act(self, seen: Stacked) -> list[int]:
        return [0] * len(seen["REWARD"])


class Advised(Team):
    """Follows a script that runs inside the world, where the privileged state is."""

    def __init__(self, observation: str) -> None:
        self.needs, self._advice = (observation,), observation

    def act(self, seen: Stacked) -> Any:
        return seen[self._advice]
