"""What a user waits for: the start of a command, and a study on more workers."""

import contextlib
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
from typing import Any

from normpot.core import runtime
from normpot.studies import study
from normpot.studies.running import pools, tasks
from normpot.studies.running.batching import Hardware

_STUDY = {"seeds": 2, "steps": 500_000, "episode_timesteps": 2000, "evaluation_engine": "jax"}


def start_up(repeats: int) -> list[dict[str, Any]]:
    def seconds(word: str) -> float:
        start = time.perf_counter()
        subprocess.run([sys.executable, "-m", "normpot", word], check=True, capture_output=True)
        return time.perf_counter() - start

    return [
        {
            "command": f"normpot {word}",
            "seconds": statistics.median(seconds(word) for _ in range(repeats)),
        }
        for word in ("--help", "list")
    ]


def _seconds(pool: pools.Pool, todo: list[tasks.TrainTask], scratch: pathlib.Path) -> float:
    start = time.perf_counter()
    jobs = [pools.Job(task, scratch / task.name, lambda share: None) for task in todo]
    for job in jobs:
        pool.submit(job)
    while any(job.outcome is None for job in jobs):
        pool.poll()
    for result in (one for job in jobs for one in (job.outcome, *(job.outcome or ()))):
        if isinstance(result, str):
            raise RuntimeError(result)
    return time.perf_counter() - start


def workers(repeats: int) -> list[dict[str, Any]]:
    """Runs the same four runs on one worker and on two, in turn. The first pass also compiles."""
    if runtime.num_cores() < 2:
        return []
    cells = study.load("harvest-smoke", _STUDY).cells
    wanted = tasks.runs_of([cells["treatment"], cells["control"]])
    todo = [tasks.TrainTask({run: evaluations}) for run, evaluations in wanted.items()]
    with contextlib.ExitStack() as stack:
        scratch = pathlib.Path(stack.enter_context(tempfile.TemporaryDirectory()))
        both = [
            stack.enter_context(contextlib.closing(pools.LocalPool(n, Hardware(n), 1e9)))
            for n in (1, 2)
        ]
        first, *rounds = (
            [_seconds(pool, todo, scratch) for pool in both] for _ in range(1 + min(repeats, 3))
        )
    return [
        {
            "workers": place + 1,
            "seconds": (seconds := statistics.median(times[place] for times in rounds)),
            "speed_up": statistics.median(times[0] / times[place] for times in rounds),
            "set_up_seconds": first[place] - seconds,
        }
        for place in range(2)
    ]
