"""Sums the far cells of Melting Pot's 11 × 11 view in blocks, which leaves 7 × 7.

A network's first layer is most of its work, and where exactly a far thing lies decides no step.
The player is in row 9 and column 5. All that it can reach or zap keeps a cell of its own.
"""

import itertools

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.kernels import stored

_ROWS = (0, 3, 6, 7, 8, 9, 10, 11)  # The blocks' edges.
_COLUMNS = (0, 3, 4, 5, 6, 7, 8, 11)


def is_view(shape: tuple[int, ...]) -> bool:
    """Takes the shape of one player's observation."""
    return shape[:2] == (_ROWS[-1], _COLUMNS[-1])


def _summed(values: jax.Array, edges: tuple[int, ...], axis: int) -> jax.Array:
    lines = [jax.lax.index_in_dim(values, place, axis) for place in range(edges[-1])]
    blocks = [sum(lines[start + 1 : end], lines[start]) for start, end in itertools.pairwise(edges)]
    return jnp.concatenate(blocks, axis)


def pooled(views: jax.Array) -> jax.Array:
    """Takes [B, 11, 11, ...], and returns [B, 7 × 7 × ...]."""
    count = len(views)
    rows = _summed(views.reshape(count, _ROWS[-1], -1), _ROWS, 1)
    rows = stored(rows).reshape(count * (len(_ROWS) - 1), _COLUMNS[-1], -1)
    return stored(_summed(rows, _COLUMNS, 1)).reshape(count, -1)


def factors(by_cell: np.ndarray) -> np.ndarray:
    """Turns a factor for each input, [11, 11, ...], into the blocks': their mean over √cells."""
    total = np.add.reduceat(np.add.reduceat(by_cell, _ROWS[:-1], 0), _COLUMNS[:-1], 1)
    cells = np.outer(np.diff(_ROWS), np.diff(_COLUMNS))
    return np.asarray(total.T / cells.T**1.5, np.float32).T
