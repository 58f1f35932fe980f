"""Checks what a study file says, and expands it into cells and contrasts."""

import dataclasses
import functools
import itertools
import pathlib
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any, Self

from normpot.core import registry
from normpot.core.errors import InputError, brief, unknown, within
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.evaluation import members
from normpot.evaluation.results import with_metrics_for
from normpot.studies.design import alike, budgets, contrasts, empty, expansion, ties, trends, tuning
from normpot.studies.design.budgets import BudgetSettings, Question
from normpot.studies.design.cells import CellSpec, built
from normpot.studies.design.contrasts import Contrast as Contrast
from normpot.studies.design.reading import (
    FROM_PYTHON,
    Source,
    as_table,
    as_text,
    parsed,
    read,
    tables_under,
)
from normpot.studies.design.settings import Cell
from normpot.studies.design.sweeps import TOGETHER, Sweep, cell_name
from normpot.studies.design.trends import Trend
from normpot.studies.design.tuning import Tuning
from normpot.training.settings import RunSettings, split

FORMAT_VERSION = 1
_SECTIONS = (
    *("format_version", "title", "world", "set", "arms", "sweeps", "primary", "contrasts"),
    tuning.KEY,
)


@dataclasses.dataclass(frozen=True)
class Study:
    text: str
    document: dict[str, Any]  # The same as data, with nested parameters under dotted keys.
    overrides: dict[str, Any]
    title: str
    world: World
    arms: dict[str, dict[str, Any]]  # Each with its own settings.
    cells: dict[str, Cell]  # The arms, then the sweeps' cells.
    specs: dict[str, CellSpec]  # What each was made from.
    sweeps: list[Sweep]
    primary: Contrast
    secondary: list[Contrast]
    default_engine: str | None  # Where cells that name no evaluation_engine are evaluated.
    # For the contrasts that have one: the least difference that would matter.
    margins: dict[Contrast, float] = dataclasses.field(default_factory=dict)
    tuning: Tuning | None = None  # Until it is done, a range has its first value in the cells.
    tuned: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # What it found, by arm.
    budget: BudgetSettings = BudgetSettings()
    pilots: Mapping[str, Any] = dataclasses.field(default_factory=dict)  # What they found.
    as_written: Self | None = None  # With its ranges and its first budget, once those are fixed.

    @functools.cached_property
    def questions(self) -> dict[Contrast, Question]:
        """Each contrast that gets a verdict, with the primary one first."""
        return {one: self.question(one) for one in (self.primary, *self.secondary)}

    def question(self, contrast: Contrast) -> Question:
        """Returns a contrast between two of its cells, as it can be asked at other budgets."""
        both, margin = (self.cells[contrast.a], self.cells[contrast.b]), self.margins.get(contrast)
        return Question(self.world, self.specs, both, contrast.metric, self.budget, margin)

    @property
    def shorter_cells(self) -> list[Cell]:
        """Those that train for a quarter of the budget, to show whether a contrast has settled."""
        return [cell for question in self.questions.values() for cell in question.shorter_cells]

    @property
    def tuned_at(self) -> Fraction:
        """The longest budget at which a setting was chosen, as a multiple of the first.

        The study needs at least as much, since that setting may do nothing with less.
        """
        rungs = max((len(one.get("shorter", ())) for one in self.tuned.values()), default=0)
        return self.questions[self.primary].ladder[rungs] if rungs else Fraction(1)

    def with_max_steps(self, steps: int) -> Self:
        """Returns the study with another `max_steps`, for the checks of its audit."""
        with within("--max-steps"):
            changed = dataclasses.replace(self, budget=self.budget.replaced({"max_steps": steps}))
            _check_max_steps(changed)
        return changed

    def with_pilots(self, found: Mapping[str, Any]) -> Self:
        """Takes what the pilots found, and raises every arm's budget in proportion."""
        if not found:
            return self
        share = Fraction(found["steps"], self.questions[self.primary].steps)
        specs = dict(self.specs)
        for name, cell in self.cells.items():
            # A script's steps are only the length of its flat curve, unless they are its episode's.
            sets_length = self.world.measures.within_episode or cell.experiment.learner.BUDGET
            if budgets.has_a_budget(cell) or not sets_length:
                specs[name] = budgets.scaled(specs[name], cell, share)
        cells, first = built(self.world, specs, specs), self.as_written or self
        return dataclasses.replace(self, specs=specs, cells=cells, pilots=found, as_written=first)

    def with_best(self, found: Mapping[str, Any]) -> Self:
        """Takes `tuning` of the results, or a part of it, and fixes those arms' ranges."""
        found = {arm: ties.judged(one) for arm, one in found.items()}
        ends = (one["other_end"] for one in found.values() if "other_end" in one)
        apart = {end["cell"]: end["settings"] for end in ends}
        specs = {
            name: spec.fixed(apart.get(name, found[spec.arm]["best"]))
            if spec.arm in found
            else spec
            for name, spec in self.specs.items()
        }
        cells = built(self.world, specs, specs)
        return dataclasses.replace(self, specs=specs, cells=cells, tuned=found, as_written=self)

    @property
    def plugins(self) -> dict[str, str]:
        """The digest of each plug-in that its results depend on, by the plug-in's name."""
        found = registry.plugins_of(self.world.name, metrics=True)
        for cell in self.cells.values():
            found |= dict(cell.experiment.plugins)
            found |= registry.plugins_of(self.world.name, governance=cell.config.governance)
            found |= members.plugins_of(self.world, cell.config.seating.background)
        return dict(sorted(found.items()))

    @property
    def needs_smoke_test(self) -> bool:
        starts = (cell.experiment.start for cell in self.cells.values())
        return bool(self.plugins) or any(start and start.checkpoint for start in starts)

    def is_swept(self, name: str) -> bool:
        return self.specs[name].place.startswith("sweep")

    def is_paired_in(self, sweep: Sweep, trend: Trend) -> bool:
        a, b = (cell_name(arm, sweep.points[0]) for arm in (trend.a, trend.b or trend.a))
        return self.is_paired(Contrast(a, b, trend.metric))

    def is_paired(self, contrast: Contrast) -> bool:
        """Runs with one seed start from the same weights and are evaluated on the same episodes."""
        return self.cells[contrast.a].seeds == self.cells[contrast.b].seeds


