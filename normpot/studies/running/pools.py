"""Where a study's tasks are executed: in local processes, or on a Ray cluster."""

import collections
import concurrent.futures
import contextlib
import functools
import pathlib
import queue
from collections.abc import Callable, Iterator, Sequence
from multiprocessing.queues import Queue
from typing import Protocol

from etils import epy

from normpot.core import plugins, runtime, workers
from normpot.studies.running import records, tasks
from normpot.studies.running.records import Result
from normpot.studies.running.tasks import Task

with epy.lazy_imports():  # Only a worker needs it.
    from normpot.studies.running import execution

_LOOK_AHEAD = 200  # Tasks among which a worker chooses.
Outcome = tuple[Task, list[Result]]
Progress = Callable[[str, float], None]  # Takes a task's name and the share of it that is done.


class Pool(Protocol):
    def run(self, todo: Sequence[Task], progress: Progress) -> Iterator[Outcome]:
        """Yields each task as it ends, with a result for each of its runs."""

    def close(self) -> None: ...


_reports: "Queue[tuple[str, float]]"  # In a local worker: its queue to the parent.


def _connect(reports: "Queue[tuple[str, float]]", cpu_only: bool) -> None:
    global _reports
    if cpu_only:
        runtime.use_cpu()
    _reports = reports


def _digests() -> list[tuple[str, str]]:
    return [(name, one.digest) for name, one in plugins.LOADED.items() if name != plugins.MAIN]


def _execute_locally(
    task: Task, scratch: pathlib.Path, seconds: float, digests: Sequence[tuple[str, str]]
) -> list[Result]:
    name = task.name
    plugins.check_unchanged(digests)
    results = execution.execute(
        task, scratch / name, seconds, lambda share: _reports.put((name, share))
    )
    plugins.check_unchanged(digests)  # Lua is read when a level is built.
    return results


class WorkerSlot:
    """A worker with a queue of its own, so that its death disturbs no other."""

    def __init__(self, cpu_only: bool) -> None:
        self.reports = workers.CONTEXT.Queue()
        self.worker = workers.Worker(_connect, self.reports, cpu_only)
        self.compiled: set[str] = set()
        self.played: set[tuple[int, str]] = set()


class LocalPool:
    """Up to `size` processes, each of which starts with its first task."""

    def __init__(
        self, size: int, scratch: pathlib.Path, snapshot_seconds: float, cpu_only: bool = False
    ) -> None:
        self._size, self._cpu_only = size, cpu_only
        self._slots: list[WorkerSlot] = []
        self._scratch, self._seconds = scratch, snapshot_seconds

    def _next_shape(
        self, slot: WorkerSlot, waiting: dict[str, collections.deque[Task]]
    ) -> str | None:
        """Prefers what the worker has compiled, then what the fewest others have.

        It leaves a shape alone if others will have finished it before this worker has compiled it.
        """
        ready = {shape: sum(shape in other.compiled for other in self._slots) for shape in waiting}

        def backlog(shape: str) -> float:
            return len(waiting[shape]) * waiting[shape][0].seconds

        worth_it = [
            shape
            for shape in waiting
            if shape in slot.compiled
            or not slot.compiled
            or backlog(shape)
            >= tasks.compile_seconds(waiting[shape][0].runs[0].experiment) * ready[shape]
        ]
        return min(
            worth_it, key=lambda s: (s not in slot.compiled, ready[s], -backlog(s)), default=None
        )

    def _next_task(self, slot: WorkerSlot, waiting: collections.deque[Task]) -> Task:
        """Keeps a seed's tasks on one worker, which then plays the reference's episodes once."""

        def cost(place: int) -> int:
            episodes = waiting[place].runs[0].seed, waiting[place].part
            return (
                0
                if episodes in slot.played
                else 1 + any(episodes in one.played for one in self._slots)
            )

        place = min(range(min(len(waiting), _LOOK_AHEAD)), key=cost)
        task = waiting[place]
        del waiting[place]
        slot.played.add((task.runs[0].seed, task.part))
        return task

    def run(self, todo: Sequence[Task], progress: Progress) -> Iterator[Outcome]:
        waiting: dict[str, collections.deque[Task]] = collections.defaultdict(collections.deque)
        for task in todo:
            waiting[tasks.shape(task.runs[0].experiment)].append(task)
        while len(self._slots) < min(self._size, len(todo)):
            self._slots.append(WorkerSlot(self._cpu_only))
        running: dict[concurrent.futures.Future[list[Result]], tuple[WorkerSlot, Task]] = {}
        while waiting or running:
            busy = {slot for slot, _ in running.values()}
            for slot in self._slots:
                if slot not in busy and (shape := self._next_shape(slot, waiting)):
                    slot.compiled.add(shape)
                    task = self._next_task(slot, waiting[shape])
                    if not waiting[shape]:
                        del waiting[shape]
                    future = slot.worker.submit(
                        _execute_locally, task, self._scratch, self._seconds, _digests()
                    )
                    running[future] = slot, task
            done, _ = concurrent.futures.wait(running, 0.5, concurrent.futures.FIRST_COMPLETED)
            for slot in self._slots:
                with contextlib.suppress(queue.Empty):
                    while True:
                        progress(*slot.reports.get_nowait())
            for future in done:
                slot, task = running.pop(future)
                try:
                    yield task, future.result()
                except concurrent.futures.BrokenExecutor:
                    self._slots[self._slots.index(slot)] = WorkerSlot(self._cpu_only)
                    yield task, ["its worker died, perhaps for want of memory"] * len(task.runs)
                except Exception as error:
                    yield task, [records.failure(error)] * len(task.runs)

    def close(self) -> None:
        for slot in self._slots:
            slot.worker.close()


class ThisProcess:
    """For parts from a notebook or the main script, which no worker can import."""

    def __init__(self, scratch: pathlib.Path, snapshot_seconds: float) -> None:
        self._scratch, self._seconds = scratch, snapshot_seconds

    def run(self, todo: Sequence[Task], progress: Progress) -> Iterator[Outcome]:
        for task in todo:
            name = task.name
            try:
                results = execution.execute(
                    task, self._scratch / name, self._seconds, functools.partial(progress, name)
                )
            except Exception as error:
                results = [records.failure(error)] * len(task.runs)
            yield task, results

    def close(self) -> None:
        """It holds nothing."""


class SplitPool:
    """For a machine with a GPU: one pool trains on it, and then another works on the cores."""

    def __init__(self, accelerated: Pool, others: Pool) -> None:
        self._accelerated, self._others = accelerated, others

    def run(self, todo: Sequence[Task], progress: Progress) -> Iterator[Outcome]:
        yield from self._accelerated.run([b for b in todo if b.needs_accelerator], progress)
        yield from self._others.run([b for b in todo if not b.needs_accelerator], progress)

    def close(self) -> None:
        self._accelerated.close()
        self._others.close()
