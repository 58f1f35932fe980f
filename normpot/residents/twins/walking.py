"""How scripts get about, and aim. Shapes: N cells, P players."""

import functools
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np
from scipy import sparse

from normpot.engines.grid import avatars, chance
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.kernels import lookup, stored
from normpot.engines.grid.state import WALL, Avatars, State
from normpot.engines.grid.twin import Twin

_STEPS = ((0, 1), (1, 0), (0, -1), (-1, 0))  # Moves 1 to 4.
FAR = 10_000
_DETOUR = chance.fixed_threshold(0.1)  # Random steps get it round what it will not step on.


@functools.lru_cache(maxsize=8)
def distances(twin: Twin) -> np.ndarray:
    """Returns int16[N + 1, N + 1]: the steps between cells, round the walls of every layout."""
    width, height, wraps = twin.geometry
    is_open = (twin.layouts.boards & WALL == 0).any(axis=(0, 1))
    cells = np.arange(width * height).reshape(height, width)
    ends = [(cells, np.roll(cells, 1, axis)) for axis in (0, 1)]
    if not wraps:
        ends = [(cells[1:], cells[:-1]), (cells[:, 1:], cells[:, :-1])]
    start, end = (np.concatenate([pair[side].ravel() for pair in ends]) for side in (0, 1))
    joined = is_open[start] & is_open[end]
    edges = np.ones(joined.sum()), (start[joined], end[joined])
    graph = sparse.csr_array(edges, shape=(len(is_open), len(is_open)))
    steps: np.ndarray = sparse.csgraph.shortest_path(graph, directed=False, unweighted=True)
    return steps.clip(max=FAR).astype(np.int16)


def whims(twin: Twin, state: State) -> jax.Array:
    """Returns int32[6, P] of uniform numbers."""
    count = twin.num_players
    return chance.draw(state.stream, state.frame, Purpose.WHIM, 6 * count).reshape(6, count)


def where_they_are(twin: Twin, state: State, chosen: jax.Array | np.ndarray) -> jax.Array:
    """Takes bool[P, P]. Returns bool[P, N + 1]: the cells of those whom each row has chosen."""
    cells = np.arange(twin.geometry.outside + 1)
    stands = (cells == state.avatars.cell[:, None]) & (cells < twin.geometry.outside)
    return jnp.any(chosen[:, :, None] & stands, axis=1)


def approach(
    twin: Twin, state: State, targets: jax.Array, shunned: jax.Array | None = None
) -> jax.Array:
    """Steps towards the nearest of the `targets`, or at random without any, but never onto a
    `shunned` cell. Both are bool[N + 1], or bool[P, N + 1] with a row for each player.
    """
    players, numbers = state.avatars, whims(twin, state)
    places = stored(twin.geometry.cells_at(players.cell, players.facing, _STEPS))
    taken = avatars.occupants(places, players.cell, twin.geometry.outside) >= 0
    closed = taken | (lookup(state.board, places) & WALL != 0)
    if shunned is not None:
        shunned = jnp.broadcast_to(shunned, (twin.num_players, len(state.board)))
        closed |= jnp.take_along_axis(shunned, places.T, axis=1).T
    steps = jnp.where(stored(targets), jnp.asarray(distances(twin))[places], FAR).min(axis=-1)
    steps = jnp.where(numbers[4] < _DETOUR, 0, steps.astype(jnp.int32))
    best = jnp.where(closed, 2**30, steps << 8 | numbers[:4] & 0xFF).argmin(axis=0)
    moves = jnp.array([twin.actions.action(move=move) for move in (1, 2, 3, 4)])
    return jnp.where(closed.all(axis=0), 0, moves[best])


def aim(
    twin: Twin,
    state: State,
    would_hit: Callable[[Avatars], jax.Array],
    fire: jax.Array | int,
    otherwise: jax.Array,
) -> jax.Array:
    """Returns `fire` for those whose beam `would_hit`, and a turn for those who would after one."""
    players = state.avatars
    ahead, right, behind, left = (
        would_hit(players._replace(facing=players.facing + turns & 3)) for turns in range(4)
    )
    actions = jnp.where(right | behind, twin.actions.action(turn=1), otherwise)
    return jnp.where(ahead, fire, jnp.where(left, twin.actions.action(turn=-1), actions))


def in_beam(twin: Twin, beam: str, board: jax.Array, players: Avatars) -> jax.Array:
    """Returns bool[P, P]: whom each player's beam would hit, if only walls and players stop it."""
    there = avatars.Aim.of(twin.geometry, twin.beams[beam], board, players)
    reached = twin.beams[beam].reach(there.solid, players.cell < twin.geometry.outside)
    return avatars.struck(reached, there.there)
