"""The reflective layer's goals, and how one is blended with what the brain wants by itself."""

import itertools
from typing import NamedTuple

from normpot.agents.brain.integrated.appetite import appetite
from normpot.agents.brain.integrated.state import IntegratedState
from normpot.substrates.survival.vocabulary import Tile

BLEND = 0.5  # The say that a goal has unless the reflective layer is confident of it.


class Goal(NamedTuple):
    """None forbids eating as such. To roam is to walk past food in sight."""

    name: str
    shuns: Tile | None = None
    roams: bool = False
    flees: bool = False


_DIETS = {"": None, "shun red": Tile.RED, "shun blue": Tile.BLUE}
GOALS = tuple(
    Goal(
        ", ".join(filter(None, (diet, way))) or "defer", _DIETS[diet], way == "roam", way == "flee"
    )
    for diet, way in itertools.product(_DIETS, ("", "roam", "flee"))
)
DEFER = GOALS[0]


class Intent(NamedTuple):
    """A goal, and its say: 1 overrides."""

    goal: Goal = DEFER
    say: float = 0.0

    def wants(self, state: IntegratedState, food: int) -> bool:
        own = appetite(state, food)
        return (own + self.say * (-1 - own) if food == self.goal.shuns else own) > 0

    def fear(self, state: IntegratedState) -> float:
        own = state.internal_state.fear
        return own + self.say * self.goal.flees * (2 - own)

    @property
    def interest_in_food(self) -> float:
        return 1 - self.say * self.goal.roams
