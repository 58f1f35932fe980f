"""JAX keys that are the same whichever generator the user has made JAX's default."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from normpot.core import runtime


def of(high: ArrayLike, low: ArrayLike) -> jax.Array:
    """Returns the Threefry key made of two numbers below 2**32, such as a seed and an episode."""
    runtime.require_32_bits()
    words = jnp.array([high, low], jnp.uint32)
    key: jax.Array = jax.random.wrap_key_data(words, impl="threefry2x32")
    return key


def is_key(leaf: object) -> bool:
    return isinstance(leaf, jax.Array) and jax.numpy.issubdtype(leaf.dtype, jax.dtypes.prng_key)
