"""A trained policy as one file: a NumPy archive of weights, with a description in JSON."""

import dataclasses
import io
import json
import os
import pathlib
import zipfile
import zlib
from typing import Any, NamedTuple

import numpy as np

from normpot import files
from normpot.agents.networks import Network
from normpot.agents.policy import Policy
from normpot.errors import InputError

FILE_NAME = "policy.npz"
FORMAT_VERSION = 1
MAX_BYTES = 2**30
_DAMAGE = (
    *(OSError, EOFError, ValueError, KeyError, TypeError, AttributeError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, MemoryError),
)


class Checkpoint(NamedTuple):
    policy: Policy
    world: str
    config: dict[str, Any]  # The world's parameters in training.
    training: dict[str, Any]  # The agent, its settings, the seed and the steps.


def to_bytes(checkpoint: Checkpoint) -> bytes:
    policy = checkpoint.policy
    description = checkpoint._asdict() | {
        "format_version": FORMAT_VERSION,
        "policy": dataclasses.asdict(policy.network) | {"observations": policy.observations},
    }
    buffer = io.BytesIO()
    weights: dict[str, Any] = policy.weights
    encoded = np.frombuffer(json.dumps(description).encode(), np.uint8)
    np.savez(buffer, description=encoded, **weights)
    return buffer.getvalue()


def save(checkpoint: Checkpoint, folder: pathlib.Path) -> None:
    files.write_atomically(folder / FILE_NAME, to_bytes(checkpoint))


def _read(path: pathlib.Path) -> Checkpoint:
    with zipfile.ZipFile(path) as archive:
        if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit for a checkpoint, 1 GB")
    with np.load(path, allow_pickle=False) as archive:
        description = json.loads(archive["description"].tobytes())
        if description["format_version"] > FORMAT_VERSION:
            raise InputError(f"{path} was written by a newer normpot; upgrade to read it")
        stored = description["policy"]
        inputs = tuple((name, tuple(shape)) for name, shape in stored["inputs"])
        network = Network(inputs, stored["num_actions"], stored["hidden_size"], stored["recurrent"])
        weights = {name: archive[name] for name in network.shapes()}
    for name, shape in network.shapes().items():
        if (
            weights[name].shape != (len(weights["head"]), *shape)
            or not np.isfinite(weights[name]).all()
        ):
            raise ValueError(f"the weights {name!r} are malformed")
    heeds = {name: np.bool_(name in stored["observations"]) for name, _ in inputs}
    return Checkpoint(
        Policy(network, weights, heeds),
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
    try:
        return _read(path)
    except InputError:
        raise
    except _DAMAGE as error:
        raise InputError(
            f"{path} is damaged or is not a normpot checkpoint ({error}); restore it or train again"
        ) from None
