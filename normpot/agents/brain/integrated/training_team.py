"""Integrated brains in training. With weights of its own, a player learns from its own lives."""

from collections.abc import Callable
from typing import Any

from normpot.agents.brain import world_model
from normpot.agents.brain.buffers import RolloutBuffer
from normpot.agents.brain.integrated import networks
from normpot.agents.brain.integrated.team import IntegratedBrains
from normpot.agents.brain.perception import Perception
from normpot.agents.brain.reflective import Decision
from normpot.engines.lab2d.builder import Stacked
from normpot.substrates.survival.vocabulary import Action


class IntegratedTraining(IntegratedBrains):
    """`remaining` returns the share of the phase that is left."""

    def __init__(self, *args: Any, remaining: Callable[[], float], records: bool) -> None:
        super().__init__(*args)
        self.buffers, self._records = RolloutBuffer(self.choosers, remaining, self.rng), records
        self._transitions: dict[int, list[list[float]]] = {}

    def begin(self, seen: Stacked) -> None:
        super().begin(seen)
        self.buffers.begin(len(self.states), self.settings.ppo.rollout_length)

    def _choose(self, kind: str) -> list[Decision]:
        decisions = super()._choose(kind)
        for seat in self.living:
            buffer = self.buffers.seats[seat][kind]
            buffer.offer(decisions[seat])
            buffer.took_control()
        return decisions

    def _experience(self, seat: int, sees: Perception, *rest: Any) -> float:
        state, before, harm = self.states[seat], self.states[seat].sees, None
        if self._records and sees.position != before.position:
            harm = state.expected_harm(sees.position, sees.here)
        felt = super()._experience(seat, sees, *rest)
        if self._records and sees.alive:
            ate = state.last_action == Action.EAT
            row = world_model.transition(before.internal, sees.internal, harm, ate, state.outcome)
            model = 0 if self.settings.shared_weights else seat
            self._transitions.setdefault(model, []).append(row)
        # A word can pay only through others, so the voice gets the world's reward, and no feelings.
        rewards = {"goal": felt, "voice": rest[-1].gains}
        self.buffers.earn(seat, rewards, sees.alive, self.settings.death_cost)
        return felt

    def learn(self, seen: Stacked, last: bool) -> None:
        super().learn(seen, last)
        if last and self.living:
            self.buffers.cut_off(super()._choose, goes_on=self.settings.bootstrap)
        self.buffers.learn()

    def finish(self) -> dict[str, Any]:
        """Learns from whatever is left, and returns the weights of each network that learnt."""
        if self.living:
            self.buffers.cut_off(super()._choose, goes_on=True)
        self.buffers.learn(leftovers=True)
        each = {kind: [one.weights for one in own] for kind, own in self.choosers.items()}
        count = 1 if self.settings.shared_weights else len(self.states)
        if len(self._transitions) == count:
            each["model"] = [world_model.fit(self._transitions[k], self.rng) for k in range(count)]
        return {name: networks.stacked(weights) for name, weights in each.items()}
