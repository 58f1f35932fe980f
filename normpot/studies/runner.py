"""Runs what a study's folder still lacks, and writes the results."""

import contextlib
import errno
import functools
import itertools
import os
import pathlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import tqdm

from normpot.core import catalogue, files, plugins, runtime
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.evaluation import smoke_tests
from normpot.studies.design.settings import SNAPSHOT_SECONDS
from normpot.studies.review import notes
from normpot.studies.running import definitions, jobs, pools, ray_pool
from normpot.studies.running.folder import StudyFolder
from normpot.studies.running.jobs import Batch, Failures, Finished, Job
from normpot.studies.study import Study

GPU_BATCH = 128
_IN_THIS_PROCESS = (
    "This study runs in one process, since workers cannot import parts from a notebook or the "
    "main script; move them to a file to use every core."
)
_MOST_SMOKE_TESTS = 8
_EVALUATIONS_AT_ONCE = 1000  # Each holds its policy in memory.


def local_pool(workers: int | None, scratch: pathlib.Path, snapshot_seconds: float) -> pools.Pool:
    """By default each core gets a worker, and a GPU one more, for training on JAX alone."""
    cores = workers or runtime.num_cores()
    if runtime.backend() == "cpu":
        return pools.LocalPool(cores, scratch, snapshot_seconds)
    return pools.SplitPool(
        accelerated=pools.LocalPool(workers or 1, scratch, snapshot_seconds),
        others=pools.LocalPool(cores, scratch, snapshot_seconds, cpu_only=True),
    )


def _jobs(study: Study, source: StudyFolder | None) -> list[Job]:
    every = jobs.of_cells(study.cells.values())
    if source:
        source.check_plugins(source.read("study.json"), required=False)
        every = [job._replace(trained=source.trained(job)) for job in every]
        if not any(job.trained for job in every):
            raise InputError(
                f"{source.path} has no trained run with this study's settings and seeds; "
                "give both studies the same, or leave out --reuse"
            )
    return every


def _unfinished(every: Sequence[Job], folder: StudyFolder | None, batch_size: int) -> list[Batch]:
    """Batches are formed before finished runs are dropped, so a snapshot finds its batch again."""
    batches = []
    for batch in jobs.batches(every, batch_size):
        left = [job for job in batch if not (folder and folder.is_finished(job))]
        left = [job._replace(trained=folder and folder.trained(job) or job.trained) for job in left]
        batches += [tuple(job for job in left if not job.trained)]
        batches += [(job,) for job in left if job.trained]
    return [batch for batch in batches if batch]


def pending(
    study: Study, folder: StudyFolder | None, batch_size: int, source: StudyFolder | None = None
) -> list[Batch]:
    """Returns the runs that the folder lacks. Those that only lack evaluations come `trained`."""
    if folder and folder.only_opens(study):
        return []
    return _unfinished(_jobs(study, source), folder, batch_size)


def smoke_test(unfinished: Iterable[Job]) -> None:
    """Tries one experiment for each kind of player, since each costs a compilation."""
    runtime.configure()
    kinds: dict[tuple[object, ...], Experiment] = {}
    for experiment in (job.experiment for job in unfinished if not job.experiment.stage):
        own = experiment.config.governance.names if experiment.plugins else ()
        others = experiment.config.seating.background if experiment.plugins else ()
        kind = (
            experiment.policy or experiment.agent,
            experiment.engine,
            own,
            others,
            experiment.start,
        )
        kinds.setdefault(kind, experiment)
    for experiment in list(kinds.values())[:_MOST_SMOKE_TESTS]:
        smoke_tests.smoke_test(experiment)


def _progress_bar(total: int, unit: str) -> tqdm.tqdm:
    look = "{l_bar}{bar}| {n:.1f}/{total} " + unit + " [{elapsed}<{remaining}]"
    pause = 0.5 if sys.stderr.isatty() else 20
    return tqdm.tqdm(total=total, bar_format=look, mininterval=pause, smoothing=0)


def _with_policies(batches: Sequence[Batch], folder: StudyFolder) -> tuple[list[Batch], Failures]:
    """Lends each job the other runs' players that it needs. It fails if one of those has."""
    failures: Failures = {}
    ready, policy = [], functools.cache(folder.policy)
    for batch in batches:
        supplied = []
        for job in batch:
            try:
                supplied.append(job.with_policies(policy))
            except InputError as error:
                failures[job.name, job.part] = str(error)
        ready += [tuple(supplied)] if supplied else []
    return ready, failures


def _execute(
    pool: pools.Pool, batches: Sequence[Batch], folder: StudyFolder, bar: tqdm.tqdm
) -> Failures:
    """Stores each result as it comes, and returns the errors of the jobs that failed."""
    batches, failures = _with_policies(batches, folder)
    sizes = {jobs.batch_name(batch): len(batch) for batch in batches}
    shares = dict.fromkeys(sizes, 0.0)

    def progress(name: str, share: float) -> None:
        if name in shares and share > shares[name]:
            bar.update(min((share - shares[name]) * sizes[name], bar.total - bar.n))
            shares[name] = share

    for batch, results in pool.run(batches, progress):
        for job, result in zip(batch, results, strict=True):
            if isinstance(result, str):
                failures[job.name, job.part] = result
            else:
                folder.keep(job, result)
        if not all(isinstance(result, str) for result in results):
            folder.drop_snapshots(jobs.batch_name(batch))
        progress(jobs.batch_name(batch), 1)
    return failures


