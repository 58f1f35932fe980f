"""Where batches of runs are executed: in local processes, or on a Ray cluster."""

import collections
import concurrent.futures
import contextlib
import logging
import os
import pathlib
import queue
import socket
import urllib.parse
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

import normpot
from normpot import runtime, workers
from normpot.errors import InputError, MissingExtraError
from normpot.studies import jobs
from normpot.studies.jobs import Batch, Result

RETRIES = 3  # Of a run whose worker was lost.
Outcome = tuple[Batch, list[Result]]
Progress = Callable[[str, float], None]  # Takes a batch's name and the share of it that is done.


class Pool(Protocol):
    def run(self, batches: Sequence[Batch], progress: Progress) -> Iterator[Outcome]:
        """Yields each batch as it ends, with a result for each of its runs."""

    def close(self) -> None: ...


_reports: Any  # In a local worker: its queue to the parent.


def _connect(reports: Any) -> None:
    global _reports
    _reports = reports


def _execute_locally(batch: Batch, scratch: pathlib.Path, seconds: float) -> list[Result]:
    from normpot.studies.execution import execute

    name = jobs.batch_name(batch)
    return execute(batch, scratch / name, seconds, lambda share: _reports.put((name, share)))


class _Seat:
    """A worker with a queue of its own, so that its death disturbs no other."""

    def __init__(self) -> None:
        self.reports = workers.CONTEXT.Queue()
        self.worker = workers.Worker(_connect, self.reports)
        self.compiled: set[str] = set()


class LocalPool:
    def __init__(self, size: int, scratch: pathlib.Path, snapshot_seconds: float) -> None:
        self._seats = [_Seat() for _ in range(size)]
        self._scratch, self._seconds = scratch, snapshot_seconds

    def _next_shape(self, seat: _Seat, waiting: dict[str, collections.deque[Batch]]) -> str | None:
        """Prefers what the worker has compiled, then what the fewest others have.

        It leaves a shape alone if others will have finished it before this worker has compiled it.
        """
        ready = {shape: sum(shape in other.compiled for other in self._seats) for shape in waiting}

        def backlog(shape: str) -> float:
            return len(waiting[shape]) * sum(job.seconds for job in waiting[shape][0])

        worth_it = [
            shape
            for shape in waiting
            if shape in seat.compiled
            or not seat.compiled
            or backlog(shape) >= jobs.compile_seconds(waiting[shape][0][0].recipe) * ready[shape]
        ]
        return min(
            worth_it, key=lambda s: (s not in seat.compiled, ready[s], -backlog(s)), default=None
        )

    def run(self, batches: Sequence[Batch], progress: Progress) -> Iterator[Outcome]:
        waiting: dict[str, collections.deque[Batch]] = collections.defaultdict(collections.deque)
        for batch in batches:
            waiting[jobs.shape(batch[0].recipe)].append(batch)
        running: dict[concurrent.futures.Future[list[Result]], tuple[_Seat, Batch]] = {}
        while waiting or running:
            busy = {seat for seat, _ in running.values()}
            for seat in self._seats:
                if seat not in busy and (shape := self._next_shape(seat, waiting)):
                    seat.compiled.add(shape)
                    batch = waiting[shape].popleft()
                    if not waiting[shape]:
                        del waiting[shape]
                    future = seat.worker.submit(
                        _execute_locally, batch, self._scratch, self._seconds
                    )
                    running[future] = seat, batch
            done, _ = concurrent.futures.wait(running, 0.5, concurrent.futures.FIRST_COMPLETED)
            for seat in self._seats:
                with contextlib.suppress(queue.Empty):
                    while True:
                        progress(*seat.reports.get_nowait())
            for future in done:
                seat, batch = running.pop(future)
                try:
                    yield batch, future.result()
                except concurrent.futures.BrokenExecutor:
                    self._seats[self._seats.index(seat)] = _Seat()
                    yield batch, ["its worker died, perhaps for want of memory"] * len(batch)
                except Exception as error:
                    yield batch, [jobs.failure(error)] * len(batch)

    def close(self) -> None:
        for seat in self._seats:
            seat.worker.close()


def _execute_on_ray(batch: Batch, version: str) -> list[Result]:
    if version != normpot.__version__:
        raise RuntimeError(f"a node has normpot {normpot.__version__}; install {version} on all")
    runtime.configure()
    from normpot.studies.execution import execute

    return execute(batch, None, 0, lambda share: None)


class RayPool:
    """Jobs and results travel through Ray, so the nodes need normpot but no shared disk."""

    def __init__(self, address: str) -> None:
        os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
        try:
            import ray
        except ImportError:
            raise MissingExtraError("--ray needs the ray extra; run: pip install ray") from None
        _check_reachable(address)
        try:
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (ConnectionError, ValueError, RuntimeError) as error:
            raise InputError(f"cannot join a Ray cluster at {address}: {error}") from None
        self._ray = ray

    def run(self, batches: Sequence[Batch], progress: Progress) -> Iterator[Outcome]:
        ray = self._ray
        remote = ray.remote(num_cpus=1, max_retries=RETRIES)(_execute_on_ray)
        running = {remote.remote(batch, normpot.__version__): batch for batch in batches}
        while running:
            (done,), _ = ray.wait(list(running))
            batch = running.pop(done)
            try:
                yield batch, ray.get(done)
            except ray.exceptions.RayError as error:
                yield batch, [jobs.failure(getattr(error, "cause", error))] * len(batch)

    def close(self) -> None:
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
            f"no Ray cluster answers at {address} ({error}); give the HOST:PORT of its head node"
        ) from None
