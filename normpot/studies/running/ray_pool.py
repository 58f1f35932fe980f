"""Executes a study's tasks on a Ray cluster."""

import logging
import os
import pathlib
import pickle
import socket
import tempfile
import urllib.parse
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from etils import epy

from normpot.core import data_files, plugins, runtime, shipping, sources
from normpot.core.errors import InputError, MissingExtraError
from normpot.core.version import VERSION
from normpot.studies.running import ray_hardware, records
from normpot.studies.running.pools import POLL_SECONDS, Job, Pool
from normpot.studies.running.records import Result

with epy.lazy_imports():  # Only a worker needs it.
    from normpot.studies.running import execution

RETRIES = 3  # Of a task whose worker was lost.


class _Shipped(NamedTuple):
    """A plug-in with its code and the data beside it. The nodes must have a package themselves."""

    shipment: shipping.Shipment
    files: dict[str, bytes] | None


def _shipped(shipment: shipping.Shipment) -> _Shipped:
    plugin = shipment.plugin
    if plugin.root is None:
        return _Shipped(shipment, None)
    is_whole = plugin.root.is_file() and all(
        folder.is_relative_to(plugin.root.parent) for folder in plugin.lua_folders
    )
    if not is_whole:
        return _Shipped(shipment, None)
    home = plugin.root.parent
    beside = (path for path in data_files.read_by(plugin) if path.is_relative_to(home))
    return _Shipped(shipment, plugin.files() | sources.contents(home, beside))


_unpacked: list[tempfile.TemporaryDirectory[str]] = []  # In a worker. They go when it ends.


def _load(shipment: shipping.Shipment, files: dict[str, bytes] | None) -> None:
    plugins.load_installed()
    plugin = shipment.plugin
    if plugin.name in plugins.LOADED:
        return
    if files is None:
        shipping.load([shipment])
        return
    _unpacked.append(folder := tempfile.TemporaryDirectory(prefix="normpot-plugin-"))
    for name, content in files.items():
        (path := pathlib.Path(folder.name, name)).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
    assert plugin.root
    plugins.load(pathlib.Path(folder.name, plugin.root.name))


def _execute_on_ray(
    pickled: bytes, version: str, on_gpu: bool, shipped: Sequence[_Shipped]
) -> list[Result]:
    """The task comes pickled, since its classes exist only once the plug-ins are loaded."""
    if version != VERSION:
        raise RuntimeError(f"a node has normpot {VERSION}; install {version} on all")
    runtime.configure_worker()
    if not on_gpu:
        runtime.use_cpu()
    for shipment, files in shipped:
        _load(shipment, files)
        plugin = shipment.plugin
        if plugins.LOADED[plugin.name].digest != plugin.digest:
            raise InputError(
                f"a node has another version of the plug-in {plugin.name}; install the same on all"
            )
    return execution.execute(pickle.loads(pickled), None, 0, lambda share: None)


class RayPool(Pool):
    """Tasks and results travel through Ray, so the nodes need normpot but no shared disk.

    `gpus` is the share of a GPU that each batch of training on JAX asks for. The default is 1 if
    the cluster has or can start a GPU that its JAX can use, and otherwise 0.
    """

    def __init__(
        self, address: str, gpus: float | None = None, plugin_names: Collection[str] = ()
    ) -> None:
        if why := shipping.why_not_sent(plugin_names):
            raise InputError(f"{why}, so Ray cannot run it; move it to a plug-in's file")
        super().__init__()
        self._running: dict[Any, Job] = {}
        # A part from a script may use any plug-in that the script has loaded.
        has_script = any(map(plugins.is_in_script, plugin_names))
        files = (name for name, one in plugins.LOADED.items() if one.root and has_script)
        shipped = list(map(_shipped, shipping.packed(dict.fromkeys([*files, *plugin_names]))))
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise MissingExtraError("--ray needs the ray extra; run: pip install ray") from None
        _check_reachable(address)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError, ImportError) as error:
            raise InputError(f"cannot join a Ray cluster at {address}: {error}") from None
        self._ray: Any = ray
        try:
            self.hardware = ray_hardware.of_cluster(ray, gpus)
        except BaseException:
            self.close()
            raise
        self._shipped = self._ray.put(shipped)
        self._on_cpu = ray.remote(num_cpus=1, max_retries=RETRIES)(_execute_on_ray)
        # Given `num_gpus` here, Ray starts a process for each task, so JAX sees the right GPU.
        self._on_gpu = ray.remote(num_cpus=1, num_gpus=gpus or 1, max_retries=RETRIES)(
            _execute_on_ray
        )

    def _poll(self, new: Sequence[Job]) -> None:
        ray = self._ray
        for job in new:
            on_gpu = job.task.gpu is not None
            remote = self._on_gpu if on_gpu else self._on_cpu
            pickled = shipping.dumps(job.task)
            self._running[remote.remote(pickled, VERSION, on_gpu, self._shipped)] = job
        for done in ray.wait(list(self._running), timeout=POLL_SECONDS)[0]:
            job = self._running.pop(done)
            try:
                job.outcome = ray.get(done)
            except ray.exceptions.RayError as error:
                job.outcome = records.failure(getattr(error, "cause", error))

    def _close(self) -> None:
        self._ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself keeps trying a dead address for many minutes."""
    if address == "auto":
        return
    try:
        place = urllib.parse.urlsplit(address if "://" in address else f"//{address}")
        if not place.port:
            raise ValueError("it has no port")
        socket.create_connection((place.hostname, place.port), timeout=10).close()
    except (OSError, ValueError) as error:
        raise InputError(
            f"no Ray cluster answers at {address} ({error}); give HOST:PORT on one of its nodes, "
            "or ray://HOST:PORT from outside"
        ) from None
