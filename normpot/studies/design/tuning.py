"""Reads `[tune]`, and finds the arms that it is to search."""

import dataclasses
from collections.abc import Collection, Mapping
from typing import Any, NamedTuple

from normpot.core import population
from normpot.core.errors import InputError, brief, unknown, within
from normpot.core.experiment import members_in
from normpot.core.numbers import MAX_SEED
from normpot.core.parameters import Parameters, parameter
from normpot.core.world import DIRECTIONS, MAXIMIZE, MINIMIZE, World
from normpot.studies.design import contrasts, directions, quantities, ranges
from normpot.studies.design.cells import CellSpec
from normpot.studies.design.ranges import Range, Space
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
    first_seed: int | None = parameter(
        None, "Of the trials and the search. Default: a million on.", 0, MAX_SEED - MAX_RUNS
    )


class Tuning(NamedTuple):
    trials: int
    goals: dict[str, str]  # Each metric's direction. The first picks an arm's settings.
    seeds: range
    spaces: dict[str, Space]  # By arm.

    def described(self, arm: str) -> dict[str, Any]:
        """Returns the plan of an arm's search, as JSON."""
        space = {key: dataclasses.asdict(one) for key, one in self.spaces[arm].items()}
        for one in (one for one in space.values() if "choices" in one):
            one["choices"] = list(one["choices"])
        goals = {"metrics": list(self.goals), "directions": list(self.goals.values())}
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


def _space(world: World, spec: CellSpec, cell: Cell) -> Space:
    """Returns the ranges that reach the cell, once it has been tried at the ends of each."""
    experiment, found = cell.experiment, Space()
    held = experiment.config.as_dict() | ({} if experiment.policy else experiment.learner.as_dict())
    for key, one in ranges.space_of(spec.values).items():
        if key not in held:
            continue
        for value in one.extremes[1:]:
            spec.fixed({key: value}).cell("", world)
        if isinstance(one, Range):
            one = dataclasses.replace(one, whole=type(held[key]) is int)
        found[key] = one
    return found


def _check_all_are_searched(
    spaces: Mapping[str, Space], specs: Mapping[str, CellSpec], cells: Mapping[str, Cell]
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
        for cell in cells.values():
            if seeds.start < cell.seeds.stop and cell.seeds.start < seeds.stop:
                raise InputError(f"its seeds are also those of {cell.name}; move its first_seed")
        if settings.trials * settings.seeds * len(spaces) > MAX_RUNS:
            raise InputError(f"it expands to over {MAX_RUNS:,} runs; use fewer trials or seeds")
    return Tuning(settings.trials, goals, seeds, spaces)
