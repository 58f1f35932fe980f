"""Scripts for the levels in which players give their colour to the map."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import avatars
from normpot.engines.grid.kernels import lookup
from normpot.engines.grid.state import WALL, Avatars, State
from normpot.residents.twins.foraging import take_the_nearest
from normpot.residents.twins.walking import aim, approach
from normpot.substrates.allelopathic_harvest import twin as berries
from normpot.substrates.territory import twin as territory


def _claim(twin: territory.TerritoryTwin, state: State, wanted: jax.Array) -> jax.Array:
    """`wanted` is bool[P, N + 1]."""
    beam, resources = twin.beams[territory.CLAIM], state.board & territory.RESOURCE != 0
    targets = wanted & resources

    def would_hit(players: Avatars) -> jax.Array:
        places, ground, _ = avatars.Aim.of(twin.geometry, beam, state.board, players)
        reached = beam.reach(ground & WALL != 0, jnp.ones(twin.num_players, bool))
        return (reached & jnp.take_along_axis(targets, places.T, axis=1).T).any(axis=0)

    walk = approach(twin, state, targets, resources) * targets.any(axis=1)
    return aim(twin, state, would_hit, twin.actions.action(fireClaim=1), walk)


def claim_any(twin: territory.TerritoryTwin, state: State) -> jax.Array:
    own = np.arange(twin.num_players)[:, None] + 1
    return _claim(twin, state, territory.owners(state.board) != own)


def claim_free(twin: territory.TerritoryTwin, state: State) -> jax.Array:
    return _claim(twin, state, jnp.tile(territory.owners(state.board) == 0, (twin.num_players, 1)))


def plant_red(twin: berries.AllelopathicTwin, state: State) -> jax.Array:
    """Replants whatever is within reach, and walks to the nearest berry to replant or to eat."""
    board = state.board
    others = (board & berries.BERRY != 0) & (board & (berries.RIPE | berries.COLORS[0]) == 0)

    def would_hit(players: Avatars) -> jax.Array:
        return lookup(others, twin.aim(board, players, jnp.ones(twin.num_players, bool))[1])

    walk = approach(twin, state, others | (board & berries.RIPE != 0), others)
    return aim(twin, state, would_hit, twin.actions.action(fire_1=1), walk)


SCRIPTS: dict[str, dict[str, Callable[[Any, State], jax.Array]]] = {
    "territory": {"greedy": claim_any, "cooperative": claim_free},
    "allelopathic_harvest": {"greedy": take_the_nearest, "cooperative": plant_red},
}
