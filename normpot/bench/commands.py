"""What a user waits for: the start of a command, the slowest commands, and more workers."""

import contextlib
import pathlib
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from typing import Any

from normpot.core import runtime
from normpot.engines.lab2d import meltingpot_import
from normpot.studies import study
from normpot.studies.running import pools, tasks
from normpot.studies.running.batching import Hardware

_STUDY = {"seeds": 2, "steps": 500_000, "episode_timesteps": 2000, "evaluation_engine": "jax"}


_COMMONS = "commons_harvest__open"
_SWEEP = f"""
world = "{_COMMONS}"
seeds = 50
primary = {{ a = "fined", b = "free", metric = "net_return" }}
arms = {{ fined.institutions = ["fine"], free = {{}} }}
sweeps = [{{ zap_cost = {list(range(10))}, learning_rate = {[k / 1000 for k in range(1, 11)]} }}]
"""
# Of the commands that train nothing, these take longest. Each has a small input and a large one.
_SLOWEST = (
    "study commons-quick --dry-run",
    "study sweep_of_10000_runs.toml --dry-run",
    f"evaluate {_COMMONS} --policy greedy --engine jax --episodes 1",
    f"evaluate {_COMMONS} --policy greedy --engine jax --episodes 1000",
    "record normative_harvest --out film.mp4 --set episode_timesteps=100",
    "record normative_harvest --out film.mp4",
    f"compare-engines {_COMMONS} --frames 1000",
    f"compare-engines {_COMMONS} --frames 30000",
)


def _timed(commands: Sequence[str], repeats: int) -> list[dict[str, Any]]:
    def seconds(command: str) -> float:
        words, start = [sys.executable, "-m", "normpot", *command.split()], time.perf_counter()
        subprocess.run(words, cwd=folder, check=True, capture_output=True)
        return time.perf_counter() - start

    with tempfile.TemporaryDirectory() as folder:
        pathlib.Path(folder, "sweep_of_10000_runs.toml").write_text(_SWEEP)
        return [
            {
                "command": f"normpot {command}",
                "seconds": statistics.median(seconds(command) for _ in range(repeats)),
            }
            for command in commands
        ]


def start_up(repeats: int) -> list[dict[str, Any]]:
    """Times the commands that do nothing but start."""
    return _timed(("--help", "list"), repeats)


def slowest(repeats: int) -> list[dict[str, Any]]:
    """Times the slowest commands that train nothing. They need Melting Pot."""
    return _timed(_SLOWEST, repeats) if meltingpot_import.is_installed() else []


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
