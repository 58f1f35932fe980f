"""Reads a level's settings for a twin, and refuses what the twin cannot play."""

import functools
import itertools
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from normpot.core.errors import InputError, brief
from normpot.core.institution import View
from normpot.engines.grid.geometry import Geometry

MAX_CELLS = 4096
MAX_PLAYERS = 32
MAX_SIGHT = 30  # Cells to each side.

Prefab = Mapping[str, Any]

_LOOKS = (
    *("spriteShapes", "palettes", "spriteRGBColors", "noRotates", "renderMode"),
    *("customSpriteShapes", "customPalettes", "customNoRotates"),
)


class NotOnJaxError(InputError):
    def __init__(self, what: str) -> None:
        super().__init__(f"the JAX twin cannot play {what}; use the lua engine")
        self.what = what

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.what,)


def part(prefab: Prefab, kind: str) -> Mapping[str, Any] | None:
    """Returns the arguments of a prefab's first component of this kind, if it has one."""
    found = (one.get("kwargs", {}) for one in prefab["components"] if one["component"] == kind)
    return next(found, None)


def states(prefab: Prefab) -> dict[str, Mapping[str, Any]]:
    """Returns each state's layer, sprite and groups by its name, with the initial state first."""
    manager = part(prefab, "StateManager")
    assert manager
    found = {one["state"]: one for one in manager["stateConfigs"]}
    return {manager["initialState"]: found[manager["initialState"]]} | found


