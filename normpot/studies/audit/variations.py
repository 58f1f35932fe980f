"""The checks that ask the study's question again, with one thing changed in both arms."""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from normpot.core.agents import AlgorithmConfig
from normpot.core.errors import InputError
from normpot.studies.audit import arms
from normpot.studies.audit.arms import Check, Records
from normpot.studies.design import budgets, quantities
from normpot.studies.design.budgets import Question
from normpot.studies.design.cells import CellSpec
from normpot.studies.design.settings import Cell
from normpot.studies.reporting import answer, settling
from normpot.studies.results import analysis
from normpot.studies.results.stored import FLAWS, UNSETTLED
from normpot.studies.statistics import verdicts
from normpot.studies.study import Study

Row = Mapping[str, Any]
HOLDS, WEAKENS, FAILS, INCONCLUSIVE = "holds", "weakens", "fails", "inconclusive"
_STUDY = "the study"
_MOST, _NEXT_TO_NOTHING = 0.5, 0.1  # Shares of the effect.


def outcome(reference: Row, found: Row, whose: str = _STUDY) -> tuple[str, str]:
    """Judges a contrast against the one that it repeats.

    Args:
      reference: the contrast that is repeated.
      found: the check's own contrast.
      whose: what the reason calls the source of the `reference`.

    Returns:
      The outcome and its reason.
    """
    is_flawed = any(found.get(flaw) for flaw in FLAWS)
    if is_flawed or found["withheld"] == verdicts.TOO_FEW_SEEDS or found["low"] is None:
        return INCONCLUSIVE, answer.why_withheld(found) or "seeds are too few for an interval"
    if why := answer.why_withheld(reference):
        return INCONCLUSIVE, f"{whose} has no verdict, since {why}"
    if reference["verdict"] == "inconclusive":
        return INCONCLUSIVE, f"{whose} is inconclusive, so it shows no effect to compare with"
    if reference["verdict"] == "equivalent" and found["withheld"] == UNSETTLED:
        return UNSETTLED, f"the difference is within the margin so far, {settling.clause(found)}"
    # A check fails only if no values of its missing seeds could save it.
    low, high = (found.get(f"{end}_at_worst", found[end]) for end in ("low", "high"))
    widest = {"low": -math.inf if low is None else low, "high": math.inf if high is None else high}
    judged = _by_interval(reference, {**found, **widest})
    if judged[0] == INCONCLUSIVE and _by_interval(reference, found)[0] == FAILS:
        return INCONCLUSIVE, "it would fail, but seeds without a value could overturn that"
    if judged[0] == INCONCLUSIVE:
        return INCONCLUSIVE, answer.why_withheld(found) or judged[1]
    if found.get("settled") is False:
        ending = UNSETTLED if judged[0] == FAILS else judged[0]  # The effect may yet come.
        return ending, f"{judged[1]}, {settling.clause(found)}"
    return judged


def _by_interval(reference: Row, found: Row) -> tuple[str, str]:
    """Returns the outcome and its reason, where the `reference` has a verdict."""
    if reference["verdict"] == "equivalent":
        if found["verdict"] == "equivalent":
            return HOLDS, "the arms are equivalent again"
        if max(found["low"], -found["high"]) >= reference["margin"]:
            return FAILS, "the arms differ by more than the margin"
        return INCONCLUSIVE, "the interval reaches both sides of the margin"
    effect = reference["typical_difference"]
    share, is_shown = found["typical_difference"] / effect, found["verdict"] == reference["verdict"]
    most = max(found["low"] / effect, found["high"] / effect)
    if most < 0:
        return FAILS, "the effect is reversed"
    if most < _NEXT_TO_NOTHING:
        return FAILS, "less than a tenth of the effect is left"
    if is_shown:
        return HOLDS if share >= _MOST else WEAKENS, f"the effect is {share:.0%} of what it was"
    if most < _MOST and found["withheld"] != verdicts.MISSING_SEEDS:
        return FAILS, "no effect is shown, and half of it is ruled out"
    return INCONCLUSIVE, "the interval has room for half the effect, and for none"


def _entry(
    change: str, reference: Row, results: Mapping[str, Any], whose: str = _STUDY
) -> dict[str, Any]:
    (found,) = results["contrasts"]
    return dict(zip(("outcome", "why"), outcome(reference, found, whose), strict=True)) | {
        "applies": True,
        "change": change,
        "contrast": found,
        "seeds": {side: results["arms"][found[side]][found["metric"]]["seeds"] for side in "ab"},
    }


