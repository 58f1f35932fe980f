"""What a study would run, and roughly how long that would take."""

import math
import pathlib
from collections.abc import Sequence
from typing import Any

from etils import epy

from normpot.core import text
from normpot.core.accelerators import Accelerator
from normpot.studies import runner
from normpot.studies.review import cautions, notes
from normpot.studies.running import batching, costs, schedule, tasks
from normpot.studies.running.batching import Hardware
from normpot.studies.running.folder import BUDGETS, TUNING, StudyFolder
from normpot.studies.running.tasks import Task, TrainTask
from normpot.studies.study import Study

with epy.lazy_imports():
    from normpot.studies import evolution, ladder, longer_trials, search

_Part = tuple[list[Any], list[Any], list[Any]]  # Lines, and the least and the most tasks.
_MOST_ROWS = 200
_ROUGHLY = "give or take a factor of two or three"
_H100 = Accelerator("H100", 60 * 2**30)


def idle_flags(study: Study, workers: int | None, batch: int | None, ray: str | None) -> list[str]:
    """Names the flags of `normpot study` that can have no effect on this study."""
    found = []
    if ray and workers:
        found.append("--workers does nothing with --ray, which uses the cluster's free cores.")
    if (batch or 1) > 1 and not any(cell.experiment.can_batch for cell in study.cells.values()):
        found.append("--batch does nothing here, since no learner of this study trains in batches.")
    return found


def estimate(left: Sequence[Task], workers: int | None, batch: int | None = None) -> str:
    """Says how long the tasks would take on this machine, on its cores and on any GPUs."""
    hardware = runner.local_hardware()
    wanted = {
        run: own for one in left if isinstance(one, TrainTask) for run, own in one.wanted.items()
    }
    evaluations = [task for task in left if not isinstance(task, TrainTask)]

    def minutes(hardware: Hardware) -> str:
        todo: list[Task] = [*schedule.batched(wanted, wanted, hardware, batch), *evaluations]
        ends = [_seconds_on_cores([task for task in todo if task.gpu is None], cores)]
        for gpu in range(len(hardware.gpus)):
            own = [task.seconds for task in todo if task.gpu == gpu]
            compiling = math.ceil(len(own) / hardware.workers_on(gpu)) * costs.COMPILING_FOR_A_GPU
            ends.append(compiling + sum(own))
        # The evaluations need the trained runs, so the cores end after the GPUs.
        return f"about {math.ceil((ends[0] + max(ends[1:], default=0)) / 60):,} min"

    cores = max(1, min(workers or hardware.cores, len(left)))
    on_cores = f"{minutes(hardware._replace(gpus=()))} on {cores} CPU core(s)"
    if not any(run.experiment.can_batch for run in wanted):
        return f"Estimated time: {on_cores}, {_ROUGHLY}."
    if hardware.gpus:
        with_gpus = f"{minutes(hardware)} with this machine's {len(hardware.gpus)} GPU(s)"
        return f"Estimated time: {with_gpus}, {_ROUGHLY}. Without: {on_cores}."
    with_one = minutes(hardware._replace(gpus=(_H100,)))
    return f"Estimated time: {on_cores}, {_ROUGHLY}. With a GPU like an H100: {with_one}."


def estimates(least: Sequence[Task], most: Sequence[Task], workers: int | None) -> str:
    """Gives the time of the tasks that are sure to be needed and, if they differ, of the most."""
    if list(least) == list(most):
        return estimate(least, workers)
    return "\n".join(
        [
            f"At the least, if the first budget has settled. {estimate(least, workers)}",
            f"At the most, if it rises to max_steps. {estimate(most, workers)}",
        ]
    )


def _seconds_on_cores(todo: Sequence[Task], cores: int) -> float:
    """Each program is compiled by as many workers as share its tasks."""
    experiments = {run.experiment for task in todo for run in task.runs}
    trained = {task.runs[0].experiment for task in todo if isinstance(task, TrainTask)}
    compiling = {
        batching.shape(one): costs.compiling(one)
        for one in experiments
        if one in trained or one.policy
    }
    programs = max(sum(compiling.values()) / cores, *compiling.values(), 0)
    return sum(task.seconds for task in todo) / cores + programs


