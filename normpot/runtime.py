"""Process settings that JAX reads when it starts."""

import os


def use_one_thread() -> None:
    """Keeps XLA to one thread. Call it before JAX first computes.

    Threads would sum in an order that depends on the number of cores, and these small arrays gain
    nothing from them. Studies use the cores by running a process on each.
    """
    os.environ["PJRT_NPROC"] = "1"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def num_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
