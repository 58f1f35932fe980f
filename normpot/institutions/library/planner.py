"""A planner without a body or a seat, after the AI Economist (Zheng et al., 2022).

Shapes: P players, K numbers that it sets, R readings.
"""

from collections.abc import Sequence
from typing import NamedTuple

import jax.numpy as jnp
import numpy as np

from normpot.core import governance
from normpot.core.environment import Array, Facts, Trace
from normpot.core.errors import InputError, unknown
from normpot.core.institution import Effects, Institution, Spec
from normpot.core.numbers import real_number
from normpot.core.parameters import parameter
from normpot.institutions.library import act_survey
from normpot.institutions.library.acts import Act, Quantity

INCOME, INEQUALITY = "income", "inequality"


def parsed_term(term: str) -> tuple[str, str | None]:
    """Returns the number that a weight is for, and the reading that it multiplies, if any."""
    target, _, reading = (part.strip() for part in term.partition("*"))
    return target, reading or None


def _quantity(reading: str) -> Quantity:
    if (act := Act.parse(reading)).condition:
        raise InputError(f"{reading} has a condition, which a reading cannot have")
    return act.quantity


def _read(reading: str, facts: Facts, wealth: Array, spec: Spec) -> Array:
    """Returns a reading in a frame, or in each frame of a trace. `wealth` is the income so far."""
    if reading == INEQUALITY:  # The Gini coefficient.
        gaps = abs(wealth[..., :, None] - wealth[..., None, :]).mean(axis=(-2, -1))
        return gaps / (2 * abs(wealth).mean(axis=-1)).clip(min=1e-9)
    income = facts["reward"] + facts["transfer"]
    return (income if reading == INCOME else _quantity(reading).of(facts, spec)).mean(axis=-1)


class PlannerState(NamedTuple):
    spec: Spec
    wealth: Array  # [P] Each player's income so far.
    sums: Array  # [R] Of the readings, since it last decided.
    read: Array  # [R] Their means when it last decided; 0 before that.


