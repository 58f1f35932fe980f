"""Lua components as Melting Pot's settings describe them."""

from collections.abc import Sequence
from typing import Any

Prefab = dict[str, Any]

# Of STATE.PLAYERS, as `institutions/resident_observer.lua` writes them.
INSTITUTION_COLUMNS = (
    *("x", "y", "facing", "present", "zap_cooldown", "violating", "immunity", "fired", "hit"),
    *("sanctioned_by", "alpha", "beta", "c", "penalty", "reward"),
)


def component(name: str, **kwargs: Any) -> Prefab:
    return {"component": name, "kwargs": kwargs}


def named(prefab: Prefab, name: str) -> Prefab | None:
    parts: Sequence[Prefab] = prefab["components"]
    return next((part for part in parts if part["component"] == name), None)
