"""Packs a pytree's arrays into one, for programs that Python calls in every frame.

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
_WORD = 4  # Bytes.
_MOST_BYTES = 2**14  # Of a packed leaf of single bytes. A picture is faster by itself.


def _form(leaf: Array) -> _Form:
    if random_keys.is_key(leaf) or not np.size(leaf):
        return None
    dtype = np.dtype(jax.dtypes.canonicalize_dtype(jnp.result_type(leaf)))
    fits = dtype.itemsize == _WORD or (dtype.itemsize == 1 and np.size(leaf) <= _MOST_BYTES)
    return (np.shape(leaf), dtype) if fits else None


class Layout:
    """Where each leaf of a pytree lies. Equal layouts are one object, which is quick to compare."""

    def __init__(self, structure: Any, forms: Sequence[_Form]) -> None:
        self.structure, self.forms = structure, forms
        self.names = [form and str(place) for place, form in enumerate(forms)]  # In the record.
        fields = [(str(place), form[1], form[0]) for place, form in enumerate(forms) if form]
        fields.sort(key=lambda field: -field[1].itemsize)
        self.num_words = sum(math.prod(shape) for _, dtype, shape in fields if dtype.itemsize > 1)
        self.padding = _WORD - np.dtype(fields).itemsize % _WORD
        # The leaves of words, and then those of single bytes.
        self.record = np.dtype([*fields, ("padding", np.uint8, (self.padding,))])
        self.offsets = {name: one[1] for name, one in dict(self.record.fields or {}).items()}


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
    """A pytree as one array of 32-bit words."""

    words: Array
    others: tuple[Array, ...]  # The rare leaves that do not fit it, such as pictures and keys.
    layout: Layout = dataclasses.field(metadata={"static": True})

    @classmethod
    def of(cls, tree: Tree) -> "Packed":
        """Packs a pytree inside a compiled program."""
        layout, words, small, others = layout_of(tree), [], [], []
        for leaf, form in zip(jax.tree.leaves(tree), layout.forms, strict=True):
            if form is None:
                others.append(leaf)
            elif form[1].itemsize == _WORD:
                words.append(jnp.ravel(leaf).view(np.int32))
            else:
                small.append(jnp.ravel(leaf).view(np.uint8))
        joined = jnp.concatenate([*small, np.zeros(layout.padding, np.uint8)])
        return cls(jnp.concatenate([*words, joined.view(np.int32)]), tuple(others), layout)

    def unpacked(self) -> Tree:
        """Returns the pytree inside a compiled program."""
        layout, others, leaves = self.layout, iter(self.others), []
        small = self.words[layout.num_words :].view(np.uint8)
        for form, name in zip(layout.forms, layout.names, strict=True):
            if form is None:
                leaves.append(next(others))
                continue
            (shape, dtype), offset = form, layout.offsets[str(name)]
            if dtype.itemsize == _WORD:
                flat = self.words[offset // _WORD :]
            else:
                flat = small[offset - _WORD * layout.num_words :]
            leaves.append(flat[: math.prod(shape)].view(dtype).reshape(shape))
        return layout.structure.unflatten(leaves)

    @classmethod
    def on_host(cls, tree: Tree, layout: Layout | None = None) -> "Packed":
        """Packs NumPy's arrays, in 32 bits. It is faster if it is given their `layout`."""
        layout = layout or layout_of(tree)
        record, others = np.zeros(1, layout.record), []
        for leaf, name in zip(layout.structure.flatten_up_to(tree), layout.names, strict=True):
            if name:
                record[name] = leaf
            else:
                others.append(leaf)
        return cls(np.frombuffer(record, np.int32), tuple(others), layout)

    def to_host(self) -> Tree:
        """Returns the pytree in NumPy, in memory of its own."""
        layout = self.layout
        record = np.frombuffer(bytearray(self.words), layout.record)[0]
        others = (one if random_keys.is_key(one) else np.array(one) for one in self.others)
        leaves = [record[name] if name else next(others) for name in layout.names]
        return layout.structure.unflatten(leaves)
