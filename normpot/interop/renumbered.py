"""An Acme actor whose actions have other numbers in its world than in its training."""

from collections.abc import Sequence
from typing import Any

import acme
import dm_env

from normpot.core import action_masks
from normpot.core.environment import Observations


class RenumberedActor(acme.Actor):
    """Plays `numbers[action]` for each action of another actor."""

    def __init__(self, actor: acme.Actor, numbers: Sequence[int]) -> None:
        self._actor, self._numbers, self.needs = actor, numbers, getattr(actor, "needs", None)

    def observe_first(self, timestep: dm_env.TimeStep) -> None:
        self._actor.observe_first(timestep)

    def select_action(self, observation: Sequence[Observations]) -> list[int]:
        seen = [action_masks.renumbered(own, self._numbers) for own in observation]
        return [self._numbers[action] for action in self._actor.select_action(seen)]

    def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
        self._actor.observe(action, next_timestep)

    def update(self, wait: bool = False) -> None:
        self._actor.update(wait)
