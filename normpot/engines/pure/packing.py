"""Packs a pytree's arrays into two, for programs that Python calls in every frame.

Each array that enters or leaves a compiled program costs a few microseconds. A frame has dozens,
which would take longer than the world's own step.
"""

import dataclasses
import functools
import math
from collections.abc import Sequence
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import random_keys
from normpot.core.environment import Array

Tree = Any
_Form = tuple[tuple[int, ...], np.dtype[Any]] | None  # A shape and a type. None stays unpacked.
_UNITS = {1: np.uint8, 4: np.int32}  # Of the two arrays, by their items' bytes.


def _form(leaf: Array) -> _Form:
    if random_keys.is_key(leaf):
        return None
    dtype = np.dtype(jax.dtypes.canonicalize_dtype(jnp.result_type(leaf)))
    return (np.shape(leaf), dtype) if dtype.itemsize in _UNITS and np.size(leaf) else None


class Layout:
    """Where each leaf of a pytree lies. Equal layouts are one object, which is quick to compare."""

    def __init__(self, structure: Any, forms: Sequence[_Form]) -> None:
        self.structure, self.forms = structure, forms
        # For each of the two arrays, a record with a field for each of its leaves.
        self.records = [
            np.dtype(
                [(str(k), f[1], f[0]) for k, f in enumerate(forms) if f and f[1].itemsize == n]
            )
            for n in _UNITS
        ]
        # For each leaf: which of the arrays holds it, or else the `others`, and its key there.
        unpacked = iter(range(len(forms)))
        self.places: list[tuple[int, Any]] = [
            (list(_UNITS).index(form[1].itemsize), str(k)) if form else (2, next(unpacked))
            for k, form in enumerate(forms)
        ]


@functools.lru_cache(maxsize=1024)
def _layout(structure: Any, forms: tuple[_Form, ...]) -> Layout:
    return Layout(structure, forms)


def layout_of(tree: Tree) -> Layout:
    """Returns the layout of pytrees with this one's structure, shapes and types."""
    leaves, structure = jax.tree.flatten(tree)
    return _layout(structure, tuple(map(_form, leaves)))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(slots=True)
class Packed:
    """A pytree as one array of bytes and one of 32-bit words. Either is None if it is empty."""

    bytes: Array
    words: Array
    others: tuple[Array, ...]  # The rare leaves of another width.
    layout: Layout = dataclasses.field(metadata={"static": True})

    @classmethod
    def of(cls, tree: Tree) -> "Packed":
        """Packs a pytree inside a compiled program."""
        layout, parts = layout_of(tree), [list[Array]() for _ in range(3)]
        for leaf, (part, _) in zip(jax.tree.leaves(tree), layout.places, strict=True):
            parts[part].append(leaf)
        arrays = (
            jnp.concatenate([jnp.ravel(leaf).view(unit) for leaf in leaves]) if leaves else None
            for leaves, unit in zip(parts, _UNITS.values(), strict=False)
        )
        return cls(next(arrays), next(arrays), tuple(parts[2]), layout)

    def unpacked(self) -> Tree:
        """Returns the pytree inside a compiled program."""
        leaves, arrays = [], (self.bytes, self.words)
        for form, (part, key) in zip(self.layout.forms, self.layout.places, strict=True):
            if form is None:
                leaves.append(self.others[key])
                continue
            (shape, dtype), record = form, self.layout.records[part]
            start = (record.fields or {})[key][1] // dtype.itemsize
            leaves.append(arrays[part][start : start + math.prod(shape)].view(dtype).reshape(shape))
        return self.layout.structure.unflatten(leaves)

    @classmethod
    def on_host(cls, tree: Tree, layout: Layout | None = None) -> "Packed":
        """Packs NumPy's arrays, in 32 bits. It is faster if it is given their `layout`."""
        layout = layout or layout_of(tree)
        small, large = (np.empty(1, record) for record in layout.records)
        others: dict[int, Array] = {}
        parts: Any = small, large, others
        for leaf, (part, key) in zip(
            layout.structure.flatten_up_to(tree), layout.places, strict=True
        ):
            parts[part][key] = leaf
        return cls(
            small.view(np.uint8) if small.itemsize else None,
            large.view(np.int32) if large.itemsize else None,
            tuple(others.values()),
            layout,
        )

    def to_host(self) -> Tree:
        """Returns the pytree in NumPy, in memory of its own."""
        layout = self.layout
        parts: Any = (
            self.bytes is None or np.array(self.bytes).view(layout.records[0])[0],
            self.words is None or np.array(self.words).view(layout.records[1])[0],
            [one if random_keys.is_key(one) else np.array(one) for one in self.others],
        )
        return layout.structure.unflatten([parts[part][key] for part, key in layout.places])
