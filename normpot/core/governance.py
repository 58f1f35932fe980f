"""The institutions in force in a world, and their parameters as dotted keys and back.

institutions = ["fine", "tax"]
fine.amount = 2
"""

import dataclasses
import re
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from normpot.core import catalogue, key_baseline, plugins
from normpot.core.environment import Array
from normpot.core.errors import InputError, brief, unknown
from normpot.core.institution import Institution
from normpot.core.parameters import Field, flattened, parsed

KEY = "institutions"
BLANK_OBSERVATIONS, EXTRA_ACTIONS = "blank_observations", "extra_actions"
MASKED_ACTIONS = "masked_actions"
PADDING = BLANK_OBSERVATIONS, EXTRA_ACTIONS, MASKED_ACTIONS
LISTS = KEY, *PADDING
MAX_INSTITUTIONS = 32
# A fact: the first institution to give NaN or infinity, from 1; or 0. Below 0 it is in its state.
# Above `MAX_INSTITUTIONS` it is a `setting_fault`.
NOT_FINITE = "not_finite"
ACCOUNTS = "accounts"  # A fact, float[payers, 2]: what players gained and lost by each institution.
_REPEAT = re.compile(r"(.+)_([2-9]|[1-3]\d)")
_BLANK = re.compile(r"([^:]+):((?:\d{1,4}x)*\d{1,4})?")


def setting_fault(setter: int, place: int, undeclared: bool) -> int:
    """Returns the value of the fact `NOT_FINITE` for a value that `settings` must not give.

    Args:
      setter: the place of the institution that gave it, from 0.
      place: that of the key among the sorted keys of all institutions' traced numbers.
      undeclared: true if `settable` does not list the value; false if it is out of range.

    Returns:
      A code that `Governance.check_finite` puts into words.
    """
    return 1 + setter + MAX_INSTITUTIONS * (1 + 2 * place + undeclared)


def labels(names: Sequence[str]) -> list[str]:
    """Returns the institutions' names with `_2` after a second of one kind, and so on."""
    counts = [names[: place + 1].count(name) for place, name in enumerate(names)]
    return [name if k == 1 else f"{name}_{k}" for name, k in zip(names, counts, strict=True)]


def _kind_of(label: str) -> type[Institution] | None:
    repeat = _REPEAT.fullmatch(label)
    return catalogue.find(label) or (catalogue.find(repeat[1]) if repeat else None)


def owns(key: str) -> bool:
    """Says whether a key that is not a world's own is about institutions."""
    label, dot, _ = key.partition(".")
    return key in LISTS or bool(dot and _kind_of(label))


def field_of(key: str) -> Field | None:
    """Returns the parameter of an institution that a dotted key names, if there is one."""
    label, _, name = key.partition(".")
    kind = _kind_of(label) if name else None
    return kind.field_of(name) if kind else None


def check_names(values: Mapping[str, Any]) -> None:
    """Names an unknown institution before its parameters are taken for mistakes."""
    for name in spelled_out(values).get(KEY, ()):
        catalogue.institution(name)


def known_keys() -> list[str]:
    kinds = catalogue.institutions().items()
    return [KEY, *(f"{name}.{key}" for name, kind in kinds for key in kind.names())]


def _listed(given: object) -> Sequence[object]:
    if given is None or (isinstance(given, str) and given.strip().lower() in ("none", "null")):
        return ()
    items = parsed(tuple[str, ...], given)
    return items if isinstance(items, list | tuple) else [items]


def spelled_out(values: Mapping[str, Any]) -> dict[str, Any]:
    """Gives `institutions` as a tuple of names, and the parameters of its objects as keys."""
    if KEY not in values:
        return dict(values)
    items = [
        item() if isinstance(item, type) and issubclass(item, Institution) else item
        for item in _listed(values[KEY])
    ]
    if len(items) > MAX_INSTITUTIONS:
        raise InputError(f"there are over {MAX_INSTITUTIONS} institutions; use fewer")
    names = []
    for item in items:
        if not isinstance(item, str | Institution):
            raise InputError(f"institutions must be names or Institutions, not {brief(item)}")
        names.append(item if isinstance(item, str) else catalogue.name_of(type(item)))
    kinds = {
        type(item): name
        for item, name in zip(items, names, strict=True)
        if not isinstance(item, str)
    }
    if len(set(kinds.values())) < len(kinds):
        raise InputError(
            "two different institutions have classes of one name; rename or register them"
        )
    objects = dict(zip(labels(names), items, strict=True))
    own = flattened({label: one for label, one in objects.items() if not isinstance(one, str)})
    return {key: own[key] for key in own if "." in key} | dict(values) | {KEY: tuple(names)}


