"""Where a study's tasks are executed: in local processes, or in this one. `ray_pool.py` has Ray."""

import collections
import concurrent.futures
import contextlib
import dataclasses
import functools
import itertools
import pathlib
import queue
import threading
from collections.abc import Callable, Collection, Iterator, Sequence
from multiprocessing.queues import Queue

from etils import epy

from normpot.core import accelerators, plugins, runtime, workers
from normpot.core.accelerators import Accelerator
from normpot.studies.running import batching, costs, records
from normpot.studies.running.batching import Hardware
from normpot.studies.running.records import Result
from normpot.studies.running.tasks import Task

with epy.lazy_imports():  # Only a worker needs it.
    from normpot.studies.running import execution

POLL_SECONDS = 0.5
_LOOK_AHEAD = 200  # Tasks among which a worker chooses.
_shape = functools.lru_cache(maxsize=1024)(batching.shape)


@dataclasses.dataclass(eq=False)
class Job:
    """A task that has been given to a pool."""

    task: Task
    scratch: pathlib.Path  # The folder of its snapshots.
    progress: Callable[[float], None]  # Takes the share of it that is done.
    # Once it has ended: a result for each of its runs, or the text of a failure of the whole.
    outcome: list[Result] | str | None = None


class PoolClosedError(Exception):
    """The pool was closed, as by Ctrl-C, while another thread's study still waited for it."""


class Pool:
    """Executes jobs. The studies of a suite may share one, each from a thread of its own."""

    hardware: Hardware

    def __init__(self) -> None:
        self._submitted: collections.deque[Job] = collections.deque()
        self._lock, self._is_closed = threading.Lock(), False

    def submit(self, job: Job) -> None:
        """Queues a job. It makes progress only while somebody calls `poll`."""
        self._submitted.append(job)

    def poll(self) -> None:
        """Starts the jobs that can start, and waits a moment for any to get its `outcome`."""
        if self._lock.acquire(timeout=POLL_SECONDS):
            try:
                if self._is_closed:
                    raise PoolClosedError
                self._poll([self._submitted.popleft() for _ in range(len(self._submitted))])
            finally:
                self._lock.release()

    def close(self) -> None:
        """Stops whatever is running."""
        self._is_closed = True
        with self._lock:
            self._close()

    def _poll(self, new: Sequence[Job]) -> None:
        raise NotImplementedError

    def _close(self) -> None:
        """Frees what it holds."""


_reports: "Queue[tuple[str, float]]"  # In a local worker: its queue to the parent.


def _connect(reports: "Queue[tuple[str, float]]", gpu: int | None, share: float) -> None:
    global _reports
    _reports = reports
    if gpu is None:
        runtime.use_cpu()
    else:
        accelerators.use(gpu, share)


def _digests() -> list[tuple[str, str]]:
    return [(name, one.digest) for name, one in plugins.LOADED.items() if one.root]


def _execute_locally(
    task: Task, scratch: pathlib.Path, seconds: float, digests: Sequence[tuple[str, str]]
) -> list[Result]:
    plugins.check_unchanged(digests)
    name = task.name
    results = execution.execute(task, scratch, seconds, lambda share: _reports.put((name, share)))
    plugins.check_unchanged(digests)  # Lua is read when a level is built.
    return results


class WorkerSlot:
    """A worker with a queue of its own, so that its death disturbs no other.

    Args:
      gpu: the number of the one that it computes on; None for a core.
      share: the part of that GPU's memory that it may take.
    """

    def __init__(self, gpu: int | None, share: float) -> None:
        self.reports = workers.CONTEXT.Queue()
        self.worker = workers.Worker(_connect, self.reports, gpu, share)
        self.compiled: set[str] = set()
        self.played: set[tuple[int, str]] = set()