def _learners(study: Study) -> list[Cell]:
    pair = (study.cells[arm] for arm in study.primary[:2])
    if not (found := [cell for cell in pair if not cell.experiment.policy]):
        raise InputError("neither arm is trained")
    return found


def _in_every_learner(study: Study, change: Callable[[CellSpec, Cell], CellSpec]) -> Question:
    """Returns the two arms. Those whose players they need are changed with them."""
    trained = (cell for cell in study.cells.values() if not cell.experiment.policy)
    specs = {cell.name: change(study.specs[cell.name], cell) for cell in trained}
    question = arms.question(study, specs, study.primary[:2])
    a, b = question.cells
    before = study.cells[a.name], study.cells[b.name]
    if len({(one.experiment.key, one.eval_overrides) for one in (a, b)}) < len(
        {(one.experiment.key, one.eval_overrides) for one in before}
    ):
        raise InputError("that is all that the arms differ in")
    return question


def _check(
    questions: Sequence[Question], result: Callable[..., dict[str, Any]], study: Study
) -> Check:
    """Returns the check of some questions, of which the first decides the budget of all.

    `result` takes what `analysis.judged` finds for each.
    """

    def of_records(records: Records) -> dict[str, Any]:
        return result(*(analysis.judged(study, one, records) for one in questions))

    def at(share: Fraction) -> Check:
        return _check([one.at(share) for one in questions], result, study)

    cells = [cell for one in questions for cell in (*one.cells, *one.shorter_cells)]
    return Check(cells, of_records, questions[0], at)


def _repeated(study: Study, reference: Row, change: str, question: Question) -> Check:
    return _check([question], lambda results: _entry(change, reference, results), study)


def learner(study: Study, reference: Row) -> Check:
    """The other family takes its own defaults, but for what the study sets that both can share."""
    first, *others = (cell.experiment for cell in _learners(study))
    if any(one.agent != first.agent for one in others):
        raise InputError("the arms differ in their learner")
    own, agents = first.agent_record, study.world.players.agents
    names = [
        name
        for name, agent in agents.items()
        if agent.algorithm and not agent.tied_to_seats and agent.config is not own.config
    ]
    names.sort(key=lambda name: agents[name].pixels != own.pixels)
    if own.tied_to_seats or not (own.algorithm and names):
        raise InputError(f"{first.agent} has no counterpart in another family")
    kept = {*AlgorithmConfig.names(), "discount"} & {*agents[names[0]].config.names()}

    def change(spec: CellSpec, cell: Cell) -> CellSpec:
        if cell.experiment.agent != first.agent:
            return spec
        dropped = set(own.config.names()) - kept - set(study.world.config.names())
        return spec.changed({"agent": names[0], "steps": cell.experiment.steps}, dropped)

    change_in_words = f"with {names[0]} in place of {first.agent}"
    return _repeated(study, reference, change_in_words, _in_every_learner(study, change))


def networks(study: Study, reference: Row) -> Check:
    experiments = [cell.experiment for cell in _learners(study)]
    sharing = {one.learner.as_dict().get("shared_weights") for one in experiments}
    for one in (one for one in experiments if "shared_weights" not in one.learner.names()):
        raise InputError(f"{one.agent} has no choice of sharing its networks")
    if len(sharing) > 1:
        raise InputError("the arms differ in that")
    if all(len(one.config.focal_players) == 1 for one in experiments):
        raise InputError("there is only one learner")
    (shared,) = sharing
    if not shared and any(one.config.treats_focal_players_differently for one in experiments):
        raise InputError("players who are treated differently cannot share one network")

    def change(spec: CellSpec, cell: Cell) -> CellSpec:
        if "shared_weights" not in cell.experiment.learner.names():
            return spec
        evaluate = {k: v for k, v in spec.values.get("evaluate", {}).items() if k != "networks"}
        return spec.changed({"shared_weights": not shared, "evaluate": evaluate})

    words = "with a network for each player" if shared else "with one shared network"
    return _repeated(study, reference, words, _in_every_learner(study, change))


