"""A trained policy as one file: a NumPy archive of weights, with a description in JSON."""

import io
import json
import os
import pathlib
import zipfile
import zlib
from typing import Any, NamedTuple

import numpy as np

from normpot import files
from normpot.errors import InputError
from normpot.registry import WORLDS
from normpot.world import Lazy

FILE_NAME = "policy.npz"
FORMAT_VERSION = 1
MAX_BYTES = 2**30
DAMAGE = (
    *(OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, MemoryError, OverflowError),
)


class Checkpoint(NamedTuple):
    policy: Any  # A `Policy`, or a world's own kind with `check_fits`, `actor` and `stored`.
    world: str
    config: dict[str, Any]  # The world's parameters in training.
    training: dict[str, Any]  # The agent, its settings, the seed and the steps.


def to_bytes(checkpoint: Checkpoint) -> bytes:
    notes, weights = checkpoint.policy.stored()
    description = checkpoint._asdict() | {"format_version": FORMAT_VERSION, "policy": notes}
    buffer = io.BytesIO()
    encoded = np.frombuffer(json.dumps(description).encode(), np.uint8)
    np.savez(buffer, description=encoded, **weights)
    return buffer.getvalue()


def save(checkpoint: Checkpoint, folder: pathlib.Path) -> None:
    files.write_atomically(folder / FILE_NAME, to_bytes(checkpoint))


def _restorer(description: dict[str, Any]) -> Lazy:
    """The file names its world and agent; only the registry says which code reads it."""
    world = WORLDS.get(description["world"])
    agent = world.own_agents.get(description["training"].get("agent")) if world else None
    return (agent and agent.restore) or Lazy("normpot.agents.policy:Policy.restored")


def _read(source: pathlib.Path | bytes, path: object) -> Checkpoint:
    def opened() -> pathlib.Path | io.BytesIO:
        return io.BytesIO(source) if isinstance(source, bytes) else source

    with zipfile.ZipFile(opened()) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit for a checkpoint, 1 GB")
    with np.load(opened(), allow_pickle=False) as archive:
        description = json.loads(archive["description"].tobytes())
        if description["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer normpot; upgrade to read it")
        policy = _restorer(description)(description["policy"], archive)
    return Checkpoint(
        policy,
        str(description["world"]),
        dict(description["config"]),
        dict(description["training"]),
    )


def load(location: str | os.PathLike[str]) -> Checkpoint:
    """Reads a checkpoint from its file, or from the folder that holds it."""
    path = pathlib.Path(location)
    if path.is_dir():
        path /= FILE_NAME
    if not path.is_file():
        raise InputError(
            f"there is no checkpoint at {path}; give a folder that `normpot train` wrote"
        )
    return from_bytes(path, path)


def from_bytes(source: pathlib.Path | bytes, path: object) -> Checkpoint:
    """`path` names the source in errors."""
    try:
        return _read(source, path)
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"{path} is damaged or is not a normpot checkpoint ({error}); restore it or train again"
        ) from None
