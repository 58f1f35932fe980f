"""What every check shares: cells that are made from the two arms of the primary contrast."""

import dataclasses
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any, NamedTuple

import numpy as np

from normpot.core import governance, population
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.population import ARM, BACKGROUND
from normpot.studies.design import cells
from normpot.studies.design.budgets import Question
from normpot.studies.design.cells import CellSpec
from normpot.studies.design.settings import Cell
from normpot.studies.results.runs import finished
from normpot.studies.running.records import Record, evaluation_of
from normpot.studies.statistics import estimates, pairing, verdicts
from normpot.studies.study import Study

Records = Mapping[str, Record]
_FEWEST_ON_JAX = 12  # Episodes. One seat's return varies far more than a group's.


class Check(NamedTuple):
    """The cells that a check runs, and how it reads their records.

    Attributes:
      result: takes the records of all their runs.
      question: what its pilots ask, if it trains any players.
      at: returns the same check with a multiple of that question's budget.
    """

    cells: Sequence[Cell]
    result: Callable[[Records], dict[str, Any]]
    question: Question | None = None
    at: Callable[[Fraction], "Check"] | None = None


def built(study: Study, specs: Mapping[str, CellSpec], names: Sequence[str]) -> list[Cell]:
    """`specs` join the study's. The cells are scored where they train, which is far quicker."""
    found = cells.built(study.world, study.specs | dict(specs), names).values()
    return [dataclasses.replace(cell, engine=cell.experiment.engine) for cell in found]


def question(
    study: Study, specs: Mapping[str, CellSpec], names: Sequence[str], only_these: bool = False
) -> Question:
    """Returns the study's primary question, asked of the cells named. `specs` join the study's.

    With `only_these`, another budget is one for the new `specs`, and not for the arms they need.
    """
    return dataclasses.replace(
        study.questions[study.primary],
        specs=study.specs | dict(specs),
        cells=tuple(built(study, specs, names)),
        own=tuple(specs) if only_these else None,
    )


def episodes_for_a_seat(cell: Cell) -> int:
    return max(cell.episodes, _FEWEST_ON_JAX * (cell.experiment.engine == "jax"))


def players_of(study: Study, arm: str) -> str:
    """Names an arm's players, as a member of a population in a cell that is `beside_the_arms`."""
    return study.cells[arm].experiment.policy or f"{ARM}{arm} as trained"


def check_can_be_background(cell: Cell) -> None:
    if cell.config.for_background != cell.config:
        raise InputError(f"{cell.name} has settings that apply to focal players alone")


def beside_the_arms(study: Study, spec: CellSpec) -> CellSpec:
    return spec._replace(
        arms={**spec.arms, **{f"{arm} as trained": arm for arm in study.primary[:2]}}
    )


def continued(spec: CellSpec, players: str) -> CellSpec:
    """Returns the spec that trains on from these players, without a fresh run's short horizon."""
    return spec.changed({"continue_from": players}, without=("first_discount",))


def check_tables_match(a: Cell, b: Cell) -> None:
    """Tables merge, so one arm's settings cannot replace entries that only the other's have."""
    first, second = (cell.config.governance.labelled for cell in (a, b))
    for label in sorted(first.keys() & second.keys()):
        if first[label].as_dict().keys() != second[label].as_dict().keys():
            raise InputError(f"the arms' {label} have different entries; list each in both")


def settings_of(config: WorldConfig) -> dict[str, Any]:
    """Returns values that give this world, with its institutions and seats, over any others."""
    unset = {governance.KEY: (), BACKGROUND: (), "num_focal": len(config.focal_players)}
    unset |= config.governance.unstored()
    values = unset | {"ego_index": config.focal_players[0]} | config.as_dict()
    return {key: value for key, value in values.items() if key != "networks"}


def seating(study: Study, config: WorldConfig, seats: Sequence[int], others: str) -> dict[str, Any]:
    """Leaves these consecutive `seats` focal, and gives the rest of the focal ones to `others`."""
    background = config.background_seats(study.world.players.default_script)
    names = [
        population.named(background.get(seat, others))
        for seat in range(config.num_seats)
        if seat not in seats
    ]
    return {"num_focal": len(seats), "ego_index": seats[0], BACKGROUND: names}


def evaluations(cell: Cell, records: Records) -> dict[int, Any]:
    """Returns each run's final evaluation, by its seed."""
    runs = finished(cell, records)
    return {seed: evaluation_of(cell, record) for seed, record in runs.items()}


def returns(evaluation: Mapping[str, Any]) -> np.ndarray:
    """Returns every seat's net return in each episode: [episodes, P]."""
    return np.array([episode["net_returns"] for episode in evaluation["episodes"]])


def difference(a: np.ndarray, b: np.ndarray) -> dict[str, Any]:
    """Returns the mean of paired differences with its t interval, and a study's verdict on them."""
    mean, low, high, _ = estimates.estimate(np.subtract(a, b).tolist())
    first, second = (pairing.Arm(dict(enumerate(one.tolist()))) for one in (a, b))
    tolerance = abs(np.append(a, b)).max() * verdicts.ROUNDING_IN_32_BITS
    one = pairing.comparison(first, second, same_seeds=True, tolerance=tolerance)
    (tested,) = verdicts.together([one])
    found = {"difference": mean, "low": low, "high": high, "paired": one.paired}
    return found | {key: tested[key] for key in ("verdict", "withheld")}
