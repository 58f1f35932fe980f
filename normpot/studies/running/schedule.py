"""Works out which tasks a study's folder lacks, sends them to a pool and stores their results."""

import functools
import itertools
import sys
from collections.abc import Iterable, Sequence

import tqdm

from normpot.core.errors import InputError
from normpot.studies.design.settings import Cell
from normpot.studies.running import records, tasks
from normpot.studies.running.folder import StudyFolder
from normpot.studies.running.pools import Pool
from normpot.studies.running.records import Evaluation, Failures, Finished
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


def complete(
    wanted: Wanted, pool: Pool, batch_size: int, folder: StudyFolder, source: StudyFolder | None
) -> Failures:
    """Trains and stores every run that a folder lacks, and then evaluates them.

    Args:
      wanted: the runs, and their evaluations.
      pool: executes the tasks.
      batch_size: the most runs in one task of training.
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
    # Batches are formed before finished runs are dropped, so a snapshot finds its batch again.
    batches = tasks.batches((run for run in wanted if _needs_training(run, source)), batch_size)
    batches = [[r for r in batch if r in left and _needs_training(r, folder)] for batch in batches]
    failures = _train([{run: wanted[run] for run in one} for one in batches if one], pool, folder)
    left = _unfinished({run: wanted[run] for run in left}, folder)
    todo = [(r, one) for r in left if not _needs_training(r, folder) for one in left[r]]
    return failures | _evaluate(todo, pool, folder)


def _train(batches: Sequence[Wanted], pool: Pool, folder: StudyFolder) -> Failures:
    """Trains in stages, so that a run comes after those whose players it needs."""
    failures: Failures = {}
    if not batches:
        return failures
    stages = [next(iter(batch)).experiment.stage for batch in batches]
    with _progress_bar(sum(map(len, batches)), "runs") as bar:
        for stage in sorted(set(stages)):
            policy_of, ready = functools.cache(folder.policy), []
            for batch in itertools.compress(batches, (one == stage for one in stages)):
                supplied: Wanted = {}
                for run, evaluations in batch.items():
                    try:
                        supplied[tasks.with_policies(run, policy_of)] = evaluations
                    except InputError as error:  # A run that it needs has failed.
                        failures[run.name, records.TRAINING] = str(error)
                ready += [TrainTask(supplied)] if supplied else []
            failures |= _execute(ready, pool, folder, bar)
    return failures


def _evaluate(todo: Sequence[tuple[Run, Evaluation]], pool: Pool, folder: StudyFolder) -> Failures:
    failures: Failures = {}
    if not todo:
        return failures
    with _progress_bar(len(todo), "evaluations") as bar:
        for start in range(0, len(todo), _EVALUATIONS_AT_ONCE):
            policy_of, ready = functools.cache(folder.policy), []
            for run, evaluation in todo[start : start + _EVALUATIONS_AT_ONCE]:
                try:
                    ready.append(EvaluateTask(run, evaluation).with_policies(policy_of))
                except InputError as error:  # A run that it needs has failed.
                    failures[run.name, evaluation.name] = str(error)
            loaded = [task._replace(trained=folder.trained(task.run)) for task in ready]
            failures |= _execute(loaded, pool, folder, bar)
    return failures


def _progress_bar(total: int, unit: str) -> tqdm.tqdm:
    look = "{l_bar}{bar}| {n:.1f}/{total} " + unit + " [{elapsed}<{remaining}]"
    pause = 0.5 if sys.stderr.isatty() else 20
    return tqdm.tqdm(total=total, bar_format=look, mininterval=pause, smoothing=0)


def _execute(todo: Sequence[Task], pool: Pool, folder: StudyFolder, bar: tqdm.tqdm) -> Failures:
    """Stores each result as it comes, and returns the errors of the tasks that failed."""
    failures: Failures = {}
    sizes = {task.name: len(task.runs) for task in todo}
    shares = dict.fromkeys(sizes, 0.0)

    def progress(name: str, share: float) -> None:
        if name in shares and share > shares[name]:
            bar.update(min((share - shares[name]) * sizes[name], bar.total - bar.n))
            shares[name] = share

    for task, results in pool.run(todo, progress):
        for run, result in zip(task.runs, results, strict=True):
            if isinstance(result, str):
                failures[run.name, task.part] = result
            else:
                folder.keep(run, result)
        if not all(isinstance(result, str) for result in results):
            folder.drop_snapshots(task.name)
        progress(task.name, 1)
    return failures
