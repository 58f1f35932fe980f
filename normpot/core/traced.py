"""Takes parameters apart into their numbers, which JAX traces, and the rest, which it compiles in.

Runs that differ only in traced numbers share one compiled program, and can train as one batch.
"""

import copy
import functools
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

from etils import epy

from normpot.core.environment import Array
from normpot.core.parameters import Parameters, Table

with epy.lazy_imports():
    import jax

_Part = TypeVar("_Part", bound=Parameters)
_T = TypeVar("_T")


def with_values(parameters: _Part, values: Mapping[str, Array]) -> _Part:
    """Returns a copy that holds these values, unchecked. Their names may be dotted."""
    changed = copy.copy(parameters)
    for key, value in values.items():
        name, _, rest = key.partition(".")
        own: Any = value
        if rest and isinstance(whole := getattr(changed, name), Table):
            own = Table({**whole, rest: value})
        elif rest:
            own = with_values(whole, {rest: value})
        object.__setattr__(changed, name, own)
    return changed


def shapes(parameters: Parameters) -> dict[str, tuple[str, tuple[int, ...]]]:
    """Returns the type and the shape of each traced number, by its name."""
    return {k: (v.dtype.name, v.shape) for k, v in parameters.traced_numbers().items()}


def without_numbers(parameters: _Part) -> _Part:
    """Returns what is compiled in. It is equal for parameters that differ only in their numbers."""
    return with_values(parameters, shapes(parameters))


def register(kind: type[_T], attribute: str, initialise: Callable[[_T], None]) -> None:
    """Makes a class a pytree whose leaves are the traced numbers of its parameters.

    Args:
      kind: a class whose instances are equal if their parameters are.
      attribute: the name under which an instance holds its parameters.
      initialise: calls `__init__` again on an instance whose numbers have been replaced, so that
        whatever it has worked out from them follows.
    """

    def flatten(instance: Any) -> tuple[tuple[Mapping[str, Array]], Any]:
        if "_flattened" not in vars(instance):
            parameters, template = getattr(instance, attribute), copy.copy(instance)
            setattr(template, attribute, without_numbers(parameters))
            for name in vars(instance):  # What it has cached may follow from its own numbers.
                if isinstance(getattr(kind, name, None), functools.cached_property):
                    delattr(template, name)
            instance._flattened = (parameters.traced_numbers(),), template
        numbers, template = instance._flattened
        return numbers, template

    def unflatten(template: Any, children: tuple[Mapping[str, Array]]) -> Any:
        (numbers,), instance = children, copy.copy(template)
        setattr(instance, attribute, with_values(getattr(template, attribute), numbers))
        instance._flattened = (numbers,), template
        if any(isinstance(number, jax.core.Tracer) for number in numbers.values()):
            initialise(instance)
        return instance

    jax.tree_util.register_pytree_node(kind, flatten, unflatten)
