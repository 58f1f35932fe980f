"""Finds out which GPUs a Ray cluster has, or starts when it is asked for one."""

import importlib
import json
import re
import sys
import time
from typing import Any, NamedTuple

from normpot.core import accelerators, runtime
from normpot.core.accelerators import Accelerator
from normpot.core.errors import InputError
from normpot.studies.running import records
from normpot.studies.running.batching import Hardware

PROBE_SECONDS = 600  # For an answer. The cluster may first have to start a node, or to free a GPU.
REACTION_SECONDS = 30  # For an autoscaler to begin starting a node. It looks every five.
_UNMANAGED = re.compile(r"(node_[0-9a-f]{16,})?")  # The type of a node that no autoscaler started.


class _Autoscaler(NamedTuple):
    exists: bool
    is_starting_nodes: bool


def _autoscaler() -> _Autoscaler:
    """Reads what `ray status` shows. It runs on a node, and Ray has two kinds of autoscaler."""
    ray, load = sys.modules["ray"], importlib.import_module
    if load("ray.autoscaler.v2.utils").is_autoscaler_v2():
        address = ray.get_runtime_context().gcs_address
        status = load("ray.autoscaler.v2.sdk").get_cluster_status(address)
        kinds = [node.ray_node_type_name for node in (*status.active_nodes, *status.idle_nodes)]
        pending = status.pending_launches or status.pending_nodes
    else:
        stored = load("ray.experimental.internal_kv")._internal_kv_get("__autoscaling_status")
        report = json.loads(stored or "{}").get("autoscaler_report") or {}
        kinds = list(report.get("active_nodes", ()))
        pending = report.get("pending_launches") or report.get("pending_nodes")
    return _Autoscaler(not all(_UNMANAGED.fullmatch(kind or "") for kind in kinds), bool(pending))


def _accelerators() -> list[Accelerator]:
    runtime.configure_worker()
    return accelerators.of_this_process()


def _answer(ray: Any, asked: Any, what: str) -> Any:
    """Returns a task's result, or raises `InputError` if it fails or takes too long."""
    try:
        return ray.get(asked, timeout=PROBE_SECONDS)
    except ray.exceptions.GetTimeoutError:
        ray.cancel(asked)
        problem = f"it gave no answer in {PROBE_SECONDS} s"
    except ray.exceptions.RayError as error:
        problem = records.failure(getattr(error, "cause", error))
    raise InputError(
        f"cannot ask the Ray cluster for {what} ({problem}); mend that, or use its cores alone "
        "with --ray-gpus 0"
    )


def _probe(ray: Any, share: float) -> list[Accelerator] | None:
    """Returns what JAX finds on one of the cluster's GPUs, or None if it has and starts none."""

    def autoscaler() -> _Autoscaler:
        state: _Autoscaler = _answer(
            ray, ray.remote(num_cpus=0)(_autoscaler).remote(), "its status"
        )
        return state

    def has_one() -> bool:
        return bool(ray.cluster_resources().get("GPU"))

    if not (has_one() or autoscaler().exists):
        return None
    asked = ray.remote(num_gpus=share)(_accelerators).remote()
    if not has_one():
        print("Asking the Ray cluster to start a GPU; --ray-gpus 0 skips this.", file=sys.stderr)
    deadline = time.monotonic() + REACTION_SECONDS
    while not (has_one() or autoscaler().is_starting_nodes):
        if time.monotonic() > deadline:
            ray.cancel(asked)
            return None
        time.sleep(1)
    return list(_answer(ray, asked, "a GPU"))


def of_cluster(ray: Any, share: float | None) -> Hardware:
    """Returns a cluster's cores and GPUs.

    Args:
      ray: the module, once it has joined the cluster.
      share: the part of a GPU that the user wants for each batch. By default it is a whole one if
        the cluster's JAX can use any.

    Raises:
      InputError: if the cluster does not answer, or lacks a GPU that the user has asked for.
    """
    found = None if share == 0 else _probe(ray, share or 1)
    if share and found is None:
        raise InputError("the Ray cluster has no GPU, and starts none; leave out --ray-gpus")
    if found == []:
        print("normpot: the Ray cluster has GPUs, but its JAX finds none to use.", file=sys.stderr)
        found = [Accelerator("unknown", accelerators.USUAL_BYTES)] if share else None
    resources = ray.cluster_resources()
    parts = [one._replace(memory=int(one.memory * (share or 1))) for one in (found or [])[:1]]
    count = max(int(resources.get("GPU", 0) / (share or 1)), 1)
    return Hardware(max(int(resources.get("CPU", 0)), 1), tuple(parts * count), shares_gpus=False)
