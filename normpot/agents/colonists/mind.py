"""One colonist's deliberation: from beliefs to desires, and from the strongest to an action."""

import math
from collections.abc import Callable
from typing import Any

from normpot.agents.colonists.desires import BELIEFS, DESIRES, Desire
from normpot.substrates.mars_colony.config import ColonyConfig
from normpot.substrates.mars_colony.vocabulary import DOME, Area, Body, Speech

_RETURNING = "returning_to_dome"
# Waits' worth of cycles without a desire that was given up. With fewer, three needs that cannot be
# met would take turns, and leave no time for a weaker desire.
_RESPITE = 5


class Mind:
    sees: Any  # The latest `Percept`.
    storm_cycles: int  # How long it believes that a storm will go on.
    retirement_age: float
    mission_probability: float
    uniform: Callable[[], float]

    def __init__(self, role: int, config: ColonyConfig, uniform: Callable[[], float]) -> None:
        self.uniform, self.mission_probability = uniform, config.mission_probability
        self.retirement_age = config.retirement_age if config.enable_retirement else math.inf
        self._patience = config.patience
        ranked = sorted(DESIRES, key=lambda desire: -desire.strength)
        self._own = [(one, BELIEFS[one.belief]) for one in ranked if role in one.roles]
        self.beliefs: list[str] = []
        self.desires: dict[str, bool] = {}  # Each with whether only the way home is left.
        self.intention, self.state = "wander", "idle"
        self.storm_cycles = self._waited = 0
        self._given_up: dict[str, float] = {}  # Each with the age at which to try again.
        self._stroll: Area | None = None

    def is_in(self, area: Area) -> bool:
        return area.holds(self.sees.x, self.sees.y)

    def _towards(self, area: Area) -> int:
        x, y = self.sees.x, self.sees.y
        across = min(max(x, area.left), area.right) - x
        down = min(max(y, area.top), area.bottom) - y
        if abs(across) > abs(down):
            return Body.RIGHT if across > 0 else Body.LEFT
        return Body.DOWN if down > 0 else Body.UP

    def _communicate(self) -> int:
        self.storm_cycles -= 1
        if self.sees.conversation_id:
            self.storm_cycles = max(self.sees.storm_cycles, 1)
            return Speech.ACCEPT
        return Speech.PROPOSE if self.sees.unwarned else Speech.SILENT

    def _deliberate(self) -> Desire | None:
        self.beliefs, strongest, desires = [], None, self.desires
        for desire, holds in self._own:
            name = desire.name
            if name in desires:
                if not desires[name] and desire.met(self):
                    desires[name] = True
                if desires[name] and (not desire.returning or self.is_in(DOME)):
                    del desires[name]
            if holds(self):
                self.beliefs.append(desire.belief)
                if self.sees.age >= self._given_up.get(name, 0):
                    desires.setdefault(name, False)
            if not strongest and name in desires:
                strongest = desire
        return strongest

    def _pursue(self, desire: Desire) -> tuple[str, int]:
        if self.desires[desire.name]:
            return _RETURNING, self._towards(DOME)
        if not self.is_in(desire.place):
            return desire.going, self._towards(desire.place)
        if desire.deed == Body.USE:
            self._waited += 1
            # Otherwise a colony whose medics are all patients would wait for ever.
            if self._waited >= self._patience:
                del self.desires[desire.name]
                self._waited = 0
                self._given_up[desire.name] = self.sees.age + _RESPITE * self._patience
        return desire.doing, desire.deed

    def _wander(self) -> tuple[str, int]:
        if not self.is_in(DOME):
            return _RETURNING, self._towards(DOME)
        while not self._stroll or self.is_in(self._stroll):
            x = DOME.left + int(self.uniform() * (DOME.right - DOME.left + 1))
            y = DOME.top + int(self.uniform() * (DOME.bottom - DOME.top + 1))
            self._stroll = Area(x, y, x, y)
        return "idle", self._towards(self._stroll)

    def decide(self, percept: Any) -> tuple[int, int]:
        """Returns what its body does and what it says."""
        self.sees = percept
        speech, desire = self._communicate(), self._deliberate()
        if (intention := desire.name if desire else "wander") != self.intention:
            self.intention, self._waited = intention, 0
        self.state, body = self._pursue(desire) if desire else self._wander()
        return body, speech
