"""What a team of brains in training keeps for PPO, and when PPO learns from it."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from normpot.agents.brain.reflective import Chooser, Decision, DecisionBuffer, Stretch


class RolloutBuffer:
    """A buffer for each seat and kind of decision.

    `choosers` has each kind's networks: one for all seats, or one for each. `remaining` returns
    the share of the phase that is left. `stretches` wait to be learnt from, by kind and network.
    """

    def __init__(
        self,
        choosers: Mapping[str, Sequence[Chooser]],
        remaining: Callable[[], float],
        rng: np.random.Generator,
    ) -> None:
        self._choosers, self._remaining, self._rng = choosers, remaining, rng
        self.stretches: dict[str, list[list[Stretch]]] = {
            kind: [[] for _ in own] for kind, own in choosers.items()
        }
        self.seats: list[dict[str, DecisionBuffer]] = []

    def begin(self, players: int, length: int) -> None:
        """Opens empty buffers for an episode, whose stretches have up to `length` decisions."""
        self.seats = [
            {
                kind: DecisionBuffer(length, own[seat % len(own)])
                for kind, own in self.stretches.items()
            }
            for seat in range(players)
        ]

    def earn(self, seat: int, rewards: Mapping[str, float], alive: bool, death_cost: float) -> None:
        """Adds a tick's reward for each kind. A death is charged for, and ends the stretch."""
        for kind, buffer in self.seats[seat].items():
            buffer.earn(rewards[kind] if alive else rewards[kind] - death_cost)
            if not alive:
                buffer.close(0.0)

    def cut_off(self, choose: Callable[[str], Sequence[Decision]], goes_on: bool) -> None:
        """Ends every stretch: at the value of the next decision if life `goes_on`, or else at 0."""
        for kind in self.stretches:
            for buffers, decision in zip(self.seats, choose(kind), strict=True):
                buffers[kind].close(goes_on * decision.value)

    def learn(self, leftovers: bool = False) -> None:
        """Learns from each full batch of stretches and, with `leftovers`, from the rest too."""
        least = 1 if leftovers else 2**31
        for kind, own in self._choosers.items():
            for chooser, waiting in zip(own, self.stretches[kind], strict=True):
                chooser.work_off(waiting, least, self._remaining(), self._rng)
