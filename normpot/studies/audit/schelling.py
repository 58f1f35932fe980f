"""What players of either arm earn in each mix, after Schelling (1973) and Hughes et al. (2018)."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from normpot.core import governance
from normpot.core.errors import InputError
from normpot.studies.audit import arms
from normpot.studies.audit.arms import Check, Records
from normpot.studies.design.cells import CellSpec
from normpot.studies.design.settings import Cell
from normpot.studies.statistics import verdicts
from normpot.studies.study import Study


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
        changes = {k: v for k, v in arms.settings_of(config).items() if k not in governance.PADDING}
    elif len(own) < len(config.focal_players):
        changes = arms.seating(study, config, own, arms.players_of(study, visitors.name))
        trained, learner = focal.experiment.config.focal_players, focal.experiment.learner.as_dict()
        if not (focal.experiment.policy or learner.get("shared_weights", True)):
            changes["networks"] = [trained.index(seat) for seat in own if seat in trained]
    spec = arms.beside_the_arms(study, study.specs[focal.name])
    if focal.experiment.policy:
        return focal, spec.changed(changes)
    before = spec.values.get("evaluate", {}) if own else {}
    return focal, spec.changed({"evaluate": {**before, **changes}})


def _incentives(a: np.ndarray, b: np.ndarray, groups: np.ndarray) -> dict[str, Any]:
    """Takes both lines, [seeds, P], and a player's mean return in each arm's own group, [2, seeds].

    Those cooperate whose group is better off. Greed is what a player among cooperators gains by
    switching, and fear what a lone cooperator does.
    """
    a_cooperates = groups[0].mean() >= groups[1].mean()
    cooperator, defector = (a, b) if a_cooperates else (b[:, ::-1], a[:, ::-1])
    found = {
        "gain_from_cooperation": arms.difference(*groups[:: 1 if a_cooperates else -1]),
        "greed": arms.difference(defector[:, -1], cooperator[:, -1]),
        "fear": arms.difference(defector[:, 0], cooperator[:, 0]),
    }
    shown = [name for name in ("fear", "greed") if found[name]["verdict"] == "higher"]
    incentive = " and ".join(shown) or "neither"
    if found["gain_from_cooperation"]["verdict"] != "higher":
        incentive = "no dilemma shown"
    if found["greed"]["withheld"] == verdicts.TOO_FEW_SEEDS:
        incentive = "inconclusive"
    return {"cooperators": "a" if a_cooperates else "b", "incentive": incentive} | found


def _result(mixes: Sequence[Mix], seeds: int, records: Records) -> dict[str, Any]:
    """At each point both lines follow one seat, the one that switches between two mixes."""
    count = len(mixes[0].seats)
    paid = np.zeros((seeds, count + 1, count))  # By the players from arm a, and by seat in turn.
    for cell, seats, from_a, turn in mixes:
        runs = arms.evaluations(cell, records).values()
        paid[turn, from_a] = [arms.returns(one).mean(axis=0)[list(seats)] for one in runs]
    a, b = (np.diagonal(part, axis1=1, axis2=2) for part in (paid[:, 1:], paid[:, :-1]))
    found = {"a": a.mean(axis=0).tolist(), "b": b.mean(axis=0).tolist()}
    by_seed = {"by_seed": {"a": a.tolist(), "b": b.tolist()}}
    return found | _incentives(a, b, paid[:, [-1, 0]].mean(axis=2).T) | by_seed


def check(study: Study, arm: str) -> Check:
    """The seats turn by one from seed to seed, so that every seat is followed at each point."""
    a, b = (study.cells[name] for name in study.primary[:2])
    under, visitors = (a, b) if arm == a.name else (b, a)
    focal, seeds = under.config.focal_players, min(len(a.seeds), len(b.seeds))
    if focal != visitors.config.focal_players:
        raise InputError("the arms' players have different seats")
    if len(focal) < 2:
        raise InputError("there is only one focal player, so there is no mix")
    if study.world.measures.within_episode or any(one.experiment.learns_online for one in (a, b)):
        raise InputError("its learners are scored as they learn, and not in other company")
    arms.check_tables_match(a, b)
    for cell in (a, b):
        arms.check_can_be_background(cell)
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
