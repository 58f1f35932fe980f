"""Where batches of runs are executed: in local processes, or on a Ray cluster."""

import collections
import concurrent.futures
import contextlib
import functools
import pathlib
import queue
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from normpot.core import plugins, runtime, workers
from normpot.studies.running import jobs
from normpot.studies.running.jobs import Batch, Result

_LOOK_AHEAD = 200  # Batches among which a worker chooses.
Outcome = tuple[Batch, list[Result]]
Progress = Callable[[str, float], None]  # Takes a batch's name and the share of it that is done.


class Pool(Protocol):
    def run(self, batches: Sequence[Batch], progress: Progress) -> Iterator[Outcome]:
        """Yields each batch as it ends, with a result for each of its runs."""

    def close(self) -> None: ...


_reports: Any  # In a local worker: its queue to the parent.


def _connect(reports: Any, cpu_only: bool) -> None:
    global _reports
    if cpu_only:
        runtime.use_cpu()
    _reports = reports


def _digests() -> list[tuple[str, str]]:
    return [(name, one.digest) for name, one in plugins.LOADED.items() if name != plugins.MAIN]


def _execute_locally(
    batch: Batch, scratch: pathlib.Path, seconds: float, digests: Sequence[tuple[str, str]]
) -> list[Result]:
    from normpot.studies.running.execution import execute

    name = jobs.batch_name(batch)
    plugins.check_unchanged(digests)
    results = execute(batch, scratch / name, seconds, lambda share: _reports.put((name, share)))
    plugins.check_unchanged(digests)  # Lua is read when a level is built.
    return results


class _Seat:
    """A worker with a queue of its own, so that its death disturbs no other."""

    def __init__(self, cpu_only: bool) -> None:
        self.reports = workers.CONTEXT.Queue()
        self.worker = workers.Worker(_connect, self.reports, cpu_only)
        self.compiled: set[str] = set()
        self.played: set[tuple[int, str]] = set()


class LocalPool:
    """Up to `size` processes, each of which starts with its first batch."""

    def __init__(
        self, size: int, scratch: pathlib.Path, snapshot_seconds: float, cpu_only: bool = False
    ) -> None:
        self._size, self._cpu_only = size, cpu_only
        self._seats: list[_Seat] = []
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
            or backlog(shape)
            >= jobs.compile_seconds(waiting[shape][0][0].experiment) * ready[shape]
        ]
        return min(
            worth_it, key=lambda s: (s not in seat.compiled, ready[s], -backlog(s)), default=None
        )

    def _next_batch(self, seat: _Seat, waiting: collections.deque[Batch]) -> Batch:
        """Keeps a seed's jobs on one worker, which then plays the reference's episodes once."""

        def cost(place: int) -> int:
            episodes = waiting[place][0].seed, waiting[place][0].part
            return (
                0
                if episodes in seat.played
                else 1 + any(episodes in one.played for one in self._seats)
            )

        place = min(range(min(len(waiting), _LOOK_AHEAD)), key=cost)
        batch = waiting[place]
        del waiting[place]
        seat.played.add((batch[0].seed, batch[0].part))
        return batch

    def run(self, batches: Sequence[Batch], progress: Progress) -> Iterator[Outcome]:
        waiting: dict[str, collections.deque[Batch]] = collections.defaultdict(collections.deque)
        for batch in batches:
            waiting[jobs.shape(batch[0].experiment)].append(batch)
        while len(self._seats) < min(self._size, len(batches)):
            self._seats.append(_Seat(self._cpu_only))
        running: dict[concurrent.futures.Future[list[Result]], tuple[_Seat, Batch]] = {}
        while waiting or running:
            busy = {seat for seat, _ in running.values()}
            for seat in self._seats:
                if seat not in busy and (shape := self._next_shape(seat, waiting)):
                    seat.compiled.add(shape)
                    batch = self._next_batch(seat, waiting[shape])
                    if not waiting[shape]:
                        del waiting[shape]
                    future = seat.worker.submit(
                        _execute_locally, batch, self._scratch, self._seconds, _digests()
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
                    self._seats[self._seats.index(seat)] = _Seat(self._cpu_only)
                    yield batch, ["its worker died, perhaps for want of memory"] * len(batch)
                except Exception as error:
                    yield batch, [jobs.failure(error)] * len(batch)

    def close(self) -> None:
        for seat in self._seats:
            seat.worker.close()


class ThisProcess:
    """For parts from a notebook or the main script, which no worker can import."""

    def __init__(self, scratch: pathlib.Path, snapshot_seconds: float) -> None:
        self._scratch, self._seconds = scratch, snapshot_seconds

    def run(self, batches: Sequence[Batch], progress: Progress) -> Iterator[Outcome]:
        from normpot.studies.running.execution import execute

        for batch in batches:
            name = jobs.batch_name(batch)
            try:
                results = execute(
                    batch, self._scratch / name, self._seconds, functools.partial(progress, name)
                )
            except Exception as error:
                results = [jobs.failure(error)] * len(batch)
            yield batch, results

    def close(self) -> None:
        """It holds nothing."""


class SplitPool:
    """For a machine with a GPU: one pool trains on it, and then another works on the cores."""

    def __init__(self, accelerated: Pool, others: Pool) -> None:
        self._accelerated, self._others = accelerated, others

    def run(self, batches: Sequence[Batch], progress: Progress) -> Iterator[Outcome]:
        yield from self._accelerated.run([b for b in batches if b[0].needs_accelerator], progress)
        yield from self._others.run([b for b in batches if not b[0].needs_accelerator], progress)

    def close(self) -> None:
        self._accelerated.close()
        self._others.close()
