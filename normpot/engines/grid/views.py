"""What the players of a twin see as symbols: no more than their pixels show without the beams."""

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.kernels import add_at, lookup, set_at, stored
from normpot.engines.grid.state import State
from normpot.engines.grid.twin import Twin


def cells_in_view(twin: Twin, state: State, players: np.ndarray) -> jax.Array:
    """Returns int32[F, cells]. A removed player sees only the outside."""
    geometry, cell = twin.geometry, state.avatars.cell[players]
    places = geometry.cells_in_view(cell, state.avatars.facing[players], twin.in_view)
    if geometry.wraps:
        return jnp.where(cell[:, None] < geometry.outside, places, geometry.outside)
    return places


def _channels(code: jax.Array, count: int) -> jax.Array:
    """Returns a byte for each of the lowest bits. One product spreads four over a word."""
    if count != 4:
        return stored((code[..., None] >> np.arange(count, dtype=code.dtype) & 1).astype(jnp.uint8))
    return jax.lax.bitcast_convert_type(code * 0x204081 & 0x01010101, jnp.uint8)


def symbolic(twin: Twin, state: State, players: np.ndarray) -> jax.Array:
    """Returns uint8[F, rows, columns, C] of zeros and ones, with the twin's `channels`.

    Outside the map there is nothing.
    """
    code = add_at(stored(twin.symbols(state.board)), *twin.worn(state))
    hidden = jnp.append(twin.hidden(state), twin.geometry.outside)
    code = set_at(code, hidden, 0)
    seen = twin.as_seen_by(players, lookup(code, cells_in_view(twin, state, players)))
    return _channels(seen, len(twin.channels)).reshape(len(players), *twin.view.shape, -1)
