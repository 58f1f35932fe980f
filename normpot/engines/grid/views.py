"""What the players of a twin see as symbols. It holds nothing that their pixels do not."""

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.geometry import SIDE
from normpot.engines.grid.kernels import add_at, lookup, set_at, stored
from normpot.engines.grid.state import State
from normpot.engines.grid.twin import ZAP, Twin

PLAYER = 1


def cells_in_view(twin: Twin, state: State, players: np.ndarray) -> jax.Array:
    """Returns int32[F, 121]. A removed player sees only the outside."""
    geometry, cell = twin.geometry, state.avatars.cell[players]
    places = geometry.cells_in_view(cell, state.avatars.facing[players])
    if geometry.wraps:
        return jnp.where(cell[:, None] < geometry.outside, places, geometry.outside)
    return places


def _channels(code: jax.Array, count: int) -> jax.Array:
    """Returns a byte for each of the lowest bits. One product spreads four over a word."""
    if count != 4:
        return stored((code[..., None] >> np.arange(count) & 1).astype(jnp.uint8))
    return jax.lax.bitcast_convert_type(code * 0x204081 & 0x01010101, jnp.uint8)


def symbolic(twin: Twin, state: State, players: np.ndarray) -> jax.Array:
    """Returns uint8[F, 11, 11, C] of zeros and ones, with the twin's `CHANNELS`.

    A zap's beam hides what is under it. Outside the map there is nothing.
    """
    outside = twin.geometry.outside
    code = jnp.where(np.arange(outside + 1) < outside, twin.symbols(state.board), 0)
    code = add_at(code, state.avatars.cell, jnp.where(state.avatars.cell < outside, PLAYER, 0))
    if ZAP in state.shots:
        code = set_at(code, state.shots[ZAP].cells, 0)
    seen = twin.as_seen_by(players, lookup(stored(code), cells_in_view(twin, state, players)))
    return _channels(seen, len(twin.CHANNELS)).reshape(len(players), SIDE, SIDE, -1)


def ready_to_shoot(twin: Twin, state: State, players: np.ndarray) -> jax.Array:
    """Returns float32[F], which rises to 1 as the zap cools down, and is 0 while removed."""
    ready = 1 - state.shots[ZAP].cooldown / twin.beams[ZAP].cooldown
    return jnp.where(state.avatars.cell < twin.geometry.outside, ready, 0)[players]


def totals(twin: Twin, state: State) -> jax.Array:
    """Returns float32[K]: the cells of the whole map that hold each thing that can grow."""
    bits = [1 << place for place in range(twin.GROWN.bit_length()) if twin.GROWN >> place & 1]
    return jnp.stack([(state.board & bit != 0).sum() for bit in bits]).astype(jnp.float32)
