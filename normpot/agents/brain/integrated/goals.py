"""The reflective layer's goals, and how one is blended with what the brain wants by itself."""

from typing import NamedTuple

from normpot.agents.brain.integrated.appetite import appetite
from normpot.agents.brain.integrated.state import IntegratedState
from normpot.substrates.survival.vocabulary import Tile

BLEND = 0.5  # The say that a goal has unless the reflective layer is confident of it.
_SHUNNING = 1.2  # More than any appetite. Half of it yields to great hunger.


class Goal(NamedTuple):
    """A food to leave alone, and a manner. No manner forbids eating.

    To "skirt" is to follow a wall near food that it wants. The others are "rest" and "flee".
    """

    shuns: Tile | None
    manner: str
    name: str


def _goal(shuns: Tile | None, manner: str) -> Goal:
    words = [f"shun {shuns.name.lower()}" if shuns else "", manner]
    return Goal(shuns, manner, ", ".join(filter(None, words)) or "defer")


GOALS = tuple(
    _goal(shuns, manner)
    for shuns in (None, Tile.RED, Tile.BLUE)
    for manner in ("", "skirt", "rest", "flee")
)
DEFER = GOALS[0]


class Intent(NamedTuple):
    """A goal, and its say: 1 overrides."""

    goal: Goal = DEFER
    say: float = 0.0

    def wants(self, state: IntegratedState, food: int) -> bool:
        return appetite(state, food) > _SHUNNING * self.say * (food == self.goal.shuns)

    def urge_to(self, manner: str) -> float:
        return self.say * (self.goal.manner == manner)

    def fear(self, state: IntegratedState) -> float:
        own = state.internal_state.fear
        return own + self.urge_to("flee") * (2 - own)
