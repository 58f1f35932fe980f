"""Runs what a study's folder still lacks, and writes the results."""

import contextlib
import dataclasses
import errno
import functools
import itertools
import os
import pathlib
import sys
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import tqdm

from normpot.core import catalogue, files, plugins, runtime
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.evaluation import smoke_tests
from normpot.studies.design.settings import SNAPSHOT_SECONDS, Cell
from normpot.studies.review import notes
from normpot.studies.running import definitions, jobs, pools, ray_pool
from normpot.studies.running.folder import TUNING, StudyFolder
from normpot.studies.running.jobs import Batch, Failures, Finished, Job, Record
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


def _jobs(cells: Iterable[Cell], source: StudyFolder | None) -> list[Job]:
    """Runs that the folder `source` has trained come with their policies."""
    every = jobs.of_cells(cells)
    return [job._replace(trained=source.trained(job)) for job in every] if source else every


def _check_source(study: Study, source: StudyFolder) -> None:
    source.check_plugins(source.read("study.json"), required=False)
    # Which runs a tuned arm needs is not known yet.
    if not (study.tuning or any(job.trained for job in _jobs(study.cells.values(), source))):
        raise InputError(
            f"{source.path} has no trained run with this study's settings and seeds; "
            "give both studies the same, or leave out --reuse"
        )


def _unfinished(every: Sequence[Job], folder: StudyFolder | None, batch_size: int) -> list[Batch]:
    """Batches are formed before finished runs are dropped, so a snapshot finds its batch again."""
    batches = []
    for batch in jobs.batches(every, batch_size):
        left = [job for job in batch if not (folder and folder.is_finished(job))]
        left = [job._replace(trained=folder and folder.trained(job) or job.trained) for job in left]
        batches += [tuple(job for job in left if not job.trained)]
        batches += [(job,) for job in left if job.trained]
    return [batch for batch in batches if batch]


def lacking(
    cells: Iterable[Cell], folder: StudyFolder | None, source: StudyFolder | None = None
) -> list[Job]:
    """Returns the runs that the folder lacks. Those that only lack evaluations come `trained`."""
    return [job for (job,) in _unfinished(_jobs(cells, source), folder, 1)]


def pending(
    study: Study, folder: StudyFolder | None, source: StudyFolder | None = None
) -> list[Job]:
    """Returns what `lacking` does for a study, or nothing if the folder only opens."""
    if folder and folder.only_opens(study):
        return []
    if source:
        _check_source(study, source)
    return lacking(study.cells.values(), folder, source)


def smoke_test(unfinished: Iterable[Job]) -> None:
    """Tries one experiment for each kind of player, since each costs a compilation."""
    runtime.configure()
    kinds: dict[tuple[object, ...], tuple[Experiment, str]] = {}
    for job in (job for job in unfinished if not job.experiment.stage):
        experiment = job.experiment
        engine = job.evaluations[0].engine if experiment.policy else experiment.engine
        own = experiment.config.governance.names if experiment.plugins else ()
        others = experiment.config.seating.background if experiment.plugins else ()
        kind = experiment.policy or experiment.agent, engine, own, others, experiment.start
        kinds.setdefault(kind, (experiment, engine))
    for experiment, engine in list(kinds.values())[:_MOST_SMOKE_TESTS]:
        smoke_tests.smoke_test(experiment, engine)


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


@dataclasses.dataclass(frozen=True)
class Resources:
    """Where runs go. `ray_gpus` is the share of a GPU that each batch asks the cluster for."""

    workers: int | None = None
    batch: int | None = None
    ray: str | None = None
    ray_gpus: float | None = None
    snapshot_seconds: float = SNAPSHOT_SECONDS

    def __post_init__(self) -> None:
        if self.ray_gpus is not None and not (self.ray and 0 <= self.ray_gpus <= 1):
            raise InputError("--ray-gpus takes a share from 0 to 1, and needs --ray")


class Runner(NamedTuple):
    pool: pools.Pool
    batch: int

    def complete(
        self, cells: Iterable[Cell], folder: StudyFolder, source: StudyFolder | None
    ) -> tuple[dict[str, Record], Failures]:
        """Runs what the folder lacks of the cells. Returns the runs' records, and the failures."""
        every = _jobs(cells, source)
        failures = _run_all(self.pool, _unfinished(every, folder, self.batch), folder)
        return {job.name: record for job in every if (record := folder.record(job))}, failures


@contextlib.contextmanager
def started(study: Study, folder: StudyFolder, resources: Resources) -> Iterator[Runner]:
    """Takes sole use of the folder, and yields workers that know the study's plug-ins."""
    ray, seconds = resources.ray, resources.snapshot_seconds
    with _explaining_a_full_disk(folder):
        cluster = ray_pool.RayPool(ray, resources.ray_gpus, study.plugins) if ray else None
        pool = cluster or local_pool(resources.workers, folder.scratch, seconds)
        if plugins.MAIN in study.plugins:
            print(_IN_THIS_PROCESS, file=sys.stderr)
            pool = pools.ThisProcess(folder.scratch, seconds)
        on_gpu = cluster.gpus > 0 if cluster else runtime.backend() != "cpu"
        with contextlib.closing(pool), files.sole_use(folder.path):
            yield Runner(pool, resources.batch or (GPU_BATCH if on_gpu else 1))


def _tuned(study: Study, runner: Runner, folder: StudyFolder, source: StudyFolder | None) -> Study:
    from normpot.studies import search  # Optuna is slow to import.

    parts = folder.part(TUNING), source and source.part(TUNING)
    return search.tuned(study, lambda cells: runner.complete(cells, *parts))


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

    Runs that the study in the folder `reuse` has trained are only evaluated. The other options are
    those of `Resources`.
    """
    resources = Resources(workers, batch, ray, ray_gpus, snapshot_seconds)
    for cell in study.cells.values():
        catalogue.check_registered(
            cell.experiment.config.governance.names + cell.config.governance.names
        )
    folder = StudyFolder(pathlib.Path(out))
    folder.check(study)
    if folder.only_opens(study):
        return _judged_again(folder)
    source = StudyFolder(pathlib.Path(reuse)) if reuse else None
    left = pending(
        folder.tuned(study), folder, source
    )  # A refusal comes before anything is written.
    if study.needs_smoke_test:
        smoke_test(left)
    with started(study, folder, resources) as runner:
        folder.claim(study, bool(left), source)
        if study.tuning:
            known = folder.tuned(study)
            study = known if known.tuned else _tuned(study, runner, folder, source)
            folder.note_tuning(study)
        records, failures = runner.complete(study.cells.values(), folder, source)
        runner.pool.close()
        if not failures:
            folder.drop_snapshots()

        # They are slow to import, and refusals come first.
        from normpot.studies.reporting import report
        from normpot.studies.results import analysis, tables

        records, on_definitions = definitions.unmixed(study.world, records)
        for name, table in tables.every(study, records).items():
            files.write_atomically(folder.path / name, table)
        results = analysis.analyse(study, records, failures)
        results["notes"] += on_definitions
        if folder.read("study.json").get("rebuilt"):
            results["cautions"].append(notes.REBUILT)
        folder.write("results.json", results)
        folder.note_results(study, runner.batch)
        return report.build(folder)
