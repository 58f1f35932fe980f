"""Runs what a study's folder still lacks, and writes the results."""

import contextlib
import csv
import io
import os
import pathlib
import shutil
import sys
from collections.abc import Mapping, Sequence
from typing import Any

import tqdm

from normpot import files, runtime
from normpot.errors import InputError
from normpot.studies import jobs, pools
from normpot.studies.folder import StudyFolder
from normpot.studies.jobs import Batch
from normpot.studies.settings import SNAPSHOT_SECONDS
from normpot.studies.study import Study

GPU_BATCH = 128


def layout(workers: int | None, batch: int | None) -> tuple[int, int]:
    """Fills in the defaults: a worker on each core, or one worker that batches runs on a GPU."""
    on_cpu = runtime.backend() == "cpu"
    return workers or (runtime.num_cores() if on_cpu else 1), batch or (1 if on_cpu else GPU_BATCH)


def _jobs(study: Study, source: StudyFolder | None) -> list[jobs.Job]:
    every = jobs.of_cells(study.cells.values())
    if source:
        source.read("study.json")
        every = [job._replace(trained=source.trained(job)) for job in every]
        if not any(job.trained for job in every):
            raise InputError(
                f"{source.path} has no trained run with this study's settings and seeds; "
                "give both studies the same, or leave out --reuse"
            )
    return every


def pending(
    study: Study, folder: StudyFolder | None, batch_size: int, source: StudyFolder | None = None
) -> list[Batch]:
    every = jobs.batches(_jobs(study, source), batch_size)
    left = (tuple(job for job in batch if not (folder and folder.record(job))) for batch in every)
    return [batch for batch in left if batch]


def _run_all(pool: pools.Pool, batches: Sequence[Batch], folder: StudyFolder) -> dict[str, str]:
    """Returns the errors of the runs that failed."""
    sizes = {jobs.batch_name(batch): len(batch) for batch in batches}
    shares = dict.fromkeys(sizes, 0.0)
    failures: dict[str, str] = {}
    look = "{l_bar}{bar}| {n:.1f}/{total} runs [{elapsed}<{remaining}]"
    pause = 0.5 if sys.stderr.isatty() else 20
    with tqdm.tqdm(
        total=sum(sizes.values()), bar_format=look, mininterval=pause, smoothing=0
    ) as bar:

        def progress(name: str, share: float) -> None:
            if name in shares and share > shares[name]:
                bar.update(min((share - shares[name]) * sizes[name], bar.total - bar.n))
                shares[name] = share

        for batch, results in pool.run(batches, progress):
            for job, result in zip(batch, results, strict=True):
                if isinstance(result, str):
                    failures[job.name] = result
                else:
                    folder.keep(job, result)
            if not all(isinstance(result, str) for result in results):
                shutil.rmtree(folder.scratch / jobs.batch_name(batch), ignore_errors=True)
            progress(jobs.batch_name(batch), 1)
    return failures


def _inert(text: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text


def _episodes_table(study: Study, records: Mapping[str, Any]) -> str:
    world, buffer = study.world, io.StringIO()
    writer = csv.writer(buffer, lineterminator="\n")
    writer.writerow(
        ["arm", "seed", "engine", "episode", world.grouped_by or "group", *world.metrics]
    )
    for cell in study.cells.values():
        for seed in cell.seeds:
            if record := records.get(cell.recipe.run_name(seed)):
                for number, episode in enumerate(jobs.evaluation_of(cell, record)["episodes"]):
                    values = [episode["metrics"].get(name) for name in world.metrics]
                    writer.writerow(
                        [_inert(cell.name), seed, cell.engine, number, episode["group"], *values]
                    )
    return buffer.getvalue()


def run(
    study: Study,
    out: str | os.PathLike[str],
    workers: int | None = None,
    batch: int | None = None,
    ray: str | None = None,
    snapshot_seconds: float = SNAPSHOT_SECONDS,
    reuse: str | os.PathLike[str] | None = None,
) -> dict[str, Any]:
    """Runs or resumes a study in the folder `out`, and returns the content of `results.json`.

    Runs that the study in the folder `reuse` has trained are only evaluated.
    """
    folder = StudyFolder(pathlib.Path(out))
    folder.check(study)
    source = StudyFolder(pathlib.Path(reuse)) if reuse else None
    _jobs(study, source)  # A refusal must come before anything is written.
    workers, batch = (1, batch or 1) if ray else layout(workers, batch)
    with contextlib.ExitStack() as stack:
        pool: pools.Pool | None = None
        if ray:
            pool = stack.enter_context(contextlib.closing(pools.RayPool(ray)))
        stack.enter_context(files.sole_use(folder.path))
        batches, failures = pending(study, folder, batch, source), {}
        folder.claim(study, bool(batches), source)
        if batches:
            pool = pool or pools.LocalPool(
                min(workers, len(batches)), folder.scratch, snapshot_seconds
            )
            with contextlib.closing(pool):
                failures = _run_all(pool, batches, folder)
        if not failures:
            shutil.rmtree(folder.scratch, ignore_errors=True)

        from normpot.studies import analysis, report  # Slow to import, and refusals come first.

        every = jobs.of_cells(study.cells.values())
        records = {job.name: record for job in every if (record := folder.record(job))}
        files.write_atomically(folder.path / "episodes.csv", _episodes_table(study, records))
        folder.write("results.json", analysis.analyse(study, records, failures))
        folder.note_results(study, batch)
        return report.build(folder)
