"""Merges what a suite gives at its top with the tables of one of its studies."""

from collections.abc import Collection, Mapping
from typing import Any

from normpot.core.parameters import flattened
from normpot.studies.design import ranges

_EVALUATE = "evaluate"


def _displaces(own: str, shared: str, known: Collection[str]) -> bool:
    """Returns whether a study's dotted key cannot stand beside another one of the suite's."""
    if own.startswith(f"{shared}.") or shared.startswith(f"{own}."):  # A value against a table.
        return True
    setting = ranges.setting_of(own, known)
    return (
        setting is not None
        and setting == ranges.setting_of(shared, known)
        and own.endswith(".choices") != shared.endswith(".choices")
    )


def _settings(
    shared: Mapping[str, Any], own: Mapping[str, Any], known: Collection[str]
) -> dict[str, Any]:
    """Merges two tables of settings into one with dotted keys. `evaluate` stays a table."""
    base = flattened(shared)
    added = {
        key: value
        for key, value in flattened(own).items()
        if not (value == {} and any(other.startswith(f"{key}.") for other in base))
    }
    kept = {
        key: value
        for key, value in base.items()
        if not any(_displaces(other, key, known) for other in added)
    }
    found: dict[str, Any] = {}
    for key, value in (kept | added).items():
        table, _, inner = key.partition(".")
        if table == _EVALUATE and inner:
            found.setdefault(table, {})[inner] = value
        else:
            found[key] = value
    return found


def _metric(document: Mapping[str, Any], *tables: str) -> object:
    """Returns the metric that the first of these tables names, or None if none names one."""
    for table in (document.get(name) for name in tables):
        if isinstance(table, dict) and "metric" in table:
            return table["metric"]
    return None


def _is_the_same(before: object, after: object) -> bool:
    """Returns whether a study keeps the suite's metric, or supplies one where it has none."""
    return before is None or after in (before, [before]) or before == [after]


def merged(
    shared: Mapping[str, Any], own: Mapping[str, Any], known: Collection[str]
) -> dict[str, Any]:
    """Returns one study of a suite as a document of its own.

    Tables merge at every depth, and the study's value wins. Lists are replaced, as are `sweeps` and
    `contrasts`. A number, a range and `choices` replace each other. A `margin` or a `direction`
    belongs to its metric, so a study that names another metric does not inherit it. A study
    without a range does not inherit `tune`.

    Args:
      shared: what the suite gives at its top.
      own: the study's table.
      known: the settings' dotted names, which tell a setting such as `price.low` from a range.

    Returns:
      The merged document. What is no table where one is needed is left for the study's checks.
    """
    whole = {**shared, **own}
    both = {key for key in own if isinstance(own[key], dict) and isinstance(shared.get(key), dict)}
    if "set" in both:
        whole["set"] = _settings(shared["set"], own["set"], known)
    if "arms" in both:  # An arm's name may hold a dot, so names are never flattened.
        whole["arms"] = shared["arms"] | own["arms"]
        for arm, values in own["arms"].items():
            if isinstance(values, dict) and isinstance(before := shared["arms"].get(arm), dict):
                whole["arms"][arm] = _settings(before, values, known)
    for table in both & {"primary", "tune"}:
        whole[table] = shared[table] | own[table]
    # A tuning that names no metric has the primary contrast's.
    for tables, tied in ((["primary"], "margin"), (["tune", "primary"], "direction")):
        merged_table, own_table = whole.get(tables[0]), own.get(tables[0], {})
        is_inherited = isinstance(merged_table, dict) and tied not in own_table
        if is_inherited and not _is_the_same(_metric(shared, *tables), _metric(whole, *tables)):
            whole[tables[0]] = {k: v for k, v in whole[tables[0]].items() if k != tied}
    if "tune" not in own and not _has_range(whole, known):
        whole.pop("tune", None)
    return whole


def _has_range(document: Mapping[str, Any], known: Collection[str]) -> bool:
    """Returns whether a study's `set` or one of its arms gives a setting a range."""
    arms = document.get("arms")
    tables = [document.get("set"), *(arms.values() if isinstance(arms, dict) else ())]
    keys = (key for table in tables if isinstance(table, dict) for key in flattened(table))
    return any(ranges.setting_of(key, known) for key in keys)