def _made(label: str, kind: type[Institution], values: Mapping[str, Any]) -> Institution:
    prefix = f"{label}."
    for key in values:
        if key.startswith(prefix) and not kind.field_of(key.removeprefix(prefix)):
            raise unknown("parameter", key, [prefix + name for name in kind.names()])
    try:
        return kind.of({k.removeprefix(prefix): values[k] for k in values if k.startswith(prefix)})
    except InputError as error:
        raise type(error)(f"{label}: {error}") from None


def _blank(text: object) -> tuple[str, tuple[int, ...]]:
    if not (found := _BLANK.fullmatch(str(text))):
        raise InputError(f"each of {BLANK_OBSERVATIONS} is like MARKS:11x11, not {brief(text)}")
    return found[1], tuple(map(int, found[2].split("x"))) if found[2] else ()


def absent(values: Mapping[str, Any]) -> list[str]:
    """Returns the keys among `owns` that belong to an institution which `values` do not list."""
    listed = labels(spelled_out(values).get(KEY, ()))
    found = [key for key in values if "." in key and key.partition(".")[0] not in listed]
    for label in dict.fromkeys(key.partition(".")[0] for key in found):
        if kind := _kind_of(label):
            _made(label, kind, values)  # A mistake is one wherever it stands.
    return found


