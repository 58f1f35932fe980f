"""The planning PFC: finds routes on the remembered map, and tries them out in the world model."""

import functools
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from normpot.agents.brain import world_model
from normpot.agents.brain.goals import Goal
from normpot.agents.brain.perception import Cell, Perception, steps
from normpot.agents.brain.spatial import SpatialMemory
from normpot.agents.brain.state import AgentBrainState
from normpot.agents.networks import Weights
from normpot.substrates.survival.vocabulary import FOODS, HAZARDS, SIGHT, STEPS, Tile

_ROUTES, _HORIZON = 10, 40
_NEAR = 2  # Steps. The faster layers manage so much themselves.
SETTING_OUT = 10  # Ticks added to a route's length, so that a short one need not win.
_DETOUR = 10  # Steps that it would walk to get round a mob in sight.
_NO_WAY = np.isin(np.arange(len(Tile) + 1), (Tile.WALL, *HAZARDS))


def _beside(sees: Perception, kind: Tile) -> list[Cell]:
    return [cell for cell, tile in zip(sees.neighbours, sees.beside, strict=True) if tile == kind]


class Plan:
    """A route, and the food at its end if any."""

    def __init__(self, route: list[Cell], food: Tile | None) -> None:
        self.route, self.food, self._next = route, food, 0

    @classmethod
    def along(cls, route: list[int], side: int, food: int) -> Self:
        """Takes one of `cheapest_routes`, and the code of the food at its end or 0."""
        return cls([(cell % side, cell // side) for cell in route], Tile(food) if food else None)

    def goal(self, sees: Perception) -> Goal | None:
        """Returns None once the food is eaten or seen to be gone, or the route is at its end."""
        (x, y), (last_x, last_y) = sees.position, self.route[-1]
        wants = (self.food,) if self.food else ()
        if (x, y) == (last_x, last_y):
            there = self.food in (sees.here, sees.internal.carried)
            return Goal("feed", wants) if there else None
        in_sight = wants and max(abs(last_x - x), abs(last_y - y)) <= SIGHT
        if in_sight and sees.vision_patch[SIGHT + last_y - y][SIGHT + last_x - x] == Tile.GROUND:
            return None
        if (x, y) in self.route:
            self._next = self.route.index((x, y)) + 1
        blocked = self.route[self._next] in _beside(sees, Tile.MOB)
        self._next = min(self._next + blocked, len(self.route) - 1)
        across, down = self.route[self._next][0] - x, self.route[self._next][1] - y
        way = min(range(4), key=lambda way: steps((across - STEPS[way][0], down - STEPS[way][1])))
        return Goal("travel", heading=way)


@functools.cache
def _grid(side: int) -> Any:
    line = sparse.diags_array([1.0, 1.0], offsets=[-1, 1], shape=(side, side))
    return sparse.csr_array(sparse.kronsum(line, line))


def cheapest_routes(
    memory: SpatialMemory, sees: Perception, costs: np.ndarray, chances: np.ndarray, limit: float
) -> list[list[int]]:
    """Returns the cheapest ways to the likeliest food, and to the nearest unseen cell.

    `costs` are of entering each cell, and gain a detour round a mob in sight. No route costs more
    than `limit`. A route lists cells as y × side + x, without the one that it starts from.
    """
    (x, y), grid = sees.position, _grid(memory.side)
    if mob := sees.nearest.get(Tile.MOB):
        costs[y + mob[1], x + mob[0]] += _DETOUR
    start, grid.data = y * memory.side + x, costs.ravel()[grid.indices]
    distances, before = csgraph.dijkstra(grid, indices=start, return_predecessors=True, limit=limit)
    promise = chances.ravel() / (distances + SETTING_OUT)
    ends = [end for end in np.argsort(-promise, kind="stable")[: _ROUTES - 1] if promise[end] > 0]
    unseen = np.where(memory.tile.ravel() == 0, distances, np.inf)
    ends += [unseen.argmin()] * bool(unseen.min() < np.inf)
    routes, before = [], before.tolist()
    for end in ends:
        route = [int(end)]
        while route[-1] != start:
            route.append(before[route[-1]])
        if len(route) <= _HORIZON + 1:
            routes.append(route[-2::-1])
    return routes


@jax.jit
def _imagine(weights: Weights, trials: jax.Array) -> jax.Array:
    """A trial is the body's state, the meal, and each step's harm or else −1.

    Returns the rewards on the way, the meal's reward, and the hunger that the meal stills.
    """
    state, meal, harms = jnp.split(
        trials, [world_model.STATE, world_model.STATE + len(FOODS)], axis=1
    )

    def walk(state: jax.Array, harm: jax.Array) -> tuple[jax.Array, jax.Array]:
        step = jnp.column_stack([jnp.ones_like(harm), harm, jnp.zeros_like(meal)])
        after, reward = world_model.predict(weights, state, step)
        return jnp.where(harm[:, None] >= 0, after, state), jnp.where(harm >= 0, reward, 0)

    arrived, rewards = jax.lax.scan(walk, state, harms.T)
    fed, reward = world_model.predict(weights, arrived, jnp.pad(meal, ((0, 0), (2, 0))))
    return jnp.stack([rewards.sum(axis=0), reward, arrived[:, 1] - fed[:, 1]], axis=1)


def foods_at_the_ends(
    memory: SpatialMemory, sees: Perception, routes: list[list[int]]
) -> list[int]:
    return [memory.food.item(route[-1]) if route else sees.here for route in routes]


def imagine(
    weights: Weights, sees: Perception, routes: list[list[int]], foods: list[int], harms: np.ndarray
) -> list[list[float]]:
    """Returns, for each route, the rewards on the way, the meal's, and the hunger it stills."""
    trials = np.full((_ROUTES, world_model.STATE + len(FOODS) + _HORIZON), -1, np.float32)
    for trial, route, food in zip(trials, routes, foods, strict=False):
        known = [*world_model.body(sees.internal), *(food == kind for kind in FOODS)]
        trial[: len(known) + len(route)] = [*known, *harms.ravel()[route].tolist()]
    imagined: list[list[float]] = np.asarray(_imagine(weights, trials)).tolist()
    return imagined[: len(routes)]


def plan(
    weights: Weights, state: AgentBrainState, memory: SpatialMemory, threshold: float
) -> Plan | None:
    """Returns the route that gains most in a tick, if it gains enough and is not a short one."""
    chances, (fear, hunger, curiosity, _) = memory.chance_of_food(state.time), state.internal_state
    costs = 1 + (4 + 8 * fear) * memory.harms
    costs[_NO_WAY[memory.tile]] = np.inf
    routes = cheapest_routes(memory, state.sees, costs, chances, limit=2 * _HORIZON)
    foods = foods_at_the_ends(memory, state.sees, routes)
    imagined, best = imagine(weights, state.sees, routes, foods, memory.harms), (0.0, -1)
    for place, (route, food) in enumerate(zip(routes, foods, strict=True)):
        on_the_way, meal, relief = imagined[place]
        gain = (1 + fear) * min(on_the_way, 0)
        if food in FOODS:
            chance = chances.item(route[-1]) if route else 1
            gain += chance * (meal + state.ltm.taste(Tile(food)) + (1 + 10 * hunger) * relief)
        elif route:
            gain += curiosity + hunger
        if gain > threshold:
            best = max(best, (gain / (len(route) + SETTING_OUT), place))
    if (place := best[1]) < 0 or len(routes[place]) <= _NEAR:
        return None
    return Plan.along(routes[place], memory.side, foods[place])
