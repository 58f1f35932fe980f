"""Acme actors that think for all of a world's players at once, on its table of observations."""

from collections.abc import Iterator, Sequence
from typing import Any

import acme
import dm_env
import numpy as np
from acme.utils import loggers

from normpot.errors import InputError
from normpot.substrates.builder import Observation
from normpot.substrates.tables import Stacked, TableEnvironment


class Team(acme.Actor):
    """A subclass works on stacked arrays. Acme's methods, with their lists, translate to those."""

    needs: tuple[str, ...] = ()  # Observations.
    _up_to_date: bool | None = None

    def begin(self, seen: Stacked) -> None:
        """Starts an episode."""

    def catch_up(self, seen: Stacked) -> None:
        """Takes in a frame that `learn` was not shown, for a caller that never observes."""

    def act(self, seen: Stacked) -> Sequence[int]:
        raise NotImplementedError

    def learn(self, seen: Stacked, last: bool) -> None:
        """Takes in the frame that followed `act`."""

    def _stacked(self, observations: Sequence[Observation]) -> Stacked:
        for name in self.needs:
            if name not in observations[0]:
                raise InputError(
                    f"the policy needs the observation {name}; build the scenario with the "
                    "parameters that it was trained with"
                )
        return {name: np.array([own[name] for own in observations]) for name in self.needs}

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
    def __init__(self, num_players: int, num_actions: int, seed: int) -> None:
        self._shape, self._rng = (num_actions, num_players), np.random.default_rng(seed)

    def act(self, seen: Stacked) -> Any:
        num_actions, num_players = self._shape
        return (self._rng.random(num_players) * num_actions).astype(np.intp)


def frames(env: TableEnvironment, team: Team, episode: int) -> Iterator[int]:
    """Plays an episode, and yields the number of each frame that the team has taken in."""
    level, frame = env.level, 0
    level.start(episode)
    team.begin(seen := env.stacked())
    while level.running:
        level.advance(np.asarray(team.act(seen)))
        team.learn(seen := env.stacked(), not level.running)
        yield (frame := frame + 1)


def play(env: TableEnvironment, actor: acme.Actor, episode: int) -> None:
    """Plays one episode. A team is spared Acme's loop, which would take most of its time."""
    if isinstance(actor, Team):
        for _ in frames(env, actor, episode):
            pass
    else:
        env.level.episode = episode - 1
        acme.EnvironmentLoop(env, actor, logger=loggers.NoOpLogger()).run_episode()
