"""The fast PFC: 40 inputs, 32 hidden units that are its heuristics, and an output for each action.

It walks greedily, and until long-term memory tells it otherwise, all food is good to it.
"""

from collections.abc import Sequence

import numpy as np

from normpot.agents.brain.goals import Goal
from normpot.agents.brain.perception import Cell, steps
from normpot.agents.brain.state import AgentBrainState
from normpot.agents.brain.wiring import Rule, Wired
from normpot.substrates.survival.vocabulary import FOODS, HAZARDS, MOVES, STEPS, Action, Tile

_NO_WAY = (*HAZARDS, Tile.WALL, Tile.MOB)
_DISTASTE = -0.5
_PECKISH = 25
_NOISE = 0.4
_WAYS = ("food", "mob", "no_way", "harm", "last_move", "just_visited", "goal")
_INPUTS = (
    *(f"{name}_{way}" for name in _WAYS for way in range(4)),
    *("fear", "hunger", "curiosity", "pain", "flees", "rests", "seeks"),
    *("on_food", "holds_food", "peckish", "faces_mob", "health"),
)


def _walking(way: int) -> list[Rule]:
    """An emotion with a weight of w, and a bias of −w, scales a rule from 1 − w to 1."""
    move = MOVES[way]
    return [
        Rule({f"food_{way}": 1, "hunger": 0.7}, -0.7, move, 6),
        Rule({f"mob_{way}": 1, "fear": 0.5, "pain": 0.1, "health": -0.1}, -0.5, move, -7),
        Rule({f"no_way_{way}": 1}, 0, move, -40),
        Rule({f"harm_{way}": 1, "fear": 0.1}, -0.2, move, -5),
        Rule({f"last_move_{way}": 1, "curiosity": 0.5}, -0.5, move, 2.5),
        Rule({f"just_visited_{way}": 1, "curiosity": 0.5}, -0.5, move, -2),
        Rule({f"goal_{way}": 1}, 0, move, 10),
    ]


NETWORK = Wired(
    _INPUTS,
    [
        *(rule for way in range(4) for rule in _walking(way)),
        Rule({"on_food": 1, "holds_food": -1}, 0, Action.GRAB, 60),
        Rule({"holds_food": 2, "peckish": 1, "seeks": 1}, -2, Action.EAT, 60),
        Rule({"faces_mob": 1, "flees": -1}, 0, Action.USE, 50),
        Rule({"rests": 1}, 0, Action.WAIT, 30),
    ],
    rest=[0 if action in MOVES else -15 if action == Action.WAIT else -30 for action in Action],
)
_NOWHERE = [0.0] * 4


def towards(offset: Cell) -> list[float]:
    """1 for the way that gains most, and a little less for another that gains."""
    gains = [x * offset[0] + y * offset[1] for x, y in STEPS]
    return [0.0 if gain <= 0 else 1.0 if gain == max(gains) else 0.9 for gain in gains]


def _senses(state: AgentBrainState, goal: Goal) -> list[float]:
    sees, (fear, hunger, curiosity, pain) = state.sees, state.internal_state
    wanted = goal.wants
    if wanted is None:
        wanted = tuple(food for food in FOODS if state.ltm.taste(food) > _DISTASTE)
    holds = sees.internal.carried in wanted
    food, mob = None if holds else sees.closest(wanted), sees.nearest.get(Tile.MOB)
    threat = min(1.4 - 0.2 * steps(mob), 1) if mob else 0
    last = state.stm.moments[-1].action if state.stm.moments else None
    cells = sees.neighbours
    # One shove stuns. To keep shoving would be to starve in front of the mob.
    faces_mob = sees.beside[sees.facing] == Tile.MOB and state.last_action != Action.USE
    return [
        *(towards(food) if food else _NOWHERE),
        *([threat * way for way in towards(mob)] if mob else _NOWHERE),
        *[tile in _NO_WAY for tile in sees.beside],
        *[min(state.spatial.harm(cell), 2) for cell in cells],
        *[last == move for move in MOVES],
        *[cell in state.stm.trail for cell in cells],
        *[goal.heading == way for way in range(4)],
        *(1 if goal.flees else fear, 1 if goal.wants else hunger, curiosity, pain),
        *(goal.flees, goal.rests, bool(goal.wants), sees.here in wanted, holds),
        *(sees.internal.hunger >= _PECKISH, faces_mob, sees.internal.health / 100),
    ]


def propose(
    states: Sequence[AgentBrainState], goals: Sequence[Goal], rng: np.random.Generator
) -> list[int]:
    logits = NETWORK(list(map(_senses, states, goals)))
    actions: list[int] = (logits + rng.gumbel(0, _NOISE, logits.shape)).argmax(axis=1).tolist()
    return actions
