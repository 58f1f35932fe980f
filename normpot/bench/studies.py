"""Whole studies: how they fill a device, on any machine, and their time where there is a GPU."""

import functools
import os
import pathlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Mapping
from typing import Any

import jax
import tomli_w

from normpot.bench import dilemmas, growth, speed, workloads
from normpot.core import accelerators
from normpot.studies import study
from normpot.studies.design import reading
from normpot.studies.running import batching, execution, tasks
from normpot.training import loop
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

_COMMONS = dilemmas.WORLDS[0]
# A first study of six arms, and 60 runs.
SIX_ARMS: dict[str, Any] = {
    "world": _COMMONS,
    "seeds": 10,
    "steps": 1_000_000,
    "evaluation_engine": "jax",
    "primary": {"a": "fine", "b": "none", "metric": "reward_rate"},
    "arms": {
        "none": {},
        "fine": {"institutions": ["fine"], "fine": {"amount": 2}},
        "time-out": {"institutions": ["time_out"], "time_out": {"frames": 80}},
        "common": {"institutions": ["tax"], "tax": {"rate": 1}},
        "reputation": {
            "institutions": ["reputation"],
            "reputation": {"half_life": 10, "cost_above": 1.6},
        },
        "peers": {"institutions": ["peer_sanction"], "peer_sanction": {"amount": 64}},
    },
}
_SHORT = {"steps": 6400, "curve_points": 2, "set": {"episode_timesteps": 200}}
_TWO_ARMS = SIX_ARMS | _SHORT | {"arms": {k: SIX_ARMS["arms"][k] for k in ("none", "fine")}}
_BATCHED = {
    "six arms, 1 seed": SIX_ARMS | _SHORT | {"seeds": 1},
    "six arms, 4 seeds": SIX_ARMS | _SHORT | {"seeds": 4},
    "16 learning rates": _TWO_ARMS
    | {
        "seeds": 1,
        "sweeps": [{"arms": ["fine"], "learning_rate": [k / 8000 for k in range(1, 17)]}],
    },
    "4 zap costs, 4 budgets": _TWO_ARMS
    | {
        "seeds": 1,
        "sweeps": [
            {"arms": ["fine"], "zap_cost": [0, 1, 2, 3], "steps": [3200, 6400, 9600, 12800]}
        ],
    },
}
_COMPILED = "/jax/core/compile/backend_compile_duration"


def _calls_in(folder: pathlib.Path) -> int:
    """Returns how many compiled programs were called in a profile."""
    (path,) = folder.rglob("*.xplane.pb")
    planes = jax.profiler.ProfileData.from_file(str(path)).planes
    events = (event for plane in planes for line in plane.lines for event in line.events)
    return sum(event.name.endswith("::ExecutePrepare") for event in events)


def counts(document: Mapping[str, Any]) -> dict[str, int]:
    """Trains and scores a study's runs in this process, in batches as on a GPU, and counts."""
    jax.config.update("jax_enable_compilation_cache", False)
    wanted, durations = tasks.runs_of(study.load(document).cells.values()), []
    formed = batching.batches(wanted, batching.Hardware(1), size=len(wanted))

    def train() -> None:
        for runs in formed:
            task = tasks.TrainTask({run: wanted[run] for run in runs})
            for result in execution.execute(task, None, 0, lambda share: None):
                if isinstance(result, str):
                    raise RuntimeError(result)

    def note(event: str, duration_secs: float, **_: object) -> None:
        durations.extend([duration_secs] * (event == _COMPILED))

    jax.monitoring.register_event_duration_secs_listener(note)
    train()
    options = jax.profiler.ProfileOptions()
    options.python_tracer_level, options.host_tracer_level = 0, 1
    with tempfile.TemporaryDirectory() as folder:
        with jax.profiler.trace(folder, profiler_options=options):
            train()
        calls = _calls_in(pathlib.Path(folder))
    return {
        "runs": len(wanted),
        "batches": len(formed),
        "compilations": len(durations),
        "device_calls": calls,
    }


def batches(repeats: int) -> list[dict[str, Any]]:
    """Each study has a process of its own. The counts do not vary, so nothing is repeated."""
    return [
        {"study": name} | growth.in_new_process(functools.partial(counts, document))
        for name, document in _BATCHED.items()
    ]


def seconds_of(document: Mapping[str, Any]) -> float:
    """Returns the time from the command to its report, with nothing compiled beforehand."""
    with tempfile.TemporaryDirectory() as name:
        folder, start = pathlib.Path(name), time.perf_counter()
        (folder / "study.toml").write_text(tomli_w.dumps(document))
        command = [sys.executable, "-m", "normpot", "study", "study.toml", "--out", "out"]
        environment = os.environ | {"NORMPOT_CACHE": str(folder / "cache")}
        environment.pop("JAX_COMPILATION_CACHE_DIR", None)
        subprocess.run(command, cwd=folder, env=environment, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - start


def atlas_commons() -> dict[str, Any]:
    """Returns the atlas with only its commons, at a million frames."""
    atlas = reading.read("atlas")[2]
    return atlas | {"steps": 1_000_000, "studies": {"commons": atlas["studies"]["commons"]}}


def ppo_rate(runs: int, repeats: int) -> float:
    """Returns the frames a second of so many runs in one batch, under a fine."""
    experiment = make_experiment(_COMMONS, {"steps": 10**9, "institutions": "fine"})
    batch = [Run(experiment, seed) for seed in range(runs)]
    row = speed.Row("PPO", "", lambda: workloads.learning(loop.make_learner(batch), runs))
    return float(speed.measure(repeats, 5, [row])[0]["rate"])


def on_a_gpu(repeats: int) -> list[dict[str, Any]]:
    """Times each study once, since together they take several minutes."""
    if not accelerators.local():
        print("This machine has no GPU, so those figures are left out.", file=sys.stderr)
        return []
    large: dict[str, Any] = SIX_ARMS | {"seeds": 80, "steps": 4_000_000}
    frames, rate = len(large["arms"]) * large["seeds"] * large["steps"], "frames/s"
    rows = [
        ("Six arms, 10 seeds, 1 million frames", "s", seconds_of(SIX_ARMS), 60),
        ("Six arms, 80 seeds, 4 million frames", rate, frames / seconds_of(large), 8e6),
        (
            "The atlas's commons at 1 million frames, with its tuning",
            "s",
            seconds_of(atlas_commons()),
            120,
        ),
        (
            "PPO alone, 512 runs",
            rate,
            growth.in_new_process(functools.partial(ppo_rate, 512, repeats)),
            2e7,
        ),
    ]
    return [dict(zip(("work", "unit", "measured", "target"), row, strict=True)) for row in rows]
