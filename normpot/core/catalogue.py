"""The institutions and rules, by name.

Ours need JAX, so `register_all` in `worlds/library.py` registers them when one is first sought.
"""

from collections.abc import Callable, Iterable
from typing import Any

from normpot.core import plugins
from normpot.core.errors import InputError, unknown
from normpot.core.institution import Institution, Rule, default_name

REGISTERED: dict[tuple[str, str], Any] = {}  # By kind and name. The registry keeps it.
_unregistered: dict[str, type[Institution]] = {}  # Those that were only ever given as objects.
_loaders: list[Callable[[], object]] = []


def add_loader(loader: Callable[[], object]) -> None:
    _loaders.append(loader)


def load() -> None:
    while _loaders:
        _loaders.pop()()


def _of_kind(wanted: str) -> dict[str, Any]:
    load()
    plugins.load_installed()
    return {name: part for (kind, name), part in REGISTERED.items() if kind == wanted}


def institutions() -> dict[str, type[Institution]]:
    return _of_kind("institution")


def rules() -> dict[str, Rule]:
    return _of_kind("rule")


def find(name: str) -> type[Institution] | None:
    return institutions().get(name) or _unregistered.get(name)


def institution(name: str) -> type[Institution]:
    if kind := find(name):
        return kind
    raise InputError(f"{unknown('institution', name, institutions())} ({plugins.ADVICE})")


def check_registered(names: Iterable[str]) -> None:
    """Other processes and stored files can find an institution only by its registered name."""
    for name in names:
        if name not in institutions():
            raise InputError(f'a study needs {name} registered: @normpot.register("{name}")')


def name_of(kind: type[Institution]) -> str:
    """A class that was not registered goes by its own name, in this process alone."""
    registered = institutions()
    if name := next((name for name, one in registered.items() if one is kind), None):
        return name
    name = default_name(kind)
    while name in registered:
        name = f"own_{name}"
    _unregistered[name] = kind
    return name