def _alternatives(entry: Any) -> list[list[str]]:
    """Returns the lists of prefabs that an entry of `charPrefabMap` stands for, equally often."""
    if isinstance(entry, str):
        return [[entry]]
    inner = [_alternatives(one) for one in entry["list"]]
    if entry["type"] == "all":
        return [list(itertools.chain(*parts)) for parts in itertools.product(*inner)]
    repeats = np.lcm.reduce([len(one) for one in inner])
    return [names for one in inner for names in one * (repeats // len(one))]


class Blueprint:
    """One draw of a level's settings."""

    def __init__(self, settings: Mapping[str, Any]) -> None:
        self.settings, simulation = settings, settings["simulation"]
        self.rows: list[str] = simulation["map"].strip("\n").split("\n")
        self.prefabs: Mapping[str, Prefab] = simulation["prefabs"]
        self.scene: Prefab = simulation["scene"]
        self.objects: Sequence[Prefab] = simulation["gameObjects"]  # Avatars, and what they wear.
        self.avatars = [one for one in self.objects if part(one, "Avatar") is not None]
        self.geometry = Geometry(
            max(map(len, self.rows)), len(self.rows), settings.get("topology") == "TORUS"
        )
        # The alternatives for each kind of cell. Kind 0 is empty, as is a symbol without an entry.
        entries = {str(k): _alternatives(entry) for k, entry in simulation["charPrefabMap"].items()}
        self.kinds: list[list[list[str]]] = [[[]], *entries.values()]
        self._kind_of = {symbol: kind for kind, symbol in enumerate(entries, start=1)}

    def kind_of_cells(self, geometry: Geometry) -> np.ndarray:
        """Returns int32[N + 1], with the map at the top left of one that may be larger."""
        kinds = np.zeros((geometry.height, geometry.width), np.int32)
        for y, row in enumerate(self.rows):
            kinds[y, : len(row)] = [self._kind_of.get(symbol, 0) for symbol in row]
        return np.append(kinds, np.int32(0))

    def choices(self, geometry: Geometry) -> np.ndarray:
        """Returns int32[N + 1]: how many alternatives Lua draws each cell from."""
        return np.take([len(kind) for kind in self.kinds], self.kind_of_cells(geometry))

    def by_alternative(self, value: Callable[[list[str]], int], geometry: Geometry) -> np.ndarray:
        """Returns [A, N + 1]: the `value` of each cell's prefabs, in each of its alternatives."""
        most = max(map(len, self.kinds))
        values = [[value(kind[place % len(kind)]) for kind in self.kinds] for place in range(most)]
        return np.array(values)[:, self.kind_of_cells(geometry)]

    def in_group(self, group: str, geometry: Geometry) -> np.ndarray:
        """Returns bool[A, N + 1]."""

        def belongs(name: str) -> bool:
            return group in next(iter(states(self.prefabs[name]).values())).get("groups", ())

        return self.by_alternative(lambda names: any(map(belongs, names)), geometry)

    def code(self, codes: Mapping[str, int], prefab: str, state: str) -> int:
        """Looks a state up in a twin's `codes`, as `lua/stock/board_probe.lua` does."""
        return codes.get(f"{self.prefabs[prefab].get('name')}.{state}", codes.get(state, 0))

    @property
    def view(self) -> View:
        view = self.constant("Avatar.view")
        if view["centered"] or max(view[side] for side in View._fields[:4]) > MAX_SIGHT:
            raise NotOnJaxError(f"a centered view, or one of over {MAX_SIGHT} cells to a side")
        return View(*(view[side] for side in View._fields[:4]))

    @functools.cached_property
    def _objects(self) -> dict[str, Prefab]:
        names = (name for kind in self.kinds for names in kind for name in names)
        used = {name: self.prefabs[name] for name in names}
        avatars = {f"object {place + 1}": one for place, one in enumerate(self.objects)}
        return {"the scene": self.scene} | avatars | used

    def constant(self, name: str, default: Any = None) -> Any:
        """Returns an argument, such as `Zapper.cooldownTime`, that all such components share."""
        kind, _, key = name.partition(".")
        parts = (part(prefab, kind) for prefab in self._objects.values())
        values = [own.get(key, default) for own in parts if own is not None]
        if any(value != values[0] for value in values):
            raise NotOnJaxError(f"objects that differ in {name}")
        return values[0] if values else default

    def whole(self, name: str, low: int, high: int) -> int:
        value = self.constant(name)
        if not (value == int(value) and low <= value <= high):
            raise NotOnJaxError(f"{name}={value}, which is no whole number from {low} to {high}")
        return int(value)

    def departures(self, stock: "Blueprint", free: Collection[str]) -> Iterator[str]:
        """Names what differs from a stock level, apart from its map, its looks and the `free`."""
        for key in ("levelName", "levelDirectory", "spriteSize"):
            if self.settings.get(key) != stock.settings.get(key):
                yield f"{key}={brief(self.settings.get(key))}"
        for key in self.settings["simulation"].keys() - stock.settings["simulation"].keys():
            yield f"the setting {key}"
        for names in itertools.chain(*self.kinds):
            if names not in itertools.chain(*stock.kinds):
                yield f"a cell of {' and '.join(names)}"
        for name, prefab in self._objects.items():
            if name not in stock._objects:
                yield name
                continue
            ours, theirs = _arguments(prefab), _arguments(stock._objects[name])
            for key in sorted(ours.keys() | theirs.keys()):
                is_free = key in free or key.partition(".")[2] in _LOOKS
                if not is_free and ours.get(key) != theirs.get(key):
                    yield f"a change to {key} of {name}"

    def check_size(self) -> None:
        width, height, wraps = self.geometry
        if width * height > MAX_CELLS:
            raise NotOnJaxError(f"a map of more than {MAX_CELLS:,} cells")
        if len(self.avatars) > MAX_PLAYERS:
            raise NotOnJaxError(f"more than {MAX_PLAYERS} players")
        if wraps and min(width, height) < 11:
            raise NotOnJaxError("a torus of less than 11 cells a side")


def _arguments(prefab: Prefab) -> dict[str, Any]:
    """Returns every argument under its dotted name, and each kind of component under its own."""
    found: dict[str, list[Any]] = {}
    for one in prefab["components"]:
        found.setdefault(one["component"], []).append(True)
        for key, value in one.get("kwargs", {}).items():
            found.setdefault(f"{one['component']}.{key}", []).append(value)
    return found