def _with_trends(
    sweep: Sweep, given: object, primary: Contrast, cells: Mapping[str, Cell], world: World
) -> Sweep:
    effect = sweep.effect(primary) or (sweep.arms[0], None, primary.metric)
    named = trends.read(given, sweep.values, sweep.arms, effect, world.measures.study_metrics)
    for trend in named:
        names = itertools.product((trend.a, trend.b or trend.a), sweep.points)
        own = [cells[cell_name(arm, point)] for arm, point in names]
        contrasts.check_recorded([trend.metric], own, cells, world)
    return sweep._replace(trends=tuple(named))


def _check_max_steps(study: Study) -> None:
    most, question = study.budget.max_steps, study.questions[study.primary]
    if most is None:
        return
    if not question.steps:
        raise InputError("no arm of the primary contrast has a training budget to raise; delete it")
    if not question.applies:
        raise InputError(
            f"{question.metric} measures the speed of learning, which never settles; make a final "
            "value the primary metric, or delete it"
        )
    if most < question.steps:
        raise InputError(f"it must be at least the first budget, steps = {question.steps:,}")
    if any("steps" in sweep.values for sweep in study.sweeps):
        raise InputError("a sweep has budgets of its own; delete one of the two")


def _expand(source: str, text: str, document: dict[str, Any], overrides: dict[str, Any]) -> Study:
    registry.refresh()
    top_level = [*_SECTIONS, *RunSettings.names(), *BudgetSettings.names()]
    for key in document:
        if key != key.lower() and key.lower() in top_level:
            raise unknown("key", key, top_level)
        if key not in top_level:
            raise InputError(
                f"{unknown('key', key, top_level)} "
                "(parameters of the world and the learner go under [set])"
            )
    if document.get("format_version", FORMAT_VERSION) != FORMAT_VERSION:
        raise InputError(
            f"format_version must be {FORMAT_VERSION}; a later one needs a newer normpot"
        )
    if "world" not in document:
        raise InputError('world is missing; add a line such as world = "normative_harvest"')
    world = get_world(document["world"])
    arms, overrides = expansion.read_arms(document, world), expansion.dotted(overrides)
    with within("set"):
        document["set"] = expansion.with_ranges(as_table(document.get("set", {})), world)
    named_trends = [table.pop(trends.KEY, False) for table in tables_under(document, "sweeps")]
    together = [table.pop(TOGETHER, False) for table in tables_under(document, "sweeps")]
    document["sweeps"] = [expansion.dotted(table) for table in tables_under(document, "sweeps")]
    with within(tuning.KEY):
        tune = dict(as_table(document.get(tuning.KEY, {})))
    settings = {}
    for key, value in overrides.items():
        if key.startswith(f"{tuning.KEY}."):
            tune[key.partition(".")[2]] = value
        else:
            settings[key] = value
    common = {key: value for key, value in document.items() if key not in _SECTIONS}
    budget = {key: common.pop(key) for key in BudgetSettings.names() if key in common}
    common |= document["set"]
    for key in set(BudgetSettings.names()) - set(
        expansion.known_keys(world)
    ):  # Grid Trust has max_steps.
        for table in (one for one in (common, settings) if key in one):
            budget[key] = table.pop(key)
        for arm in (arm for arm in arms if key in arms[arm]):
            raise InputError(f"arm {brief(arm)}: {key} is for the whole study; move it to the top")
    with within("set"):
        split(world, common)
    with within("--set"):
        split(world, settings)
        for key in settings:
            if all(key in values for values in arms.values()):
                raise InputError(f"every arm sets {key} itself; change it in a copy of the file")
    common |= settings

    sweeps = []
    for number, (table, joint) in enumerate(zip(document["sweeps"], together, strict=True), 1):
        with within(f"sweep {number}"):
            sweeps.append(Sweep.of(table, joint, arms))
    specs = expansion.specs_of(
        world, common, arms, list(zip(sweeps, document["sweeps"], strict=True))
    )
    cells = built(world, specs, specs)
    unnamed = [name for name in specs if "evaluation_engine" not in specs[name].values]
    default_engine = cells[unnamed[-1]].engine if unnamed else None
    configs = [one for cell in cells.values() for one in (cell.experiment.config, cell.config)]
    world = with_metrics_for(world, configs)

    with within("primary"):
        if "primary" not in document:
            raise InputError(
                "it is missing; name the main contrast under [primary]: a, b and metric"
            )
        first = as_table(document["primary"])
    primary, secondary, margins = contrasts.read(
        first, tables_under(document, "contrasts"), cells, world
    )
    for number, (sweep, given) in enumerate(zip(sweeps, named_trends, strict=True)):
        with within(f"sweep {number + 1}"), within(trends.KEY):
            sweeps[number] = _with_trends(sweep, given, primary, cells, world)
    compared: list[Sequence[str]] = [one[:2] for one in (primary, *secondary)]
    compared += [
        [cell_name(arm, point) for arm in sweep.arms for point in sweep.points] for sweep in sweeps
    ]
    changed = alike.split_alike(world, specs, cells, compared)
    changed |= alike.with_zeros_for_scripts(world, specs | changed, cells)
    if changed:
        specs |= changed
        cells = built(world, specs, specs)
    search = tuning.read(tune, arms, specs, cells, primary.metric, world)
    for arm in search.spaces if search else ():
        if search and (end := search.other_end(arm)):
            specs[end], cells[end] = specs[arm], dataclasses.replace(cells[arm], name=end)
    study = Study(
        text=text,
        document=document,
        overrides=overrides,
        title=str(document.get("title", pathlib.Path(source).stem)),
        world=world,
        arms=arms,
        cells=cells,
        specs=specs,
        sweeps=sweeps,
        primary=primary,
        secondary=secondary,
        default_engine=default_engine,
        margins=margins,
        tuning=search,
        budget=BudgetSettings.of(budget),
    )
    with within("max_steps"):
        _check_max_steps(study)
    return study


