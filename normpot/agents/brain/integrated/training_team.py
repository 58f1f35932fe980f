"""Integrated brains in training. With weights of its own, a player learns from its own lives."""

from collections.abc import Callable
from typing import Any

from normpot.agents.brain import world_model
from normpot.agents.brain.integrated import networks
from normpot.agents.brain.integrated.team import IntegratedBrains
from normpot.agents.brain.perception import Perception
from normpot.agents.brain.reflective import Decision, Diary, Stretch
from normpot.engines.lab2d.builder import Stacked
from normpot.substrates.survival.vocabulary import Action


class IntegratedTraining(IntegratedBrains):
    """`remaining` returns the share of the phase that is left."""

    def __init__(self, *args: Any, remaining: Callable[[], float], records: bool) -> None:
        super().__init__(*args)
        self._remaining, self._records = remaining, records
        self._stretches: dict[str, list[list[Stretch]]] = {
            kind: [[] for _ in own] for kind, own in self.choosers.items()
        }
        self._transitions: dict[int, list[list[float]]] = {}

    def begin(self, seen: Stacked) -> None:
        super().begin(seen)
        length = self.settings.ppo.rollout_length
        self._diaries = [
            {kind: Diary(length, own[seat % len(own)]) for kind, own in self._stretches.items()}
            for seat in range(len(self.states))
        ]

    def _choose(self, kind: str) -> list[Decision]:
        decisions = super()._choose(kind)
        for seat in self.living:
            self._diaries[seat][kind].offer(decisions[seat])
            self._diaries[seat][kind].took_control()
        return decisions

    def _experience(self, seat: int, sees: Perception, *rest: Any) -> float:
        state, before, harm = self.states[seat], self.states[seat].sees, None
        if self._records and sees.position != before.position:
            harm = state.expected_harm(sees.position, sees.here)
        felt = super()._experience(seat, sees, *rest)
        if self._records and sees.alive:
            ate = state.last_action == Action.EAT
            row = world_model.transition(before.internal, sees.internal, harm, ate, state.outcome)
            self._transitions.setdefault(0 if self.settings.shared_weights else seat, []).append(
                row
            )
        # A word can pay only through others, so the voice gets the world's reward, and no feelings.
        rewards = {"goal": felt, "voice": rest[-1].gains}
        for kind, diary in self._diaries[seat].items():
            diary.earn(rewards[kind] if sees.alive else rewards[kind] - self.settings.death_cost)
            if not sees.alive:
                diary.close(0.0)
        return felt

    def _study(self, least: int) -> None:
        for kind, own in self.choosers.items():
            for chooser, waiting in zip(own, self._stretches[kind], strict=True):
                chooser.work_off(waiting, least, self._remaining(), self.rng)

    def _cut_off(self, goes_on: bool) -> None:
        for kind in self.choosers if self.living else ():
            for seat, decision in enumerate(IntegratedBrains._choose(self, kind)):
                self._diaries[seat][kind].close(goes_on * decision.value)

    def learn(self, seen: Stacked, last: bool) -> None:
        super().learn(seen, last)
        if last:
            self._cut_off(goes_on=self.settings.bootstrap)
        self._study(least=2**31)

    def finish(self) -> dict[str, Any]:
        """Learns from whatever is left, and returns the weights of each network that learnt."""
        self._cut_off(goes_on=True)
        self._study(least=1)
        each = {kind: [one.weights for one in own] for kind, own in self.choosers.items()}
        count = 1 if self.settings.shared_weights else len(self.states)
        if len(self._transitions) == count:
            each["model"] = [world_model.fit(self._transitions[k], self.rng) for k in range(count)]
        return {name: networks.stacked(weights) for name, weights in each.items()}
