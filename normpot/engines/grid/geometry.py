"""Cells of a bounded or wrapped map. They are numbered row by row, and facings from north.

Shapes: N cells, P players. Cell N is all that lies outside a bounded map, with the removed players.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.institution import View
from normpot.engines.grid.kernels import stored

# Places as a player sees them: (cells to the right, cells ahead).
Offsets = tuple[tuple[int, int], ...]


def offsets_in(view: View) -> Offsets:
    """Lists a view as Melting Pot's picture has it: row by row, from the furthest ahead."""
    rows, columns = view.shape
    return tuple((x - view.left, view.forward - y) for y in range(rows) for x in range(columns))


SIDE = 11
VIEW = offsets_in(View(left=5, right=5, forward=9, backward=1))  # The usual one.
AHEAD: Offsets = ((0, 1),)

_MARGIN = 64  # Keeps a column left of the map from borrowing from its row.


class Geometry(NamedTuple):
    width: int
    height: int
    wraps: bool

    @property
    def outside(self) -> int:
        return self.width * self.height

    def cells_at(self, cell: jax.Array, facing: jax.Array, offsets: Offsets) -> jax.Array:
        """Returns int32[len(offsets), P]: the cells at `offsets` from each player."""
        right, ahead = np.array(offsets, np.int32).T[:, :, None]
        return self._shifted(cell, facing, right, ahead)

    def cells_in_view(self, cell: jax.Array, facing: jax.Array, view: Offsets = VIEW) -> jax.Array:
        """Returns int32[P, len(view)]. On a bounded map, a removed player sees only the outside."""
        right, ahead = np.array(view, np.int32).T
        return self._shifted(cell[:, None], facing[:, None], right, ahead)

    def _shifted(
        self, cell: jax.Array, facing: jax.Array, right: np.ndarray, ahead: np.ndarray
    ) -> jax.Array:
        width, height = self.width, self.height
        east, south = (
            np.stack([right, ahead, -right, -ahead]),
            np.stack([-ahead, right, ahead, -right]),
        )
        east, south = (east % width, south % height) if self.wraps else (east + _MARGIN, south)
        # Row and column share one number, so that one addition moves both.
        steps = (south << 16) + east
        step = jnp.where(
            facing < 2,
            jnp.where(facing == 0, steps[0], steps[1]),
            jnp.where(facing == 2, steps[2], steps[3]),
        )
        start = jax.lax.div(cell, width) << 16 | jax.lax.rem(cell, width)
        if self.wraps:
            place = stored(start) + step
            row, column = place >> 16, place & 0xFFFF
            return jnp.where(row < height, row, row - height) * width + jnp.where(
                column < width, column, column - width
            )
        place = stored(jnp.where(cell < self.outside, start, 1 << 30)) + step
        row, column = place >> 16, (place & 0xFFFF) - _MARGIN
        inside = (row >= 0) & (row < height) & (column >= 0) & (column < width)
        return jnp.where(inside, row * width + column, self.outside)

    def positions(self, cell: jax.Array) -> jax.Array:
        """Returns int32[P, 2]: column and row, or -1 for a removed player."""
        both = jnp.stack([cell % self.width, cell // self.width], axis=-1)
        return jnp.where(cell[:, None] < self.outside, both, -1)

    def count_around(self, marked: jax.Array, radius: int) -> jax.Array:
        """Returns int32[N + 1]: for each cell, how many others within `radius` are `marked`."""
        grid = marked[:-1].reshape(self.height, self.width).astype(jnp.int32)
        padded = stored(jnp.pad(grid, radius, "wrap" if self.wraps else "constant"))
        total = -grid
        for down in range(2 * radius + 1):
            for across in range(2 * radius + 1):
                if (down - radius) ** 2 + (across - radius) ** 2 <= radius**2:
                    total += padded[down : down + self.height, across : across + self.width]
        return jnp.append(stored(total).ravel(), 0)
