"""The reflex network: 8 inputs, 4 hidden units and 5 outputs. It has the last word."""

import enum
from collections.abc import Sequence

import numpy as np

from normpot.agents.brain.state import AgentBrainState
from normpot.agents.brain.wiring import Rule, Wired
from normpot.substrates.survival.vocabulary import HAZARDS, MOVES, Action, Noise, Tile


class Reflex(enum.IntEnum):
    NOTHING = 0
    STEP_BACK = 1
    SIDESTEP = 2
    CROUCH = 3
    STOP = 4


_DANGERS = (*HAZARDS, Tile.MOB)
_NO_WAY = (*_DANGERS, Tile.WALL)
# `brink`: the step that the slower layers are about to take ends in lava or over a cliff.
_INPUTS = ("hiss", "back_free", "side_free", "brink", "danger", "fear", "pain", "health")
_URGENCY = {"danger": 0.05, "fear": 0.05, "pain": 0.05, "health": -0.05}
NETWORK = Wired(
    _INPUTS,
    [
        Rule({"hiss": 1, "back_free": 1} | _URGENCY, -1, Reflex.STEP_BACK, 8),
        Rule({"hiss": 1, "back_free": -1, "side_free": 1} | _URGENCY, -1, Reflex.SIDESTEP, 8),
        Rule({"hiss": 1, "back_free": -1, "side_free": -1} | _URGENCY, 0, Reflex.CROUCH, 8),
        Rule({"hiss": -1, "brink": 1} | _URGENCY, 0, Reflex.STOP, 8),
    ],
    rest=[4, 0, 0, 0, 0],
)


def _senses(state: AgentBrainState, intended: int) -> tuple[list[float], list[int | None]]:
    """Returns the inputs, and the action that each reflex would be."""
    sees, feels = state.sees, state.internal_state
    hisses = [one for one in sees.sounds if one.kind == Noise.HISS and one.distance <= 1]
    back = side = None
    if hisses:
        source = round(hisses[0].direction / 90)
        ways = [(source + turn) % 4 for turn in (2, 1, 3)]
        back, *sides = (None if sees.beside[way] in _NO_WAY else MOVES[way] for way in ways)
        side = sides[0] or sides[1]
    brink = intended in MOVES and sees.beside[intended - Action.UP] in HAZARDS
    inputs = [bool(hisses), bool(back), bool(side), brink, sees.closeness(_DANGERS)]
    inputs += [feels.fear, feels.pain, sees.internal.health / 100]
    return inputs, [None, back, side, Action.CROUCH, Action.WAIT]


def react(
    states: Sequence[AgentBrainState], intended: Sequence[int], threshold: float
) -> list[int | None]:
    """Returns an action for each, or None where the reflex abstains."""
    inputs, actions = zip(*map(_senses, states, intended), strict=True)
    odds = np.exp(NETWORK(inputs))
    sure = (odds.max(axis=1) >= threshold * odds.sum(axis=1)).tolist()
    chosen = zip(actions, odds.argmax(axis=1).tolist(), sure, strict=True)
    return [own[reflex] if fires else None for own, reflex, fires in chosen]
