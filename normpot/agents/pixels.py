"""A network's first layer on pixels, which sees one of Melting Pot's 8 × 8 cells at a time.

Most cells of a picture look alike, and what matters is rare. Whitening (ZCA) gives a look more
weight the rarer it has been. Shapes: B pictures; D numbers for a cell.
"""

import math
from collections.abc import Mapping

import jax
import jax.numpy as jnp

from normpot.engines.grid.kernels import stored

PATCH, FEATURES = 8, 16
WHITENING, MOMENTS = "whitening", "cell_moments"  # Among the weights, though no gradient sets them.
_BANDS = 2  # A cell that is to be whitened has its rows averaged to so many.
_LEAST_VARIANCE = 1e-3  # It bounds the weight of a look that has never been seen.


def grid(shape: tuple[int, ...]) -> tuple[int, int, int]:
    """Returns the shape of a picture's features."""
    return shape[0] // PATCH, shape[1] // PATCH, FEATURES


def shapes(channels: int, whitened: bool) -> dict[str, tuple[int, ...]]:
    cell = _BANDS if whitened else PATCH, PATCH, channels
    found = {"convolution": (*cell, FEATURES), "convolution_bias": (FEATURES,)}
    size = math.prod(cell)
    return found | {WHITENING: (size + 1, size), MOMENTS: (size + 1,) * 2} if whitened else found


def banded(pixels: jax.Array) -> jax.Array:
    """Takes [B, height, width, C], and returns uint8[B, cells × D]: a quarter as many numbers."""
    count, height, width, _ = pixels.shape
    rows = pixels.reshape(count, height // PATCH * _BANDS, PATCH // _BANDS, -1).astype(jnp.uint16)
    means = sum(rows[:, :, row] for row in range(rows.shape[2])) // rows.shape[2]
    cells = stored(jnp.asarray(means, jnp.uint8)).reshape(
        count, height // PATCH, _BANDS, width // PATCH, -1
    )
    return stored(cells.swapaxes(2, 3)).reshape(count, -1)


def features(
    weights: Mapping[str, jax.Array], values: jax.Array, shape: tuple[int, ...]
) -> jax.Array:
    """Takes B pictures of this `shape`, flat, or as `banded` if the weights whiten them.

    A convolution whose stride is its size is one product of matrices, far faster on a CPU.
    """
    kernel, bias = weights["convolution"].reshape(-1, FEATURES), weights["convolution_bias"]
    if WHITENING in weights:
        affine = jax.lax.stop_gradient(weights[WHITENING]) @ kernel
        cells = values.reshape(-1, len(kernel)).astype(jnp.float32)
        return jax.nn.relu(cells @ (affine[:-1] / 255) + (affine[-1] + bias))
    rows, columns, _ = grid(shape)
    cells = values.reshape(len(values), rows, PATCH, columns, -1).swapaxes(2, 3)
    return jax.nn.relu((cells.reshape(-1, len(kernel)) / 64 - 1) @ kernel + bias)


def whitened(weights: Mapping[str, jax.Array], values: jax.Array) -> dict[str, jax.Array]:
    """Returns `WHITENING` and `MOMENTS` for all cells so far, given some more `banded` pictures."""
    size = weights[WHITENING].shape[1]
    cells = jnp.pad(values.reshape(-1, size) / 255, ((0, 0), (0, 1)), constant_values=1)
    moments = weights[MOMENTS] + cells.T @ cells
    mean = moments[-1, :-1] / moments[-1, -1]
    variances, axes = jnp.linalg.eigh(moments[:-1, :-1] / moments[-1, -1] - jnp.outer(mean, mean))
    matrix = axes * jax.lax.rsqrt(jnp.maximum(variances, 0) + _LEAST_VARIANCE) @ axes.T
    return {WHITENING: jnp.vstack([matrix, -mean @ matrix]), MOMENTS: moments}
