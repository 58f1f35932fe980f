"""Works out what an object from a script or a notebook is made of, and a hash of that.

Such an object has no file of its own. Its definition is its compiled code, and every function,
class and value that the code uses, however indirectly. Comments, line numbers and the rest of the
script are no part of it. Installed libraries count only by their names.
"""

import contextlib
import copyreg
import dataclasses
import dis
import enum
import functools
import hashlib
import importlib
import importlib.util
import pathlib
import random
import sys
import sysconfig
import types
import typing
from collections.abc import Callable, Iterator, Mapping, MappingView
from typing import Any

import numpy as np

from normpot.core import sources
from normpot.core.parameters import Parameters

MAIN = "__main__"
_PLAIN = type(None), bool, int, float, complex, str
# What Python or normpot writes into a class by itself, or that only describes it.
_NOT_OF_A_CLASS = {
    *("__dict__", "__weakref__", "__doc__", "__module__", "__slotnames__", "__firstlineno__"),
    *("_abc_impl", "__annotate_func__", "__annotations_cache__", "_value2member_map_"),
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
      modules: the user's modules from which it has any of those. The script may have altered them.
      imported: those of the modules that one of its functions imports when it runs.
    """

    def __init__(self, root: object, is_in_a_plugin: Callable[[str], bool]) -> None:
        self.functions: set[tuple[str, str]] = set()
        self.classes: list[type] = []
        self.modules: set[str] = set()
        self.imported: dict[str, types.ModuleType] = {}
        self._is_in_a_plugin = is_in_a_plugin
        self._root_of = functools.cache(self._root_if_own)
        self._open: list[object] = []  # The objects that the walk is now inside.
        self._done: dict[int, tuple[object, bytes]] = {}  # Holding an object keeps its id taken.
        self.digest = self._hash(root).hex()[:16]

    def _root_if_own(self, module: str) -> pathlib.Path | None:
        root = _uninstalled_root(module)
        return root if root and not self._is_in_a_plugin(str(root)) else None

    def _is_own(self, module: str | None) -> bool:
        if module in sys.modules and module != MAIN:
            if not self._root_of(module):
                return False
            self.modules.add(module)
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
        if isinstance(value, set | frozenset):  # Its own order differs from process to process.
            return ["set", *sorted(map(self._hash, sorted(value, key=repr)))]
        return [type(value), *_contents(value)]

    def _of_module(self, module: types.ModuleType) -> list[object]:
        if module.__name__ == MAIN or not self._is_own(module.__name__):
            return [module.__name__, _source_of(module.__name__)]
        return [{k: v for k, v in sorted(vars(module).items()) if not k.startswith("__")}]

    def _of_code(self, code: types.CodeType) -> list[object]:
        self.functions.add((code.co_filename, code.co_qualname))
        # Constants count by their values, so that a docstring neither counts nor shifts the rest.
        body = [
            (one.opname, code.co_consts[one.arg or 0] if one.opcode in dis.hasconst else one.arg)
            for one in dis.get_instructions(code)
        ]
        arguments = code.co_argcount, code.co_kwonlyargcount, code.co_varnames
        return [body, code.co_names, code.co_exceptiontable, *arguments]

    def _imports_of(self, function: types.FunctionType) -> dict[str, types.ModuleType]:
        """Imports the user's modules that a function would import when it runs."""
        found = {}
        for name in _imported_names(function.__code__):
            with contextlib.suppress(Exception):  # The function itself will meet that error.
                name = importlib.util.resolve_name(name, function.__globals__.get("__package__"))
                spec = importlib.util.find_spec(top := name.partition(".")[0])
                place = spec and (spec.origin or next(iter(spec.submodule_search_locations or ())))
                if top != "normpot" and place and not _is_installed(pathlib.Path(place)):
                    found[name] = importlib.import_module(name)
        self.imported |= {name: one for name, one in found.items() if self._is_own(name)}
        return found

    def _of_function(self, function: types.FunctionType) -> list[object]:
        cells = [list(_cell_contents(cell)) for cell in function.__closure__ or ()]
        bound = [cells, function.__defaults__, function.__kwdefaults__, vars(function)]
        code, names = function.__code__, function.__globals__
        if not self._is_own(module := names.get("__name__")):  # A library has made it.
            return [module, code.co_qualname, _source_of(str(module)), *bound]
        used = {name: names[name] for name in _global_names(code) if name in names}
        return [code, used, self._imports_of(function), *bound]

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
    if isinstance(value, enum.Enum):
        return [value.name, value.value]
    if isinstance(value, typing.ForwardRef):
        return [value.__forward_arg__]
    if isinstance(value, MappingView):
        return list(value)  # type: ignore[call-overload, no-any-return]
    if value is random.random.__self__ or value is np.random.rand.__self__:  # type: ignore[attr-defined]
        return []  # A library's shared generator starts anywhere.
    kind = type(value)
    is_ours = isinstance(value, Parameters) or kind.__module__.startswith("normpot.")
    if is_ours and dataclasses.is_dataclass(value):  # Its other attributes are caches.
        return [getattr(value, field.name, None) for field in dataclasses.fields(value)]
    if kind.__name__ in ("PjitFunction", "_lru_cache_wrapper"):  # They only make it faster.
        return [value.__wrapped__]
    try:
        reducer = copyreg.dispatch_table.get(kind)
        reduced = reducer(value) if reducer else value.__reduce_ex__(4)
    except Exception:  # It is no data, but something like a lock or an open file.
        return []
    if isinstance(reduced, str):
        return [reduced]
    parts = [list(one) if isinstance(one, Iterator) else one for one in reduced]
    if len(parts) > 2 and isinstance(parts[2], dict):  # Its attributes.
        cached = {
            k
            for k in parts[2]
            if isinstance(getattr(kind, str(k), None), functools.cached_property)
        }
        parts[2] = {k: v for k, v in parts[2].items() if k not in cached} or None
    return parts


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


def _imported_names(code: types.CodeType) -> Iterator[str]:
    """Yields what its import statements name, with the dots of a relative one."""
    steps = [one for one in dis.get_instructions(code) if one.opname != "EXTENDED_ARG"]
    for level, names, step in zip(steps, steps[1:], steps[2:], strict=False):
        if step.opname == "IMPORT_NAME":
            yield (module := "." * level.argval + step.argval)
            yield from (f"{module}{'.' * bool(step.argval)}{name}" for name in names.argval or ())
    for inner in code.co_consts:
        if isinstance(inner, types.CodeType):
            yield from _imported_names(inner)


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


def _is_installed(path: pathlib.Path) -> bool:
    """Returns whether a module's file is that of a library. A built-in one has a word instead."""
    standard = pathlib.Path(sysconfig.get_path("stdlib")).resolve()
    is_in_a_package = any(part.endswith("-packages") for part in path.parts)
    return is_in_a_package or not path.exists() or path.resolve().is_relative_to(standard)


def _uninstalled_root(module: str) -> pathlib.Path | None:
    """Returns the file or the package of a module, unless that is a library or normpot."""
    root = None if module.partition(".")[0] in (MAIN, "normpot") else sources.root_of(module)
    return None if root is None or _is_installed(root) else root


def _source_of(module: str) -> Mapping[str, str]:
    """Returns the hash of the files of a plug-in's module, or nothing for a library's."""
    if not (root := _uninstalled_root(module)):
        return {}
    return {root.name: sources.digest(sources.contents(root.parent, sources.files_of(root)))}
