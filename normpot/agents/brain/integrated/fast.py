"""The fast PFC: 32 hidden units that are its heuristics, and an output for each action.

It leaves hisses and brinks to the reflex. That lava and cliffs are to be shunned, it must be told
by a memory.
"""

import itertools
from collections.abc import Sequence

import numpy as np

from normpot.agents.brain.fast import towards
from normpot.agents.brain.integrated.goals import Intent
from normpot.agents.brain.integrated.state import IntegratedState
from normpot.agents.brain.perception import Perception, steps
from normpot.agents.brain.wiring import Rule, Wired
from normpot.substrates.survival.vocabulary import FOODS, MOVES, SIGHT, STEPS, Action, Tile

_NOISE = 0.4
_WORN = 4  # Ticks spent on a cell at which it is as dull as can be.
_LATELY = 8  # Ticks for which it goes on round a wall after food has passed out of sight.
_SKIRTING = 0.6  # The pull of a wall, where a route's is 1.
_WAYS = ("food", "mob", "wall", "harm", "last_move", "worn", "route")
_INPUTS = (
    *(f"{name}_{way}" for name in _WAYS for way in range(4)),
    *("fear", "hunger", "curiosity", "pain"),
    *("on_food", "holds_food", "holds_rich", "rests"),
)
_NOWHERE = [0.0] * 4


def _walking(way: int) -> list[Rule]:
    """An emotion with a weight of w, and a bias of −w, scales a rule from 1 − w to 1."""
    move = MOVES[way]
    return [
        Rule({f"food_{way}": 1, "hunger": 0.5}, -0.5, move, 6),
        Rule({f"mob_{way}": 1, "fear": 0.3, "pain": 0.1}, -0.7, move, -7),
        Rule({f"wall_{way}": 1}, 0, move, -40),
        Rule({f"harm_{way}": 1, "fear": 0.05}, -0.1, move, -12),
        Rule({f"last_move_{way}": 1, "curiosity": 0.5}, -0.5, move, 2.5),
        Rule({f"worn_{way}": 1, "curiosity": 0.2}, -0.2, move, -7),
        Rule({f"route_{way}": 1}, 0, move, 30),
    ]


_EATING = {"holds_food": 2, "hunger": 1, "fear": -0.1, "holds_rich": -0.2}
NETWORK = Wired(
    _INPUTS,
    [
        *(rule for way in range(4) for rule in _walking(way)),
        Rule({"on_food": 1, "holds_food": -1}, 0, Action.GRAB, 80),
        Rule(_EATING, -2.2, Action.EAT, 1000),
        # With food in hand, and no route, a step could only meet a trap.
        Rule({"holds_food": 1, "fear": -0.8, "curiosity": -0.2, "pain": -1}, 0, Action.WAIT, 35),
        Rule({"rests": 1}, 0, Action.WAIT, 50),
    ],
    rest=[0 if action in MOVES else -15 if action == Action.WAIT else -30 for action in Action],
)


def _saw_food_lately(state: IntegratedState, intent: Intent) -> bool:
    lately = itertools.islice(reversed(state.stm.states), _LATELY)
    seen = {food for sees in lately for food in FOODS if food in sees.nearest}
    return any(intent.wants(state, food) for food in seen)


def _along_the_wall(sees: Perception) -> int | None:
    """Returns the step that keeps a wall on its right, or None if it is beside none."""
    for turn in (1, 0, 3, 2):
        way = (sees.facing + turn) % 4
        (x, y), right = STEPS[way], (way + 1) % 4
        corner = sees.vision_patch[SIGHT + y + STEPS[right][1]][SIGHT + x + STEPS[right][0]]
        if sees.beside[way] != Tile.WALL and Tile.WALL in (sees.beside[right], corner):
            return way
    return None


def senses(state: IntegratedState, intent: Intent, heading: int | None) -> list[float]:
    """Returns the inputs. `heading` is the next step of the planner's route."""
    sees, stm, (_, hunger, curiosity, pain) = state.sees, state.stm, state.internal_state
    carried, nearest, cells = sees.internal.carried, sees.nearest, sees.neighbours
    wanted = [f for f in FOODS if (f in nearest or f == carried) and intent.wants(state, f)]
    food, mob = sees.closest(wanted) if heading is None else None, nearest.get(Tile.MOB)
    threat, pull = min(1.4 - 0.2 * steps(mob), 1) if mob else 0, 1.0
    if heading is None and intent.urge_to("skirt") and _saw_food_lately(state, intent):
        heading, pull = _along_the_wall(sees), _SKIRTING * intent.urge_to("skirt")
    harms = [
        min(max(state.expected_harm(cell, tile), stm.freshness(stm.dangers.get(cell))), 2)
        for cell, tile in zip(cells, sees.beside, strict=True)
    ]
    return [
        *(towards(food) if food else _NOWHERE),
        *([threat * way for way in towards(mob)] if mob else _NOWHERE),
        *[tile in (Tile.WALL, Tile.MOB) for tile in sees.beside],
        *harms,
        *[state.last_action == move for move in MOVES],
        *[min(stm.visits.get(cell, 0) / _WORN, 1) for cell in cells],
        *[pull * (heading == way) for way in range(4)],
        *(intent.fear(state), hunger, curiosity, pain),
        *(sees.here in wanted, carried in wanted, carried == Tile.RICH, intent.urge_to("rest")),
    ]


def propose(
    states: Sequence[IntegratedState],
    intents: Sequence[Intent],
    headings: Sequence[int | None],
    rng: np.random.Generator,
) -> list[int]:
    """Returns an action for each brain: the heuristics' choice, tilted by its habits."""
    logits = NETWORK(list(map(senses, states, intents, headings))) + [one.habits for one in states]
    actions: list[int] = (logits + rng.gumbel(0, _NOISE, logits.shape)).argmax(axis=1).tolist()
    return actions
