"""Finds the machine's GPUs, and gives a worker one of them."""

import functools
import importlib.metadata
import json
import os
import subprocess
import sys
from typing import NamedTuple

from etils import epy

from normpot.core import runtime
from normpot.core.errors import InputError
from normpot.core.numbers import whole_number

with epy.lazy_imports():
    import jax

# So many devices of the CPU then stand in for GPUs, which tests a study's scheduling anywhere.
SIMULATE = "NORMPOT_SIMULATED_GPUS"
PROBE_SECONDS = 120
USUAL_BYTES = 16 * 2**30  # For a device that does not say how much it has.
_ADVICE = "mend JAX's installation, or set JAX_PLATFORMS=cpu to use the cores alone"
_PROBE = "from normpot.core import accelerators; accelerators.print_devices()"


class Accelerator(NamedTuple):
    kind: str  # Such as "NVIDIA H100 80GB HBM3".
    memory: int  # The bytes that JAX may use.


def _simulated() -> int:
    return whole_number(SIMULATE, os.environ.get(SIMULATE) or 0, 0, 64)


def of_this_process() -> list[Accelerator]:
    """Starts JAX, and returns its accelerators."""
    return [
        Accelerator(one.device_kind, (one.memory_stats() or {}).get("bytes_limit", USUAL_BYTES))
        for one in jax.local_devices()
        if one.platform != "cpu"
    ]


def print_devices() -> None:
    """Prints this process's accelerators as JSON, for `local`."""
    print(json.dumps(of_this_process()))


def _last_line(text: str) -> str:
    return text.strip().rpartition("\n")[2]


def local() -> tuple[Accelerator, ...]:
    """Returns the accelerators that workers can use, without taking hold of one in this process.

    Raises:
      InputError: if JAX has a plug-in for one, but fails to start or does not answer.
    """
    if count := _simulated():
        return (Accelerator("simulated GPU", USUAL_BYTES),) * count
    has_plugin = importlib.metadata.entry_points(group="jax_plugins")
    return _probed() if has_plugin and os.environ.get("JAX_PLATFORMS") != "cpu" else ()


def backend() -> str:
    """Returns "gpu" if this machine has an accelerator for JAX, and otherwise "cpu"."""
    return "gpu" if local() else "cpu"


@functools.cache
def _probed() -> tuple[Accelerator, ...]:
    command = [sys.executable, "-c", _PROBE]
    environment = os.environ | {"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    try:
        probe = subprocess.run(
            command,
            capture_output=True,
            text=True,
            env=environment,
            timeout=PROBE_SECONDS,
            check=False,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"JAX did not find its devices in {PROBE_SECONDS} s; {_ADVICE}") from None
    if probe.returncode:
        cause = _last_line(probe.stderr) or f"exit status {probe.returncode}"
        raise InputError(f"JAX failed to look for a GPU ({cause}); {_ADVICE}")
    found = tuple(Accelerator(*one) for one in json.loads(_last_line(probe.stdout)))
    if not found:
        said = f" It said: {_last_line(probe.stderr)}" if probe.stderr.strip() else ""
        print(
            f"normpot: JAX has a plug-in for a GPU, but found none to use.{said}", file=sys.stderr
        )
    return found


def use(number: int, share: float) -> None:
    """Makes a new worker compute on one accelerator.

    Args:
      number: its place among the `local` ones.
      share: the part of its memory that this worker may take.
    """
    os.environ["XLA_PYTHON_CLIENT_MEM_FRACTION"] = str(
        share * float(os.environ.get("XLA_PYTHON_CLIENT_MEM_FRACTION", 0.75))
    )
    if count := _simulated():
        runtime.use_cpu()
        jax.config.update("jax_num_cpu_devices", count)
    else:
        for option in ("jax_cuda_visible_devices", "jax_rocm_visible_devices"):
            jax.config.update(option, str(number))
    devices = jax.local_devices()  # A GPU's worker sees only its own.
    jax.config.update("jax_default_device", devices[number if len(devices) > 1 else 0])
    if not (count or of_this_process()):
        raise RuntimeError(f"a worker cannot use GPU {number}; {_ADVICE}")
