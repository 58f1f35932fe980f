"""The planning PFC. It goes for the food that the brain wants, by the ways that it trusts."""

import numpy as np

from normpot.agents.brain import planner
from normpot.agents.brain.integrated.appetite import trust
from normpot.agents.brain.integrated.goals import Intent
from normpot.agents.brain.integrated.state import IntegratedState
from normpot.agents.brain.spatial import SpatialMemory
from normpot.agents.networks import Weights
from normpot.substrates.survival.vocabulary import FOODS, Tile

_CAUTION = 30  # Steps that it would walk to avoid a unit of harm; fear doubles them.
_DEAREST = 180  # The cost of a route beyond which it does not look.
_WONDER = 0.15  # What an unseen place is worth to a brain that is wholly curious, or starving.


def plan(
    weights: Weights,
    state: IntegratedState,
    intent: Intent,
    memory: SpatialMemory,
    threshold: float,
) -> planner.Plan | None:
    """Returns the route that gains most for its cost, if it gains more than `threshold`."""
    sees, fear, (_, hunger, curiosity, _) = state.sees, intent.fear(state), state.internal_state
    trusted = np.zeros(len(Tile) + 1)
    trusted[list(FOODS)] = [trust(state, food) * intent.wants(state, food) for food in FOODS]
    chances = memory.chance_of_food(state.time) * trusted[memory.food]
    harms = np.where(memory.trodden, memory.harms, np.take(state.tile_harms, memory.tile))
    if mob := sees.nearest.get(Tile.MOB):
        harms[sees.position[1] + mob[1], sees.position[0] + mob[0]] += fear
    costs = 1 + _CAUTION * (1 + fear) * harms
    costs[memory.tile == Tile.WALL] = np.inf
    routes = planner.cheapest_routes(memory, sees, costs, chances, limit=_DEAREST)
    foods = planner.foods_at_the_ends(memory, sees, routes)
    imagined, best, best_rate = planner.imagine(weights, sees, routes, foods, harms), None, 0.0
    for route, food, (on_the_way, _, relief) in zip(routes, foods, imagined, strict=True):
        gain = _WONDER * (curiosity + hunger)
        if food in FOODS:
            gain = (
                (chances.item(route[-1]) if route else trusted[food]) * (1 + 10 * hunger) * relief
            )
        gain *= np.exp((1 + fear) * min(on_the_way, 0) / 5)
        rate = gain / (costs.ravel()[route].sum() + planner.SETTING_OUT)
        if gain > threshold and rate > best_rate:
            best, best_rate = (route, food), rate
    return planner.Plan.along(best[0], memory.side, best[1]) if best and best[0] else None
