"""Lets any Acme actor, which takes a list with an entry for each seat, play as a `Team`."""

from collections.abc import Sequence

import acme
import dm_env

from normpot.agents.teams import Team
from normpot.engines.lab2d.builder import Stacked


class AcmeTeam(Team):
    """As in a Melting Pot scenario, its first and last time steps have a discount of 0."""

    def __init__(self, actor: acme.Actor) -> None:
        self._actor = actor
        self.code = getattr(actor, "code", actor.select_action)

    def _timestep(self, kind: dm_env.StepType, seen: Stacked) -> dm_env.TimeStep:
        seats, names = range(len(seen["REWARD"])), [name for name in seen if name != "REWARD"]
        rewards = [seen["REWARD"][seat, ...] for seat in seats]
        self._observation = [{name: seen[name][seat, ...] for name in names} for seat in seats]
        return dm_env.TimeStep(kind, rewards, float(kind == dm_env.StepType.MID), self._observation)

    def begin(self, seen: Stacked) -> None:
        self._actor.observe_first(self._timestep(dm_env.StepType.FIRST, seen))

    def act(self, seen: Stacked) -> Sequence[int]:
        actions: Sequence[int] = self._actor.select_action(self._observation)
        self._actions = actions
        return actions

    def overruled(self, seat: int, action: int) -> None:
        self._actions = [*self._actions[:seat], action, *self._actions[seat + 1 :]]

    def learn(self, seen: Stacked, last: bool) -> None:
        kind = dm_env.StepType.LAST if last else dm_env.StepType.MID
        self._actor.observe(self._actions, self._timestep(kind, seen))


def as_team(actor: acme.Actor) -> Team:
    return actor if isinstance(actor, Team) else AcmeTeam(actor)
