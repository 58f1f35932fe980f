"""What players of either arm earn in each mix, after Schelling (1973) and Hughes et al. (2018)."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from normpot.core import governance
from normpot.core.errors import InputError
from normpot.studies.audit import arms
from normpot.studies.audit.arms import Check, Records
from normpot.studies.design.cells import CellSpec
from normpot.studies.design.settings import Cell
from normpot.studies.statistics import estimates
from normpot.studies.study import Study

_PADDING = governance.BLANK_OBSERVATIONS, governance.EXTRA_ACTIONS


class Mix(NamedTuple):
    cell: Cell
    seats: Sequence[int]  # The players of arm a take the first `from_a`, and those of b the rest.
    from_a: int
    turn: slice  # Its seeds' places.


def _spec(study: Study, under: Cell, own: Sequence[int], visitors: Cell) -> tuple[Cell, CellSpec]:
    """The players of `under` take their `own` seats, and `visitors` the others, in its world."""
    focal, config = under if own else visitors, under.config
    changes: dict[str, Any] = {}
    if not own:
        changes = {k: v for k, v in arms.settings_of(config).items() if k not in _PADDING}
    elif len(own) < len(config.focal_players):
        changes = arms.seating(study, config, own, arms.players_of(study, visitors.name))
        trained, learner = focal.experiment.config.focal_players, focal.experiment.learner.as_dict()
        if not (focal.experiment.policy or learner.get("shared_weights", True)):
            changes["networks"] = [trained.index(seat) for seat in own if seat in trained]
    spec = arms.beside_the_arms(study, study.specs[focal.name])
    if focal.experiment.policy:
        return focal, spec.changed(changes)
    return focal, spec.changed({"evaluate": {**spec.values.get("evaluate", {}), **changes}})


def _incentives(a: np.ndarray, b: np.ndarray) -> dict[str, Any]:
    """Takes both lines, as [seeds, P]. Those cooperate whose own group is better off.

    Greed is what a player among cooperators gains by switching, and fear what one among the others
    would lose.
    """
    a_cooperates = a[:, -1].mean() >= b[:, 0].mean()
    cooperator, defector = (a, b) if a_cooperates else (b[:, ::-1], a[:, ::-1])
    found = {
        "gain_from_cooperation": arms.difference(cooperator[:, -1], defector[:, 0]),
        "greed": arms.difference(defector[:, -1], cooperator[:, -1]),
        "fear": arms.difference(defector[:, 0], cooperator[:, 0]),
    }
    shown = [name for name in ("fear", "greed") if found[name]["verdict"] == "higher"]
    incentive = " and ".join(shown) or "neither"
    if len(a) < estimates.fewest_seeds(paired=True):
        incentive = "inconclusive"
    return {"cooperators": "a" if a_cooperates else "b", "incentive": incentive} | found


def _result(mixes: Sequence[Mix], seeds: int, records: Records) -> dict[str, Any]:
    count = len(mixes[0].seats)
    a, b = np.zeros((2, seeds, count))
    for cell, seats, from_a, turn in mixes:
        runs = arms.evaluations(cell, records).values()
        paid = np.array([arms.returns(one).mean(axis=0) for one in runs])[:, list(seats)]
        if from_a:
            a[turn, from_a - 1] = paid[:, :from_a].mean(axis=1)
        if from_a < count:
            b[turn, from_a] = paid[:, from_a:].mean(axis=1)
    lines: Mapping[str, np.ndarray] = {"a": a, "b": b}
    means = {side: line.mean(axis=0).tolist() for side, line in lines.items()}
    by_seed = {side: line.tolist() for side, line in lines.items()}
    return means | _incentives(a, b) | {"by_seed": by_seed}


def check(study: Study, arm: str) -> Check:
    """The seats turn by one from seed to seed, so that neither arm keeps the better ones."""
    a, b = (study.cells[name] for name in study.primary[:2])
    under, visitors = (a, b) if arm == a.name else (b, a)
    focal, seeds = under.config.focal_players, min(len(a.seeds), len(b.seeds))
    if focal != visitors.config.focal_players:
        raise InputError("the arms' players have different seats")
    if len(focal) < 2:
        raise InputError("there is only one focal player, so there is no mix")
    if any(cell.experiment.learns_online for cell in (a, b)):
        raise InputError("its learners are scored as they learn, and not in other company")
    turns = min(seeds, len(focal)) if len(focal) == under.config.num_seats else 1
    mixes, episodes = [], arms.episodes_for_a_seat(under)
    for turn in range(turns):
        seats, places = focal[turn:] + focal[:turn], slice(turn, seeds, turns)
        for from_a in range(len(seats) + 1):
            own = seats[:from_a] if under is a else seats[from_a:]
            playing, spec = _spec(study, under, own, visitors)
            name = f"{from_a} of {a.name} among {b.name}, under {arm}"
            (cell,) = arms.built(study, {name: spec}, [name])
            cell = dataclasses.replace(cell, seeds=playing.seeds[places], episodes=episodes)
            mixes.append(Mix(cell, seats, from_a, places))
    return Check([mix.cell for mix in mixes], lambda records: _result(mixes, seeds, records))
