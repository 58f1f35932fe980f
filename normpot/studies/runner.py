"""Runs what a study's folder still lacks, and writes the results."""

import contextlib
import dataclasses
import errno
import os
import pathlib
import sys
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from etils import epy

from normpot.core import catalogue, files, plugins, runtime
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.evaluation import purity
from normpot.studies.design.settings import SNAPSHOT_SECONDS, Cell
from normpot.studies.review import notes
from normpot.studies.running import definitions, pools, ray_pool, schedule, tasks
from normpot.studies.running.folder import TUNING, StudyFolder
from normpot.studies.running.records import Failures, Record
from normpot.studies.running.tasks import EvaluateTask, Task
from normpot.studies.study import Study

with epy.lazy_imports():  # They are slow to import, and refusals come first.
    from normpot.studies import search
    from normpot.studies.reporting import report
    from normpot.studies.results import analysis, tables
    from normpot.training import smoke_tests

GPU_BATCH = 128
_IN_THIS_PROCESS = (
    "This study runs in one process, since workers cannot import parts from a notebook or the "
    "main script; move them to a file to use every core."
)
_MOST_SMOKE_TESTS = 8


def local_pool(workers: int | None, scratch: pathlib.Path, snapshot_seconds: float) -> pools.Pool:
    """By default each core gets a worker, and a GPU one more, for training on JAX alone."""
    cores = workers or runtime.num_cores()
    if runtime.backend() == "cpu":
        return pools.LocalPool(cores, scratch, snapshot_seconds)
    return pools.SplitPool(
        accelerated=pools.LocalPool(workers or 1, scratch, snapshot_seconds),
        others=pools.LocalPool(cores, scratch, snapshot_seconds, cpu_only=True),
    )


def _check_source(study: Study, source: StudyFolder) -> None:
    source.check_plugins(source.read("study.json"), required=False)
    # Which runs a tuned arm needs is not known yet.
    if not (study.tuning or any(map(source.has_policy, tasks.runs_of(study.cells.values())))):
        raise InputError(
            f"{source.path} has no trained run with this study's settings and seeds; "
            "give both studies the same, or leave out --reuse"
        )


def pending(
    study: Study, folder: StudyFolder | None, source: StudyFolder | None = None
) -> list[Task]:
    """Returns the tasks that a study still needs, with one run in each.

    Args:
      study: the study.
      folder: what it has stored so far, if anything.
      source: another study's folder, whose trained runs it may take.

    Returns:
      The tasks. There are none if the folder only opens.
    """
    if folder and folder.only_opens(study):
        return []
    if source:
        _check_source(study, source)
    return schedule.lacking(study.cells.values(), folder, source)


def smoke_test(todo: Iterable[Task]) -> None:
    """Checks all of a user's code for purity, and tries one experiment for each kind of player."""
    runtime.configure()
    played: dict[tuple[Experiment, str], None] = {}
    changed: dict[tuple[Experiment, str], None] = {}  # Evaluations under other parameters.
    for task in todo:
        experiment = task.runs[0].experiment
        if not isinstance(task, EvaluateTask):
            played[experiment, experiment.engine] = None
        elif overrides := task.evaluation.eval_overrides:
            evaluated = Experiment(experiment.world, experiment.config_in(overrides))
            changed[evaluated, task.evaluation.engine] = None
        else:
            played[
                experiment, task.evaluation.engine if experiment.policy else experiment.engine
            ] = None
    for experiment, engine in {(tasks.shape(e), on): (e, on) for e, on in played}.values():
        smoke_tests.check_purity(experiment, engine)
    for experiment, engine in {(tasks.shape(e), on): (e, on) for e, on in changed}.values():
        purity.check(experiment, engine)
    kinds: dict[tuple[object, ...], tuple[Experiment, str]] = {}
    for experiment, engine in (pair for pair in played if not pair[0].stage):
        own = experiment.config.governance.names if experiment.plugins else ()
        others = experiment.config.seating.background if experiment.plugins else ()
        kind = experiment.policy or experiment.agent, engine, own, others, experiment.start
        kinds.setdefault(kind, (experiment, engine))
    for experiment, engine in list(kinds.values())[:_MOST_SMOKE_TESTS]:  # Each costs a compilation.
        smoke_tests.smoke_test(experiment, engine)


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
        wanted = tasks.runs_of(cells)
        failures = schedule.complete(wanted, self.pool, self.batch, folder, source)
        return {one.name: record for one in wanted if (record := folder.record(one))}, failures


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

    Args:
      study: what `studies.study.load` returned.
      out: a new folder, or one that holds a part of this study.
      workers: the number of local processes. The default is one for each core.
      batch: the number of runs that one worker trains together.
      ray: the address of a Ray cluster to use in place of local processes.
      snapshot_seconds: the time between snapshots of a run in progress.
      reuse: another study's folder. Runs that it has trained are only evaluated.
      ray_gpus: the share of a GPU that each batch asks the cluster for.

    Returns:
      The results, as they are written.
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
    # A refusal comes before anything is written.
    left = pending(folder.tuned(study), folder, source)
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
