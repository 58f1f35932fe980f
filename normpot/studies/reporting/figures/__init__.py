"""Which figures a study gets. They are drawn from the content of `results.json`."""

import math
import urllib.parse
from collections.abc import Iterator, Mapping
from typing import Any

from matplotlib.figure import Figure

from normpot.core.errors import InputError, brief
from normpot.studies.design import quantities
from normpot.studies.reporting.figures import (
    arms,
    audit,
    budgets,
    curves,
    gaps,
    planners,
    sweeps,
    tuning,
)
from normpot.studies.reporting.figures.drawing import Subject, encoded, styled

__all__ = [
    "Subject",
    "curve_name",
    "encoded",
    "every",
    "gaps",
    "named",
    "on_both_engines",
    "primary",
    "primary_is_a_curve",
    "styled",
]

_MOST_POINTS = 100  # A larger sweep of one parameter gets its table only.
_MOST_LABELS = 12
_MOST_CURVES = 3  # A world with more gets a panel for each, in place of a figure for each.
Named = Iterator[tuple[str, Figure]]


def curve_name(metric: str) -> str:
    """Returns the name of the figure of a metric's curve, which is safe as a file's name."""
    return f"curve-{urllib.parse.quote(metric, safe='')}"


def primary_is_a_curve(subject: Subject) -> bool:
    """Says whether the primary metric was worked out from curves that both arms have."""
    followed = all(subject.results["cells"][arm]["curve_steps"] for arm in subject.pair)
    return followed and quantities.is_from_curves(subject.measures, subject.metric)


def on_both_engines(subject: Subject) -> tuple[str, dict[str, dict[str, list[float]]]]:
    """Returns a metric, and its seeds' values by arm and engine for the arms that ran on both.

    It is the primary one where the results hold that for each engine, and otherwise the score.
    """
    cells = {arm: subject.results["cells"][arm] for arm in subject.arms}
    metric, key = subject.measures.score, "score_by_engine"
    if all("primary_by_engine" in cell for cell in cells.values()):
        metric, key = subject.source, "primary_by_engine"
    values = {}
    for arm, cell in cells.items():
        both = zip(cell[key].get("jax", ()), cell[key].get("lua", ()), strict=False)
        if pairs := [pair for pair in both if None not in pair]:
            values[arm] = {"jax": [jax for jax, _ in pairs], "lua": [lua for _, lua in pairs]}
    return metric, values


def primary(subject: Subject) -> Figure:
    """Draws the primary metric: the two arms' curves if it comes from those, or else all seeds."""
    if primary_is_a_curve(subject):
        panel = "", {arm: arm for arm in subject.pair}
        figure = curves.of_metric(subject, subject.source, [panel], same_scale=False)
    else:
        shown = subject.arms if set(subject.pair) <= set(subject.arms) else subject.pair
        figure = arms.seeds(subject, shown, [subject.metric])
    if not subject.has_value(subject.metric, subject.pair):
        figure.axes[0].set_title("No run of these arms has a value")
    return figure


def _of_curves(subject: Subject) -> Named:
    if not subject.curves:
        return
    if len(subject.measures.layout.curves) <= _MOST_CURVES:
        panels = curves.main_panels(subject)
        for metric in subject.curves:
            yield curve_name(metric), curves.of_metric(subject, metric, panels, same_scale=False)
        return
    if set(subject.pair) < set(subject.followed):
        yield "curves-primary", curves.overview(subject, subject.pair)
    yield "curves", curves.overview(subject, subject.followed)


def _of_arms(subject: Subject) -> Named:
    measures = subject.measures
    first, *others = subject.curves or [measures.score]
    area = f"{first}_auc" if subject.followed == subject.arms else first
    metrics = [
        one for one in (measures.score, area, *others) if subject.has_value(one, subject.arms)
    ]
    metrics = list(dict.fromkeys([subject.metric, *metrics]))
    # The first figure already has the primary metric, unless it shows curves.
    is_repeat = not primary_is_a_curve(subject) and set(subject.pair) <= set(subject.arms)
    yield "final", arms.seeds(subject, subject.arms, metrics[is_repeat:] or metrics)
    if "minted" in measures.metrics:  # The study has institutions.
        means = {arm: subject.results["arms"][arm][measures.score]["mean"] for arm in subject.arms}
        ranked = sorted(means, key=lambda arm: -math.inf if means[arm] is None else means[arm])
        yield "ranking", arms.seeds(subject, ranked, [measures.score, "net_return", "equality"])
    if measures.groups:
        metrics = [f"{subject.source}_{group}" for group in measures.groups_and_worst]
        yield "groups", arms.seeds(subject, subject.arms, metrics, same_scale=True)
    if measures.layout.reward_parts:
        yield "reward-parts", arms.reward_parts(subject)
    shares = [name for names in measures.layout.by_seed.values() for name in names]
    for place, arm in enumerate(subject.followed, start=1):
        values = (value for name in shares for value in subject.results["arms"][arm][name]["seeds"])
        if any(value is not None for value in values):
            yield f"by-seed-{place}", arms.by_seed(subject, arm)
    metric, by_engine = on_both_engines(subject)
    if by_engine:
        yield "engine-gap", arms.engine_gap(subject, metric, by_engine)


def _of_sweep(subject: Subject, sweep: sweeps.Sweep) -> Named:
    points = sweep["points"]
    if len(sweep["parameters"]) == 1 and len(points) <= _MOST_POINTS:
        yield "effect", sweeps.effect(subject, sweep)
        if subject.measures.layout.sweep_columns and 2 < len(points) <= _MOST_LABELS:
            yield "lines", sweeps.lines(subject, sweep)
    elif sweep["contrast"]:
        for place, figure in enumerate(sweeps.effect_maps(subject, sweep), start=1):
            yield f"effect-map-{place}", figure
    panels = [
        (", ".join(f"{key}={value}" for key, value in point["values"].items()), point["arms"])
        for point in points
    ]
    yield "curves", curves.of_metric(subject, subject.curve, panels, same_scale=True)


def named(subject: Subject, name: str, audited: Mapping[str, Any] | None = None) -> Figure:
    """Draws one of the report's figures, or any metric's curve, or raises `InputError`."""
    for metric in subject.measures.metrics:
        if name == f"curve-{metric}" and subject.has_curve(metric, subject.followed):
            panel = "", {arm: arm for arm in subject.followed}
            return curves.of_metric(subject, metric, [panel], same_scale=False)
    names = []
    for found, figure in every(subject, audited):
        if found == name:
            return figure
        names.append(found)
    raise InputError(
        f"this study has no figure {brief(name)}; it has {', '.join(names)}, and curve-METRIC for "
        "any metric with a value"
    )


def every(subject: Subject, audited: Mapping[str, Any] | None = None) -> Named:
    """Yields each figure with the name of its file, starting with the primary contrast's."""
    yield "primary", primary(subject)
    if budgets.is_wanted(subject):
        yield "budget", budgets.against_the_budget(subject)
    yield from _of_curves(subject)
    yield from _of_arms(subject)
    for number, sweep in enumerate(subject.results["sweeps"], start=1):
        for name, figure in _of_sweep(subject, sweep):
            yield f"sweep-{number}-{name}", figure
    yield from planners.every(subject)
    yield from tuning.every(subject)
    if audited:
        yield from audit.every(subject, audited)
