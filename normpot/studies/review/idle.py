"""Warns of a study's settings that can have no effect in any cell that has them."""

import collections
from collections.abc import Collection

from normpot.core.agents import LearnerConfig
from normpot.core.registry import get_world
from normpot.studies.design.settings import Cell
from normpot.studies.study import Study
from normpot.training import warnings


def _of_training(learner: LearnerConfig, given: Collection[str]) -> list[str]:
    """Returns the keys that matter only in training. A learner's others may shape the episode."""
    if not (of_the_world := learner.world_defaults(None)):
        return ["agent", "steps", "curve_points", "training_engine", *learner.names()]
    return [
        field.name
        for field in learner.fields()
        if field.name in given
        and learner.replaced({field.name: field.default}).world_defaults(None) == of_the_world
    ]


def _reasons(cell: Cell) -> dict[str, str]:
    """Returns the settings that are idle in a cell's training and evaluation, with the reasons."""
    experiment = cell.experiment
    found = warnings.idle_reasons(experiment, cell.given)
    if cell.eval_overrides:  # A setting may come to life only in the evaluation.
        still_idle = cell.config.idle_reasons(warnings.player_of(experiment))
        used = {*cell.config.as_dict(), *cell.config.governance.unstored()} - set(still_idle)
        found = {key: reason for key, reason in found.items() if key not in used}
    if experiment.policy and not get_world(experiment.world).measures.within_episode:
        keys = _of_training(experiment.learner, cell.given)
        found |= dict.fromkeys(keys, f"under the policy {experiment.policy}, which is not trained")
    return found


def in_study(study: Study) -> list[str]:
    """Returns a warning for each idle setting, and for each period that outlasts its episode."""
    shared = {*study.document, *study.document.get("set", {}), *study.overrides}
    replaced = shared.intersection(*study.arms.values())
    found = [f"{key} does nothing, since every arm sets it itself." for key in sorted(replaced)]
    reasons: dict[str, list[str | None]] = collections.defaultdict(list)
    for cell in study.cells.values():
        own = _reasons(cell)
        for key in cell.given:
            reasons[key].append(own.get(key))
        found += warnings.never_reached(cell.experiment, cell.given)
        found += cell.config.never_reached(warnings.player_of(cell.experiment))
    found += [f"{key} does nothing {each[0]}." for key, each in reasons.items() if all(each)]
    return list(dict.fromkeys(found))
