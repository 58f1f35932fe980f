"""Worker processes that fail alone and never outlive their parent."""

import concurrent.futures
import functools
import multiprocessing
import multiprocessing.context
import os
import pickle
import signal
import sys
import threading
import types
from collections.abc import Callable, Sequence
from typing import Any

from normpot.core import plugins, runtime, shipping

MAX_WORKERS = 1024


class _Process(multiprocessing.context.SpawnProcess):
    def start(self) -> None:
        """Hides the main script, which a worker would run again if it has no `__main__` guard."""
        main, sys.modules["__main__"] = sys.modules["__main__"], types.ModuleType("__main__")
        try:
            super().start()
        finally:
            sys.modules["__main__"] = main


class _Context(multiprocessing.context.SpawnContext):
    Process = _Process  # type: ignore[assignment]


CONTEXT = _Context()  # JAX's threads do not survive a fork.


def _exit_with_parent() -> None:
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


def _start(
    loaded: Sequence[shipping.Shipment], setup: Callable[..., None] | None, *args: Any
) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    runtime.configure_worker()
    shipping.load(loaded)
    if setup:
        setup(*args)


def _call(pickled: bytes) -> Any:
    return pickle.loads(pickled)()


class Worker(concurrent.futures.ProcessPoolExecutor):
    """One process, which keeps what it has built and compiled from call to call.

    It loads this process's plug-ins, and then calls `setup(*args)`.
    """

    def __init__(self, setup: Callable[..., None] | None = None, *args: Any) -> None:
        super().__init__(
            1, CONTEXT, functools.partial(_start, shipping.packed(plugins.LOADED), setup, *args)
        )

    def submit(self, function: Any, /, *args: Any, **kwargs: Any) -> concurrent.futures.Future[Any]:
        """Starts a call, whose arguments may hold objects of a script's own classes."""
        return super().submit(_call, shipping.dumps(functools.partial(function, *args, **kwargs)))

    def close(self) -> None:
        """Stops at once, whatever is running."""
        for process in list((self._processes or {}).values()):
            process.kill()
        self.shutdown(cancel_futures=True)
