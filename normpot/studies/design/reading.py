"""Turns a preset's name, a file or a dictionary into a study's text and its TOML."""

import os
import pathlib
import tomllib
from collections.abc import Mapping
from typing import Any, cast

import tomli_w

from normpot.core import governance, numbers
from normpot.core.errors import InputError, brief, unknown, within
from normpot.core.institution import Institution
from normpot.core.parameters import Parameters
from normpot.core.population import Member
from normpot.studies.design import presets, toml_hints

MAX_BYTES = 1_000_000
FROM_PYTHON = "the study"

Source = str | os.PathLike[str] | Mapping[str, Any]


def as_table(value: Any) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise InputError(f"must be a table of keys and values, not {brief(value)}")
    return value


def tables_under(document: Mapping[str, Any], key: str) -> list[dict[str, Any]]:
    """Returns a list of tables, such as a study's `sweeps`.

    Args:
      document: a study.
      key: the list's name. A single table under it counts as a list of one.

    Returns:
      The document's own tables, or none if it lacks the key.
    """
    found = document.get(key, [])
    with within(key):
        return [as_table(entry) for entry in (found if isinstance(found, list) else [found])]


def _read(path: pathlib.Path) -> str:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError("it is larger than the limit for a study file, 1 MB")
        return content.decode("utf-8-sig")
    except OSError as error:
        raise InputError(f"cannot read it ({error.strerror})") from None
    except UnicodeDecodeError:
        raise InputError("it is not UTF-8 text; save it as UTF-8") from None


def parsed(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text, parse_float=numbers.decimal)
    except (ValueError, RecursionError) as error:
        raise InputError(f"it is not valid TOML: {toml_hints.explained(text, error)}") from None


def _plain(value: object) -> object:
    """Returns what TOML can hold, for the values that people put into a dictionary."""
    if isinstance(value, Institution):
        raise InputError(
            "a sweep lists institutions by name; sweep a parameter such as fine.amount"
        )
    if isinstance(value, Member):
        return value.name
    if isinstance(value, Parameters):
        value = value.as_dict()
    if isinstance(value, Mapping):
        listed = value.get(governance.KEY)
        items = listed if isinstance(listed, list | tuple) else [listed]
        if any(isinstance(one, Institution) for one in items):
            changed = governance.Governance.of({governance.KEY: items}).changes()
            value = {**changed, **value, governance.KEY: changed[governance.KEY]}
        return {str(key): _plain(inner) for key, inner in value.items()}
    if hasattr(value, "tolist"):  # NumPy's arrays and numbers.
        value = value.tolist()
    if isinstance(value, list | tuple | range):
        return [_plain(inner) for inner in value]
    if value is None or isinstance(value, os.PathLike):
        return "none" if value is None else os.fspath(value)
    return value


def as_text(document: Mapping[str, Any]) -> str:
    try:
        return tomli_w.dumps(cast(dict[str, Any], _plain(document)))
    except TypeError as error:
        raise InputError(f"{error}; name a part of your own as you registered it") from None


def read(source: Source) -> tuple[str, str, dict[str, Any]]:
    """Returns a name for messages, the text, and its content, without checking what it says."""
    if isinstance(source, Mapping):
        with within(FROM_PYTHON):
            return FROM_PYTHON, (text := as_text(source)), parsed(text)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a study is a preset's name, a path or a dictionary, not {brief(source)}")
    source = os.fspath(source)
    path = presets.PATHS.get(source, pathlib.Path(source))
    if not os.path.exists(path):
        raise InputError(
            f"{unknown('preset', source, presets.PATHS)} (there is no such file either)"
        )
    with within(source):
        return source, (text := _read(path)), parsed(text)
