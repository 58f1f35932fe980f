"""Array primitives in the forms that XLA compiles to fast loops under `vmap`.

On a CPU, XLA folds a value's whole derivation into every loop that reads it, and so works it out
again for each of a player's neighbours. It also indexes a batch by pairs, which it cannot
vectorise. Written with plain indexing, the engine is over twenty times slower.
"""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax.custom_batching import custom_vmap
from jax.experimental.xla_metadata import set_xla_metadata


@jax.jit
def _call(value: jax.Array) -> jax.Array:
    return value & True if value.dtype == bool else value + 0


def stored(value: jax.Array) -> jax.Array:
    """Returns an integer or boolean `value`, worked out once and kept in memory.

    The CPU compiler removes `optimization_barrier` before it fuses, but stops at a call.
    """
    if jax.default_backend() != "cpu":
        return value
    result: jax.Array = set_xla_metadata(_call(value), inlineable="false")
    return result


def _over_rows(function: Callable[..., jax.Array]) -> Callable[..., jax.Array]:
    """Makes `vmap` hand a function of [rows, ...] arrays more rows, not another axis."""
    batched = custom_vmap(function)

    @batched.def_vmap
    def _(size: int, has_axis: list[bool], *arrays: jax.Array) -> tuple[jax.Array, bool]:
        full = [
            array if has else jnp.broadcast_to(array, (size, *array.shape))
            for array, has in zip(arrays, has_axis, strict=True)
        ]
        result = batched(*(array.reshape(-1, *array.shape[2:]) for array in full))
        return result.reshape(size, -1, *result.shape[1:]), True

    return batched


def _flat(values: jax.Array, index: jax.Array) -> jax.Array:
    return index + jax.lax.broadcasted_iota(jnp.int32, index.shape, 0) * values.shape[1]


@_over_rows
def _lookup(values: jax.Array, index: jax.Array) -> jax.Array:
    flat = stored(_flat(values, jnp.clip(index, 0, values.shape[1] - 1))).ravel()
    found = values.ravel().at[flat].get(mode="promise_in_bounds", wrap_negative_indices=False)
    return stored(found).reshape(index.shape)


def lookup(values: jax.Array, index: jax.Array) -> jax.Array:
    """Returns `values[index]`. An index out of range gives the nearest entry; callers mask it."""
    if not index.size:
        return jnp.zeros(index.shape, values.dtype)
    return _lookup(values[None], index[None])[0]


@jax.jit
def _rows(table: jax.Array, index: jax.Array) -> jax.Array:
    return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def rows(table: jax.Array, index: jax.Array) -> jax.Array:
    """Returns `table[index]` for indices that are in range, with each row copied whole.

    Fused with whatever reads the result, XLA would copy it byte by byte.
    """
    found: jax.Array = _rows(table, stored(index).ravel())
    if jax.default_backend() == "cpu":
        found = set_xla_metadata(found, inlineable="false")
    return found.reshape(*index.shape, -1)


def rows_of_both(shared: np.ndarray, own: jax.Array, index: jax.Array) -> jax.Array:
    """Returns the `rows` of two tables in a row. Under `vmap` the first is not copied for each."""

    @_over_rows
    def of_worlds(own: jax.Array, index: jax.Array) -> jax.Array:
        table = jnp.concatenate([shared, stored(own.reshape(-1, own.shape[-1]))])
        return rows(table, jnp.where(index < len(shared), index, _flat(own, index)))

    return of_worlds(own[None], index[None])[0]


def _column(values: jax.Array) -> jax.Array:
    """Flattens them in a step of its own. Left to a scatter, that is a copy entry by entry."""
    return stored(stored(values).ravel())


_COMBINED: dict[str, Callable[[jax.Array, jax.Array], jax.Array]] = {
    "add": jnp.add,
    "set": lambda old, new: new,
    "max": jnp.maximum,
}


def _written_in_turn(
    operation: str, row: jax.Array, index: jax.Array, updates: jax.Array
) -> jax.Array:
    """Does a scatter's work in a loop, so that XLA can make one kernel of a world's frame."""

    def write(step: jax.Array, row: jax.Array) -> jax.Array:
        place, new = (
            jax.lax.dynamic_index_in_dim(one, step, keepdims=False) for one in (index, updates)
        )
        old = jax.lax.dynamic_index_in_dim(row, place, keepdims=False)
        new = jnp.where((place >= 0) & (place < len(row)), _COMBINED[operation](old, new), old)
        return jnp.asarray(jax.lax.dynamic_update_index_in_dim(row, new, place, 0))

    written: jax.Array = jax.lax.fori_loop(0, len(index), write, row)
    return written


def _writer(operation: str) -> Callable[[jax.Array, jax.Array, Any], jax.Array]:
    @_over_rows
    def write_rows(values: jax.Array, index: jax.Array, updates: jax.Array) -> jax.Array:
        if len(values) == 1 and index.size and jax.default_backend() == "cpu":
            return _written_in_turn(operation, values[0], index.ravel(), updates.ravel())[None]
        flat = jnp.where(index < values.shape[1], _flat(values, index), values.size)
        write = getattr(values.ravel().at[_column(flat)], operation)
        written: jax.Array = write(_column(updates), mode="drop", wrap_negative_indices=False)
        return written.reshape(values.shape)

    def write(values: jax.Array, index: jax.Array, updates: Any) -> jax.Array:
        updates = jnp.broadcast_to(jnp.asarray(updates, values.dtype), index.shape)
        return write_rows(values[None], index[None], updates[None])[0]

    return write


# `values.at[index].add(updates)` and its like. An index beyond the end writes nothing.
add_at = _writer("add")
set_at = _writer("set")
max_at = _writer("max")


@custom_vmap
def most(count: jax.Array) -> jax.Array:
    """Returns `count`; under `vmap`, the highest of the batch, as one number for all.

    A loop with a count for each world would copy all that it carries in every round.
    """
    return count


@most.def_vmap
def _(size: int, has_axis: list[bool], counts: jax.Array) -> tuple[jax.Array, bool]:
    return most(counts.max()), False
