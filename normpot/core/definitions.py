"""Works out what an object from a script or a notebook is made of, and a hash of that.

Such an object has no file of its own. Its definition is its compiled code, and every function,
class and value that the code uses, however indirectly. Comments, line numbers and the rest of the
script are no part of it. Installed libraries count only by their names.
"""

import dataclasses
import dis
import functools
import hashlib
import inspect
import pathlib
import sys
import sysconfig
import types
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from normpot.core import sources
from normpot.core.parameters import Parameters

MAIN = "__main__"
_PLAIN = type(None), bool, int, float, complex, str
# What Python or normpot writes into a class by itself, or that only describes it.
_NOT_OF_A_CLASS = {
    *("__dict__", "__weakref__", "__doc__", "__module__", "__slotnames__", "__firstlineno__"),
    *("_abc_impl", "__annotate_func__", "__annotations_cache__"),
}


class Definition:
    """What an object is made of.

    Args:
      root: the object.
      is_in_a_plugin: takes a file's name. A plug-in's code is known by its files.

    Attributes:
      digest: a hash that changes with anything that can change the object's behaviour.
      functions: the file and the qualified name of each of the user's functions in it.
      classes: the user's classes in it.
      neighbours: the modules beside the script from which it has any of those.
    """

    def __init__(self, root: object, is_in_a_plugin: Callable[[str], bool]) -> None:
        self.functions: set[tuple[str, str]] = set()
        self.classes: list[type] = []
        self.neighbours: set[str] = set()
        self._is_neighbour = functools.cache(lambda name: _is_beside(name, is_in_a_plugin))
        self._open: list[object] = []  # The objects that the walk is now inside.
        self._done: dict[int, tuple[object, bytes]] = {}  # Holding an object keeps its id taken.
        self.digest = self._hash(root).hex()[:16]

    def _is_own(self, module: str | None) -> bool:
        if module in sys.modules and module != MAIN:
            if not self._is_neighbour(module):
                return False
            self.neighbours.add(module)
        return True

    def _hash(self, value: object) -> bytes:
        if type(value) in _PLAIN:
            return hashlib.sha256(ascii(value).encode()).digest()
        if isinstance(value, bytes | bytearray):
            return hashlib.sha256(b"bytes" + value).digest()
        if id(value) in self._done:
            return self._done[id(value)][1]
        for depth, outer in enumerate(reversed(self._open)):
            if outer is value:
                return self._hash(f"the object {depth} levels further out")
        self._open.append(value)
        found = hashlib.sha256(b"".join(map(self._hash, self._parts(value)))).digest()
        self._open.pop()
        self._done[id(value)] = value, found
        return found

    def _parts(self, value: Any) -> list[object]:
        if isinstance(value, types.ModuleType):
            return self._of_module(value)
        if isinstance(value, types.CodeType):
            return self._of_code(value)
        if _is_importable(value) and not self._is_own(value.__module__):
            return [value.__module__, _name_of(value), _source_of(value.__module__)]
        if isinstance(value, types.FunctionType):
            return self._of_function(value)
        if isinstance(value, type):
            return self._of_class(value)
        if type(value) in (list, tuple):
            return [type(value).__name__, *value]
        if type(value) in (dict, types.MappingProxyType):
            return ["dict", *(one for item in value.items() for one in item)]
        if isinstance(value, set | frozenset):
            return ["set", *sorted(map(self._hash, value))]
        return [type(value), *_contents(value)]

    def _of_module(self, module: types.ModuleType) -> list[object]:
        if module.__name__ == MAIN or not self._is_own(module.__name__):
            return [module.__name__, _source_of(module.__name__)]
        return [{k: v for k, v in sorted(vars(module).items()) if not k.startswith("__")}]

    def _of_code(self, code: types.CodeType) -> list[object]:
        self.functions.add((code.co_filename, code.co_qualname))
        imported = [one.argval for one in dis.get_instructions(code) if one.opname == "IMPORT_NAME"]
        beside = sources.modules_in(_home(), imported)
        arguments = code.co_argcount, code.co_kwonlyargcount, code.co_varnames
        body = code.co_code, code.co_consts, code.co_names, code.co_exceptiontable
        return [*body, *arguments, sources.digest(sources.contents(_home(), beside))]

    def _of_function(self, function: types.FunctionType) -> list[object]:
        cells = [list(_cell_contents(cell)) for cell in function.__closure__ or ()]
        bound = [cells, function.__defaults__, function.__kwdefaults__, vars(function)]
        code, names = function.__code__, function.__globals__
        if not self._is_own(module := names.get("__name__")):  # A library has made it.
            return [module, code.co_qualname, _source_of(str(module)), *bound]
        used = {name: names[name] for name in _global_names(code) if name in names}
        return [code, used, *bound]

    def _of_class(self, kind: type) -> list[object]:
        if not kind.__flags__ & 512:  # It is written in C.
            return [kind.__module__, kind.__qualname__]
        if issubclass(kind, Parameters):
            kind.names()  # On its first use it becomes a dataclass, which adds to it.
        self.classes.append(kind)
        own = {k: v for k, v in sorted(vars(kind).items()) if k not in _NOT_OF_A_CLASS}
        return [kind.__name__, kind.__bases__, own]


