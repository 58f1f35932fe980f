"""Does a study's tasks in the test's own process, without a folder."""

from normpot.studies.running import execution, tasks


def trained(cell):
    """Returns the policy and the curve of a cell's only run."""
    (finished,) = execution.execute(tasks.TrainTask(tasks.runs_of([cell])), None, 0, print)
    return finished


def record(run, evaluations, finished=None):
    """Returns the run's record with these evaluations."""
    done = [
        execution.evaluate(tasks.EvaluateTask(run, one, finished)).record for one in evaluations
    ]
    merged = {name: summary for one in done for name, summary in one["evaluations"].items()}
    return {"curve": done[0]["curve"], "evaluations": merged}
