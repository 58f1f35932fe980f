"""A snapshot that cannot be written costs one line, and nothing else."""

import subprocess
import sys

import commands

# A limit on the size of files makes writes really fail: in Python, or later in Orbax's threads.
PROGRAM = """\
import os, pathlib, resource, sys
import numpy as np
from normpot.studies.running import snapshots

class Learner:
    steps = 1
    def save(self): return {"weights": np.random.default_rng(0).random(100_000)}
    def restore(self, state): pass

folder, usual = pathlib.Path(sys.argv[1]), resource.getrlimit(resource.RLIMIT_FSIZE)
store = snapshots.Store(folder, Learner())
store.save("first")
for limit in (0, 100, 1000, 10_000):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, usual[1]))
    store.save("lost")
resource.setrlimit(resource.RLIMIT_FSIZE, usual)
print(os.listdir(folder), store.restore())
store.save("later")
print(store.restore())
"""


def test_a_failed_write_gives_one_line_and_keeps_the_last_snapshot(tmp_path):
    words = [sys.executable, "-c", PROGRAM, tmp_path / "run"]
    done = subprocess.run(words, env=commands.environment(), capture_output=True, text=True)
    assert done.stdout.splitlines() == ["['1'] first", "later"], done.stderr
    (line,) = done.stderr.splitlines()
    assert "cannot write a snapshot" in line and "Training goes on" in line
