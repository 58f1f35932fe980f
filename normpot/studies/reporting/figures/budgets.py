"""Each arm's final value, and the primary effect, against the training budget."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from normpot.studies.reporting.figures import drawing
from normpot.studies.reporting.figures.drawing import Subject

Rungs = Sequence[Mapping[str, Any]]


def is_wanted(subject: Subject) -> bool:
    """Returns whether the primary contrast was run at more than one budget."""
    return len(subject.results["contrasts"][0].get("by_budget", ())) > 1


def _arms(subject: Subject) -> dict[str, tuple[Rungs, str]]:
    """Returns each arm that has the primary metric at several budgets, and its side in them."""
    found: dict[str, tuple[Rungs, str]] = {}
    for row in subject.results["contrasts"]:
        if row["metric"] == subject.metric and len(row["by_budget"]) > 1:
            for side in (side for side in "ab" if row[side] in subject.color):
                found.setdefault(row[side], (row["by_budget"], side))
    return found


def _effect(axes: Axes, steps: float, row: Mapping[str, Any], **style: Any) -> Any:
    low, typical, high = drawing.numbers([row[k] for k in ("low", "typical_difference", "high")])
    axes.plot([steps, steps], [low, high], color=style["color"], linewidth=1.4)
    return axes.plot(steps, typical, **style)[0]


def against_the_budget(subject: Subject) -> Figure:
    """Draws the arms' seeds and medians on the left, and their typical difference on the right."""
    figure, (levels, effects) = drawing.panels(2)
    primary, handles, arms = subject.results["contrasts"][0], {}, _arms(subject)
    for place, (arm, (rungs, side)) in enumerate(arms.items()):
        steps = np.array([one["steps"] for one in rungs]) * 1.04 ** (place - (len(arms) - 1) / 2)
        for at, one in zip(steps, rungs, strict=True):
            seeds = drawing.numbers(one[f"seeds_{side}"])
            levels.plot([at] * len(seeds), seeds, "o", c=subject.color[arm], alpha=0.4, ms=4, mew=0)
        medians = drawing.numbers([one[side] for one in rungs])
        (handles[subject.name(arm)],) = levels.plot(steps, medians, "-", color=subject.color[arm])
    budgets = [one["steps"] for one in primary["by_budget"]]
    typical = drawing.numbers([one["typical_difference"] for one in primary["by_budget"]])
    effects.axhline(0, color="#888", linewidth=0.9)
    effects.plot(budgets, typical, color="#222", linewidth=1)
    for one in primary["by_budget"]:
        mark = _effect(effects, one["steps"], one, color="#222", marker="o")
    if "pilots" in subject.results:
        own = _effect(effects, 1.06 * primary["steps"], primary, color="#888", marker="D")
        drawing.legend(effects, {"pilot seeds": mark, "the study's own seeds": own})
    for axes in (levels, effects):
        axes.set(xscale="log", xlabel="Frames of training")
        axes.set_xticks(
            budgets, [f"{steps:,}" for steps in budgets], rotation=30 * (len(budgets) > 5)
        )
        axes.xaxis.set_minor_locator(NullLocator())
    levels.set_ylabel(drawing.wrapped(subject.label(subject.metric), 38))
    effects.set_ylabel(drawing.wrapped(" minus ".join(map(subject.name, subject.pair)), 38))
    drawing.legend(figure, handles, loc="outside upper center", ncols=min(len(handles), 6))
    return figure