def _of_tuning(study: Study, folder: StudyFolder | None) -> _Part:
    """Returns a line for each arm that is yet to be tuned, and runs like those of its trials."""
    if not study.tuning or study.tuned:
        return [], [], []

    trials, goals, seeds, spaces, generations, population = study.tuning
    aim = " and ".join(f"{direction} {metric}" for metric, direction in goals.items())
    lines, by_arm = [], search.like_the_trials(study)
    for arm, cells in by_arm.items():
        lines.append(
            f"{arm} is first tuned over {', '.join(spaces[arm])}, to {aim}: {len(cells)} trials on "
            f"seeds {seeds[0]} to {seeds[-1]}."
        )
        if len(cells) < trials:
            lines.append(notes.early_end(arm, len(cells), trials))
    for arm in filter(study.tuning.evolves, spaces):
        by_arm[arm] = evolution.like_the_candidates(study, arm)
        lines.append(
            f"{arm} is first searched over {', '.join(spaces[arm])}, to {aim}: {generations} "
            f"generations of {population} candidates, on seeds from {seeds[0]}."
        )
    every = [cell for cells in by_arm.values() for cell in cells]
    longer = [
        cell
        for arm, cells in by_arm.items()
        for cell in longer_trials.like_the_carried(study, arm, cells)
    ]
    if longer:
        lines.append(
            f"Up to {longer_trials.CARRIED} trials of each arm train for longer, while they tie or "
            "have not settled."
        )
    part = folder and folder.part(TUNING)
    return lines, schedule.lacking(every, part), schedule.lacking([*every, *longer], part)


def _of_budget(study: Study, folder: StudyFolder | None, source: StudyFolder | None) -> _Part:
    """Returns lines on the study's other budgets, and its own runs with those of its pilots."""
    lines, left = [], runner.pending(study, folder, source)
    if trained := {one.name: one for one in study.shorter_cells if not one.experiment.policy}:
        lines.append(
            f"To show whether the results have settled, {len(next(iter(trained.values())).seeds)} "
            f"seeds of {text.counted(len(trained), 'arm')} also train for a quarter of the budget."
        )
    if study.pilots or not (rungs := ladder.rungs(study.questions[study.primary], study.tuned_at)):
        return lines, left, left
    budgets = ", ".join(f"{rung.longer.steps:,}" for rung in rungs)
    lines.append(
        f"First, {len(rungs[0].longer.cells[0].seeds)} pilot seeds of the primary contrast's arms "
        f"find the budget. They stop at the first of these steps that has settled: {budgets}."
    )
    part, longest = folder and folder.part(BUDGETS), {"steps": study.budget.max_steps}
    every = schedule.lacking([cell for rung in rungs for cell in rung.cells], part)
    at_most = runner.pending(study.with_pilots(longest), folder, source)
    return lines, [*schedule.lacking(rungs[0].cells, part), *left], [*every, *at_most]


def describe(
    study: Study, out: pathlib.Path | None, workers: int | None, reuse: pathlib.Path | None = None
) -> str:
    folder, source = (StudyFolder(path) if path else None for path in (out, reuse))
    if folder:
        folder.check(study)
        study = folder.resumed(study)
    parts = _of_tuning(study, folder), _of_budget(study, folder, source)
    about, least, most = ([*first, *then] for first, then in zip(*parts, strict=True))
    rows = [["arm", "player", "seeds", "steps", "evaluated on"]]
    for cell in list(study.cells.values())[:_MOST_ROWS]:
        experiment = cell.experiment
        player, steps = (
            (experiment.policy, "–")
            if experiment.policy
            else (experiment.agent, f"{experiment.steps:,}")
        )
        rows.append([cell.name, player, f"{cell.seeds[0]} to {cell.seeds[-1]}", steps, cell.engine])
    (a, b, metric), own = study.primary, tasks.runs_of(study.cells.values())
    unfinished = len({task.runs[0] for task in least} & own.keys())
    lines = [study.title, "", text.table(rows, left=2)]
    if len(study.cells) > _MOST_ROWS:
        lines.append(f"... and {len(study.cells) - _MOST_ROWS:,} more")
    lines += [
        "",
        f"Primary contrast: {metric}, {a} minus {b}. Secondary contrasts: {len(study.secondary)}.",
        f"{len(own):,} distinct runs, {unfinished:,} still to do.",
        *about,
        estimates(least, most, workers),
        *notes.about(study),
        *(f"Warning: {caution}" for caution in cautions.about(study)),
    ]
    return "\n".join(lines)
