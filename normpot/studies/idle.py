"""Finds the settings of a training or of a study that can have no effect, given the others."""

import functools
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from normpot.core import idle, population
from normpot.core.agents import Training
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.recipes import Recipe
from normpot.core.registry import get_world
from normpot.studies.settings import Cell, RunSettings, split
from normpot.studies.study import Study, cell_name

_EVALUATE = "evaluate."  # Before a parameter's name: its setting under `evaluate`.


def _player(recipe: Recipe) -> idle.Player:
    return idle.Player(idle.CHECKPOINT if recipe.checkpoint else recipe.policy or recipe.agent)


def _trained_player(recipe: Recipe) -> idle.Player:
    """A network never reads an observation that was withheld while it trained."""
    if recipe.policy or not recipe.agent_record.is_algorithm:
        return _player(recipe)
    offered = get_world(recipe.world).players.observations or ()
    return idle.Player(idle.CHECKPOINT, set(offered) - set(recipe.config.withheld_observations))


def _of_world(config: WorldConfig, player: idle.Player, metric: str = "") -> dict[str, str]:
    return config.idle_reasons(player, metric)


def _shapes_the_world(cell: Cell, key: str) -> bool:
    """A learner's setting may give the episode its length, even where a script plays."""
    others = {name: value for name, value in cell.given.items() if name != key}
    try:
        return Cell.of("", get_world(cell.recipe.world), others).recipe.config != cell.recipe.config
    except InputError:
        return False


def _of_script(cell: Cell) -> dict[str, str]:
    """A script is not trained, so what the cell says about training is idle."""
    recipe, world = cell.recipe, get_world(cell.recipe.world)
    reason = f"under the policy {recipe.policy}, which is not trained"
    run, learner, _ = split(world, cell.given)
    if (
        world.measures.within_episode
    ):  # The policy learns as it plays: `steps` is its life, and `agent` may name it.
        found = dict.fromkeys(learner, "in a study, which keeps no log")
        if run.get("agent", recipe.policy) != recipe.policy:
            found["agent"] = f"while policy is {recipe.policy}"
        return found
    keys = [*learner, *(key for key in ("agent", "steps") if key in run)]
    found = {key: reason for key in keys if not _shapes_the_world(cell, key)}
    found["curve_points"] = reason
    if len(world.engines) > 1:
        found["training_engine"] = f"{reason}, except to choose the engine of its flat curve"
    return found


def _of_absent_institutions(cell: Cell) -> dict[str, str]:
    in_force = cell.recipe.config.as_dict() | cell.config.as_dict()
    keys = [key for key in split(get_world(cell.recipe.world), cell.given)[2] if "." in key]
    return {
        key: f"since {key.partition('.')[0]} is not among the institutions"
        for key in keys
        if key not in in_force
    }


def _reasons(cell: Cell, in_study: bool) -> dict[str, str]:
    """Returns the settings that are idle in a cell, each with the reason."""
    recipe = cell.recipe
    found = _of_world(recipe.config, _player(recipe))
    tested = _of_world(cell.config, _trained_player(recipe)) if cell.trial else found
    changed = dict(cell.trial)
    found = {key: reason for key, reason in found.items() if key in tested or key in changed}
    found |= {_EVALUATE + key: reason for key, reason in tested.items()}
    if not recipe.checkpoint:
        found |= _of_absent_institutions(cell)
    if recipe.policy:
        return found | _of_script(cell)
    if recipe.learns_online:
        found["curve_episodes"] = f"for {recipe.agent}, whose curve is that of its training"
    training = Training(recipe.config, cell.given, in_study, recipe.agent)
    return found | idle.reasons(recipe.learner.IDLE, recipe.learner, training)


def _overlong(cell: Cell, in_study: bool) -> list[str]:
    recipe = cell.recipe
    found = [
        one for own in (recipe.config, cell.config) for one in own.never_reached(_player(recipe))
    ]
    if not recipe.policy:
        found += recipe.learner.overlong(Training(recipe.config, cell.given, in_study))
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
        as_trained = key.startswith(_EVALUATE) and key[len(_EVALUATE) :] not in dict(cell.trial)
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


def _without_idle(config: WorldConfig, player: idle.Player, metric: str) -> WorldConfig:
    """Resets idle parameters one at a time, since two may each be idle only through the other."""
    defaults: dict[str, Any] = {field.name: field.default for field in config.fields()}
    defaults = population.Keys().as_dict() | defaults
    for label, one in config.governance.labelled.items():
        defaults |= {f"{label}.{field.name}": field.default for field in one.fields()}
    while keys := [key for key in config.changes() if key in _of_world(config, player, metric)]:
        config = config.replaced({keys[0]: defaults[keys[0]]})
    return config


def _in_effect(cell: Cell, metric: str) -> tuple[Any, ...]:
    """Returns what decides a cell's results. It is equal for cells that differ only idly."""
    recipe = cell.recipe
    worlds = (
        _without_idle(recipe.config, _player(recipe), metric),
        _without_idle(cell.config, _trained_player(recipe), metric),
    )
    if recipe.policy:
        return worlds, recipe.policy
    training = Training(recipe.config, cell.given, in_study=True, agent=recipe.agent)
    unused = idle.reasons(recipe.learner.IDLE, recipe.learner, training, metric)
    learner = {key: value for key, value in recipe.learner.as_dict().items() if key not in unused}
    return worlds, recipe.agent, learner, recipe.steps, recipe.engine, recipe.start


def _described(cell: Cell) -> dict[str, Any]:
    recipe = cell.recipe
    run = {"agent": recipe.agent, "steps": recipe.steps, "training_engine": recipe.engine}
    tested = {_EVALUATE + key: value for key, value in cell.changes_in_trial.items()}
    return run | recipe.learner.as_dict() | recipe.config.as_dict() | tested


def only_differences(a: Cell, b: Cell, metric: str) -> list[str]:
    """Returns the settings in which two cells differ, if none of them can change `metric`."""
    if (a.engine, a.episodes) != (b.engine, b.episodes):
        return []
    if _in_effect(a, metric) != _in_effect(b, metric):
        return []
    ours, theirs = _described(a), _described(b)
    given = {*a.given, *b.given}
    return [
        key
        for key in ours | theirs
        if ours.get(key) != theirs.get(key) and (key in given or key.startswith(_EVALUATE))
    ]
