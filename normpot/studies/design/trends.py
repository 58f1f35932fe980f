"""Reads the trends that a sweep names in advance."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from normpot.core.errors import InputError, brief, unknown

KEY = "trend"
_KEYS = ("parameter", "metric", "a", "b", "scale")
_SCALES = ("linear", "log")


class Trend(NamedTuple):
    """How a metric of arm `a`, less that of arm `b` if there is one, changes with a parameter."""

    parameter: str
    metric: str
    a: str
    b: str | None
    scale: str  # With "log" the slope is for each doubling of the parameter.


def _check_values(trend: Trend, values: Sequence[Any]) -> None:
    numeric = all(
        isinstance(value, int | float) and not isinstance(value, bool) and math.isfinite(value)
        for value in values
    )
    if not numeric or len(set(values)) < 2:
        raise InputError(f"{trend.parameter} must list two or more numbers, not {brief(values)}")
    if trend.scale == "log" and min(values) <= 0:
        raise InputError(f"a log scale needs every {trend.parameter} to be above 0")


def read(
    given: object,
    axes: Mapping[str, Sequence[Any]],
    arms: Sequence[str],
    default: tuple[str, str | None, str],
    metrics: Sequence[str],
) -> list[Trend]:
    """Takes a sweep's `trend`: true, a parameter's name, a table, or a list of those.

    `default` is the sweep's own effect: two arms, or one and None, and a metric.
    """
    if isinstance(given, list):
        found = (read(one, axes, arms, default, metrics) for one in given)
        return list(dict.fromkeys(trend for some in found for trend in some))
    if given is False:
        return []
    table = {} if given is True else {"parameter": given} if isinstance(given, str) else given
    if not isinstance(table, dict):
        raise InputError(f"it is a swept parameter's name or a table, not {brief(given)}")
    for key, value in table.items():
        if key not in _KEYS:
            raise unknown("key", key, _KEYS)
        if not isinstance(value, str):
            raise InputError(f"{key} must be text, not {brief(value)}")
    if "first_seed" in axes:
        raise InputError("a slope needs the same seeds at every value; do not sweep first_seed")
    if "parameter" not in table and len(axes) > 1:
        raise InputError(f"name its parameter, one of {', '.join(axes)}")
    if "b" in table and "a" not in table:
        raise InputError("b is given, so name a too")
    trend = Trend(
        parameter=table.get("parameter", next(iter(axes))),
        metric=table.get("metric", default[2]),
        a=table.get("a", default[0]),
        b=table.get("b") if "a" in table else default[1],
        scale=table.get("scale", "linear"),
    )
    for what, name, known in (
        ("swept parameter", trend.parameter, axes),
        ("metric", trend.metric, metrics),
        ("scale", trend.scale, _SCALES),
        ("arm of this sweep:", trend.a, arms),
        ("arm of this sweep:", trend.b or trend.a, arms),
    ):
        if name not in known:
            raise unknown(what, name, known)
    if trend.a == trend.b:
        raise InputError("a and b are the same arm; leave out b")
    _check_values(trend, axes[trend.parameter])
    return [trend]
