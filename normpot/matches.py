"""An episode in which a policy proposes every action, and somebody else may overrule it."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import dm_env
import numpy as np

from normpot.agents.teams import Team
from normpot.metrics.tallies import EpisodeResult
from normpot.substrates import builder

_STRIDE = 0x9E3779B9  # Keeps the actors of neighbouring seeds' episodes apart.


class Match:
    """Left alone, its first episode is the one that `evaluate` plays first.

    Args:
      env: a scenario, whose focal seats the actor fills.
      actor_for: takes a seed, and returns an Acme actor. Each episode gets a new one.
      measure: takes the match, and returns the metrics of its episode so far.
    """

    def __init__(
        self,
        env: Any,
        actor_for: Callable[[int], Any],
        measure: Callable[["Match"], EpisodeResult],
    ) -> None:
        self.env, self._actor_for, self._measure = env, actor_for, measure
        self.level: builder.Level = env.level
        self.focal: Sequence[int] = env.config.focal_players
        self.frame = 0

    def begin(self, episode: int = 0) -> None:
        self.level.episode = episode - 1
        self.timestep, self.frame = self.env.reset(), 0
        self.actor = self._actor_for((self.level.seed + _STRIDE * episode) % 2**32)
        self.actor.observe_first(self.timestep)

    def _others(self) -> np.ndarray:
        """Returns an action for every seat. Those of the focal seats will be replaced."""
        return np.zeros(self.level.num_players, np.intp)

    def _advance(self, actions: np.ndarray) -> dm_env.TimeStep:
        return self.env.step(actions)

    def step(self, forced: Mapping[int, int], recorded: np.ndarray | None = None) -> np.ndarray:
        """Plays a frame with the actions `forced` by seat, and returns every seat's action.

        `recorded` actions win over the policy's, which another machine may round differently.
        """
        actions, focal = self._others(), list(self.focal)
        proposed = self.actor.select_action(self.timestep.observation)
        actions[focal] = builder.checked_actions(proposed, len(focal), self.level.num_actions)
        if recorded is not None:
            seats = [*forced, *np.flatnonzero(recorded != actions).tolist()]
            forced = {seat: int(recorded[seat]) for seat in seats}
        for seat, action in forced.items():
            actions[seat] = action
            if isinstance(self.actor, Team):
                self.actor.overruled(seat, action)
        self.timestep, self.frame = self._advance(actions), self.frame + 1
        self.actor.observe(actions[focal], self.timestep)
        return actions

    def result(self) -> EpisodeResult:
        return self._measure(self)

    def close(self) -> None:
        self.env.close()
