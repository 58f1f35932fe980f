"""Has the workers film each of a study's arms, and stores the films in its folder."""

import sys

from normpot.core import files
from normpot.studies.running import films, pools
from normpot.studies.running.folder import StudyFolder
from normpot.studies.running.records import Evaluation
from normpot.studies.running.tasks import FilmTask
from normpot.studies.study import Study
from normpot.training.run import Run

MOST_ARMS = 8  # Those of the primary contrast come first.


def _lacking(study: Study, folder: StudyFolder) -> dict[str, FilmTask]:
    """Returns a task for each arm that has no film yet, and whose players can be seated again."""
    found = {}
    for arm in list(dict.fromkeys([*study.primary[:2], *study.arms]))[:MOST_ARMS]:
        cell = study.cells[arm]
        run = Run(cell.experiment, cell.seeds[0])
        is_filmed = (folder.path / films.file_name(arm, run.name)).exists()
        if not is_filmed and (cell.experiment.policy or folder.has_policy(run)):
            task = FilmTask(run, Evaluation("lua", 1, cell.eval_overrides), folder.trained(run))
            found[arm] = task.with_policies(folder.policy)
    return found


def film_arms(study: Study, folder: StudyFolder, pool: pools.Pool) -> None:
    """Films a finished study's arms, if its world can be drawn. A film that fails costs a line."""
    lacking = _lacking(study, folder) if films.can_be_drawn(study.world) else {}
    jobs = {arm: pools.Job(task, folder.scratch, lambda _: None) for arm, task in lacking.items()}
    for job in jobs.values():
        pool.submit(job)
    while any(job.outcome is None for job in jobs.values()):
        pool.poll()
    for arm, job in jobs.items():
        result = job.outcome[0] if isinstance(job.outcome, list) else job.outcome
        if isinstance(result, str):
            print(f"normpot: {arm} could not be filmed: {result}", file=sys.stderr)
        elif result and result.film:
            name = films.file_name(arm, job.task.runs[0].name)
            files.write_atomically(folder.path / name, result.film)
