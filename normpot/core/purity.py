"""Notices a user's function that draws random numbers from anything but its key.

JAX runs such a function once, to trace it. A draw from NumPy or Python is then a constant in the
compiled program, and every frame of every episode gets the same one.
"""

import contextlib
import random
import sys
import types
from collections.abc import Callable, Iterator

import numpy as np

from normpot.core import plugins

FROZEN_DRAW = (
    "it is not pure: it draws from NumPy's or Python's generator, so the draw is made once and "
    "then frozen; use jax.random with its key"
)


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


def _states(generators: list[np.random.Generator | np.random.RandomState]) -> list[str]:
    own = (
        one.bit_generator.state if isinstance(one, np.random.Generator) else one.get_state(False)
        for one in generators
    )
    return [repr(state) for state in (np.random.get_state(legacy=False), *own)]


@contextlib.contextmanager
def drawing_only_from_keys(
    code: object, fault: Callable[[str], Exception] | None = None
) -> Iterator[None]:
    """Raises if another generator is used while `code` is traced inside it.

    `fault` makes the error of its message. The default points at the line of `code`.
    """
    if getattr(code, "__module__", "").startswith("normpot.") and not plugins.LOADED:
        yield
        return
    kinds = np.random.Generator, np.random.RandomState
    generators = [one for one in _within_reach(code) if isinstance(one, kinds)]
    before, drew = _states(generators), []

    def watch(frame: types.FrameType, event: str, called: object) -> None:
        """Sees Python's generators, and the entropy that seeds a new one of NumPy's."""
        if event == "c_call" and (
            getattr(called, "__name__", "") == "urandom"
            or isinstance(getattr(called, "__self__", None), random.Random)
        ):
            drew.append(called)

    can_watch = sys.getprofile() is None  # A profiler is left in its place.
    if can_watch:
        sys.setprofile(watch)
    try:
        yield
    finally:
        if can_watch:
            sys.setprofile(None)
    if drew or _states(generators) != before:
        raise fault(FROZEN_DRAW) if fault else plugins.fault(code, FROZEN_DRAW)
