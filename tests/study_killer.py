"""A plug-in that kills its own study right after the twelfth snapshot.

By then a run has a point of its curve to keep as well.
"""

import itertools
import multiprocessing
import os
import signal
import threading

import normpot
from normpot.studies.running import snapshots

_save, _count = snapshots.Store.save, itertools.count(1)


def _save_and_kill(store, curves):
    _save(store, curves)
    if next(_count) == 12:
        os.kill(multiprocessing.parent_process().pid, signal.SIGKILL)
        threading.Event().wait()  # A worker ends when its parent does.


snapshots.Store.save = _save_and_kill
normpot.register("unused")(lambda observation: 0)  # Workers load the plug-ins that have parts.
