"""A brain's state as the one vector that the reflective layer and the voice decide on."""

import numpy as np

from normpot.agents.brain import goals
from normpot.agents.brain.state import AgentBrainState
from normpot.substrates.survival.vocabulary import FOODS, HAZARDS, SIGHT, SYMBOLS, Noise, Tile

_SOUGHT = (*FOODS, Tile.MOB, Tile.AGENT)
_RECENT = 5
SIZE = 94


def situation(state: AgentBrainState) -> str:
    """A coarse name for the state, under which long-term memory files its goals."""
    sees = state.sees
    near = [kind.name.lower() for kind in _SOUGHT if kind in sees.nearest]
    return "+".join([f"hunger{int(sees.internal.hunger / 25)}", *near])


def _vision(state: AgentBrainState) -> list[float]:
    sees, found = state.sees, []
    for kind in _SOUGHT:
        x, y = sees.nearest.get(kind, (0, 0))
        found += [kind in sees.nearest, sees.closeness((kind,)), x / SIGHT, y / SIGHT]
    patch = sees.vision_patch
    columns = list(zip(*patch, strict=True))
    for half in (patch[:SIGHT], columns[-SIGHT:], patch[-SIGHT:], columns[:SIGHT]):
        tiles = [tile for row in half for tile in row]
        found += [tiles.count(Tile.WALL) / 10, sum(map(tiles.count, HAZARDS)) / 5]
    return found + [tile == Tile.WALL for tile in sees.beside]


def _hearing(state: AgentBrainState) -> list[float]:
    sounds = state.sees.sounds
    symbol = next((int(one.symbol) for one in sounds if one.symbol), 0) or state.stm.last_symbol()
    angle = np.radians(sounds[0].direction) if sounds else None
    return [
        # One input among so many is easily overlooked, so a symbol counts double.
        *(2 * (symbol == place + 1) for place in range(len(SYMBOLS))),
        *(any(one.kind == kind for one in sounds) for kind in Noise),
        *((0, 0) if angle is None else (np.sin(angle), np.cos(angle))),
        1 / max(sounds[0].distance, 1) if sounds else 0,
        state.ltm.meaning(symbol),
    ]


def _memories(state: AgentBrainState) -> list[float]:
    stm, ltm, key = state.stm, state.ltm, situation(state)
    recent, meal = stm.last(_RECENT), stm.last_meal()
    ate = [bool(meal and f"ate_{color}" in meal.tags) for color in ("red", "blue")]
    return [
        *(one * (meal.reward < 0 if meal else 0) for one in ate),
        *ate,
        sum(moment.reward - 1 for moment in recent) / _RECENT,
        sum(moment.entered is not None for moment in recent) / _RECENT,
        len(set(stm.trail)) / (stm.trail.maxlen or 1),
        *(bool(recent) and recent[0].action == way + 1 for way in range(4)),
        *(ltm.taste(food) / 2 for food in FOODS),
        ltm.expects("danger_tags", "mob"),
        *(ltm.expects("state_action_pairs", f"{key} {goal.name}") for goal in goals.REFLECTIVE),
        *(state.spatial.harm(cell) for cell in (state.sees.position, *state.sees.neighbours)),
    ]


def summarize(state: AgentBrainState) -> list[float]:
    sees, inner = state.sees, state.sees.internal
    return [
        *_vision(state),
        *_hearing(state),
        *(inner.health / 100, *state.internal_state, inner.hunger / 100),
        *(inner.carried == food for food in FOODS),
        *(2 * (inner.poisonous == color) for color in (Tile.RED, Tile.BLUE)),
        *(sees.here == food for food in FOODS),
        *(sees.facing == way for way in range(4)),
        *(min(x / state.spatial.side, 1) for x in sees.position),
        1 / (1 + sees.time / _RECENT),
        *_memories(state),
    ]
