"""The reflex network: the one layer that answers a hiss or a brink, and it has the last word."""

import enum
from collections.abc import Sequence

import numpy as np

from normpot.agents.brain.fast import towards
from normpot.agents.brain.integrated.state import IntegratedState
from normpot.agents.brain.perception import Perception
from normpot.agents.brain.wiring import Rule, Wired
from normpot.substrates.survival.vocabulary import HAZARDS, MOVES, Action, Noise, Tile


class Reflex(enum.IntEnum):
    NOTHING = 0
    DODGE = 1
    SHOVE = 2
    STOP = 3


_NO_WAY = (*HAZARDS, Tile.MOB, Tile.WALL)
_INPUTS = ("hiss", "faces_mob", "brink", "way_out", "danger", "fear", "pain", "health")
_FRAILTY = {"danger": 1, "fear": 0.3, "pain": 1, "health": -1}
NETWORK = Wired(
    _INPUTS,
    [
        Rule({"hiss": 1, "faces_mob": -1}, 0, Reflex.DODGE, 12),
        # A frail or frightened brain backs off before any hiss.
        Rule(_FRAILTY | {"way_out": 2, "hiss": -2}, -2.8, Reflex.DODGE, 30),
        Rule({"hiss": 1, "faces_mob": 1}, -1, Reflex.SHOVE, 12),
        Rule({"brink": 1}, 0, Reflex.STOP, 8),
    ],
    rest=[4, 0, 0, 0],
)


def _way_out(sees: Perception, source: int, intended: int) -> int | None:
    """Returns a free step: the intended one, or else the one most away from the threat."""
    ways = [(source + turn) % 4 for turn in (2, 1, 3, 0)]
    free = [MOVES[way] for way in ways if sees.beside[way] not in _NO_WAY]
    return intended if intended in free else next(iter(free), None)


def _senses(state: IntegratedState, intended: int) -> tuple[list[float], list[int | None]]:
    """Returns the inputs, and the action that each reflex would be."""
    sees, feels, mob = state.sees, state.internal_state, state.sees.nearest.get(Tile.MOB)
    hisses = [one for one in sees.sounds if one.kind == Noise.HISS and one.distance <= 1]
    out = None
    if hisses:
        out = _way_out(sees, round(hisses[0].direction / 90), intended)
    elif mob:
        out = _way_out(sees, towards(mob).index(1), Action.WAIT)
    faces_mob = sees.beside[sees.facing] == Tile.MOB
    brink = intended in MOVES and sees.beside[intended - Action.UP] in HAZARDS
    inputs = [bool(hisses), faces_mob, brink, bool(out), sees.closeness((Tile.MOB,))]
    inputs += [feels.fear, feels.pain, sees.internal.health / 100]
    return inputs, [None, out or Action.CROUCH, Action.USE, Action.WAIT]


def _is_near_danger(state: IntegratedState) -> bool:
    sees = state.sees
    return bool(sees.sounds) or Tile.MOB in sees.nearest or any(map(sees.beside.count, HAZARDS))


def react(
    states: Sequence[IntegratedState], intended: Sequence[int], threshold: float
) -> list[int | None]:
    """Returns an action for each, or None where the reflex abstains. To wait is to stop short."""
    if not any(map(_is_near_danger, states)):  # No hidden unit could fire, and this is far quicker.
        return [None] * len(states)
    inputs, actions = zip(*map(_senses, states, intended), strict=True)
    odds = np.exp(NETWORK(inputs))
    sure = (odds.max(axis=1) >= threshold * odds.sum(axis=1)).tolist()
    chosen = zip(actions, odds.argmax(axis=1).tolist(), sure, strict=True)
    return [own[reflex] if fires else None for own, reflex, fires in chosen]
