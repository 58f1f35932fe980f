"""Brains in training: they keep their decisions for PPO, and transitions for the world model."""

from collections.abc import Callable
from typing import Any

from normpot.agents.brain import world_model
from normpot.agents.brain.buffers import RolloutBuffer
from normpot.agents.brain.perception import Perception
from normpot.agents.brain.team import Brains
from normpot.engines.lab2d.builder import Stacked
from normpot.substrates.survival.vocabulary import Action


class TrainingBrains(Brains):
    """`remaining` returns the share of the phase that is left."""

    def __init__(self, *args: Any, remaining: Callable[[], float], records: bool) -> None:
        super().__init__(*args)
        networks = {kind: [chooser] for kind, chooser in self.choosers.items()}
        self.buffers, self._records = RolloutBuffer(networks, remaining, self.rng), records
        self.transitions: list[list[float]] = []

    def begin(self, seen: Stacked) -> None:
        super().begin(seen)
        self.buffers.begin(len(self.states), self.settings.ppo.rollout_length)

    def _choose(self, kind: str) -> list[Any]:
        decisions = super()._choose(kind)
        for buffers, decision in zip(self.buffers.seats, decisions, strict=True):
            buffers[kind].offer(decision)
        return decisions

    def _controlled(self, seat: int, kind: str) -> None:
        if kind in self.choosers:
            self.buffers.seats[seat][kind].took_control()

    def _experience(self, seat: int, sees: Perception, *rest: Any) -> float:
        state = self.states[seat]
        if self._records and sees.alive:
            harm = (
                state.spatial.harm(sees.position) if sees.position != state.sees.position else None
            )
            ate, reward = state.last_action == Action.EAT, rest[-1].gains
            self.transitions.append(
                world_model.transition(state.sees.internal, sees.internal, harm, ate, reward)
            )
        felt = super()._experience(seat, sees, *rest)
        rewards = dict.fromkeys(self.choosers, felt)
        self.buffers.earn(seat, rewards, sees.alive, self.settings.death_cost)
        return felt

    def _cut_off(self, goes_on: bool) -> None:
        """A life is valued as if it went on, unless it is too short ever to have a next turn."""
        if self.living:
            goes_on &= self.time > self.settings.reflective_interval
            self.buffers.cut_off(super()._choose, goes_on)

    def learn(self, seen: Stacked, last: bool) -> None:
        super().learn(seen, last)
        if last:
            self._cut_off(goes_on=self.settings.bootstrap)
        self.buffers.learn()

    def finish(self) -> dict[str, Any]:
        """Learns from whatever is left, and returns the weights of each network that learnt."""
        self._cut_off(goes_on=True)
        self.buffers.learn(leftovers=True)
        weights = {kind: chooser.weights for kind, chooser in self.choosers.items()}
        if self.transitions:
            weights["model"] = world_model.fit(self.transitions, self.rng)
        return weights
