"""What each arm's planner sets, against each thing that it reads."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from normpot.studies.reporting.figures import drawing
from normpot.studies.reporting.figures.drawing import Subject


def _rule(subject: Subject, arm: str, lines: list[Mapping[str, Any]]) -> Figure:
    figure, grid = drawing.panels(min(len(lines), drawing.MOST_PANELS))
    for axes, line in zip(grid, lines, strict=False):
        axes.plot(line["read"], line["set"], color=subject.color[arm])
        axes.axvline(line["mean"], color="#888", linestyle="--", linewidth=0.9)
        axes.set(xlabel=line["reading"], ylabel=subject.name(line["sets"]))
        axes.set_ylim(np.add(line["limits"], np.ptp(line["limits"]) * np.array([-0.05, 0.05])))
    figure.suptitle(drawing.wrapped(subject.name(arm), 80))
    return figure


def every(subject: Subject) -> Iterator[tuple[str, Figure]]:
    """Yields a figure for each arm whose planner reads anything, with its file's name."""
    for number, arm in enumerate(subject.arms, start=1):
        if lines := subject.results["cells"][arm].get("planner"):
            yield f"planner-{number}", _rule(subject, arm, lines)
