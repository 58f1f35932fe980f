"""Study files, running, statistics and reports."""

import functools

from normpot.core import lazy

__getattr__ = functools.partial(lazy.submodule, __name__)
