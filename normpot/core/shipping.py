"""Sends registered parts and tasks to other processes. Nothing here is ever stored in a file.

A plug-in that is a file or a package is imported there. A part from a script or a notebook cannot
be, so it travels by value, with all that it uses.
"""

import contextlib
import functools
import importlib
import io
import pickle
import sys
from collections.abc import Iterable
from typing import Any, NamedTuple

import cloudpickle
from etils import epy

from normpot.core import plugins, registry

with epy.lazy_imports():
    from jax._src import tree_util as jax_trees  # Nothing public says how a class was registered.

_LazyModule: Any = type(jax_trees)
_CachedFunction: Any = type(functools.cache(print))


class _Pickler(cloudpickle.Pickler):
    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, _LazyModule):
            return importlib.import_module, (value.module_name,)
        if isinstance(value, _CachedFunction) and value.__module__ in (plugins.MAIN, *_by_value()):
            return _cached, (value.__wrapped__, value.cache_parameters())
        return super().reducer_override(value)


def _cached(function: Any, parameters: dict[str, Any]) -> object:
    return functools.lru_cache(**parameters)(function)


def _by_value() -> set[str]:
    """Returns the user's modules that a script's parts use. The script may have altered them."""
    return {name for plugin in plugins.LOADED.values() for name in plugin.own_modules}


def dumps(value: object) -> bytes:
    """Returns a pickle that a process can load once it has called `load`."""
    with contextlib.ExitStack() as stack:
        for name in _by_value() - cloudpickle.list_registry_pickle_by_value():
            cloudpickle.register_pickle_by_value(module := importlib.import_module(name))
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        _Pickler(buffer := io.BytesIO()).dump(value)
    return buffer.getvalue()


class Shipment(NamedTuple):
    """A plug-in for another process."""

    plugin: plugins.Plugin
    pickled: bytes | None = None  # For a part from a script: all that it takes to register it.


def _pickled(name: str) -> bytes:
    called, entry = registry.script_parts()[name]
    known = jax_trees._registry if "jax" in sys.modules else {}
    found = plugins.definition_of(entry.part)
    pytrees = {kind: tuple(known[kind]) for kind in found.classes if kind in known}
    return dumps((called, entry, pytrees, found.imported))


def why_not_sent(names: Iterable[str]) -> str | None:
    """Names one of these plug-ins that no other process can be given, and says why."""
    for name in filter(plugins.is_in_script, names):
        try:
            _pickled(name)
        except Exception as error:
            return f"{plugins.described(name)} uses something that cannot be copied ({error})"
    return None


def packed(names: Iterable[str]) -> list[Shipment]:
    """Returns those of these plug-ins that can be sent."""
    found = []
    for name in names:
        with contextlib.suppress(Exception):  # `why_not_sent` explains it, where it matters.
            own = _pickled(name) if plugins.is_in_script(name) else None
            found.append(Shipment(plugins.LOADED[name], own))
    return found


def load(shipments: Iterable[Shipment]) -> None:
    """Registers another process's plug-ins in this one."""
    for plugin, pickled in shipments:
        if pickled is None:
            plugins.load_again(plugin)
            continue
        name, entry, pytrees, imported = pickle.loads(pickled)
        sys.modules.update(imported)
        for kind in (kind for kind in pytrees if kind not in jax_trees._registry):
            jax_trees.register_pytree_node(kind, *pytrees[kind])
        plugins.LOADED[plugin.name] = plugin._replace(is_a_copy=True, own_modules=frozenset())
        registry.add(name, entry)
