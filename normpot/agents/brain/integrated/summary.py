"""A brain's state as the vectors that the reflective layer and the voice decide on."""

from normpot.agents.brain.integrated import goals
from normpot.agents.brain.integrated.appetite import trust
from normpot.agents.brain.integrated.state import IntegratedState
from normpot.agents.brain.perception import steps
from normpot.agents.brain.summary import situation
from normpot.substrates.survival.vocabulary import FOODS, SYMBOLS, Tile

SIZES = {"goal": 48, "voice": 14}
_COLORS = (Tile.RED, Tile.BLUE)
_LATELY = 10  # Ticks.


def _knowledge(state: IntegratedState) -> list[float]:
    """What it can tell of each colour, and how its last meal of it went."""
    meals = [state.stm.meals.get(color) for color in _COLORS]
    return [
        # One input among many is easily overlooked, so these count double.
        *(2 * (state.sees.internal.poisonous == color) for color in _COLORS),
        *(2 * state.stm.freshness(meal) * (2 * meal.what - 1) if meal else 0 for meal in meals),
    ]


def for_goal(state: IntegratedState, has_plan: bool) -> list[float]:
    sees, stm, ltm, key = state.sees, state.stm, state.ltm, situation(state)
    earlier = stm.states[-min(_LATELY, len(stm.states))]
    (x, y), (then_x, then_y) = sees.position, earlier.position
    heard = {word.what for word in stm.words.values()}
    return [
        *(kind in sees.nearest for kind in (*FOODS, Tile.MOB)),
        *(sees.closeness((kind,)) for kind in (*FOODS, Tile.MOB, Tile.AGENT)),
        sees.beside.count(Tile.WALL) / 2,
        *(sees.internal.carried == food for food in FOODS),
        *(sees.internal.health / 100, sees.internal.hunger / 100, *state.internal_state),
        *_knowledge(state),
        *(symbol + 1 in heard for symbol in range(len(SYMBOLS))),
        steps((x - then_x, y - then_y)) / _LATELY,
        min(stm.visits[sees.position] / _LATELY, 1),
        (earlier.internal.health - sees.internal.health) / 30,
        has_plan,
        *(2 * trust(state, food) - 1 for food in FOODS),
        ltm.expects("danger_tags", "mob"),
        *(ltm.expects("state_action_pairs", f"{key} {goal.name}") for goal in goals.GOALS),
    ]


def for_voice(state: IntegratedState) -> list[float]:
    said, feels = state.stm.said, state.internal_state
    fresh = state.stm.freshness(said)
    return [
        *_knowledge(state),
        *(fresh * (said.what == symbol + 1) if said else 0 for symbol in range(len(SYMBOLS))),
        state.sees.closeness((Tile.MOB,)),
        state.sees.closeness(FOODS),
        *(feels.fear, feels.hunger, feels.pain),
    ]
