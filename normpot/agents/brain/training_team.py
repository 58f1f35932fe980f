"""Brains in training: they keep diaries for PPO, and transitions for the world model."""

from collections.abc import Callable
from typing import Any

from normpot.agents.brain import world_model
from normpot.agents.brain.perception import Perception
from normpot.agents.brain.reflective import Diary, Stretch
from normpot.agents.brain.team import Brains
from normpot.engines.lab2d.builder import Stacked
from normpot.substrates.survival.vocabulary import Action


class TrainingBrains(Brains):
    """`remaining` returns the share of the phase that is left."""

    def __init__(self, *args: Any, remaining: Callable[[], float], records: bool) -> None:
        super().__init__(*args)
        self._remaining, self._records = remaining, records
        self._stretches: dict[str, list[Stretch]] = {kind: [] for kind in self.choosers}
        self.transitions: list[list[float]] = []

    def begin(self, seen: Stacked) -> None:
        super().begin(seen)
        length = self.settings.ppo.rollout_length
        self._diaries = [
            {kind: Diary(length, own) for kind, own in self._stretches.items()} for _ in self.states
        ]

    def _choose(self, kind: str) -> list[Any]:
        decisions = super()._choose(kind)
        for diaries, decision in zip(self._diaries, decisions, strict=True):
            diaries[kind].offer(decision)
        return decisions

    def _controlled(self, seat: int, kind: str) -> None:
        if kind in self.choosers:
            self._diaries[seat][kind].took_control()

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
        for diary in self._diaries[seat].values():
            diary.earn(felt if sees.alive else felt - self.settings.death_cost)
            if not sees.alive:
                diary.close(0.0)
        return felt

    def _study(self, least: int) -> None:
        for kind, waiting in self._stretches.items():
            self.choosers[kind].work_off(waiting, least, self._remaining(), self.rng)

    def _cut_off(self, goes_on: bool = True) -> None:
        """A life is valued as if it went on, unless it is too short ever to have a next turn."""
        goes_on &= self.time > self.settings.reflective_interval
        for kind in self.choosers if self.living else ():
            for seat, decision in enumerate(Brains._choose(self, kind)):
                self._diaries[seat][kind].close(goes_on * decision.value)

    def learn(self, seen: Stacked, last: bool) -> None:
        super().learn(seen, last)
        if last:
            self._cut_off(goes_on=self.settings.bootstrap)
        self._study(least=2**31)

    def finish(self) -> dict[str, Any]:
        """Learns from whatever is left, and returns the weights of each network that learnt."""
        self._cut_off()
        self._study(least=1)
        weights = {kind: chooser.weights for kind, chooser in self.choosers.items()}
        if self.transitions:
            weights["model"] = world_model.fit(self.transitions, self.rng)
        return weights
