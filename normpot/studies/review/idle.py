"""Finds the settings of a training or of a study that can have no effect, given the others."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from normpot.core import idle
from normpot.core.agents import Training
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.core.registry import get_world
from normpot.studies.design.settings import Cell, RunSettings, split
from normpot.studies.design.sweeps import cell_name
from normpot.studies.study import Study

_EVALUATE = "evaluate."  # Before a parameter's name: its setting under `evaluate`.


def _player(experiment: Experiment) -> str:
    return idle.CHECKPOINT if experiment.checkpoint else experiment.policy or experiment.agent


def _shapes_the_world(cell: Cell, key: str) -> bool:
    """A learner's setting may give the episode its length, even where a script plays."""
    others = {name: value for name, value in cell.given.items() if name != key}
    try:
        return (
            Cell.of("", get_world(cell.experiment.world), others).experiment.config
            != cell.experiment.config
        )
    except InputError:
        return False


def _of_script(cell: Cell) -> dict[str, str]:
    """A script is not trained, so what the cell says about training is idle."""
    experiment, world = cell.experiment, get_world(cell.experiment.world)
    reason = f"under the policy {experiment.policy}, which is not trained"
    run, learner, _ = split(world, cell.given)
    if (
        world.measures.within_episode
    ):  # The policy learns as it plays: `steps` is its life, and `agent` may name it.
        found = dict.fromkeys(learner, "in a study, which keeps no log")
        if run.get("agent", experiment.policy) != experiment.policy:
            found["agent"] = f"while policy is {experiment.policy}"
        return found
    keys = [*learner, *(key for key in ("agent", "steps") if key in run)]
    found = {key: reason for key in keys if not _shapes_the_world(cell, key)}
    return found | dict.fromkeys(("curve_points", "training_engine"), reason)


def _of_absent_institutions(cell: Cell) -> dict[str, str]:
    configs = cell.experiment.config, cell.config
    in_force = {key for one in configs for key in one.as_dict() | one.governance.unstored()}
    keys = [key for key in split(get_world(cell.experiment.world), cell.given)[2] if "." in key]
    return {
        key: f"since {key.partition('.')[0]} is not among the institutions"
        for key in keys
        if key not in in_force
    }


def _reasons(cell: Cell, in_study: bool) -> dict[str, str]:
    """Returns the settings that are idle in a cell, each with the reason."""
    experiment = cell.experiment
    found = experiment.config.idle_reasons(_player(experiment))
    tested = cell.config.idle_reasons(_player(experiment))
    changed = dict(cell.eval_overrides)
    found = {key: reason for key, reason in found.items() if key in tested or key in changed}
    found |= {_EVALUATE + key: reason for key, reason in tested.items()}
    if not experiment.checkpoint:
        found |= _of_absent_institutions(cell)
    if experiment.policy:
        return found | _of_script(cell)
    if experiment.learns_online:
        found["curve_episodes"] = f"for {experiment.agent}, whose curve is that of its training"
    return found | idle.reasons(
        experiment.learner, Training(experiment.config, cell.given, in_study)
    )


def _overlong(cell: Cell, in_study: bool) -> list[str]:
    experiment = cell.experiment
    found = [
        one
        for own in (experiment.config, cell.config)
        for one in own.never_reached(_player(experiment))
    ]
    if not experiment.policy:
        found += experiment.learner.overlong(Training(experiment.config, cell.given, in_study))
    return list(dict.fromkeys(found))


def in_training(cell: Cell) -> list[str]:
    """Returns the warnings for `normpot train`."""
    found = idle.sentences(_reasons(cell, in_study=False), cell.given)
    return found + _overlong(cell, in_study=False)


class _Setting(NamedTuple):
    """One value that a study gives, and the cells in which nothing more specific replaces it."""

    place: str
    key: str
    value: Any
    cells: list[Cell]
    swept: bool = False


def _settings(study: Study) -> Iterator[_Setting]:
    document = study.document
    sweeps = list(zip(study.sweeps, document["sweeps"], strict=True))
    # For each cell: its arm, and the keys that its sweep sets.
    origins: list[tuple[Cell, str, Mapping[str, Any]]] = [
        (study.cells[arm], arm, {}) for arm in study.arms
    ]
    for number, (sweep, table) in enumerate(sweeps, start=1):
        members = [
            (study.cells[cell_name(arm, point)], arm, point)
            for arm in sweep.arms
            for point in sweep.points
        ]
        origins += [(cell, arm, table) for cell, arm, _ in members]
        place = f"In sweep {number}"
        for key, values in table.items():
            if key in sweep.values:
                for value in values:
                    cells = [cell for cell, _, point in members if point[key] == value]
                    yield _Setting(place, key, value, cells, swept=True)
            elif key != "arms":
                yield _Setting(place, key, values, [cell for cell, _, _ in members])
    for name, own in study.arms.items():
        for key, value in own.items():
            cells = [cell for cell, arm, table in origins if arm == name and key not in table]
            yield _Setting(f"In arm {name}", key, value, cells)
    shared = {key: document[key] for key in RunSettings.names() if key in document}
    for key, value in (shared | document.get("set", {}) | study.overrides).items():
        cells = [
            cell for cell, arm, table in origins if key not in table and key not in study.arms[arm]
        ]
        yield _Setting("In every arm", key, value, cells)


def _set_twice(study: Study) -> list[str]:
    document = study.document
    return [
        f"{key} at the top of the file does nothing, since [set] gives it again."
        for key in RunSettings.names()
        if key in document and key in document.get("set", {})
    ]


def in_study(study: Study) -> list[str]:
    """Names each setting that is idle in all the cells that it reaches, or that reaches none."""

    @functools.cache
    def reasons(name: str) -> dict[str, str]:
        return _reasons(study.cells[name], in_study=True)

    def why(setting: _Setting, key: str, cell: Cell) -> str | None:
        as_trained = key.startswith(_EVALUATE) and key[len(_EVALUATE) :] not in dict(
            cell.eval_overrides
        )
        if as_trained and not setting.swept:  # A sweep may well include the trained value.
            return "when it has the value that it had in training"
        return reasons(cell.name).get(key)

    found = _set_twice(study)
    for setting in _settings(study):
        if not setting.cells:
            found.append(f"{setting.key} does nothing, since every arm sets it itself.")
            continue
        keys = [setting.key]
        if setting.key == "evaluate":
            keys = [_EVALUATE + name for name in setting.value]
        for key in keys:
            if all(why(setting, key, cell) for cell in setting.cells):
                reason = why(setting, key, setting.cells[0])
                found.append(f"{setting.place}, {key} does nothing {reason}.")
    for cell in study.cells.values():
        found += _overlong(cell, in_study=True)
    return found
