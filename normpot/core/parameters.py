"""Frozen dataclasses of parameters that check, parse and describe themselves.

A field may be a number, a bool, text, a `Literal`, a tuple or a list of those, any of them or None,
or another `Parameters`. Outside the class, a nested parameter goes by its dotted name, such as
`fine.amount`. An institution's may also be a table of numbers, whose entries go by such names too.
"""

import collections.abc
import dataclasses
import math
import types
import typing
from collections.abc import Iterator, Mapping
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from normpot.core.errors import InputError, brief, unknown
from normpot.core.numbers import literal, real_number, whole_number

WORDS = {"true": True, "on": True, "yes": True, "false": False, "off": False, "no": False}
RANGE_KEYS = ("low", "high", "log", "choices")  # In a study, they leave a setting to a search.
_NOTHING = ("none", "null")
_METHODS = (types.FunctionType, classmethod)
_SEQUENCES = (list, tuple, collections.abc.Sequence)

Needs = str | tuple[str, ...] | Mapping[str, bool | tuple[object, ...]]


def parameter(
    default: Any,
    doc: str = "",
    low: float | None = None,
    high: float | None = None,
    choices: tuple[str, ...] = (),
    needs: Needs = (),
) -> Any:
    """Declares a field of an institution, a world's config or a learner's settings.

    Args:
      default: its value unless a user sets it.
      doc: a line for `normpot list`.
      low: the least value that it may have. For a list, that holds for each item.
      high: the greatest value, likewise.
      choices: the values that a text may have.
      needs: the switches in its class without which it does nothing, so that a user who sets it in
        vain is told. In a mapping, each is True (neither off nor 0), False, or a tuple of values.

    Returns:
      The field, which stands where its default would.
    """
    names = (needs,) if isinstance(needs, str) else needs
    switches = names if isinstance(names, Mapping) else dict.fromkeys(names, True)
    metadata = {"doc": doc, "low": low, "high": high, "choices": choices, "needs": switches}
    return dataclasses.field(default=_frozen(default), metadata=metadata)


class Table(dict[str, Any]):
    """The value of a parameter that is declared as `dict[str, float]`. Nothing may change it."""

    def __hash__(self) -> int:  # type: ignore[override]
        return hash(frozenset(self.items()))


def _frozen(value: object) -> object:
    if isinstance(value, dict):
        return Table(value)
    return tuple(map(_frozen, value)) if isinstance(value, list | tuple) else value


class Field(NamedTuple):
    """A parameter as it was declared. Its annotation and values have whatever type it gives."""

    name: str
    kind: Any
    default: Any
    doc: str = ""
    low: float | None = None
    high: float | None = None
    choices: tuple[str, ...] = ()
    needs: Mapping[str, bool | tuple[object, ...]] = {}

    @property
    def is_nested(self) -> bool:
        return isinstance(self.kind, type) and issubclass(self.kind, Parameters)

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.low, self.high
        return -math.inf if low is None else low, math.inf if high is None else high

    @property
    def is_table(self) -> bool:
        return typing.get_origin(self.kind) is dict and typing.get_args(self.kind) == (str, float)

    @property
    def has_entries(self) -> bool:
        """Whether it is a table or a list of real numbers."""
        is_list = typing.get_origin(self.kind) in _SEQUENCES
        return self.is_table or (is_list and set(typing.get_args(self.kind)) <= {float, Ellipsis})


_FIELDS = "_declared_fields"  # A class keeps them, so that they go with it to another process.


def _fields(cls: type) -> dict[str, Field]:
    """Makes a class that was declared without `@dataclass` into one, and returns its fields."""
    if _FIELDS in vars(cls):
        known: dict[str, Field] = vars(cls)[_FIELDS]
        return known
    if "__dataclass_fields__" not in vars(cls):
        for base in cls.__bases__:
            if issubclass(base, Parameters):
                _fields(base)
        for name in vars(cls).get("__annotations__", {}):
            if isinstance(default := vars(cls).get(name), list | dict):
                setattr(cls, name, _frozen(default))
        dataclasses.dataclass(frozen=True, kw_only=True)(cls)
    try:
        kinds = typing.get_type_hints(cls)
    except NameError as error:
        raise InputError(f"{cls.__name__}: {error}; define that type at the top level") from None
    found = {}
    for one in dataclasses.fields(cls):
        if one.metadata.get("internal"):
            continue
        inherited = (vars(base).get(one.name) for base in cls.__mro__[1:])
        if any(isinstance(member, _METHODS) for member in inherited):
            raise InputError(f"{cls.__name__}.{one.name} would hide a method; give it another name")
        factory = one.default_factory
        default = one.default if factory is dataclasses.MISSING else _frozen(factory())
        if default is dataclasses.MISSING:
            raise InputError(f"{cls.__name__}.{one.name} has no default; give it one")
        declared = {key: one.metadata[key] for key in Field._fields if key in one.metadata}
        found[one.name] = Field(one.name, kinds[one.name], default, **declared)
    for field in found.values():
        for switch in field.needs.keys() - found.keys():
            raise InputError(
                f"{cls.__name__}.{field.name} needs an {unknown('parameter', switch, found)}"
            )
    setattr(cls, _FIELDS, found)
    return found


