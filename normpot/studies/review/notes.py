"""What a reader needs to know to compare a study's numbers with others."""

from collections.abc import Mapping
from typing import Any

from normpot.core import text
from normpot.engines.lab2d import meltingpot_import
from normpot.studies.design.settings import Cell
from normpot.studies.design.sweeps import spelled, spelled_settings
from normpot.studies.running.records import Failures, failed_runs
from normpot.studies.study import Study

REBUILT = (
    "study.json was lost and has been written anew, so nothing shows that the contrasts and the "
    "seeds were chosen before the runs, or which versions made them."
)
FROM_EARLIER_RELEASE = (
    "An earlier release made these runs, and this one would make them differently; CHANGELOG.md "
    "says how. They have only been judged again. For today's runs, choose another folder."
)
_TOLERATED_OVERRUN = 1.1


def _borrowed_parameters(study: Study, cell: Cell) -> list[str]:
    """A script plays in the world that the agent would train in, which makes it a yardstick."""
    experiment = cell.experiment
    if not experiment.policy or experiment.checkpoint or study.world.measures.within_episode:
        return []
    in_evaluate = study.world.config().as_dict()
    return [
        f"Scripted arms play with {key} = {value}, as the agent {experiment.agent} does, where "
        f"`normpot evaluate` has {in_evaluate[key]}; set {key} in either to get the same numbers."
        for key, value in experiment.learner.world_defaults(None).items()
        if key not in cell.given and value != in_evaluate[key]
    ]


def early_end(arm: str, possible: int, asked: int) -> str:
    """Says that a search has fewer trials than the study asks for.

    Args:
      arm: the arm that is tuned.
      possible: the number of its trials.
      asked: the study's `trials`.

    Returns:
      A sentence for the plan and the report.
    """
    return (
        f"The search for {arm} ends after {possible} of {asked} trials, since it finds no other "
        "settings in its ranges that pass the checks."
    )


def _choice(
    cell: str,
    settings: Mapping[str, Any],
    ties: Mapping[str, Any],
    search: Mapping[str, Any],
    place: int,
) -> str:
    """Says which settings a cell got by the metric at `place`, and what the trials show of them."""
    metric, direction = search["metrics"][place], search["directions"][place]
    start, tied = f"{cell} has {spelled_settings(settings)}", len(ties["trials"])
    if ties["told_apart"] is False:
        if tied == 1:
            return f"{start}, which is no optimum: no other trial has a score."
        return (
            f"{start}, which is no optimum: its {tied} trials with a score could not be told apart "
            f"in {metric}."
        )
    trials = f"{len(search['trials'])} trials on other seeds"
    if "generations" in search:
        trials = f"{len(search['trials'])} finalists of a search on other seeds"
    if "shorter" in search:
        trials = f"the {len(search['trials'])} trials that went on to {search['steps']:,} steps"
    found = f"{start}: of {trials}, the one that {direction}s {metric}."
    if tied > 1:
        found += f" It could not be told apart from {tied - 1} of the others."
    if ties["told_apart"] is None:
        found += " Its lead may be chance, since the noise between seeds was not measured."
    return found


def about(study: Study) -> list[str]:
    """Returns sentences for the plan and the report. Unlike cautions, they point to no flaw."""
    found = [note for cell in study.cells.values() for note in _borrowed_parameters(study, cell)]
    if (
        study.default_engine == "jax"
        and study.world.rules.lua
        and not meltingpot_import.is_installed()
    ):
        found.append("Melting Pot is not installed, so this study runs on JAX alone.")
    for arm, search in study.tuned.items():
        assert study.tuning
        found.append(_choice(arm, search["best"], search["ties"], search, place=0))
        if end := search.get("other_end"):
            found.append(_choice(end["cell"], end["settings"], end["ties"], search, place=1))
        if search.get("ended_early"):
            first = search.get("shorter", [search])[0]
            found.append(early_end(arm, len(first["trials"]), study.tuning.trials))
    if study.pilots:
        steps = f"{study.pilots['steps']:,} steps"
        found.append(
            f"Pilots on other seeds settled at {steps}, so that is the study's budget."
            if study.pilots["settled"]
            else f"Pilots on other seeds had not settled at max_steps, so the study has {steps}."
        )
    return list(dict.fromkeys(found))


def overruns(study: Study, described: Mapping[str, Any]) -> list[str]:
    """Returns a caution for each budget that training passed by far, from the results' `cells`."""
    found = []
    for name, cell in study.cells.items():
        taken, budget = described[name]["steps_taken"], cell.experiment.steps
        if taken and taken > _TOLERATED_OVERRUN * budget:
            found.append(
                f"Runs with steps = {budget:,} took {taken:,}, since a learner stops only "
                "between updates. The curves give the steps taken."
            )
    return list(dict.fromkeys(found))


def bounds_reached(study: Study) -> list[str]:
    return [
        f"The best {key} of {arm}, {spelled(found['best'][key])}, lies at the {end} bound of its "
        "range. If the setting can go further, a better one may lie beyond."
        for arm, found in study.tuned.items()
        for key, end in found["at_bounds"].items()
    ]


def failed_shorter_runs(study: Study, failures: Failures) -> list[str]:
    """Returns a caution if any run at a quarter of the budget has failed."""
    trained = (cell for cell in study.shorter_cells if not cell.experiment.policy)
    failed = {(one["arm"], one["seed"]): one["error"] for one in failed_runs(trained, failures)}
    return [
        f"{text.counted(len(failed), 'run')} at a quarter of the budget failed, such as seed "
        f"{seed} of {arm} ({error}). Run the study again to retry."
        for (arm, seed), error in list(failed.items())[:1]
    ]