class _Workers:
    """Up to `size` processes on the cores or on one GPU, and the jobs that wait for them."""

    def __init__(self, size: int, gpu: int | None) -> None:
        self._size, self._gpu = size, gpu
        self.slots: list[WorkerSlot] = []
        self._waiting: dict[str, collections.deque[Job]] = {}  # By their shape.

    def add(self, job: Job) -> None:
        shape = _shape(job.task.runs[0].experiment)
        self._waiting.setdefault(shape, collections.deque()).append(job)

    def _next_shape(self, slot: WorkerSlot) -> str | None:
        """Prefers what the worker has compiled, then what the fewest others have.

        It leaves a shape alone if others will have finished it before this worker has compiled it.
        """
        waiting = self._waiting
        ready = {shape: sum(shape in other.compiled for other in self.slots) for shape in waiting}

        def backlog(shape: str) -> float:
            return len(waiting[shape]) * waiting[shape][-1].task.seconds

        worth_it = [
            shape
            for shape, jobs in waiting.items()
            if shape in slot.compiled
            or not slot.compiled
            or backlog(shape) >= costs.compiling(jobs[0].task.runs[0].experiment) * ready[shape]
        ]
        return min(
            worth_it, key=lambda s: (s not in slot.compiled, ready[s], -backlog(s)), default=None
        )

    def _next_job(self, slot: WorkerSlot, waiting: collections.deque[Job]) -> Job:
        """Keeps a seed's tasks on one worker, which then plays the reference's episodes once."""

        def episodes(job: Job) -> tuple[int, str]:
            return job.task.runs[0].seed, job.task.part

        def cost(job: Job) -> int:
            if episodes(job) in slot.played:
                return 0
            return 1 + any(episodes(job) in one.played for one in self.slots)

        job = min(itertools.islice(waiting, _LOOK_AHEAD), key=cost)
        waiting.remove(job)
        slot.played.add(episodes(job))
        return job

    def assigned(self, busy: Collection[WorkerSlot]) -> Iterator[tuple[WorkerSlot, Job]]:
        """Yields a job for each idle worker. A new worker starts only if a job is left for it."""
        idle = [slot for slot in self.slots if slot not in busy]
        while self._waiting and (idle or len(self.slots) < self._size):
            if not idle:
                idle.append(WorkerSlot(self._gpu, 1 / self._size))
                self.slots += idle
            if shape := self._next_shape(slot := idle.pop(0)):
                slot.compiled.add(shape)
                job = self._next_job(slot, self._waiting[shape])
                if not self._waiting[shape]:
                    del self._waiting[shape]
                yield slot, job


class LocalPool(Pool):
    """Processes on this machine: up to `size` on its cores, and a few on each of its GPUs."""

    def __init__(self, size: int, hardware: Hardware, snapshot_seconds: float) -> None:
        super().__init__()
        self.hardware, self._seconds = hardware, snapshot_seconds
        self._workers: dict[int | None, _Workers] = {None: _Workers(size, None)}
        self._workers |= {k: _Workers(hardware.workers_on(k), k) for k in range(len(hardware.gpus))}
        self._running: dict[concurrent.futures.Future[list[Result]], tuple[WorkerSlot, Job]] = {}

    def _start_jobs(self) -> None:
        busy = {slot for slot, _ in self._running.values()}
        for group in self._workers.values():
            for slot, job in group.assigned(busy):
                arguments = job.task, job.scratch, self._seconds, _digests()
                self._running[slot.worker.submit(_execute_locally, *arguments)] = slot, job

    def _poll(self, new: Sequence[Job]) -> None:
        for job in new:
            self._workers[job.task.gpu].add(job)
        self._start_jobs()
        done, _ = concurrent.futures.wait(
            self._running, POLL_SECONDS, concurrent.futures.FIRST_COMPLETED
        )
        for slot, job in self._running.values():
            with contextlib.suppress(queue.Empty):
                while True:
                    name, share = slot.reports.get_nowait()
                    if name == job.task.name:
                        job.progress(share)
        for future in done:
            slot, job = self._running.pop(future)
            try:
                job.outcome = future.result()
            except concurrent.futures.BrokenExecutor:
                job.outcome = "its worker died, perhaps for want of memory"
                self._retire(slot, job)
            except Exception as error:
                job.outcome = records.failure(error)
                if job.task.gpu is not None:  # It may hold on to the memory that it ran out of.
                    self._retire(slot, job)

    def _retire(self, slot: WorkerSlot, job: Job) -> None:
        slot.worker.close()
        self._workers[job.task.gpu].slots.remove(slot)

    def _close(self) -> None:
        for group in self._workers.values():
            for slot in group.slots:
                slot.worker.close()


class ThisProcess(Pool):
    """Executes one job at a time, for a study with a part that no worker can be given."""

    def __init__(self, snapshot_seconds: float, gpus: Sequence[Accelerator] = ()) -> None:
        super().__init__()
        self.hardware, self._seconds = Hardware(1, tuple(gpus[:1]), False), snapshot_seconds
        self._waiting: collections.deque[Job] = collections.deque()

    def _poll(self, new: Sequence[Job]) -> None:
        self._waiting += new
        job = self._waiting.popleft()
        try:
            job.outcome = execution.execute(job.task, job.scratch, self._seconds, job.progress)
        except Exception as error:
            job.outcome = records.failure(error)