def _contents(value: Any) -> list[object]:
    """Returns what an object that is neither code nor a plain container holds."""
    if isinstance(value, pathlib.PurePath):  # A project may move.
        return [str(value.relative_to(_home()) if value.is_relative_to(_home()) else value)]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, functools.cached_property):
        return [value.func]
    if isinstance(value, staticmethod | classmethod):
        return [value.__func__]
    if dataclasses.is_dataclass(value):  # Its other attributes are caches.
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    if wrapped := inspect.getattr_static(value, "__wrapped__", None):  # As by `jax.jit`.
        return [wrapped]
    try:
        reduced = value.__reduce_ex__(4)
    except Exception:  # It is no data, but something like a lock or an open file.
        return []
    if isinstance(reduced, str):
        return [reduced]
    return [list(one) if isinstance(one, Iterator) else one for one in reduced]


def _cell_contents(cell: types.CellType) -> Iterator[object]:
    try:
        yield cell.cell_contents
    except ValueError:  # It is empty.
        return


def _global_names(code: types.CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield instruction.argval
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _global_names(inner)


def _name_of(value: object) -> str:
    return str(getattr(value, "__qualname__", None) or getattr(value, "__name__", ""))


def _is_importable(value: object) -> bool:
    """Returns whether it is a function or a class that its module has under its own name."""
    if not callable(value):
        return False
    found: object = sys.modules.get(str(getattr(value, "__module__", "")))
    for name in _name_of(value).split("."):
        found = getattr(found, name, None)
    return found is value


def _home() -> pathlib.Path:
    """Returns the script's folder, or a notebook's working folder."""
    script = getattr(sys.modules.get(MAIN), "__file__", None)
    return pathlib.Path(script).resolve().parent if script else pathlib.Path.cwd()


def _uninstalled_root(module: str) -> pathlib.Path | None:
    """Returns the file or the package of a module, unless that is a library or normpot."""
    root = None if module.partition(".")[0] in (MAIN, "normpot") else sources.root_of(module)
    if root is None or root.is_relative_to(pathlib.Path(sysconfig.get_path("stdlib")).resolve()):
        return None
    return None if any(part.endswith("-packages") for part in root.parts) else root


def _is_beside(module: str, is_in_a_plugin: Callable[[str], bool]) -> bool:
    root = _uninstalled_root(module)
    return bool(root and root.is_relative_to(_home()) and not is_in_a_plugin(str(root)))


def _source_of(module: str) -> Mapping[str, str]:
    """Returns the hash of the files of a user's module that lies elsewhere, or of a plug-in's."""
    if not (root := _uninstalled_root(module)):
        return {}
    return {root.name: sources.digest(sources.contents(root.parent, sources.files_of(root)))}
