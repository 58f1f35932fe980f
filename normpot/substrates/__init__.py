"""Each world's rules alone: its parameters, its Lua level, its JAX twin and its facts."""

import functools

from normpot.core import lazy

__getattr__ = functools.partial(lazy.submodule, __name__)
