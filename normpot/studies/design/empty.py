"""Refuses a table or a list in a study file that names something and then holds nothing."""

from collections.abc import Mapping
from typing import Any

from normpot.core.errors import InputError, brief
from normpot.studies.design import trends, tuning
from normpot.studies.design.reading import tables_under
from normpot.studies.design.sweeps import TOGETHER


def _is_or_holds_an_empty_list(value: object) -> bool:
    return isinstance(value, list) and (not value or any(map(_is_or_holds_an_empty_list, value)))


def check(document: Mapping[str, Any], has_range: bool) -> None:
    """Raises `InputError` for the first empty table or list that can only be a slip.

    An empty arm is a control, and `institutions`, `sweeps` or `contrasts` may be empty to clear a
    list that is given elsewhere.

    Args:
      document: a study as it was written, which has passed the other checks.
      has_range: whether any of its settings is left to a search.
    """
    if tuning.KEY in document and not has_range:
        raise InputError(
            f"{tuning.KEY}: it is empty and no setting has a range; delete it, or give one such as "
            "fine.amount = { low = 0.5, high = 8 }"
        )
    lists = [(tuning.KEY, document.get(tuning.KEY, {}), key) for key in ("metric", "direction")]
    lists += [("contrasts", table, "metric") for table in tables_under(document, "contrasts")]
    for number, table in enumerate(tables_under(document, "sweeps"), start=1):
        lists += [(f"sweep {number}", table, key) for key in (TOGETHER, trends.KEY)]
    for place, table, key in lists:
        if _is_or_holds_an_empty_list(table.get(key)):
            raise InputError(f"{place}: {key} has an empty list; fill it in, or delete it")
    for arm, table in document["arms"].items():
        if table.get("evaluate") == {}:
            raise InputError(f"arm {brief(arm)}: evaluate is empty; fill it in, or delete it")