class Planner(Institution):
    """Every so often it sets other institutions' numbers, from what it has read since it last did.

    Each number is a constant plus a weighted sum of readings, kept between its least and its most.
    """

    STATIC = ("least", "most")

    sets: tuple[str, ...] = parameter(("tax.rate",), "Numbers of other institutions.")
    least: tuple[float, ...] = parameter((0.0,), "For each of those.")
    most: tuple[float, ...] = parameter((1.0,), "Likewise.")
    interval: int = parameter(50, "Frames between its decisions.", 1, 10**9)
    weights: dict[str, float] = parameter({}, 'By "NUMBER * READING", or "NUMBER".', -1e6, 1e6)
    reads: tuple[str, ...] = parameter((), "The readings that may have a weight; default: any.")

    def check_together(self) -> None:
        if not (self.sets and len(self.sets) == len(self.least) == len(self.most)):
            raise InputError("sets, least and most must each have one entry for each number")
        if any(low >= high for low, high in zip(self.least, self.most, strict=True)):
            raise InputError("each of least must be below its entry in most")
        for target, *ends in zip(self.sets, self.least, self.most, strict=True):
            if field := governance.field_of(target):
                for end in ends:
                    real_number(f"the least and the most of {target}", end, *field.bounds)
        for target, reading in map(parsed_term, self.weights):
            if target not in self.sets:
                raise unknown("number in weights:", target, self.sets)
            if reading and self.reads and reading not in self.reads:
                raise unknown("reading in weights:", reading, self.reads)

    @property
    def readings(self) -> list[str]:
        """Those that have a weight."""
        return sorted({reading for _, reading in map(parsed_term, self.weights) if reading})

    @property
    def requires(self) -> tuple[str, ...]:
        of_facts = {*self.readings, *self.reads} - {INCOME, INEQUALITY}
        return tuple(_quantity(reading).fact for reading in sorted(of_facts))

    def periods(self) -> dict[str, int]:
        return {"interval": self.interval}

    def decided(self, read: Array) -> Array:
        """Takes the `readings` [R], and returns the numbers that it sets [K]."""
        totals: dict[str, Array] = dict.fromkeys(self.sets, 0.0)
        for term, weight in self.weights.items():
            target, reading = parsed_term(term)
            totals[target] += weight * (read[self.readings.index(reading)] if reading else 1)
        xp = read.__array_namespace__()  # A report does this in NumPy.
        return xp.clip(xp.array(list(totals.values())), np.array(self.least), np.array(self.most))

    def init(self, spec: Spec, key: Array) -> PlannerState:
        nothing = jnp.zeros(len(self.readings))
        return PlannerState(spec, jnp.zeros(spec.num_players), nothing, nothing)

    def step(self, state: PlannerState, facts: Facts, key: Array) -> tuple[PlannerState, Effects]:
        spec, wealth = state.spec, state.wealth + facts["reward"] + facts["transfer"]
        sums = state.sums + jnp.array([_read(one, facts, wealth, spec) for one in self.readings])
        is_due = facts["frame"] % self.interval == 0
        read = jnp.where(is_due, sums / self.interval, state.read)
        # From these the report knows each reading's mean and spread.
        totals = {"decisions": 1.0}
        for place, value in enumerate(read):
            totals |= {f"read_{place}": value, f"read_{place}_squared": value**2}
        share = jnp.full(spec.num_players, is_due / int(spec.scope.sum()))
        record = {f"{spec.name}_{name}": share * value for name, value in totals.items()}
        return PlannerState(spec, wealth, sums * ~is_due, read), Effects(record=record)

    def settings(self, state: PlannerState) -> dict[str, Array]:
        return dict(zip(self.sets, self.decided(state.read), strict=True))

    def observe(self, state: PlannerState) -> dict[str, Array]:
        """Each number that it has set, from 0 at its least to 1 at its most."""
        shares = (self.decided(state.read) - np.array(self.least)) / np.subtract(
            self.most, self.least
        )
        return {state.spec.name.upper(): jnp.tile(shares, (state.spec.num_players, 1))}

    def describe(self, state: PlannerState) -> str:
        return ", ".join(f"{key} = {value:.3g}" for key, value in self.settings(state).items())

    def spreads(self, name: str, spec: Spec, traces: Sequence[Trace]) -> dict[str, float]:
        """A weight starts out large enough to move its number by half of that number's range."""
        readings = self.reads or (INCOME, INEQUALITY, *map(str, act_survey.states_in(traces, spec)))
        sizes: dict[str, float] = {"": 1}
        for reading in readings:
            each = (
                _read(reading, one, (one["reward"] + one["transfer"]).cumsum(axis=0), spec)
                for one in traces
            )
            sizes[f" * {reading}"] = max(abs(one).mean() for one in each) or 1
        return {
            f"{target}{times}": float(f"{(most - least) / 2 / size:.2g}")
            for target, least, most in zip(self.sets, self.least, self.most, strict=True)
            for times, size in sizes.items()
        }

    def in_words(self, name: str) -> list[str]:
        if not any(weight and parsed_term(term)[1] for term, weight in self.weights.items()):
            always = zip(self.sets, self.decided(np.zeros(len(self.readings))), strict=True)
            found = [f"{target} is always {value:g}." for target, value in always]
            return [*found, "No reading has a weight, so the planner is only a constant setting."]
        found = []
        for target, least, most in zip(self.sets, self.least, self.most, strict=True):
            parts = [
                f"{weight:g}" + f' × "{reading}"' * bool(reading)
                for term, weight in self.weights.items()
                for own, reading in [parsed_term(term)]
                if own == target and weight
            ]
            total = " + ".join(parts).replace("+ -", "− ") or "0"
            found.append(f"{target} is {total}, but at least {least:g} and at most {most:g}.")
        when = (
            f"The planner decides every {self.interval:,} frames, from the means since it last did."
        )
        return [*found, when]
