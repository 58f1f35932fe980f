"""Reads `[tune]`, and finds the arms that it is to search."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from normpot.core import governance, population
from normpot.core.errors import InputError, brief, unknown, within
from normpot.core.experiment import members_in
from normpot.core.numbers import MAX_SEED, real_number
from normpot.core.parameters import Parameters, parameter
from normpot.core.world import DIRECTIONS, MAXIMIZE, MINIMIZE, World
from normpot.studies.design import contrasts, directions, quantities, ranges
from normpot.studies.design.cells import CellSpec
from normpot.studies.design.ranges import AnySpace, Choices, Entries, Range, Space
from normpot.studies.design.settings import Cell
from normpot.training.settings import MAX_RUNS

KEY = "tune"
_SEEDS_APART = 1_000_000


@dataclasses.dataclass(frozen=True)
class TuneSettings(Parameters):
    trials: int = parameter(16, "For each arm that has a range.", 2, 1000)
    metric: tuple[str, ...] = parameter((), "One or two. Default: the primary contrast's.")
    direction: tuple[str, ...] = parameter((), "For each metric.", choices=DIRECTIONS)
    seeds: int = parameter(2, "Runs in each trial.", 1, 100)
    generations: int = parameter(8, "Of a search of a list or a table.", 1, 1000)
    population: int = parameter(20, "The candidates in each.", 4, 10_000)
    first_seed: int | None = parameter(
        None, "Of the trials and the search. Default: a million on.", 0, MAX_SEED - MAX_RUNS
    )


class Tuning(NamedTuple):
    trials: int
    goals: dict[str, str]  # Each metric's direction. The first picks an arm's settings.
    seeds: range
    spaces: dict[str, AnySpace]  # By arm.
    generations: int
    population: int

    def evolves(self, arm: str) -> bool:
        """Returns whether an evolution strategy searches the arm: it has a list or a table."""
        return any(isinstance(one, Entries) for one in self.spaces[arm].values())

    def numbers(self, arm: str) -> Space:
        """Returns the arm's ranges of single settings."""
        return {key: one for key, one in self.spaces[arm].items() if not isinstance(one, Entries)}

    def described(self, arm: str) -> dict[str, Any]:
        """Returns the plan of an arm's search, as JSON."""
        space = {key: dataclasses.asdict(one) for key, one in self.spaces[arm].items()}
        for one in (one for one in space.values() if "choices" in one):
            one["choices"] = list(one["choices"])
        goals: dict[str, Any] = {
            "metrics": list(self.goals),
            "directions": list(self.goals.values()),
        }
        if self.evolves(arm):
            goals |= {"evolution": {"generations": self.generations, "population": self.population}}
        return goals | {"seeds": list(self.seeds), "space": space}

    def other_end(self, arm: str) -> str | None:
        """Names the cell with the arm's settings that were best by the second metric."""
        _, *others = self.goals
        return f"{arm} (best {others[0]})" if others else None


def _direction(world: World, metric: str) -> str:
    if direction := directions.known(world, metric):
        return direction
    is_registered = quantities.source(world.measures, metric) in (
        one.name for one in world.trace_metrics
    )
    raise InputError(
        f'is more or less {metric} better? Set direction = "{MAXIMIZE}" or "{MINIMIZE}"'
        + " here, or in its @normpot.metric" * is_registered
    )


def _goals(settings: TuneSettings, default: str, world: World) -> dict[str, str]:
    metrics = settings.metric or (default,)
    if len(set(metrics)) < len(metrics) or len(metrics) > 2:
        raise InputError(f"metric takes one or two different ones, not {brief(metrics)}")
    for metric in metrics:
        if metric not in world.measures.study_metrics:
            raise unknown("metric", metric, world.measures.study_metrics)
    ways = settings.direction or [_direction(world, one) for one in metrics]
    if len(ways) != len(metrics):
        raise InputError(f"direction needs {len(metrics)}: one for each metric")
    return dict(zip(metrics, ways, strict=True))


def _within_bounds(key: str, entries: Entries) -> Entries:
    field = governance.field_of(key)
    assert field
    for end in (entries.low, entries.high):
        real_number(f"each entry of {key}", end, *field.bounds)
    return entries


