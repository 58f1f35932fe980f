"""Institutions over any world's facts."""

import importlib


def __getattr__(name: str) -> object:
    """Offers the library's classes, such as `Fine`. They import JAX, so only when asked for."""
    if not name[:1].isupper():
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.library"), name)
