"""Compiles a function that Python calls in every frame, so that a call costs as little as it can.

XLA's CPU runtime hands a program's many small operations to other threads, and waking those takes
several times as long as the operations. A program that is one kernel runs in the caller's thread.
XLA makes such kernels of small loops, and here it is asked to make one of a whole frame.
"""

import dataclasses
import functools
import re
from collections.abc import Callable
from typing import Any

import jax
from jax.experimental.xla_metadata import set_xla_metadata

from normpot.engines.pure.packing import Packed

Program = Callable[..., tuple[Any, Packed]]  # Returns what stays on the device, and its results.

# What XLA cannot put into such a kernel, as its compiled programs spell it. It can
# put in a product of matrices, but only as a slow loop.
_NEEDS_THE_RUNTIME = re.compile(
    r"kind=kCustom| (custom-call|infeed|outfeed|scatter|sort|fft|dot|convolution|after-all)\("
)
_MOST_BYTES = 2**16  # Of the arguments and of the results. Pictures are faster in separate kernels.


def _as_one_kernel(function: Program, *arguments: Any) -> tuple[Any, Packed]:
    state, results = function(*arguments)
    # Marking one result marks the call that makes them all.
    words = set_xla_metadata(results.words, inlineable="false", xla_cpu_small_call="true")
    return state, dataclasses.replace(results, words=words)


def _fastest(function: Program, arguments: tuple[Any, ...]) -> Program:
    plain = jax.jit(function)
    if jax.default_backend() != "cpu":
        return plain
    traced = plain.trace(*arguments)
    arrays = jax.tree.leaves((arguments[1:], traced.out_info))
    is_small = all(one.size * one.dtype.itemsize <= _MOST_BYTES for one in arrays)
    if not is_small or _NEEDS_THE_RUNTIME.search(traced.lower().compile().as_text() or ""):
        return plain
    return jax.jit(functools.partial(_as_one_kernel, plain))


@functools.lru_cache(maxsize=256)
def _programs(function: Program, layouts: tuple[object, ...]) -> list[Program]:
    """Returns the place in which a function's program for such arguments is kept."""
    return []


def compiled(function: Program, *arguments: Any) -> Program:
    """Returns `function` compiled for arguments like these. The first never changes."""
    kept = _programs(function, tuple(one.layout for one in arguments if isinstance(one, Packed)))
    if not kept:
        kept.append(_fastest(function, arguments))
    return kept[0]
