"""Notices a user's function that draws random numbers from anything but its key.

JAX runs such a function once, to trace it. A draw from NumPy or Python is then a constant in the
compiled program, and every frame of every episode gets the same one.
"""

import contextlib
import gc
import itertools
import random
import sys
import traceback
import types
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from normpot.core import plugins

FROZEN_DRAW = (
    "it is not pure: it draws from NumPy's or Python's generator, so the draw is made once and "
    "then frozen; use jax.random with its key"
)
_GENERATORS = np.random.Generator, np.random.RandomState, random.Random
_CODE = types.ModuleType, types.FunctionType, type  # They lead to all that is loaded.
_DEPTH = 5


def _within_reach(code: object) -> Iterator[object]:
    """Yields what it and the plug-ins keep in their modules, its class and its closure."""
    function = getattr(code, "__func__", code)
    yield from getattr(function, "__globals__", {}).values()
    yield from vars(type(getattr(code, "__self__", None))).values()
    for cell in getattr(function, "__closure__", None) or ():
        with contextlib.suppress(ValueError):  # It is empty.
            yield cell.cell_contents
    for plugin in plugins.LOADED.values():
        for module in filter(None, map(sys.modules.get, plugin.modules)):
            yield from list(vars(module).values())


def _generators(code: object) -> list[Any]:
    """Returns those within its reach, also inside containers and objects."""
    found, level = [], list(_within_reach(code))
    for _ in range(_DEPTH):
        found += [one for one in level if issubclass(type(one), _GENERATORS)]
        level = gc.get_referents(*(one for one in level if not issubclass(type(one), _CODE)))
        level = list({id(one): one for one in level if gc.is_tracked(one)}.values())
    return found


def _state(generator: Any) -> str:
    if isinstance(generator, np.random.Generator):
        return repr(generator.bit_generator.state)
    if isinstance(generator, random.SystemRandom):  # It has none.
        return ""
    return repr(
        generator.get_state(False) if hasattr(generator, "get_state") else generator.getstate()
    )


@contextlib.contextmanager
def refused(code: object, fault: Callable[[str], Exception]) -> Iterator[None]:
    """Raises if a generator of NumPy or Python is used while `code` is traced inside it.

    Args:
      code: the user's function, from which the generators within reach are found.
      fault: makes the error from its message.
    """
    generators = [np.random.mtrand._rand, random, *_generators(code)]
    before, drew, caller = list(map(_state, generators)), [], sys._getframe(2)

    def watch(frame: types.FrameType, event: str, called: object) -> None:
        """Sees the entropy that seeds a new generator. A module may take some as it is imported."""
        if (event == "c_call" and getattr(called, "__name__", "") == "urandom") or (
            frame.f_code is random.Random.seed.__code__ and frame.f_locals["a"] is None
        ):
            stack = (one for one, _ in traceback.walk_stack(frame))
            inside = itertools.takewhile(lambda one: one is not caller, stack)
            drew.append(not any(map(plugins.is_importing, inside)))

    can_watch = sys.getprofile() is None  # A profiler is left in its place.
    if can_watch:
        sys.setprofile(watch)
    try:
        yield
    finally:
        if can_watch:
            sys.setprofile(None)
    if any(drew) or list(map(_state, generators)) != before:
        raise fault(FROZEN_DRAW)
