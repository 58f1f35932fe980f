"""Process settings that JAX reads when it starts."""

import os
import sys
from collections.abc import Mapping

from normpot.core import compilation_cache
from normpot.core.errors import InputError


def _set_jax_options(options: Mapping[str, object]) -> None:
    """JAX reads the environment when it is imported, and so do the processes that we start."""
    for name, value in options.items():
        os.environ[name.upper()] = str(value)
        if jax := sys.modules.get("jax"):
            jax.config.update(name, value)


def configure() -> None:
    """Makes XLA sum in the same order every time. Call it before JAX first computes.

    Threads would sum in an order that depends on the number of cores, and these small arrays gain
    nothing from them. Studies use the cores by running a process on each. A GPU would pick its
    kernels by timing them, and so differently in each process.
    """
    flags = os.environ.get("XLA_FLAGS", "").strip()
    names_a_file = flags and not flags.startswith("-")
    if "xla_gpu_deterministic_ops" not in flags and not names_a_file:
        os.environ["XLA_FLAGS"] = f"{flags} --xla_gpu_deterministic_ops=true".strip()
    os.environ["PJRT_NPROC"] = "1"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")  # Workers may share a GPU.


def cache_compilations() -> None:
    """Keeps compiled programs on disk. Call it before JAX first compiles."""
    _set_jax_options(compilation_cache.jax_options())


def use_32_bits() -> None:
    """Overrides `jax_enable_x64`, in a process that runs none of the user's own JAX code."""
    _set_jax_options({"jax_enable_x64": False})


def require_32_bits() -> None:
    """Worlds pack their state into int32, and checkpoints hold float32."""
    import jax

    if jax.enable_x64.value:
        raise InputError(
            "normpot computes in 32 bits, but jax_enable_x64 is on; turn it off, or call "
            "normpot inside `with jax.enable_x64(False):`"
        )


def dispatch_inline() -> None:
    """Makes JAX run programs for the CPU in the caller's thread, if it has not yet started.

    Waking another thread takes longer than a program that is called in every frame.
    """
    import jax

    jax.config.update("jax_cpu_enable_async_dispatch", False)


def use_cpu() -> None:
    """Leaves any GPU to other processes."""
    _set_jax_options({"jax_platforms": "cpu"})


def configure_worker() -> None:
    """Sets up a process that runs only normpot, whatever its parent's settings of JAX."""
    configure()
    cache_compilations()
    use_32_bits()


_inherited_jax = False


def _note_fork() -> None:
    global _inherited_jax
    bridge = sys.modules.get("jax._src.xla_bridge")
    # Not `backends_are_initialized`, whose lock another thread may have held at the fork.
    _inherited_jax = bool(bridge and bridge._backends)


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_note_fork)


def jax_would_hang() -> bool:
    """A process that was forked after JAX started has its state but none of its threads."""
    return _inherited_jax


def num_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def pin_to_one_core() -> None:
    """Threads inherit it, so call it before JAX starts. macOS cannot pin."""
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