def _evaluations(every: Iterable[Job], folder: StudyFolder) -> Iterator[Job]:
    """Yields the evaluations that the folder's trained runs lack."""
    for job in every:
        if trained := folder.trained(job):
            yield from jobs.still_to_evaluate(job._replace(trained=trained), trained.record)


def _run_all(pool: pools.Pool, batches: Sequence[Batch], folder: StudyFolder) -> Failures:
    """Trains and stores every run, and then evaluates them."""
    every, failures = [job for batch in batches for job in batch], Failures()
    for job in every:
        if job.trained and not folder.trained(job):  # It comes from another study.
            record = {"curve": job.trained.record["curve"], "evaluations": {}}
            folder.keep(job, Finished(record, job.trained.policy))
    if untrained := [batch for batch in batches if not batch[0].trained]:
        with _progress_bar(sum(map(len, untrained)), "runs") as bar:
            for stage in sorted({batch[0].experiment.stage for batch in untrained}):
                ready = [batch for batch in untrained if batch[0].experiment.stage == stage]
                failures |= _execute(pool, ready, folder, bar)
    if total := sum(1 for _ in _evaluations(every, folder)):
        waiting = _evaluations(every, folder)
        with _progress_bar(total, "evaluations") as bar:
            while some := [(job,) for job in itertools.islice(waiting, _EVALUATIONS_AT_ONCE)]:
                failures |= _execute(pool, some, folder, bar)
    return failures


@contextlib.contextmanager
def _explaining_a_full_disk(folder: StudyFolder) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise
        raise OSError(
            error.errno,
            f"the disk is full at {error.filename or folder.path}; free some space and run the "
            "same command again: the study resumes, and keeps the runs that it has stored",
        ) from None


def _judged_again(folder: StudyFolder) -> dict[str, Any]:
    from normpot.studies.reporting import report

    with files.sole_use(folder.path):
        results, _ = report.read(folder)
        results["cautions"] = list(
            dict.fromkeys([*results["cautions"], notes.FROM_EARLIER_RELEASE])
        )
        folder.write("results.json", results)
        return report.build(folder)


def run(
    study: Study,
    out: str | os.PathLike[str],
    workers: int | None = None,
    batch: int | None = None,
    ray: str | None = None,
    snapshot_seconds: float = SNAPSHOT_SECONDS,
    reuse: str | os.PathLike[str] | None = None,
    ray_gpus: float | None = None,
) -> dict[str, Any]:
    """Runs or resumes a study in the folder `out`, and returns the content of `results.json`.

    Runs that the study in the folder `reuse` has trained are only evaluated. `ray_gpus` is the
    share of a GPU that each batch of training asks the cluster at `ray` for.
    """
    if ray_gpus is not None and not (ray and 0 <= ray_gpus <= 1):
        raise InputError("--ray-gpus takes a share from 0 to 1, and needs --ray")
    for cell in study.cells.values():
        catalogue.check_registered(
            cell.experiment.config.governance.names + cell.config.governance.names
        )
    folder = StudyFolder(pathlib.Path(out))
    folder.check(study)
    if folder.only_opens(study):
        return _judged_again(folder)
    source = StudyFolder(pathlib.Path(reuse)) if reuse else None
    every = _jobs(study, source)  # A refusal must come before anything is written.
    if study.needs_smoke_test:
        smoke_test(job for job in every if not folder.is_finished(job))
    with contextlib.ExitStack() as stack:
        stack.enter_context(_explaining_a_full_disk(folder))
        cluster = ray_pool.RayPool(ray, ray_gpus, study.plugins) if ray else None
        pool = cluster or local_pool(workers, folder.scratch, snapshot_seconds)
        if plugins.MAIN in study.plugins:
            print(_IN_THIS_PROCESS, file=sys.stderr)
            pool = pools.ThisProcess(folder.scratch, snapshot_seconds)
        on_gpu = cluster.gpus > 0 if cluster else runtime.backend() != "cpu"
        batch = batch or (GPU_BATCH if on_gpu else 1)
        with contextlib.closing(pool):
            stack.enter_context(files.sole_use(folder.path))
            batches = _unfinished(every, folder, batch)
            folder.claim(study, bool(batches), source)
            failures = _run_all(pool, batches, folder)
        if not failures:
            folder.drop_snapshots()

        from normpot.studies.reporting import report
        from normpot.studies.results import (
            analysis,
            tables,  # Slow to import, and refusals come first.
        )

        records = {job.name: record for job in every if (record := folder.record(job))}
        records, on_definitions = definitions.unmixed(study.world, records)
        for name, table in tables.every(study, records).items():
            files.write_atomically(folder.path / name, table)
        results = analysis.analyse(study, records, failures)
        results["notes"] += on_definitions
        if folder.read("study.json").get("rebuilt"):
            results["cautions"].append(notes.REBUILT)
        folder.write("results.json", results)
        folder.note_results(study, batch)
        return report.build(folder)
