"""Writes files so that a reader never finds a part of one, or two writers' work mixed."""

import contextlib
import os
import pathlib
from collections.abc import Iterator

from etils import epy

from normpot.core.errors import InputError

with epy.lazy_imports():
    import filelock


def write_atomically(path: pathlib.Path, content: str | bytes) -> None:
    """Replaces the file whole, or leaves it as it was and raises an `OSError` that names it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.draft")
    try:
        with draft.open("wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        draft.unlink(missing_ok=True)


def check_writable(path: pathlib.Path) -> None:
    """Refuses before long work what `write_atomically` would refuse after it."""
    nearest = next(folder for folder in path.absolute().parents if folder.exists())
    if path.is_dir() or not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise InputError(f"cannot write a file at {path}; choose another place")


@contextlib.contextmanager
def sole_use(folder: pathlib.Path) -> Iterator[None]:
    """Makes a folder and keeps other commands out of it. The lock ends with the process."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        held = filelock.FileLock(folder / ".lock", blocking=False).acquire()
    except filelock.Timeout:
        raise InputError(f"{folder} is in use by another command; wait for it to end") from None
    except OSError as error:
        raise InputError(
            f"cannot write to {folder} ({error.strerror}); choose another folder"
        ) from None
    with held:
        yield
