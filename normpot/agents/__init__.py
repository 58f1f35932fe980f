"""Acme actors and learners, written in JAX."""

import functools

from normpot.core import lazy

__getattr__ = functools.partial(lazy.submodule, __name__)
