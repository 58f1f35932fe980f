"""Notes which files users' code reads, so that a study can tell when a plug-in's data has changed.

Python reports each `open` to an audit hook. A file counts for every function that was running at
the time, back to the nearest one of normpot, JAX or the import system.
"""

import collections
import hashlib
import os
import pathlib
import sys
import types
from collections.abc import Iterable, Mapping
from typing import Any

from normpot.core import plugins, sources
from normpot.core.errors import InputError

Digests = dict[str, dict[str, str]]  # By plug-in, and by the path from the folder that holds it.

_FOR_THEIR_OWN_ENDS = ("normpot", "jax", "linecache", "runpy")
_SYSTEM = (sys.prefix, sys.base_prefix, "/proc", "/sys", "/dev", "/etc", "/usr")
_CODE = (".py", ".pyc", ".lua")
MOST_FILES = 10_000  # That are noted for one function.
# By a function's file and name: the files that it has opened, each with when it had last changed.
_opened: dict[tuple[str, str], dict[str, int]] = collections.defaultdict(dict)
_WRITTEN = -1  # In place of that time, for a log or a cache.
_known: dict[tuple[pathlib.Path, int], str] = {}  # The digest that a file had at such a time.


def _note(event: str, arguments: tuple[Any, ...]) -> None:
    if event != "open" or isinstance(arguments[0], int):
        return
    try:
        path = os.path.abspath(os.fsdecode(arguments[0]))
        frame: types.FrameType | None = sys._getframe(1)
        while frame and not path.endswith(_CODE):
            package = str(frame.f_globals.get("__name__")).partition(".")[0]
            if package in _FOR_THEIR_OWN_ENDS or plugins.is_importing(frame):
                return
            own, writes = (
                _opened[frame.f_code.co_filename, frame.f_code.co_qualname],
                arguments[2] & (os.O_WRONLY | os.O_RDWR),
            )
            if len(own) < MOST_FILES and own.get(path) != _WRITTEN:
                own[path] = _WRITTEN if writes else os.stat(path).st_mtime_ns
            frame = frame.f_back
    except (OSError, ValueError):  # `open` itself is about to say what is wrong.
        return


sys.addaudithook(_note)


def _home(plugin: plugins.Plugin) -> pathlib.Path:
    return plugin.root.parent if plugin.root else pathlib.Path.cwd()


def _digest(path: pathlib.Path) -> str:
    if not path.is_file():
        return ""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]


def read_by(plugin: plugins.Plugin) -> dict[pathlib.Path, int]:
    """Returns the data files that it has read so far, each with when it had last been changed."""
    found = {
        pathlib.Path(path).resolve(): changed
        for code, paths in list(_opened.items())
        if plugins.holds_code(plugin, *code)
        for path, changed in list(paths.items())
        if changed != _WRITTEN and os.path.isfile(path)
    }
    # What Lua reads cannot be seen from here.
    found |= {path: path.stat().st_mtime_ns for path in sources.data_in(plugin.lua_folders)}

    def is_data(path: pathlib.Path) -> bool:
        is_own = bool(plugin.root and path.is_relative_to(plugin.root))
        is_result = any((folder / "study.json").exists() for folder in path.parents)
        is_beside = path.is_relative_to(_home(plugin)) and "-packages" not in str(path)
        return is_own or not is_result and (is_beside or not any(map(path.is_relative_to, _SYSTEM)))

    return {path: changed for path, changed in found.items() if is_data(path)}


def digests(names: Iterable[str]) -> Digests:
    """Returns those of the data files that these plug-ins have read in this process."""
    found: Digests = {}
    for name in names:
        home = _home(plugins.LOADED[name])
        for path, changed in sorted(read_by(plugins.LOADED[name]).items()):
            digest = _known[path, path.stat().st_mtime_ns] = _digest(path)
            if _known.get((path, changed)) != digest:
                raise InputError(
                    f"{path} was edited after {plugins.described(name)} read it; start Python "
                    "again, and use a new folder if the edit is to stay"
                )
            shown = path.relative_to(home) if path.is_relative_to(home) else path
            found.setdefault(name, {})[shown.as_posix()] = digest
    return found


def edited(stored: Mapping[str, Mapping[str, str]]) -> tuple[str, str] | None:
    """Returns a loaded plug-in and a file of its that no longer has the digest `stored`, if any."""
    for name in filter(plugins.LOADED.__contains__, stored):
        for path, digest in stored[name].items():
            if _digest(_home(plugins.LOADED[name]) / path) != digest:
                return name, path
    return None