@dataclasses.dataclass(frozen=True)
class Governance:
    """A world's institutions, and padding for any that were removed after training.

    The padding keeps the inputs and outputs that a trained network has.
    """

    institutions: tuple[Institution, ...] = ()
    blank_observations: tuple[tuple[str, tuple[int, ...]], ...] = ()  # Zeros, unless one is given.
    extra_actions: tuple[str, ...] = ()  # They do nothing, unless an institution has them.
    masked_actions: tuple[str, ...] = ()  # Those of them that are masked while none has them.

    def __bool__(self) -> bool:
        return bool(self.institutions or self.blank_observations or self.extra_actions)

    @classmethod
    def of(cls, values: Mapping[str, Any]) -> Self:
        """Takes the keys that `owns` accepts."""
        values = spelled_out(values)
        names = values.get(KEY, ())
        kinds = [catalogue.institution(name) for name in names]
        for key in absent(values):
            label = key.partition(".")[0]
            raise InputError(f"{key} is set, but {label} is not among the institutions; add it")
        labelled = zip(labels(names), kinds, strict=True)
        made = cls(
            institutions=tuple(_made(label, kind, values) for label, kind in labelled),
            blank_observations=tuple(map(_blank, _listed(values.get(BLANK_OBSERVATIONS)))),
            extra_actions=tuple(map(str, _listed(values.get(EXTRA_ACTIONS)))),
            masked_actions=tuple(map(str, _listed(values.get(MASKED_ACTIONS)))),
        )
        made.check_settable()
        return made

    def with_defection(self, rule: str) -> Self:
        named = tuple(one.with_defection(rule) for one in self.institutions)
        return dataclasses.replace(self, institutions=named)

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(catalogue.name_of(type(one)) for one in self.institutions)

    @property
    def labelled(self) -> dict[str, Institution]:
        """Each under its name. A second of one kind has `_2` after it."""
        return dict(zip(labels(self.names), self.institutions, strict=True))

    def _lists(self) -> dict[str, Any]:
        blanks = (f"{name}:{'x'.join(map(str, shape))}" for name, shape in self.blank_observations)
        lists = {KEY: self.names, BLANK_OBSERVATIONS: (*blanks,), EXTRA_ACTIONS: self.extra_actions}
        lists[MASKED_ACTIONS] = self.masked_actions
        return {key: items for key, items in lists.items() if items}

    def as_dict(self) -> dict[str, Any]:
        """It is empty without institutions, so that such a world is stored as it always was."""
        each, unstored = flattened(self.labelled), self.unstored()
        return self._lists() | {
            key: each[key] for key in each if "." in key and key not in unstored
        }

    def unstored(self) -> dict[str, Any]:
        """Returns the parameters that `as_dict` leaves out, so that older runs keep their keys."""
        return {
            f"{label}.{name}": value
            for label, one in self.labelled.items()
            for name, value in key_baseline.as_before(one).items()
        }

    def exempt_seats(self, seat_roles: Sequence[str]) -> dict[str, tuple[int, ...]]:
        """Returns those that each leaves out, or raises `InputError` if one names an absent one."""
        found = {}
        for label, one in self.labelled.items():
            try:
                found[label] = one.exempt_seats(seat_roles)
            except InputError as error:
                raise InputError(f"{label}: {error}") from None
        return found

    def changes(self) -> dict[str, Any]:
        each = {label: one.changes() for label, one in self.labelled.items()}
        return self._lists() | flattened({label: own for label, own in each.items() if own})

    def compiled_in(self) -> dict[str, Any]:
        """Returns `as_dict` with the shape of each traced number in place of its value."""
        shapes = {key: (value.dtype.name, value.shape) for key, value in self._numbers().items()}
        listed = {
            f"{label} sets {key}": values.shape
            for label, own in self.settable_numbers().items()
            for key, values in own.items()
        }
        return self.as_dict() | shapes | listed

    def _numbers(self) -> dict[str, np.ndarray]:
        return {
            f"{label}.{name}": value
            for label, one in self.labelled.items()
            for name, value in one.traced_numbers().items()
        }

    def settable_numbers(self) -> dict[str, dict[str, np.ndarray]]:
        """Returns what each institution's `settable` lists for the others' traced numbers.

        Returns:
          By the institution's name and then by the key, an array with a row for each value.
        """
        numbers = self._numbers()
        return {
            label: {
                key: np.array(list(values), np.float32).reshape(-1, *numbers[key].shape)
                for key, values in one.settable().items()
                if key in numbers
            }
            for label, one in self.labelled.items()
        }

    def replaced(self, changes: Mapping[str, Any]) -> Self:
        """An institution that stays keeps the parameters that `changes` leave alone."""
        merged = self.as_dict() | spelled_out(changes)
        gone = set(absent(merged)) - set(changes)
        return self.of({key: value for key, value in merged.items() if key not in gone})

    def _set_by_others(self) -> dict[str, tuple[str, Sequence[float]]]:
        return {
            key: (label, values)
            for label, one in self.labelled.items()
            for key, values in one.settable().items()
        }

    def check_settable(self) -> None:
        """Refuses a value that one institution may give another, and that the other would."""
        for key, (label, values) in self._set_by_others().items():
            target = key.partition(".")[0]
            if target not in self.labelled:
                raise InputError(f"{label} sets {key}, but {target} is not among the institutions")
            for value in values:
                try:
                    _made(target, type(self.labelled[target]), self.as_dict() | {key: value})
                except InputError as error:
                    raise InputError(f"{label} cannot set {key} to {value:g}: {error}") from None

    def idle_parameters(self) -> dict[str, str]:
        found = {key: f"since {label} sets it" for key, (label, _) in self._set_by_others().items()}
        return found | {
            f"{label}.{name}": reason
            for label, one in self.labelled.items()
            for name, reason in one.idle_parameters().items()
        }

    def overlong(self, frames: int) -> list[str]:
        """Names each period that does not come round within an episode of so many frames."""
        return [
            f"{label}.{name} is {period:,}, so it never comes round in an episode of {frames:,} "
            "frames."
            for label, one in self.labelled.items()
            for name, period in one.periods().items()
            if period >= frames
        ]

    def check_finite(self, culprits: Array) -> None:
        """Raises the first fault that the fact `NOT_FINITE` reports.

        Args:
          culprits: that fact, for any frames.
        """
        if (found := np.flatnonzero(culprits)).size:
            culprit = int(np.ravel(culprits)[found[0]])
            if culprit > MAX_INSTITUTIONS:
                raise self._setting_error(culprit)
            label, one = list(self.labelled.items())[abs(culprit) - 1]
            fault = "gave NaN or infinity" if culprit > 0 else "has NaN in its state"
            raise plugins.fault(one.step, f"{label} {fault}; does it divide by zero?")

    def _setting_error(self, code: int) -> InputError:
        """Returns the error that a `setting_fault` stands for."""
        rest, setter = divmod(code - 1, MAX_INSTITUTIONS)
        place, undeclared = divmod(rest - 1, 2)
        (label, one), key = list(self.labelled.items())[setter], sorted(self._numbers())[place]
        if undeclared:
            listed = brief(list(one.settable()[key]))
            problem = f"to a value that is not among its settable() ones, {listed}; list it there"
        else:
            target, _, name = key.partition(".")
            field = self.labelled[target].field_of(name)
            assert field
            low, high = field.bounds
            problem = f"outside its range, {low:g} to {high:g}; keep it within, as with jnp.clip"
        return plugins.fault(one.settings, f"{label} sets {key} {problem}")
