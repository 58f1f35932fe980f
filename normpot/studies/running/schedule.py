"""Works out which tasks a study's folder lacks, sends them to a pool and stores their results."""

import collections
import contextlib
import functools
from collections.abc import Iterable, Sequence

from normpot.core.errors import InputError
from normpot.studies.design.settings import Cell
from normpot.studies.running import batching, records, tasks
from normpot.studies.running.batching import Hardware
from normpot.studies.running.folder import StudyFolder
from normpot.studies.running.pools import Job, Pool
from normpot.studies.running.progress import Progress
from normpot.studies.running.records import Evaluation, Failures, Finished, Result
from normpot.studies.running.tasks import EvaluateTask, Task, TrainTask, Wanted
from normpot.training.run import Run

_EVALUATIONS_AT_ONCE = 1000  # Each holds its policy in memory.


def _unfinished(wanted: Wanted, folder: StudyFolder | None) -> Wanted:
    """Returns the runs that the folder lacks wholly or partly, with their missing evaluations."""
    left: Wanted = {}
    for run, evaluations in wanted.items():
        record = folder.record(run) if folder else None
        missing = tuple(one for one in evaluations if not (record and records.has(record, one)))
        if missing or not record:
            left[run] = missing
    return left


def _needs_training(run: Run, *folders: StudyFolder | None) -> bool:
    return not (run.experiment.policy or any(one and one.has_policy(run) for one in folders))


def lacking(
    cells: Iterable[Cell], folder: StudyFolder | None, source: StudyFolder | None = None
) -> list[Task]:
    """Returns the tasks that `complete` would do for these cells, with one run in each."""
    todo: list[Task] = []
    for run, missing in _unfinished(tasks.runs_of(cells), folder).items():
        if _needs_training(run, folder, source):
            todo.append(TrainTask({run: missing}))
        if not run.experiment.learns_online:
            todo += [EvaluateTask(run, one) for one in missing]
    return todo


def batched(
    runs: Wanted, left: Iterable[Run], hardware: Hardware, size: int | None
) -> list[TrainTask]:
    """Returns the tasks that train the runs that are `left`.

    The batches are formed from all `runs`, so that a snapshot finds its batch again.
    """
    todo = set(left)
    formed = ([run for run in one if run in todo] for one in batching.batches(runs, hardware, size))
    return [
        TrainTask({run: runs[run] for run in batch.runs}, batch.gpu)
        for batch in batching.placed([one for one in formed if one], hardware, size)
    ]


def complete(
    wanted: Wanted,
    pool: Pool,
    batch_size: int | None,
    folder: StudyFolder,
    source: StudyFolder | None,
) -> Failures:
    """Trains, evaluates and stores every run that a folder lacks.

    Args:
      wanted: the runs, and their evaluations.
      pool: executes the tasks.
      batch_size: the most runs in one task of training; None leaves it to `batching`.
      folder: holds what is done, and gets each result as it comes.
      source: another study's folder, from which trained runs are copied.

    Returns:
      The errors of the tasks that failed.
    """
    left = _unfinished(wanted, folder)
    for run in left:
        if source and not folder.has_policy(run) and (lent := source.trained(run)):
            record = {"curve": lent.record["curve"], "evaluations": {}}
            folder.keep(run, Finished(record, lent.policy))
    trained_here = {run: own for run, own in wanted.items() if _needs_training(run, source)}
    untrained = [run for run in left if _needs_training(run, folder)]
    training = batched(trained_here, untrained, pool.hardware, batch_size)
    return _Schedule(pool, folder, left, training).run() if left else {}


