"""Runs what a study's folder still lacks, and writes the results."""

from __future__ import annotations

import contextlib
import dataclasses
import errno
import os
import pathlib
import sys
import threading
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from etils import epy

from normpot.core import accelerators, catalogue, files, plugins, registry, runtime, shipping
from normpot.core.errors import InputError, unknown
from normpot.core.experiment import Experiment
from normpot.core.numbers import whole_number
from normpot.core.workers import MAX_WORKERS
from normpot.evaluation import purity
from normpot.studies.design.settings import SNAPSHOT_SECONDS, Cell
from normpot.studies.review import notes
from normpot.studies.running import batching, definitions, pools, ray_pool, schedule, tasks
from normpot.studies.running.batching import Hardware
from normpot.studies.running.folder import BUDGETS, TUNING, StudyFolder
from normpot.studies.running.records import Failures, Record
from normpot.studies.running.tasks import EvaluateTask, Task
from normpot.studies.study import Study
from normpot.training.settings import MAX_RUNS

with epy.lazy_imports():  # They are slow to import, and refusals come first.
    from normpot.studies import filming, ladder, search
    from normpot.studies.reporting import report
    from normpot.studies.results import analysis, tables
    from normpot.training import smoke_tests

_MOST_SMOKE_TESTS = 8
_ONE_AT_A_TIME = threading.Lock()  # Figures and the checks of purity use global state.


def local_hardware() -> Hardware:
    """Returns this machine's cores and GPUs. `--workers` is no part of it, so changes no result."""
    return Hardware(runtime.num_cores(), accelerators.local())


def local_pool(workers: int | None, snapshot_seconds: float) -> pools.Pool:
    """By default each core gets a worker. A GPU gets a few more, for training on JAX alone."""
    return pools.LocalPool(workers or runtime.num_cores(), local_hardware(), snapshot_seconds)


def check_registered(study: Study) -> None:
    """Refuses an institution whose class no worker could find."""
    for cell in study.cells.values():
        catalogue.check_registered(
            cell.experiment.config.governance.names + cell.config.governance.names
        )


def _check_source(study: Study, source: StudyFolder) -> None:
    source.check_plugins(source.read("study.json"), required=False)
    is_known = not (study.tuning or study.budget.max_steps)  # Which runs it will need.
    wanted = tasks.runs_of([*study.cells.values(), *study.shorter_cells])
    if is_known and not any(map(source.for_runs_of(study).has_policy, wanted)):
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
    own, lent = (one and one.for_runs_of(study) for one in (folder, source))
    return schedule.lacking([*study.cells.values(), *study.shorter_cells], own, lent)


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
    for experiment, engine in {(batching.shape(e), on): (e, on) for e, on in played}.values():
        smoke_tests.check_purity(experiment, engine)
    for experiment, engine in {(batching.shape(e), on): (e, on) for e, on in changed}.values():
        purity.check(experiment, engine)
    kinds: dict[tuple[object, ...], tuple[Experiment, str]] = {}
    for experiment, engine in (pair for pair in played if not pair[0].stage):
        own = experiment.config.governance.names if experiment.plugins else ()
        others = experiment.config.seating.background if experiment.plugins else ()
        kind = experiment.policy or experiment.agent, engine, own, others, experiment.start
        kinds.setdefault(kind, (experiment, engine))
    for experiment, engine in list(kinds.values())[:_MOST_SMOKE_TESTS]:  # Each costs a compilation.
        smoke_tests.smoke_test(experiment, engine)
    for name in registry.changed_by_use():
        print(
            f"normpot: warning: {plugins.described(name)} changes a value that it uses. Each "
            "worker starts from the same copy of it. That is harmless for a cache, but runs that "
            "draw from one generator are not independent, and do not repeat.",
            file=sys.stderr,
        )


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
    films: bool = True  # Whether to film the arms and an audit's deviators.

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Resources:
        """Checks the keyword arguments that a user has given in Python."""
        names = [field.name for field in dataclasses.fields(cls)]
        for name in options.keys() - names:
            raise unknown("option", name, names)
        counts = {
            name: whole_number(name, options[name], 1, most)
            for name, most in (("workers", MAX_WORKERS), ("batch", MAX_RUNS))
            if options.get(name) is not None
        }
        return cls(**{**options, **counts})

    def __post_init__(self) -> None:
        if self.ray_gpus is not None and not (self.ray and 0 <= self.ray_gpus <= 1):
            raise InputError("--ray-gpus takes a share from 0 to 1, and needs --ray")