def _new(source: str, text: str, overrides: Mapping[str, Any] | None) -> Study:
    """Expands a study that is about to run, and refuses what is empty in it."""
    study = _expand(source, text, parsed(text), dict(overrides or {}))
    empty.check(parsed(text), has_range=study.tuning is not None)
    return study


def of_document(
    name: str, document: Mapping[str, Any], overrides: Mapping[str, Any] | None
) -> Study:
    return _new(name, as_text(document), overrides)


def load(source: Source, overrides: Mapping[str, Any] | None = None) -> Study:
    """Reads a preset's name, a study file, or a dictionary with the content of one.

    `overrides` act as if they stood under [set].
    """
    name, text, document = read(source)
    with within(name):
        if "studies" in document:
            raise InputError("it holds several studies; run it with normpot.run_study")
        return _new("study" if name == FROM_PYTHON else name, text, overrides)


def reopened(path: pathlib.Path, overrides: Mapping[str, Any], directions: Sequence[str]) -> Study:
    """Reads a study that has already run, as it was understood then.

    Args:
      path: the `study.toml` in its folder.
      overrides: those that it ran with.
      directions: those that its tuning took, which the file need not state. Empty without tuning.

    Returns:
      The study, with its ranges not yet fixed.
    """
    name, text, document = read(path)
    with within(name):
        if directions:
            tune = as_table(document.get(tuning.KEY, {}))
            document[tuning.KEY] = tune | {"direction": list(directions)}
        return _expand(name, text, document, dict(overrides))
