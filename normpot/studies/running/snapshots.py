"""A run in progress, saved with Orbax: weights, optimiser, worlds and the curve so far."""

import contextlib
import logging
import pathlib
import shutil
import sys
import time
from collections.abc import Iterator
from typing import Any

import absl.logging
import jax
import numpy as np
from etils import epy

from normpot.agents.base import Learner
from normpot.core import older_formats, random_keys
from normpot.studies.running.curves import Curves
from normpot.training import loop

with epy.lazy_imports():  # It is slow to import, and short runs never need it.
    import orbax.checkpoint as orbax

FORMAT_VERSION = 1


def _named_leaves(state: object) -> dict[str, Any]:
    return {
        older_formats.snapshot_leaf(jax.tree_util.keystr(path, simple=True, separator=".")): leaf
        for path, leaf in jax.tree.leaves_with_path(state)
    }


def _arrays(leaves: dict[str, Any]) -> dict[str, np.ndarray]:
    """Orbax refuses arrays without elements."""
    return {
        name: np.asarray(jax.random.key_data(leaf) if random_keys.is_key(leaf) else leaf)
        for name, leaf in leaves.items()
        if hasattr(leaf, "shape") and leaf.size
    }


@contextlib.contextmanager
def _without_orbax_errors() -> Iterator[None]:
    """Drops the tracebacks that Orbax's threads log. The same error is raised afterwards."""

    def is_kept(record: logging.LogRecord) -> bool:
        return record.levelno < logging.ERROR

    logger = absl.logging.get_absl_logger()
    logger.addFilter(is_kept)
    try:
        yield
    finally:
        logger.removeFilter(is_kept)


class Store:
    """Keeps what a learner's `save` returns: any pytree of arrays, keys and numbers."""

    def __init__(self, folder: pathlib.Path, learner: Learner) -> None:
        self._folder, self._learner = folder.resolve(), learner
        self._has_warned = False

    @contextlib.contextmanager
    def _manager(self) -> Iterator[tuple[Any, Any]]:
        options = orbax.CheckpointManagerOptions(
            max_to_keep=1, enable_async_checkpointing=False, cleanup_tmp_directories=True
        )
        with orbax.CheckpointManager(self._folder, options=options) as manager:
            yield manager, orbax.args

    def save(self, curves: Any) -> None:
        """Writes a snapshot. If it cannot, as on a full disk, it says so once and returns.

        Args:
          curves: the runs' curves so far, as JSON.
        """
        leaves = _named_leaves(self._learner.save())
        arrays = _arrays(leaves)
        notes = {name: leaf for name, leaf in leaves.items() if not hasattr(leaf, "shape")}
        notes |= {"steps": self._learner.steps, "curves": curves, "format_version": FORMAT_VERSION}
        try:
            with _without_orbax_errors(), self._manager() as (manager, args):
                parts = args.Composite(arrays=args.StandardSave(arrays), notes=args.JsonSave(notes))
                manager.save((manager.latest_step() or 0) + 1, args=parts)
        except (OSError, ValueError):  # Orbax's storage reports a failed write as a ValueError.
            for unfinished in self._folder.glob("*.orbax-checkpoint-tmp*"):
                shutil.rmtree(unfinished, ignore_errors=True)  # The results need the space.
            if not self._has_warned:
                self._has_warned = True
                with contextlib.suppress(OSError):  # The log may be on the same disk.
                    print(
                        f"normpot: cannot write a snapshot in {self._folder.parent}; is the disk "
                        "full? Training goes on.",
                        file=sys.stderr,
                    )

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


class Snapshots(loop.Callback):
    """Saves a training and its curves every so many seconds, and resumes from the latest save.

    A learner that cannot be saved starts again instead, and comes to the same end.
    """

    def __init__(self, folder: pathlib.Path, seconds: float, curves: Curves) -> None:
        self._folder, self._seconds, self._curves = folder, seconds, curves
        self._store: Store | None = None

    def on_start(self, learner: Learner) -> None:
        if learner.can_be_saved:
            self._store = Store(self._folder, learner)
            if saved := self._store.restore():
                self._curves.restore(saved, learner)
        self._saved_at = time.monotonic()

    def on_update(self, learner: Learner) -> None:
        if self._store and time.monotonic() - self._saved_at > self._seconds:
            self._store.save(self._curves.save())
            self._saved_at = time.monotonic()