class Runner(NamedTuple):
    pool: pools.Pool
    batch: int | None

    def complete(
        self, cells: Iterable[Cell], folder: StudyFolder, source: StudyFolder | None
    ) -> tuple[dict[str, Record], Failures]:
        """Runs what the folder lacks of the cells. Returns the runs' records, and the failures."""
        wanted = tasks.runs_of(cells)
        failures = schedule.complete(wanted, self.pool, self.batch, folder, source)
        return {one.name: record for one in wanted if (record := folder.record(one))}, failures

    def within(self, folder: StudyFolder, source: StudyFolder | None, part: str) -> ladder.Complete:
        """Returns `complete` for the runs of one part of a folder."""
        own, lent = folder.part(part), source and source.part(part)
        return lambda cells: self.complete(cells, own, lent)


def make_pool(plugin_names: Collection[str], resources: Resources) -> pools.Pool:
    """Returns workers that know these plug-ins. Close the pool afterwards."""
    if resources.ray:
        return ray_pool.RayPool(resources.ray, resources.ray_gpus, plugin_names)
    if why := shipping.why_not_sent(plugin_names):
        print(f"This study runs in one process, since {why}.", file=sys.stderr)
        return pools.ThisProcess(resources.snapshot_seconds, accelerators.local())
    return local_pool(resources.workers, resources.snapshot_seconds)


@contextlib.contextmanager
def started(
    study: Study, folder: StudyFolder, resources: Resources, shared: pools.Pool | None = None
) -> Iterator[Runner]:
    """Takes sole use of the folder, and yields the `shared` workers, or else new ones."""
    with _explaining_a_full_disk(folder), contextlib.ExitStack() as stack:
        pool = shared or stack.enter_context(
            contextlib.closing(make_pool(study.plugins, resources))
        )
        stack.enter_context(files.sole_use(folder.path))
        yield Runner(pool, resources.batch)


def with_choices(
    study: Study, runner: Runner, folder: StudyFolder, source: StudyFolder | None
) -> Study:
    """Returns the study with its best settings and its budget. It finds those that it lacks."""
    study = folder.resumed(study)
    if study.tuning and not study.tuned:
        study = search.tuned(study, runner.within(folder, source, TUNING))
        folder.note_choices(study)
    if not study.pilots:
        question = study.questions[study.primary]
        found = ladder.climbed(question, runner.within(folder, source, BUDGETS), study.tuned_at)
        study = study.with_pilots(found)
        folder.note_choices(study)
    return study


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
      batch: the most runs that one worker trains together. The default fills a GPU.
      ray: the address of a Ray cluster to use in place of local processes.
      snapshot_seconds: the time between snapshots of a run in progress.
      reuse: another study's folder. Runs that it has trained are only evaluated.
      ray_gpus: the share of a GPU that each batch asks the cluster for.

    Returns:
      The results, as they are written.
    """
    return run_on(study, out, Resources(workers, batch, ray, ray_gpus, snapshot_seconds), reuse)


def run_on(
    study: Study,
    out: str | os.PathLike[str],
    resources: Resources,
    reuse: str | os.PathLike[str] | None = None,
    shared: pools.Pool | None = None,
) -> dict[str, Any]:
    """Does what `run` does. With a `shared` pool, other threads may run other studies beside it."""
    check_registered(study)
    folder = StudyFolder(pathlib.Path(out))
    folder.check(study)
    if folder.only_opens(study):
        with _ONE_AT_A_TIME:
            return _judged_again(folder)
    source = StudyFolder(pathlib.Path(reuse)) if reuse else None
    # A refusal comes before anything is written.
    known = folder.resumed(study)
    left = pending(known, folder, source)
    if study.needs_smoke_test:
        with _ONE_AT_A_TIME:
            smoke_test(left)
    with started(study, folder, resources, shared) as runner:
        folder.claim(study, bool(left or (study.budget.max_steps and not known.pilots)), source)
        study = with_choices(study, runner, folder, source)
        records, failures = runner.complete(
            [*study.cells.values(), *study.shorter_cells],
            folder.for_runs_of(study),
            source and source.for_runs_of(study),
        )
        if resources.films and not failures:
            filming.film_arms(study, folder, runner.pool)
        if not shared:
            runner.pool.close()
        if not failures:
            folder.drop_snapshots()
        with _ONE_AT_A_TIME:
            return _written(study, folder, records, failures, resources.batch)


def _written(
    study: Study,
    folder: StudyFolder,
    records: dict[str, Record],
    failures: Failures,
    batch: int | None,
) -> dict[str, Any]:
    """Writes a study's tables, results and report, and returns the results."""
    records, on_definitions = definitions.unmixed(study.world, records)
    for name, table in tables.every(study, records).items():
        files.write_atomically(folder.path / name, table)
    results = analysis.analyse(study, records, failures)
    results["notes"] += on_definitions
    if folder.read("study.json").get("rebuilt"):
        results["cautions"].append(notes.REBUILT)
    folder.write("results.json", results)
    folder.note_results(study, batch or 1)
    return report.build(folder)
