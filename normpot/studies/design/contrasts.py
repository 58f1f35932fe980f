"""The contrasts that a study file names, and their margins."""

import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from normpot.core.errors import InputError, unknown, within
from normpot.core.numbers import real_number
from normpot.core.world import World
from normpot.evaluation import governed
from normpot.studies.design import quantities
from normpot.studies.design.settings import Cell


class Contrast(NamedTuple):
    a: str
    b: str
    metric: str


def check_recorded(
    metrics: list[str], pair: list[Cell], cells: Mapping[str, Cell], world: World
) -> None:
    """Refuses a contrast of an institution's record with an arm that lacks the institution."""
    owners = {
        k: v for cell in cells.values() for k, v in governed.records(world, cell.config).items()
    }
    for name, cell in itertools.product(
        (quantities.source(world.measures, m) for m in metrics), pair
    ):
        if name in owners and name not in governed.records(world, cell.config):
            raise InputError(
                f"{cell.name} has no {name}, which {owners[name]} records; give it that "
                "institution with no effect, such as an amount of 0"
            )


def _of_table(table: dict[str, Any], cells: Mapping[str, Cell], world: World) -> list[Contrast]:
    for key in table:
        if key not in (known_keys := (*Contrast._fields, "margin")):
            raise unknown("key", key, known_keys)
    for key in Contrast._fields:
        if key not in table:
            raise InputError(f"{key} is missing; name the arms a and b, and the metric")
    for key in ("a", "b"):
        if not isinstance(table[key], str) or table[key] not in cells:
            raise unknown("arm", table[key], cells)
    if table["a"] == table["b"]:
        raise InputError("a and b are the same arm; name two")
    metrics = table["metric"] if isinstance(table["metric"], list) else [table["metric"]]
    for metric in metrics:
        if metric not in (known := list(world.measures.study_metrics)):
            problem = unknown("metric", metric, known)
            raise InputError(f"{problem} (see `normpot list {world.name}`)")
    check_recorded(metrics, [cells[table[key]] for key in ("a", "b")], cells, world)
    return [Contrast(table["a"], table["b"], metric) for metric in metrics]


def _margins(table: Mapping[str, Any], contrasts: list[Contrast]) -> dict[Contrast, float]:
    if "margin" not in table:
        return {}
    given = table["margin"] if isinstance(table["margin"], list) else [table["margin"]]
    if len(given) != len(contrasts):
        raise InputError(
            f"margin is in the units of one metric, so give {len(contrasts)}, one for each"
        )
    margins = [real_number("margin", one, -math.inf, math.inf) for one in given]
    if min(margins, default=1) <= 0:
        raise InputError("margin must be above 0: it is the least difference that would matter")
    return dict(zip(contrasts, margins, strict=True))


def read(
    first: dict[str, Any], tables: Sequence[dict[str, Any]], cells: Mapping[str, Cell], world: World
) -> tuple[Contrast, list[Contrast], dict[Contrast, float]]:
    """Returns the primary contrast, the secondary ones, and the margins of those that have one."""
    with within("primary"):
        found = _of_table(first, cells, world)
        if len(found) != 1:
            raise InputError("there is one primary metric; put others under [[contrasts]]")
        margins = _margins(first, found)
    with within("contrasts"):
        for table in tables:
            found += (own := _of_table(table, cells, world))
            for contrast, margin in _margins(table, own).items():
                if margins.setdefault(contrast, margin) != margin:
                    raise InputError(f"one contrast of {contrast.metric} has two margins; keep one")
    primary, *secondary = dict.fromkeys(found)
    return primary, secondary, margins
