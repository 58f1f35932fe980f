"""Survival's brain: four layers, three memories, emotions and a voice."""

import functools

from normpot.core import lazy

__getattr__ = functools.partial(lazy.submodule, __name__)