def _unmet(switch: str, value: object, wanted: bool | tuple[object, ...]) -> str | None:
    """Says why a switch does not have the `wanted` value. None may stand for any default."""
    if isinstance(wanted, tuple):
        return None if value in wanted else f"while {switch} is {value}"
    if value is None or bool(value) == wanted:
        return None
    off, on = ("off", "on") if isinstance(value, bool) else ("0", "given")
    return f"while {switch} is {on if value else off}"


def flattened(values: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    """Turns {"fine": {"amount": 2}} into {"fine.amount": 2}. Of two spellings the later wins."""
    flat: dict[str, Any] = {}
    for name, value in values.items():
        inner = value.as_dict() if isinstance(value, Parameters) else value
        if isinstance(inner, Mapping) and inner:
            flat |= flattened(inner, f"{prefix}{name}.")
        else:
            flat[f"{prefix}{name}"] = value
    return flat


@dataclasses.dataclass(frozen=True)
class Parameters:
    """Checks each annotated field against its type and bounds. Lists are stored as tuples."""

    # The numbers that compiled code gets as arrays, so that a sweep over them compiles once.
    TRACED: ClassVar[tuple[str, ...]] = ()

    def __new__(cls, *args: object, **kwargs: object) -> Self:
        _fields(cls)
        return super().__new__(cls)

    def __post_init__(self) -> None:
        for name, field in _fields(type(self)).items():
            object.__setattr__(self, name, _checked(field, field.kind, getattr(self, name)))
        self.check_together()

    def check_together(self) -> None:
        """Raises `InputError` if values that are each valid do not fit together."""

    def idle_parameters(self) -> dict[str, str]:
        """Returns the parameters that can have no effect, each to follow "NAME does nothing"."""
        found: dict[str, str] = {}
        for name, field in _fields(type(self)).items():
            for switch, wanted in field.needs.items():
                if reason := _unmet(switch, getattr(self, switch), wanted):
                    found.setdefault(name, reason)
            if field.is_nested:
                found |= flattened(getattr(self, name).idle_parameters(), f"{name}.")
        return found

    @classmethod
    def fields(cls) -> Iterator[Field]:
        """Yields every parameter, with nested ones under their dotted names."""
        for name, field in _fields(cls).items():
            if field.is_nested:
                defaults = field.default.as_dict()
                for inner in field.kind.fields():
                    yield inner._replace(name=f"{name}.{inner.name}", default=defaults[inner.name])
            else:
                yield field

    @classmethod
    def names(cls) -> list[str]:
        return [field.name for field in cls.fields()]

    @classmethod
    def field_of(cls, name: str) -> Field | None:
        """Returns the parameter of that name, or the table that may have such an entry."""
        fields = {field.name: field for field in cls.fields()}
        table = fields.get(name.partition(".")[0])
        return fields.get(name) or (table if table and table.is_table else None)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Builds an instance from typed values, or from text as typed on a command line."""
        fields = {field.name: field for field in cls.fields()}
        read = {}
        for name, value in values.items():
            for key, own in ({name: value} if name in fields else flattened({name: value})).items():
                if not (key in fields or cls.field_of(key)):
                    raise unknown("parameter", key, fields)
                if key not in fields:
                    read[key] = own
                elif fields[key].is_table:
                    read |= _entries(fields[key], parsed(fields[key].kind, own), read)
                else:
                    read[key] = parsed(fields[key].kind, own)
        direct = {name: value for name, value in read.items() if "." not in name}
        for name, field in _fields(cls).items():
            if field.is_nested or field.is_table:
                inner = {k.partition(".")[2]: read[k] for k in read if k.startswith(f"{name}.")}
            if field.is_table:
                direct[name] = inner
            elif field.is_nested:
                try:
                    direct[name] = field.default.replaced(inner)
                except InputError as error:
                    raise InputError(f"{name}: {error}") from None
        return cls(**direct)

    def replaced(self, changes: Mapping[str, Any]) -> Self:
        return self.of(self.as_dict() | dict(changes))

    def as_dict(self) -> dict[str, Any]:
        """Returns every value by its dotted name."""
        return flattened({name: getattr(self, name) for name in _fields(type(self))})

    def traced_names(self) -> set[str]:
        """Returns the names in `TRACED`, of this class and of its bases."""
        names = {name for kind in type(self).__mro__ for name in vars(kind).get("TRACED", ())}
        for name in sorted(names.difference(self.names())):
            raise InputError(f"TRACED has an {unknown('parameter', name, self.names())}")
        return names

    def traced_numbers(self) -> dict[str, np.ndarray]:
        """Returns those of the `traced_names` whose values are numbers or lists of them."""
        found, names = {}, self.traced_names()
        for name, value in self.as_dict().items():
            items = value if isinstance(value, tuple) else (value,)
            kinds = set(map(type, items))
            is_traced = name in names or name.partition(".")[0] in names  # It may be an entry.
            if is_traced and kinds and kinds <= {int, float}:
                whole = kinds == {int} and max(map(abs, items)) < 2**31
                found[name] = np.array(value, np.int32 if whole else np.float32)
        return found

    def changes(self) -> dict[str, Any]:
        """Returns the values that differ from the defaults."""
        defaults = flattened({field.name: field.default for field in self.fields()})
        own = Parameters.as_dict(self)  # A subclass's may have more than its fields.
        return {k: v for k, v in own.items() if k not in defaults or v != defaults[k]}


def _without_none(kind: Any) -> tuple[Any, bool]:
    """Returns the type, and whether it may also be None."""
    options = typing.get_args(kind)
    is_union = typing.get_origin(kind) in (types.UnionType, typing.Union)
    if is_union and len(options) == 2 and type(None) in options:
        return next(option for option in options if option is not type(None)), True
    return kind, False


def parsed(kind: Any, value: object) -> object:
    """Reads text as that type, where it can. What is left as text is refused by `_checked`."""
    if not isinstance(value, str):
        return value
    kind, optional = _without_none(kind)
    word = value.strip().lower()
    if optional and word in _NOTHING:
        return None
    if kind is bool:
        return WORDS.get(word, literal(value))
    if typing.get_origin(kind) is typing.Literal and value not in typing.get_args(kind):
        return literal(value)
    if typing.get_origin(kind) not in _SEQUENCES:
        return literal(value) if typing.get_origin(kind) is dict else value
    if isinstance(listed := literal(value), list | tuple):
        return listed
    items = [item.strip() for item in value.strip().strip("[]").split(",") if item.strip()]
    return [parsed(typing.get_args(kind)[0], item) for item in items]


def _checked_items(field: Field, kind: Any, value: object) -> tuple[object, ...]:
    kinds = typing.get_args(kind)
    if typing.get_origin(kind) is tuple and Ellipsis not in kinds:
        if not (isinstance(value, list | tuple) and len(value) == len(kinds)):
            items = "whole numbers, such as 5,5" if set(kinds) == {int} else "values"
            raise InputError(f"{field.name} must be {len(kinds)} {items}, not {brief(value)}")
    elif isinstance(value, list | tuple):
        kinds = kinds[:1] * len(value)
    else:
        raise InputError(f"{field.name} must be a list, such as [1, 2], not {brief(value)}")
    each = field._replace(name=f"each of {field.name}")
    return tuple(_checked(each, own, item) for own, item in zip(kinds, value, strict=True))


def _as_table(field: Field, value: object) -> Mapping[str, object]:
    if not (isinstance(value, Mapping) and all(isinstance(key, str) for key in value)):
        raise InputError(f"{field.name} must be a table of numbers by name, not {brief(value)}")
    return value


def _entries(field: Field, value: object, earlier: Mapping[str, object]) -> dict[str, object]:
    """Returns a table's entries by their dotted names. They join those that were given earlier."""
    table = _as_table(field, value)
    if not table and any(key.startswith(f"{field.name}.") for key in earlier):
        raise InputError(
            f"an empty {field.name} would leave its entries as they are; set them to 0"
        )
    return {f"{field.name}.{key}": one for key, one in table.items()}


def _checked_table(field: Field, value: object) -> Table:
    """Returns the default's entries and these, in order, so that equal tables sum theirs alike."""
    table = {**field.default, **_as_table(field, value)}
    for key in table.keys() & RANGE_KEYS:
        raise InputError(f"{field.name} cannot have an entry {key}, which would be read as a range")
    each = ((key, field._replace(name=f"{field.name}.{key}")) for key in sorted(table))
    return Table({key: _checked(entry, float, table[key]) for key, entry in each})


def _checked(field: Field, kind: Any, value: object) -> object:
    kind, optional = _without_none(kind)
    name, origin = field.name, typing.get_origin(kind)
    if value is None and optional:
        return None
    if hasattr(value, "tolist"):  # NumPy and JAX values.
        value = value.tolist()
    if kind in (int, float):
        return (whole_number if kind is int else real_number)(name, value, *field.bounds)
    if kind is bool:
        if not (isinstance(value, int) and value in (0, 1)):
            raise InputError(f"{name} must be true or false, not {brief(value)}")
        return bool(value)
    if kind is str and not isinstance(value, str):
        raise InputError(f"{name} must be text, not {brief(value)}")
    if kind is str or origin is typing.Literal:
        choices = typing.get_args(kind) or field.choices
        if choices and value not in choices:
            raise unknown(name, value, map(str, choices))
        return value
    if origin in _SEQUENCES and typing.get_args(kind):
        return _checked_items(field, kind, value)
    if field.is_table and kind is field.kind:
        return _checked_table(field, value)
    if field.is_nested:
        if isinstance(value, Mapping):
            return field.default.replaced(value)
        if not isinstance(value, kind):
            raise InputError(f"{name} must be a table of its parameters, not {brief(value)}")
        return value
    raise InputError(
        f"{name} has the type {brief(kind)}; a parameter is an int, float, bool or str, "
        "a list of one of those, such as list[int], a dict[str, float], or a class of parameters"
    )
