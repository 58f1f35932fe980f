"""Holds a value that one institution's `settings` give to the limits of the other's parameter."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp

from normpot.core.environment import Array
from normpot.core.parameters import Field

_ROUNDING = 1e-5  # Ten steps of 0.1 come to a little over 1 in 32 bits.


class Checked(NamedTuple):
    value: jax.Array  # In the parameter's type, and within its range.
    out_of_range: jax.Array  # bool[]
    undeclared: jax.Array  # bool[] It is not among the values that `settable` lists.


def checked(given: Array, field: Field, dtype: jnp.dtype, declared: Array | None) -> Checked:
    """Checks a value inside compiled code, where no error can be raised.

    A value beyond a bound is moved to that bound, so that it never takes effect even where nothing
    reads the flags.

    Args:
      given: what `settings` returned for the parameter, in the parameter's shape.
      field: the parameter as it was declared.
      dtype: the type of its array.
      declared: the values that `settable` lists for it, along a first axis; or None.

    Returns:
      The value to use, and what was wrong with the given one.
    """
    exact, value = jnp.asarray(given, jnp.float32), jnp.asarray(given).astype(dtype)
    low = -math.inf if field.low is None else float(field.low)
    high = math.inf if field.high is None else float(field.high)
    least, most = low - _ROUNDING * max(abs(low), 0.1), high + _ROUNDING * max(abs(high), 0.1)
    for bound, is_beyond in ((low, exact < low), (high, exact > high)):
        if math.isfinite(bound):
            value = jnp.where(is_beyond, jnp.asarray(bound).astype(dtype), value)
    is_listed = jnp.asarray(True)
    if declared is not None:
        matches = jnp.isclose(exact, declared, rtol=_ROUNDING, atol=_ROUNDING / 10)
        is_listed = matches.all(axis=tuple(range(1, matches.ndim))).any()
    return Checked(value, ~((least <= exact) & (exact <= most)).all(), ~is_listed)
