"""What a study would run, and roughly how long that would take."""

import math
import pathlib
from collections.abc import Sequence

from etils import epy

from normpot.core import runtime, text
from normpot.studies import runner
from normpot.studies.review import cautions, notes
from normpot.studies.running import schedule, tasks
from normpot.studies.running.folder import TUNING, StudyFolder
from normpot.studies.running.tasks import Task
from normpot.studies.study import Study

with epy.lazy_imports():
    from normpot.studies import search

_MOST_ROWS = 200


def idle_flags(study: Study, workers: int | None, batch: int | None, ray: str | None) -> list[str]:
    """Names the flags of `normpot study` that can have no effect on this study."""
    found = []
    if ray and workers:
        found.append("--workers does nothing with --ray, which uses the cluster's free cores.")
    if (batch or 1) > 1 and not any(cell.experiment.can_batch for cell in study.cells.values()):
        found.append("--batch does nothing here, since no learner of this study trains in batches.")
    return found


def estimate(left: Sequence[Task], workers: int | None) -> str:
    """Says how long the runs would take."""
    workers = max(1, min(workers or runtime.num_cores(), len(left)))
    experiments = {task.runs[0].experiment for task in left}
    compiling = {tasks.shape(one): tasks.compile_seconds(one) for one in experiments}
    seconds = sum(task.seconds for task in left) / workers + sum(compiling.values())
    return (
        f"Estimated time: about {math.ceil(seconds / 60):,} min on {workers} CPU core(s), "
        "give or take a factor of two."
    )


def _of_tuning(study: Study, folder: StudyFolder | None) -> tuple[list[str], list[Task]]:
    """Returns a line for each arm that is yet to be tuned, and runs like those of its trials."""
    if not study.tuning or study.tuned:
        return [], []

    trials, goals, seeds, spaces = study.tuning
    aim = " and ".join(f"{direction} {metric}" for metric, direction in goals.items())
    lines, by_arm = [], search.like_the_trials(study)
    for arm, cells in by_arm.items():
        lines.append(
            f"{arm} is first tuned over {', '.join(spaces[arm])}, to {aim}: {len(cells)} trials on "
            f"seeds {seeds[0]} to {seeds[-1]}."
        )
        if len(cells) < trials:
            lines.append(notes.early_end(arm, len(cells), trials))
    every = [cell for cells in by_arm.values() for cell in cells]
    return lines, schedule.lacking(every, folder and folder.part(TUNING))


def describe(
    study: Study, out: pathlib.Path | None, workers: int | None, reuse: pathlib.Path | None = None
) -> str:
    folder, source = (StudyFolder(path) if path else None for path in (out, reuse))
    if folder:
        folder.check(study)
        study = folder.tuned(study)
    left, (on_tuning, trials) = runner.pending(study, folder, source), _of_tuning(study, folder)
    rows = [["arm", "player", "seeds", "steps", "evaluated on"]]
    for cell in list(study.cells.values())[:_MOST_ROWS]:
        experiment = cell.experiment
        player, steps = (
            (experiment.policy, "–")
            if experiment.policy
            else (experiment.agent, f"{experiment.steps:,}")
        )
        rows.append([cell.name, player, f"{cell.seeds[0]} to {cell.seeds[-1]}", steps, cell.engine])
    (a, b, metric), unfinished = study.primary, len({task.runs[0] for task in left})
    lines = [study.title, "", text.table(rows, left=2)]
    if len(study.cells) > _MOST_ROWS:
        lines.append(f"... and {len(study.cells) - _MOST_ROWS:,} more")
    lines += [
        "",
        f"Primary contrast: {metric}, {a} minus {b}. Secondary contrasts: {len(study.secondary)}.",
        f"{len(tasks.runs_of(study.cells.values())):,} distinct runs, {unfinished:,} still to do.",
        *on_tuning,
        estimate([*trials, *left], workers),
        *notes.about(study),
        *(f"Warning: {caution}" for caution in cautions.about(study)),
    ]
    return "\n".join(lines)
