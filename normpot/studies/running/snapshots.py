"""A run in progress, saved with Orbax: weights, optimiser, worlds and the curve so far."""

import contextlib
import pathlib
from collections.abc import Iterator
from typing import Any

import jax
import numpy as np

from normpot.agents.base import Learner
from normpot.core import random_keys

FORMAT_VERSION = 1


def _named_leaves(state: object) -> dict[str, Any]:
    """Format 1 numbers the members of a list called "arrays", and names the rest."""
    return {
        jax.tree_util.keystr(path, simple=True, separator=".").removeprefix("arrays.")
        or "state": leaf
        for path, leaf in jax.tree.leaves_with_path(state)
    }


def _arrays(leaves: dict[str, Any]) -> dict[str, np.ndarray]:
    """Orbax refuses arrays without elements."""
    return {
        name: np.asarray(jax.random.key_data(leaf) if random_keys.is_key(leaf) else leaf)
        for name, leaf in leaves.items()
        if hasattr(leaf, "shape") and leaf.size
    }


class Store:
    """Keeps what a learner's `save` returns: any pytree of arrays, keys and numbers."""

    def __init__(self, folder: pathlib.Path, learner: Learner) -> None:
        self._folder, self._learner = folder.resolve(), learner

    @contextlib.contextmanager
    def _manager(self) -> Iterator[tuple[Any, Any]]:
        import orbax.checkpoint as orbax  # Slow, and short runs never need it.

        options = orbax.CheckpointManagerOptions(
            max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        with orbax.CheckpointManager(self._folder, options=options) as manager:
            yield manager, orbax.args

    def save(self, curves: Any) -> None:
        """A snapshot that cannot be written, as on a full disk, does not stop the training."""
        leaves = _named_leaves(self._learner.save())
        arrays = _arrays(leaves)
        notes = {name: leaf for name, leaf in leaves.items() if not hasattr(leaf, "shape")}
        notes |= {"steps": self._learner.steps, "curves": curves, "format_version": FORMAT_VERSION}
        # Orbax's storage reports a failed write as a ValueError.
        with contextlib.suppress(OSError, ValueError), self._manager() as (manager, args):
            parts = args.Composite(arrays=args.StandardSave(arrays), notes=args.JsonSave(notes))
            manager.save((manager.latest_step() or 0) + 1, args=parts)

    def restore(self) -> Any:
        """Restores the learner and returns the curves, or returns None if nothing was saved."""
        if not self._folder.exists():
            return None
        fresh = self._learner.save()
        leaves = _named_leaves(fresh)
        with self._manager() as (manager, args):
            if (latest := manager.latest_step()) is None:
                return None
            parts = args.Composite(
                arrays=args.StandardRestore(_arrays(leaves)), notes=args.JsonRestore()
            )
            try:
                saved = manager.restore(latest, args=parts)
            except Exception as error:  # Orbax reports damage as a bare Exception.
                raise RuntimeError(
                    f"the snapshot {self._folder} is damaged; delete it to train this run anew"
                ) from error
        if saved.notes["format_version"] > FORMAT_VERSION:
            raise RuntimeError(
                f"the snapshot {self._folder} was written by a newer normpot; upgrade to read it"
            )

        def restored(name: str, like: Any) -> Any:
            value = (saved.arrays if hasattr(like, "shape") else saved.notes).get(name, like)
            if random_keys.is_key(like):
                return jax.random.wrap_key_data(value, impl=jax.random.key_impl(like))
            return value

        values = [restored(name, like) for name, like in leaves.items()]
        self._learner.restore(jax.tree.unflatten(jax.tree.structure(fresh), values))
        self._learner.steps = saved.notes["steps"]
        return saved.notes["curves"]
