"""How time and memory grow with the work. Each case has a process of its own."""

import contextlib
import functools
import resource
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

from etils import epy

from normpot.core import runtime
from normpot.core.workers import Worker
from normpot.engines.lab2d import meltingpot_import
from normpot.substrates.normative_harvest import maps

with epy.lazy_imports():
    import normpot
    from normpot.bench import workloads

_STEPS = 256_000
_FRAMES = 1000
_LARGE_MAP = maps.generate(width=87, height=100, berries_per_color=1160)


class Case(NamedTuple):
    name: str
    work: float  # As a multiple of its family's first case.
    settings: dict[str, Any]
    length: int = 1  # As a multiple of _STEPS or _FRAMES.
    turns: int = 1  # Runs, one after another.


_SIZES = [
    Case("16 players, 870 cells", 1, {}),
    Case("64 players", 4, {"num_players": 64}),
    Case("8,700 cells", 10, {"ascii_map": _LARGE_MAP}),
    Case("ten times the steps", 10, {}, 10),
]
_FAMILIES = {
    "PPO": [
        *_SIZES,
        Case("ten runs in turn", 10, {}, turns=10),
        Case("ten runs in a batch", 10, {"runs": 10}, 10),
    ],
    "Lua scenario": _SIZES,
}


def peak_megabytes() -> float:
    """Returns the most memory that this process has had resident."""
    if sys.platform == "darwin":
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    # On Linux a new process's `ru_maxrss` starts at its parent's, which would hide growth.
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) / 2**10


def _prepared(family: str, case: Case) -> tuple[Callable[[], int], int]:
    if family == "PPO":
        return workloads.ppo(**case.settings), _STEPS
    env = normpot.build_scenario(
        workloads.WORLD, observations=["RGB"], episode_timesteps=100_000, **case.settings
    )
    env.reset()
    return workloads.stepping(env), _FRAMES


def _measure(family: str, case: Case, repeats: int) -> tuple[float, float]:
    runtime.pin_to_one_core()
    work, amount = _prepared(family, case)
    work()
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        for turn in range(case.turns):
            if turn:
                work, _ = _prepared(family, case)
            done = 0
            while done < amount * case.length:
                done += work()
        times.append(time.perf_counter() - start)
    return statistics.median(times), peak_megabytes()


def in_new_process(function: Callable[[], Any]) -> Any:
    with contextlib.closing(Worker()) as worker:
        return worker.submit(function).result()


def measure(repeats: int) -> list[dict[str, Any]]:
    rows = []
    for family, cases in _FAMILIES.items():
        if family == "PPO" or meltingpot_import.is_installed():
            # A long case averages over the machine's moods by itself.
            found = [
                in_new_process(
                    functools.partial(
                        _measure,
                        family,
                        case,
                        1 if case.length * case.turns > 1 else min(repeats, 3),
                    )
                )
                for case in cases
            ]
            rows += [
                {
                    "case": f"{family}: {case.name}",
                    "work": case.work,
                    "time": seconds / found[0][0],
                    "memory": megabytes / found[0][1],
                    "megabytes": megabytes,
                }
                for case, (seconds, megabytes) in zip(cases, found, strict=True)
            ]
    return rows