def _check_evolution(tuning: Tuning, given: Collection[str]) -> None:
    evolving = [arm for arm in tuning.spaces if tuning.evolves(arm)]
    for arm in evolving:
        has_choices = any(isinstance(one, Choices) for one in tuning.spaces[arm].values())
        if has_choices or len(tuning.goals) > 1:
            raise InputError(
                f"the search of a list or a table in {arm} takes one metric, and no choices"
            )
        if tuning.generations * tuning.population * len(evolving) > MAX_RUNS:
            raise InputError(f"it expands to over {MAX_RUNS:,} runs; use a smaller population")
    if not evolving and {"generations", "population"} & set(given):
        raise InputError("generations and population are for a list or a table; use trials")
    if len(evolving) == len(tuning.spaces) and "trials" in given:
        raise InputError("a list or a table has no trials; use generations and population")


def _space(world: World, spec: CellSpec, cell: Cell) -> AnySpace:
    """Returns the ranges that reach the cell, once it has been tried at the ends of each."""
    experiment, found = cell.experiment, dict[str, Range | Choices | Entries]()
    held = experiment.config.as_dict() | ({} if experiment.policy else experiment.learner.as_dict())
    for key, one in ranges.space_of(spec.values).items():
        if isinstance(one, Entries):
            if key.partition(".")[0] in experiment.config.governance.labelled:
                found[key] = _within_bounds(key, one)
            continue
        if key not in held:
            continue
        for value in one.extremes[1:]:
            spec.fixed({key: value}).cell("", world)
        if isinstance(one, Range):
            one = dataclasses.replace(one, whole=type(held[key]) is int)
        found[key] = one
    return found


def _check_all_are_searched(
    spaces: Mapping[str, AnySpace], specs: Mapping[str, CellSpec], cells: Mapping[str, Cell]
) -> None:
    """No cell may be left with a range's first value, or be scored among players who are."""
    for name, spec in specs.items():
        cell = cells[name]
        in_force = {*cell.config.as_dict(), *cell.experiment.config.as_dict(), *population.KEYS}
        for key in sorted(ranges.space_of(spec.values).keys() - spaces.get(spec.arm, {}).keys()):
            if key in in_force and key not in spec.values.get("evaluate", {}):
                raise InputError(
                    f"{key} is a range, but cannot be searched for {name}; set it there"
                )
    tuned = {cells[arm].experiment for arm in spaces}
    for arm in spaces:
        met = {one.experiment for one in members_in(cells[arm].eval_overrides)}
        if met & tuned - {cells[arm].experiment}:
            raise InputError(f"{arm} is evaluated among another tuned arm; fix one's settings")


def read(
    table: Mapping[str, Any],
    arms: Collection[str],
    specs: Mapping[str, CellSpec],
    cells: Mapping[str, Cell],
    primary_metric: str,
    world: World,
) -> Tuning | None:
    """Takes the table `[tune]`, which may be empty. Returns None for a study without any range."""
    spaces = {arm: own for arm in arms if (own := _space(world, specs[arm], cells[arm]))}
    if not (table or any(ranges.space_of(spec.values) for spec in specs.values())):
        return None
    with within(KEY):
        settings = TuneSettings.of(table)
        if not spaces:
            raise InputError(
                "no arm has a range that reaches it; give a setting of one of its institutions or "
                "of its learner one, such as fine.amount = { low = 0.5, high = 8 }"
            )
        _check_all_are_searched(spaces, specs, cells)
        goals = _goals(settings, primary_metric, world)
        contrasts.check_recorded(list(goals), [cells[arm] for arm in spaces], cells, world)
        if (first := settings.first_seed) is None:
            first = (min(cells[arm].seeds.start for arm in spaces) + _SEEDS_APART) % 2**31
        seeds = range(first, first + settings.seeds)
        found = Tuning(
            settings.trials, goals, seeds, spaces, settings.generations, settings.population
        )
        _check_evolution(found, table)
        end = seeds.stop + found.generations * any(map(found.evolves, spaces))  # One for each.
        for cell in cells.values():
            if seeds.start < cell.seeds.stop and cell.seeds.start < end:
                raise InputError(f"its seeds are also those of {cell.name}; move its first_seed")
        if settings.trials * settings.seeds * len(spaces) > MAX_RUNS:
            raise InputError(f"it expands to over {MAX_RUNS:,} runs; use fewer trials or seeds")
    return found
