"""Draws marks into players' RGB views, for both engines. F is the viewers."""

import functools

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.kernels import stored

POSITIVE, NEGATIVE = (255, 0, 255), (0, 255, 255)


@functools.partial(jax.jit, static_argnums=2)
def marked(views: jax.Array, marks: jax.Array, num_players: int) -> jax.Array:
    """Frames each marked cell, the more brightly the nearer its mark is to 1 or −1.

    It takes uint8[F, height, width, 3] and float[F, rows, columns]. Pictures of anything but
    those cells are left as they are.
    """
    (count, rows, columns), side = marks.shape, views.shape[1] // marks.shape[1]
    if views.shape[1:] != (rows * side, columns * side, 3):
        return views
    # Only as many cells as there are players can be marked. Blending all cells is slower.
    viewer, flat = np.arange(count)[:, None], marks.reshape(count, -1)
    strength, cell = jax.lax.top_k(abs(flat), min(num_players, rows * columns))
    color = jnp.where(flat[viewer, cell, None] > 0, np.array(POSITIVE), np.array(NEGATIVE))
    border = np.ones((side, side, 1), int)
    border[1:-1, 1:-1] = 0
    # Whole numbers, so that every device gives the same pixels.
    weight = jnp.round(256 * strength.clip(max=1)).astype(int)[..., None, None, None] * border
    tiles = views.reshape(count, rows, side, columns, side, 3)
    place = viewer, cell // columns, slice(None), cell % columns
    blended = (tiles[place] * (256 - weight) + color[:, :, None, None] * weight) >> 8
    return stored(tiles.at[place].set(blended.astype(views.dtype))).reshape(views.shape)
