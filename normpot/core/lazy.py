"""Lets `import normpot` reach every documented name without importing the slow ones at once."""

import importlib
import importlib.util
from types import ModuleType


def submodule(package: str, name: str) -> ModuleType:
    """Imports and returns `package.name`, or raises `AttributeError` as a module does."""
    if (
        not name.isidentifier()
        or name.startswith("_")
        or not importlib.util.find_spec(f"{package}.{name}")
    ):
        raise AttributeError(f"module {package!r} has no attribute {name!r}")
    return importlib.import_module(f"{package}.{name}")
