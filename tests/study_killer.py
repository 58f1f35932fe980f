"""A plug-in that kills its own study after the first snapshot that has a point of a curve."""

import multiprocessing
import os
import signal
import threading

import normpot
from normpot.studies.running import snapshots

_save = snapshots.Store.save


def _save_and_kill(store, curves):
    _save(store, curves)
    if any(curves):
        os.kill(multiprocessing.parent_process().pid, signal.SIGKILL)
        threading.Event().wait()  # A worker ends when its parent does.


snapshots.Store.save = _save_and_kill
normpot.register("unused")(lambda observation: 0)  # Workers load the plug-ins that have parts.
