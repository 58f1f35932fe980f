"""A sweep's axes, its points, and the names of its cells."""

import itertools
import math
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

from normpot.core.errors import InputError, brief, unknown
from normpot.core.keys import fingerprint
from normpot.studies.design.contrasts import Contrast
from normpot.studies.design.trends import Trend

TOGETHER = "together"


def spelled(value: Any) -> str:
    """Writes a value as a study file would."""
    if isinstance(value, dict):
        value = "{" + ", ".join(f"{key} = {spelled(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list | tuple):
        value = f"[{', '.join(map(spelled, value))}]"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    text = str(value).lower() if isinstance(value, bool) else " ".join(str(value).split())
    return text if len(text) <= 40 else f"{text[:20]}…{fingerprint(text)[:6]}"


def spelled_settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={spelled(value)}" for key, value in settings.items())


def cell_name(arm: str, point: Mapping[str, Any]) -> str:
    return f"{arm} ({spelled_settings(point)})"


def _axes(together: object, values: Mapping[str, list[Any]]) -> list[tuple[str, ...]]:
    """Takes true for all parameters, a list of some, or several such lists."""
    groups: Any = [list(values)] * together if isinstance(together, bool) else together
    if isinstance(groups, list) and groups and not isinstance(groups[0], list):
        groups = [groups]
    if not (isinstance(groups, list) and all(isinstance(one, list) for one in groups)):
        raise InputError(f"{TOGETHER} is true or a list of swept parameters, not {brief(together)}")
    joined: dict[str, tuple[str, ...]] = {}
    for group in groups:
        for key in group:
            if not isinstance(key, str) or key not in values:
                raise unknown("swept parameter", key, values)
            if key in joined:
                raise InputError(f"{TOGETHER} lists {key} twice")
            if len(values[key]) != len(values[group[0]]):
                raise InputError(f"{group[0]} and {key} move together, so give them as many values")
            joined[key] = tuple(group)
    return list(dict.fromkeys(joined.get(key, (key,)) for key in values))


class Sweep(NamedTuple):
    values: dict[str, list[Any]]  # Of each swept parameter.
    axes: list[tuple[str, ...]]  # Each with the parameters that move along it.
    arms: list[str]
    trends: tuple[Trend, ...] = ()

    @classmethod
    def of(cls, table: Mapping[str, Any], together: object, arms: Mapping[str, Any]) -> Self:
        """Checks a sweep's table against the study's `arms` and their settings."""
        chosen = table.get("arms", list(arms))
        if not isinstance(chosen, list) or not chosen:
            raise InputError(f"arms must be a list of the arms' names, not {brief(chosen)}")
        for arm in chosen:
            if not isinstance(arm, str) or arm not in arms:
                raise unknown("arm", arm, arms)
        values = {key: own for key, own in table.items() if key != "arms" and isinstance(own, list)}
        if not values:
            raise InputError(
                "nothing is swept; give a parameter a list, such as enforcement = [0, 1]"
            )
        sweep = cls(values, _axes(together, values), list(dict.fromkeys(chosen)))
        for axis, labels in sweep.labels.items():
            if not labels or len(set(labels)) < len(labels):
                raise InputError(f"{axis} must list one or more different values")
        for key in table:
            if any(arms[arm].get(key) != arms[chosen[0]].get(key) for arm in chosen):
                raise InputError(f"it sets {key}, in which its arms differ; sweep each arm apart")
        return sweep

    def _along(self, axis: tuple[str, ...]) -> list[dict[str, Any]]:
        steps = zip(*(self.values[key] for key in axis), strict=True)
        return [dict(zip(axis, step, strict=True)) for step in steps]

    @property
    def size(self) -> int:
        return math.prod(len(self.values[axis[0]]) for axis in self.axes)

    @property
    def points(self) -> list[dict[str, Any]]:
        grid = itertools.product(*map(self._along, self.axes))
        return [{key: part[key] for part in parts for key in part} for parts in grid]

    def place(self, point: Mapping[str, Any]) -> dict[str, str]:
        """Returns a point's label on each axis. Parameters that move together may share a value."""
        return {
            " & ".join(axis): " & ".join(dict.fromkeys(spelled(point[key]) for key in axis))
            for axis in self.axes
            if axis[0] in point
        }

    @property
    def labels(self) -> dict[str, list[str]]:
        """Those along each axis."""
        names = {" & ".join(axis): axis for axis in self.axes}
        return {
            name: [self.place(step)[name] for step in self._along(axis)]
            for name, axis in names.items()
        }

    def effect(self, primary: Contrast) -> Contrast | None:
        """It is the primary contrast, or else that metric between the first two arms."""
        if set(primary[:2]) <= set(self.arms):
            return primary
        a, *others = self.arms
        return Contrast(a, others[0], primary.metric) if others else None
