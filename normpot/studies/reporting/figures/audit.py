"""An audit's figures: the Schelling diagrams, and the effect against the budget."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator

from normpot.studies.reporting.figures import drawing
from normpot.studies.reporting.figures.drawing import Subject
from normpot.studies.statistics import estimates


def _schelling(subject: Subject, by_arm: Mapping[str, Any]) -> Figure:
    figure, grid = drawing.panels(len(by_arm), height=3.4, sharey=True)
    handles = {}
    for axes, (under, entry) in zip(grid, by_arm.items(), strict=True):
        for side, arm in zip("ab", subject.pair, strict=True):
            each = [
                estimates.estimate(seeds)[:3] for seeds in zip(*entry["by_seed"][side], strict=True)
            ]
            mean, low, high = drawing.numbers(each).T
            others, color = np.arange(len(mean)), subject.color[arm]
            axes.fill_between(others, low, high, color=color, alpha=0.18, linewidth=0)
            (line,) = axes.plot(others, mean, "o-", color=color, ms=4)
            handles[f"a player of “{subject.name(arm)}”"] = line
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.set_title(drawing.wrapped(f"Under “{subject.name(under)}”", 60))
        axes.set_xlabel(drawing.wrapped(f"Other players of “{subject.name(subject.pair[0])}”", 60))
    for axes in grid if drawing.is_narrow() else grid[:1]:
        axes.set_ylabel("A player's net return")
    drawing.legend(figure, handles, loc="outside upper center", ncols=2)
    return figure


def _budget(subject: Subject, study: Mapping[str, Any], check: Mapping[str, Any]) -> Figure:
    figure, (axes,) = drawing.panels(1)
    axes.axhline(0, color="#888", linewidth=0.9)
    handles = {}
    if curve := check.get("curve"):
        (line,) = axes.plot(*np.transpose(curve), ".-", color="#999", linewidth=1)
        handles["during the longer runs"] = line
    for steps, row in zip(check["steps"], (study, check["contrast"]), strict=True):
        low, typical, high = drawing.numbers(
            [row[k] for k in ("low", "typical_difference", "high")]
        )
        axes.plot([steps, steps], [low, high], color="#222", linewidth=1.4)
        (handles["at the end of a run"],) = axes.plot(steps, typical, "D", color="#222")
    axes.set_xlim(0, 1.08 * check["steps"][-1])
    axes.xaxis.set_major_locator(MaxNLocator(5))
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))
    axes.set_xlabel("Frames of training")
    axes.set_ylabel(drawing.wrapped(subject.difference(study), 38))
    drawing.legend(figure, handles, loc="outside upper center", ncols=2)
    return figure


def every(subject: Subject, audit: Mapping[str, Any]) -> Iterator[tuple[str, Figure]]:
    if audit["schelling"]:
        yield "audit-schelling", _schelling(subject, audit["schelling"])
    if "steps" in audit["checks"].get("budget", {}):
        yield "audit-budget", _budget(subject, audit["contrast"], audit["checks"]["budget"])
