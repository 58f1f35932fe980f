"""One player's best response to the fixed others. What it gains is a lower bound."""

import contextlib
import dataclasses
import functools
import itertools
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from normpot.core.errors import InputError
from normpot.metrics.conduct import A_FRAME
from normpot.studies.audit import arms
from normpot.studies.audit.arms import Check, Records
from normpot.studies.design.budgets import FACTOR, Question
from normpot.studies.design.settings import Cell
from normpot.studies.results.stored import is_clear
from normpot.studies.statistics import changes
from normpot.studies.study import Study

AFRESH, CONTINUED = "afresh", "continued"
Deviators = dict[int, dict[str, Cell]]  # By their seat, and by how they start.


def _seats_in_turn(cell: Cell) -> list[int]:
    """Every role has its turn before any has a second."""
    by_role: dict[str, list[int]] = {}
    for seat in cell.config.focal_players:
        by_role.setdefault(cell.config.seat_roles[seat], []).append(seat)
    turns = itertools.chain(*itertools.zip_longest(*by_role.values()))
    return [seat for seat in turns if seat is not None]


def _deviators(study: Study, cell: Cell, seat: int) -> dict[str, Question]:
    """Returns those in this seat, by how they start. They train for as long as a member did."""
    experiment, members = cell.experiment, arms.players_of(study, cell.name)
    values = arms.settings_of(cell.config) | {"training_engine": experiment.engine}
    if len(cell.config.focal_players) > 1:
        arms.check_can_be_background(cell)
        values |= arms.seating(study, cell.config, [seat], members) | {"curve_points": 1}
    spec = study.specs[cell.name].changed(
        values, ("policy", "evaluate", "continue_from", "networks")
    )
    specs = {AFRESH: arms.beside_the_arms(study, spec)}
    if experiment.agent_record.continues and not experiment.policy:
        specs[CONTINUED] = arms.continued(specs[AFRESH], members)
    found = {}
    for start, one in specs.items():
        name = f"deviator in {cell.name}, seat {seat}, {start}"
        asked = arms.question(study, {name: one}, [name], only_these=True)
        found[start] = dataclasses.replace(asked, metric="focal_return", margin=None)
    if found[AFRESH].cells[0].experiment.policy:
        raise InputError(f"{experiment.agent} learns as it plays, and trains no best response")
    return found


def _conduct(pairs: Sequence[tuple[Mapping[str, Any], Mapping[str, Any]]]) -> list[dict[str, Any]]:
    """Takes each seed's member and deviator. The clearest differences come first."""
    rows = []
    for fact in pairs[0][0]:
        if fact == "net_return" or A_FRAME.format(fact) in pairs[0][0]:  # A sum would repeat it.
            continue
        both = [[one.get(fact) for one in pair] for pair in pairs]
        member, deviator = np.array([one for one in both if None not in one]).reshape(-1, 2).T
        if not np.allclose(member, deviator, rtol=1e-6, atol=0):
            means = {"member": float(member.mean()), "deviator": float(deviator.mean())}
            rows.append({"fact": fact} | means | arms.difference(deviator, member))

    def clearness(row: Mapping[str, Any]) -> tuple[bool, float]:
        size = abs(row["member"]) + abs(row["deviator"])
        return is_clear(row), abs(row["difference"]) / size if size else 0

    return sorted(rows, key=clearness, reverse=True)


def _result(member: Cell, deviators: Deviators, records: Records) -> dict[str, Any]:
    """The later half of the episodes picks the better deviator, and the earlier half scores it."""
    by_seed: list[dict[str, Any]] = []
    conduct, half = [], member.episodes // 2
    as_trained = arms.evaluations(member, records)
    for seat, starts in deviators.items():
        tried = {start: arms.evaluations(cell, records) for start, cell in starts.items()}
        for seed in starts[AFRESH].seeds:
            paid = {start: arms.returns(runs[seed]) for start, runs in tried.items()}
            start = max((own[half:, seat].mean(), start) for start, own in paid.items())[1]
            before, after = (
                one[:half].mean(axis=0) for one in (arms.returns(as_trained[seed]), paid[start])
            )
            by_seed.append(
                {"seed": seed, "seat": seat, "role": member.config.seat_roles[seat], "start": start}
                | {"member": float(before[seat]), "deviator": float(after[seat])}
                | {"group": float(before.sum()), "group_with_it": float(after.sum())}
                | {"run": starts[start].experiment.run_name(seed)}
            )
            conduct.append((as_trained[seed]["conduct"][seat], tried[start][seed]["conduct"][seat]))
    by_seed.sort(key=lambda row: row["seed"])
    own, deviator, group, with_it = (
        np.array([row[key] for row in by_seed])
        for key in ("member", "deviator", "group", "group_with_it")
    )
    gain = arms.difference(deviator, own)
    return {
        "member": float(own.mean()),
        "deviator": float(deviator.mean()),
        "gain": gain.pop("difference"),
        **gain,
        "others": arms.difference(with_it - deviator, group - own),
        "group": arms.difference(with_it, group),
        "by_seed": by_seed,
        "conduct": _conduct(conduct),
    }


def _has_settled(
    shorter: Mapping[str, Any] | None, longer: Mapping[str, Any], share: float
) -> bool:
    """Returns whether the deviator's return is shown to be the same at a quarter of its budget."""
    if not shorter:
        return False
    before, after = ([row["deviator"] for row in one["by_seed"]] for one in (shorter, longer))
    size = max(abs(one[key]) for one in (shorter, longer) for key in ("member", "deviator"))
    return bool(changes.judged(before, after, share * size)["status"] == changes.WITHIN)


def check(study: Study, arm: str, seat: int | None, share: Fraction = Fraction(1)) -> Check:
    """Each seed's deviator takes the next of the focal seats, unless `seat` names one for all.

    It trains for `share` times as long as a member did.
    """
    cell = study.cells[arm]
    seats = (_seats_in_turn(cell) if seat is None else [seat])[: len(cell.seeds)]
    scored: Any = {"episodes": 2 * arms.episodes_for_a_seat(cell), "conduct": True}
    member = dataclasses.replace(cell, engine=cell.experiment.engine, **scored)
    asked = {own: _deviators(study, cell, own) for own in seats}

    def deviators_at(share: Fraction) -> Deviators:
        return {
            own: {
                start: dataclasses.replace(
                    one.at(share).cells[0], seeds=cell.seeds[turn :: len(seats)], **scored
                )
                for start, one in asked[own].items()
            }
            for turn, own in enumerate(seats)
        }

    deviators, shorter = deviators_at(share), Deviators()
    if study.budget.shorter_seeds(len(cell.seeds)) and not cell.experiment.learns_online:
        with contextlib.suppress(InputError):  # Its learner cannot train for so short a time.
            shorter = deviators_at(share / FACTOR)
    every = *deviators.values(), *shorter.values()
    cells = [member, *(one for starts in every for one in starts.values())]
    for one in (one.experiment for one in cells if one.experiment.learns_online):
        if one.steps < member.episodes * one.config.episode_timesteps:
            raise InputError(f"{one.agent} plays too few episodes to pick and score a deviator")

    def result(records: Records) -> dict[str, Any]:
        found = _result(member, deviators, records)
        earlier = _result(member, shorter, records) if shorter else None
        return found | {"settled": _has_settled(earlier, found, study.budget.level_margin)}

    return Check(cells, result, asked[seats[0]][AFRESH], functools.partial(check, study, arm, seat))
