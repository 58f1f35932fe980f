"""Calls an institution's methods, and holds what they return to the shapes that are promised.

The checks are on shapes alone, so they run while JAX traces and cost nothing afterwards.
"""

import contextlib
import re
from collections.abc import Iterator, Mapping
from typing import NoReturn

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import plugins
from normpot.core.environment import Array, Facts, State
from normpot.core.errors import InputError, brief
from normpot.core.institution import Effects, Institution, Spec

_NAME = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,95}")
_NOT_CONCRETE = jax.errors.ConcretizationTypeError, jax.errors.TracerIntegerConversionError
_STATIC_HINT = (
    "a Python number is needed where there is an array; use jnp.where in place of `if`, "
    "and name in STATIC a parameter that gives a shape"
)
KEPT_OUTSIDE = (
    "it is not pure, since it keeps an array from one call to the next, as in a module; "
    "keep a running total in its state"
)


class KnownFacts(dict[str, Array]):
    def __missing__(self, name: str) -> NoReturn:
        raise InputError(f"there is no fact {brief(name)} here; there are {', '.join(self)}")


def fault(code: object, spec: Spec, message: str) -> InputError:
    """A user's institution is named by its file and line too."""
    if str(getattr(code, "__module__", "")).startswith("normpot."):
        return InputError(f"{spec.name}: {message}")
    return plugins.fault(code, f"{spec.name}: {message}")


@contextlib.contextmanager
def _calling(institution: Institution, spec: Spec) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        found = error
        if isinstance(error, _NOT_CONCRETE) or "Shapes must be 1D sequences" in str(error):
            found = InputError(_STATIC_HINT).with_traceback(error.__traceback__)
        elif isinstance(error, jax.errors.TracerArrayConversionError):
            hint = "facts and parameters are JAX's arrays here; use jax.numpy in place of numpy"
            found = InputError(hint).with_traceback(error.__traceback__)
        elif isinstance(error, jax.errors.UnexpectedTracerError):
            found = InputError(KEPT_OUTSIDE).with_traceback(error.__traceback__)
        elif type(error).__name__ == "FrozenInstanceError":
            hint = "it is not pure, since it changes itself; keep what changes in its state"
            found = InputError(hint).with_traceback(error.__traceback__)
        if blamed := plugins.blamed(found, plugins.files_of(type(institution))):
            raise blamed from error
        if isinstance(found, InputError):
            raise type(found)(f"{spec.name}: {found}") from None
        raise


def _array(code: object, spec: Spec, name: str, value: object, dtype: type | None) -> jax.Array:
    try:
        return jnp.asarray(value, dtype)
    except (TypeError, ValueError):
        raise fault(code, spec, f"{name} must be an array of numbers, not {brief(value)}") from None


def _shaped(
    code: object, spec: Spec, name: str, value: object, dtype: type, shape: tuple[int, ...]
) -> jax.Array:
    array = _array(code, spec, name, value, dtype)
    if array.shape != shape:
        axes = "a row for each player" + (" and a column for each action" if shape[1:] else "")
        raise fault(code, spec, f"{name} has shape {array.shape}, but needs {shape}: {axes}")
    return array


def _named(code: object, spec: Spec, what: str, values: object) -> Mapping[str, Array]:
    if not isinstance(values, Mapping):
        raise fault(code, spec, f"{what} must be a dictionary of arrays by their names")
    for name in values:
        if not (isinstance(name, str) and _NAME.fullmatch(name)):
            raise fault(code, spec, f"a name is letters, digits and underscores, not {brief(name)}")
    return values


def init(institution: Institution, spec: Spec, key: jax.Array) -> State:
    with _calling(institution, spec):
        state = institution.init(spec, key)

    def as_array(leaf: object) -> jax.Array:
        array = _array(institution.init, spec, "each part of the state", leaf, None)
        return array.astype(array.dtype)  # No longer weakly typed.

    return jax.tree.map(as_array, state)


def _like(code: object, spec: Spec, before: State, after: State) -> State:
    if len({jax.tree.structure(before), jax.tree.structure(after)}) > 1:
        raise fault(code, spec, "step returns a state with other parts than init's")

    def like(path: tuple[object, ...], old: jax.Array, new: object) -> jax.Array:
        array = _array(code, spec, "each part of the state", new, None)
        same_kind = array.dtype == old.dtype or np.can_cast(array.dtype, old.dtype, "same_kind")
        if array.shape != old.shape or not same_kind:
            was, now = (f"{one.dtype}{list(one.shape)}" for one in (old, array))
            place = jax.tree_util.keystr(path)  # type: ignore[arg-type]
            raise fault(code, spec, f"step turns state{place} from {was} into {now}")
        return array if array.dtype == old.dtype else array.astype(old.dtype)

    return jax.tree.map_with_path(like, before, after)


def step(
    institution: Institution, spec: Spec, state: State, facts: Facts, key: jax.Array
) -> tuple[State, Effects]:
    code, row = institution.step, (spec.num_players,)
    with _calling(institution, spec):
        # Containers of its own, so that writing into them changes nothing here.
        result = code(jax.tree.map(lambda leaf: leaf, state), KnownFacts(facts), key)
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Effects)):
        raise fault(code, spec, "step must return its next state and a normpot.Effects")
    after, effects = result
    forms = dict.fromkeys(("transfer", "shaping", "mark"), (np.float32, row))
    checked = {
        name: _shaped(code, spec, name, getattr(effects, name), *form)
        for name, form in {**forms, "forbid": (bool, (*row, spec.num_actions))}.items()
        if getattr(effects, name) is not None
    }
    record = {
        name: _shaped(code, spec, f"the record {name}", value, np.float32, row)
        for name, value in _named(code, spec, "record", effects.record).items()
    }
    return _like(code, spec, state, after), Effects(**checked, record=record)


def first_forbid(institution: Institution, spec: Spec, state: State) -> jax.Array | None:
    with _calling(institution, spec):
        forbid = institution.first_forbid(state)
    if forbid is None:
        return None
    shape = spec.num_players, spec.num_actions
    return _shaped(institution.first_forbid, spec, "first_forbid", forbid, bool, shape)


def observe(institution: Institution, spec: Spec, state: State) -> dict[str, jax.Array]:
    code, found = institution.observe, {}
    with _calling(institution, spec):
        seen = code(state)
    for name, value in _named(code, spec, "what observe returns", seen).items():
        found[name] = array = _array(code, spec, name, value, np.float32)
        if array.shape[:1] != (spec.num_players,) or not array.size:
            needs = f"{spec.num_players} rows, one for each player"
            message = f"the observation {name} has shape {array.shape}, but needs {needs}"
            raise fault(code, spec, message)
    return found


def settings(institution: Institution, spec: Spec, state: State) -> Mapping[str, Array]:
    with _calling(institution, spec):
        values = institution.settings(state)
    if not isinstance(values, Mapping):
        raise fault(institution.settings, spec, "settings must return a dictionary")
    return values
