"""Checkpoints and recordings: NumPy archives with a versioned description in JSON."""

import contextlib
import io
import json
import pathlib
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from normpot.core.errors import InputError

MAX_BYTES = 2**30
BACKGROUND_FILE = "background/"  # With a number: the name of an array.
# Whatever reading a damaged or foreign file may raise.
DAMAGE = (
    *(OSError, EOFError, ValueError, LookupError, TypeError, AttributeError, RuntimeError),
    *(zipfile.BadZipFile, zlib.error, MemoryError, OverflowError),
)


def encoded(description: dict[str, Any]) -> np.ndarray:
    return np.frombuffer(json.dumps(description).encode(), np.uint8)


def description_of(content: bytes) -> dict[str, Any]:
    """Takes an archive that has been `opened` before, and so is sound."""
    with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
        return dict(json.loads(arrays["description"].tobytes()))


def with_files(description: dict[str, Any], files: Mapping[str, bytes]) -> dict[str, np.ndarray]:
    """Returns the arrays that hold a description and the checkpoints of its background."""
    about = {key: value for key, value in description.items() if key != "background"}
    listed = {"background": list(files)} if files else {}
    return {"description": encoded(about | listed)} | {
        f"{BACKGROUND_FILE}{place}": np.frombuffer(content, np.uint8)
        for place, content in enumerate(files.values())
    }


def files_in(description: Mapping[str, Any], arrays: Any) -> dict[str, bytes]:
    """Returns the checkpoints that `with_files` stored, by name."""
    names = description.get("background", ())
    if not set(names) <= set(description["config"].get("background", ()) if names else ()):
        raise ValueError("its background is malformed")
    return {name: arrays[f"{BACKGROUND_FILE}{place}"].tobytes() for place, name in enumerate(names)}


@contextlib.contextmanager
def opened(
    source: pathlib.Path | bytes, name: object, kind: str, version: int, remedy: str
) -> Iterator[tuple[dict[str, Any], Any]]:
    """Yields the description and the arrays. What goes wrong with them becomes an `InputError`."""

    def stream() -> pathlib.Path | io.BytesIO:
        return io.BytesIO(source) if isinstance(source, bytes) else source

    try:
        with zipfile.ZipFile(stream()) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{name} is larger than the limit for a {kind}, 1 GB")
        with np.load(stream(), allow_pickle=False) as arrays:
            description = json.loads(arrays["description"].tobytes())
            if description["format_version"] > version:
                raise InputError(f"{name} was written by a newer normpot; upgrade to read it")
            yield description, arrays
    except InputError:
        raise
    except DAMAGE as error:
        raise InputError(
            f"{name} is damaged or is not a normpot {kind} ({error}); {remedy}"
        ) from None