def budget(study: Study, reference: Row) -> Check:
    """It also keeps the difference between the longer runs' curves."""
    steps = max(cell.experiment.steps for cell in _learners(study))
    question = _in_every_learner(
        study, lambda spec, cell: budgets.scaled(spec, cell, Fraction(budgets.FACTOR))
    )

    def result(results: Mapping[str, Any]) -> dict[str, Any]:
        a, b = (results["cells"][cell.name] for cell in question.cells)
        longer = max(one["recipe"]["steps"] for one in (a, b) if not one["recipe"]["policy"])
        times = "four" if longer == budgets.FACTOR * steps else f"{longer / steps:.3g}"
        found = _entry(f"with {times} times the training", reference, results)
        found["steps"] = [steps, longer]
        metric = quantities.source(study.world.measures, study.primary.metric)
        if metric == study.primary.metric and len(a["curve_steps"]) == len(b["curve_steps"]) > 0:
            first, second = (np.array(one["curves"][metric], float).mean(axis=0) for one in (a, b))
            found["curve"] = [
                [step, float(gap)]
                for step, gap in zip(
                    map(max, a["curve_steps"], b["curve_steps"]), first - second, strict=True
                )
                if np.isfinite(gap)
            ]
        return found

    return _check([question], result, study)


def _treated_first(a: Cell, b: Cell) -> tuple[Cell, Cell]:
    """That arm has more institutions, or else the higher value of all that sets the two apart."""
    first, second = (cell.experiment.config for cell in (a, b))
    if (first.focal_players, first.seating) != (second.focal_players, second.seating):
        raise InputError("the arms differ in their population")
    if (labels := set(first.governance.labelled)) != set(second.governance.labelled):
        return (b, a) if labels < set(second.governance.labelled) else (a, b)
    ours, theirs = first.as_dict(), second.as_dict()
    apart = [(ours[key], theirs[key]) for key in ours if ours[key] != theirs.get(key, ours[key])]
    if not apart:
        raise InputError("the arms train in the same world, under the same institutions")
    numeric = all(isinstance(value, int | float) for pair in apart for value in pair)
    if not numeric or len({own > other for own, other in apart}) > 1:
        raise InputError("neither arm has plainly more of an institution than the other")
    return (a, b) if apart[0][0] > apart[0][1] else (b, a)


def withdrawal(study: Study, reference: Row) -> Check:
    """All train on for as long again: the control, and the treated under either arm's rules."""
    a, b = (study.cells[arm] for arm in study.primary[:2])
    if reference.get("verdict") == "equivalent":
        raise InputError("there is no effect that could last")
    if a.eval_overrides or b.eval_overrides:
        raise InputError("an arm is evaluated under other settings than it trains under")
    arms.check_tables_match(a, b)
    treated, control = _treated_first(a, b)
    if treated.experiment.policy:
        raise InputError(f"{treated.name} is not trained")

    def going_on(cell: Cell, changes: Mapping[str, Any]) -> CellSpec:
        spec = arms.beside_the_arms(study, study.specs[cell.name])
        if cell.experiment.policy:
            return spec
        return arms.continued(spec.changed(changes), arms.players_of(study, cell.name))

    specs = {
        f"{treated.name}, withdrawn": going_on(
            treated, arms.settings_of(control.experiment.config)
        ),
        f"{treated.name}, going on": going_on(treated, {}),
        f"{control.name}, going on": going_on(control, {}),
    }
    withdrawn, kept, baseline = specs
    questions = [
        arms.question(study, specs, (name, baseline)[:: 1 if treated is a else -1], only_these=True)
        for name in (withdrawn, kept)
    ]
    without = questions[0].cells[0 if treated is a else 1]
    if study.primary.metric not in analysis.measured_in(study.world, without):
        raise InputError(f"{study.primary.metric} is a record of the institution, and goes with it")

    def result(gone: Mapping[str, Any], staying: Mapping[str, Any]) -> dict[str, Any]:
        (under_it,) = staying["contrasts"]
        change = f"once {treated.name} trains on under the rules of {control.name}"
        found = _entry(change, under_it, gone, "a group that keeps it") | {"kept": under_it}
        if found["outcome"] != INCONCLUSIVE and under_it["verdict"] != reference["verdict"]:
            why = "a group that keeps it does not have the study's verdict"
            if withheld := answer.why_withheld(reference):
                why = f"{_STUDY} has no verdict, since {withheld}"
            found |= {"outcome": INCONCLUSIVE, "why": why}
        return found

    return _check(questions, result, study)
