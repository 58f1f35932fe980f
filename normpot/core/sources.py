"""Which files a plug-in is made of, and their hash."""

import ast
import functools
import hashlib
import pathlib
import sys
from collections.abc import Iterable, Mapping

from normpot.core.errors import InputError

MAX_BYTES = 50_000_000  # Of one plug-in's code. Ray's nodes are sent all of it.
_CODE = (".py", ".lua")


def _visible_in(folder: pathlib.Path) -> set[pathlib.Path]:
    return {
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(part.startswith(".") for part in path.relative_to(folder).parts)
    }


def _code_in(folder: pathlib.Path) -> set[pathlib.Path]:
    return {path for path in _visible_in(folder) if path.suffix in _CODE}


def data_in(lua_folders: Iterable[pathlib.Path]) -> set[pathlib.Path]:
    """Returns the other files in these folders that the Lua there mentions by name."""
    found = set[pathlib.Path]().union(*map(_visible_in, lua_folders))
    lua = b"".join(path.read_bytes() for path in found if path.suffix == ".lua")
    return {path for path in found if path.suffix not in _CODE and path.name.encode() in lua}


@functools.lru_cache(maxsize=1024)  # It is asked after every job.
def _imported_names(source: bytes) -> set[str]:
    try:
        nodes = list(ast.walk(ast.parse(source)))
    except SyntaxError:  # It cannot be imported either, and its bytes are in the hash.
        return set()
    names = {alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names}
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and node.module:  # What it takes may be a module too.
            names |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {name for name in names if name.partition(".")[0] != "normpot"}


def _module_at(home: pathlib.Path, name: str) -> set[pathlib.Path]:
    """Returns the code that a dotted name leads to, through folders without __init__.py too."""
    for part in name.split("."):
        if (home / part / "__init__.py").is_file():
            return _code_in(home / part)
        if (home / f"{part}.py").is_file():
            return {home / f"{part}.py"}
        home /= part
    return set()


def root_of(module: str) -> pathlib.Path | None:
    """Returns the outermost package that holds a loaded module, or else its file."""
    parts = module.split(".")
    for depth in range(1, len(parts) + 1):  # A namespace package has no file.
        if file := getattr(sys.modules.get(".".join(parts[:depth])), "__file__", None):
            path = pathlib.Path(file).resolve()
            if path.is_file():
                return path.parent if path.name == "__init__.py" else path
    return None


def code_in(folders: Iterable[pathlib.Path]) -> set[pathlib.Path]:
    """Returns the Python and the Lua files in some folders."""
    return set[pathlib.Path]().union(*map(_code_in, folders))


def files_of(root: pathlib.Path, lua_folders: Iterable[pathlib.Path] = ()) -> set[pathlib.Path]:
    """Returns the code of a module or package, and the code beside it that it imports.

    Installed libraries are no part of a plug-in, so an installed one has no neighbours.
    """
    home = root.parent
    found, waiting = set[pathlib.Path](), _code_in(root) if root.is_dir() else {root}
    while waiting:
        found.add(path := waiting.pop())
        if path.suffix == ".py" and not home.name.endswith("-packages"):
            for name in _imported_names(path.read_bytes()):
                waiting |= _module_at(home, name) - found
    return found | code_in(lua_folders)


def contents(home: pathlib.Path, paths: Iterable[pathlib.Path]) -> dict[str, bytes]:
    """Returns each file's bytes by its path from `home`, or by its name if it lies elsewhere."""
    paths = sorted(paths)
    if sum(path.stat().st_size for path in paths) > MAX_BYTES:
        raise InputError(f"a plug-in in {home} has more than the limit of 50 MB of code and data")
    return {
        path.relative_to(home).as_posix() if path.is_relative_to(home) else path.name: (
            path.read_bytes()
        )
        for path in paths
    }


def digest(files: Mapping[str, bytes]) -> str:
    """Line ends do not count, so a checkout on Windows is the same plug-in."""
    whole = hashlib.sha256()
    for name, content in sorted(files.items()):
        whole.update(name.encode() + hashlib.sha256(content.replace(b"\r\n", b"\n")).digest())
    return whole.hexdigest()[:16]