class _Schedule:
    """Sends each task to the pool as soon as the runs that it needs are trained.

    So the cores evaluate the first runs while a GPU trains the next.
    """

    def __init__(
        self, pool: Pool, folder: StudyFolder, left: Wanted, training: Sequence[TrainTask]
    ) -> None:
        self._pool, self._folder, self._left = pool, folder, left
        self._by_name = {run.name: run for run in left}
        self._wanted = {run: own for task in training for run, own in task.wanted.items()}
        self._untrained = {run.name for task in training for run in task.runs}
        self._ready: list[Task] = []
        self._blocked: dict[str, list[Task]] = collections.defaultdict(list)  # By a run it needs.
        self._jobs: list[Job] = []
        self._failures: Failures = {}
        self._bar = Progress(len(self._untrained), sum(map(len, left.values())))
        for task in training:
            self._queue(task)
        for run in (run for run in left if run.name not in self._untrained):
            self._queue_evaluations(run, left[run])

    def _queue(self, task: Task) -> None:
        evaluations = [task.evaluation] if isinstance(task, EvaluateTask) else []
        needed = (one.name for run in task.runs for one in tasks.dependencies(run, evaluations))
        blocker = next((name for name in needed if name in self._untrained), None)
        (self._blocked[blocker] if blocker else self._ready).append(task)

    def _queue_evaluations(self, run: Run, evaluations: Iterable[Evaluation]) -> None:
        for evaluation in evaluations:
            self._queue(EvaluateTask(run, evaluation))

    def _submit(self, task: Task) -> None:
        progress = functools.partial(self._bar.advance, task.name, len(task.runs))
        self._jobs.append(job := Job(task, self._folder.scratch / task.name, progress))
        self._pool.submit(job)

    def _submit_ready(self) -> None:
        """Gives the tasks that are ready the policies that they need, and submits them."""
        policy_of, later = functools.cache(self._folder.policy), list[Task]()
        evaluating = sum(isinstance(job.task, EvaluateTask) for job in self._jobs)
        for task in self._ready:  # It grows as it is read, where a run fails.
            if isinstance(task, TrainTask):
                supplied: Wanted = {}
                for run, evaluations in task.wanted.items():
                    try:
                        supplied[tasks.with_policies(run, policy_of)] = evaluations
                    except InputError as error:  # A run that it needs has failed.
                        self._end_training(run, str(error))
                if supplied:
                    self._submit(task._replace(wanted=supplied))
            elif evaluating >= _EVALUATIONS_AT_ONCE:
                later.append(task)
            else:
                try:
                    trained = self._folder.trained(task.run)
                    self._submit(task.with_policies(policy_of)._replace(trained=trained))
                    evaluating += 1
                except InputError as error:  # A run that it needs has failed.
                    self._end_evaluation(task, str(error))
        self._ready = later

    def _end_training(self, run: Run, result: Result) -> None:
        planned = self._by_name[run.name]  # Without the policies that it was lent.
        missing: tuple[Evaluation, ...] = ()
        if isinstance(result, str):
            self._failures[run.name, records.TRAINING] = result
        else:
            self._folder.keep(run, result)
            if run.experiment.is_evaluated_afterwards:
                missing = _unfinished({planned: self._wanted[planned]}, self._folder).get(
                    planned, ()
                )
        self._untrained.remove(run.name)
        self._bar.count(runs=1, evaluations=len(self._left[planned]) - len(missing))
        self._queue_evaluations(planned, missing)
        for task in self._blocked.pop(run.name, ()):
            self._queue(task)

    def _end_evaluation(self, task: EvaluateTask, result: Result) -> None:
        if isinstance(result, str):
            self._failures[task.run.name, task.part] = result
        else:
            self._folder.keep(task.run, result)
        self._bar.count(evaluations=1)

    def _end(self, task: Task, outcome: list[Result] | str) -> None:
        """Stores a task's results. A batch that has failed as a whole is tried again in halves."""
        if isinstance(outcome, str) and isinstance(task, TrainTask) and len(task.runs) > 1:
            self._bar.start_again(task.name, len(task.runs), outcome)
            for half in task.halves():
                self._submit(half)
            return
        results: Sequence[Result] = [outcome] if isinstance(outcome, str) else outcome
        if isinstance(task, EvaluateTask):
            self._end_evaluation(task, results[0])
            return
        self._bar.advance(task.name, len(task.runs), 1)
        for run, result in zip(task.runs, results, strict=True):
            self._end_training(run, result)
        if not all(isinstance(result, str) for result in results):
            self._folder.drop_snapshots(task.name)

    def run(self) -> Failures:
        """Works until no task is left, and returns the errors of those that failed."""
        with contextlib.closing(self._bar):
            while self._ready or self._jobs:
                self._submit_ready()
                if self._jobs:
                    self._pool.poll()
                for job in [job for job in self._jobs if job.outcome is not None]:
                    assert job.outcome is not None
                    self._jobs.remove(job)
                    self._end(job.task, job.outcome)
        return self._failures
