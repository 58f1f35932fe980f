"""Figures of metrics as training, or an episode, goes on."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from normpot.studies.design.quantities import Quantity
from normpot.studies.reporting.figures import drawing
from normpot.studies.reporting.figures.drawing import Subject
from normpot.studies.statistics import estimates

Panel = tuple[str, dict[str, str]]  # A title, and the cells to draw by their arms' names.


def _time(subject: Subject) -> str:
    return "Frames" if subject.measures.within_episode else "Frames of training"


def _curve(
    axes: Axes, subject: Subject, cell: Mapping[str, Any], metric: str, color: str, each_seed: bool
) -> Line2D:
    steps, seeds = drawing.numbers(cell["curve_steps"]), drawing.numbers(cell["curves"][metric])
    if each_seed:
        axes.plot(steps, seeds.T, color=color, linewidth=0.6, alpha=0.4)
    points = [estimates.estimate(list(at[~np.isnan(at)]))._asdict() for at in seeds.T]
    low, mean, high = np.transpose([drawing.bounded(p, subject.quantity(metric)) for p in points])
    # Wide intervals from few seeds must not flatten the curves, so they set no limits.
    limits = axes.dataLim.frozen()
    axes.fill_between(steps, low, high, color=color, alpha=0.13, linewidth=0)
    axes.dataLim.set(limits)
    dots, width = 3 if len(steps) <= 20 else 0, 1.4 if drawing.is_narrow() else 2.2
    return axes.plot(steps, mean, color=color, linewidth=width, marker="o", markersize=dots)[0]


def _zoom_past_the_start(axes: Axes, quantity: Quantity) -> None:
    """Lets the curves enter from outside the panel, if their start would squash all the rest."""
    panels = axes.get_shared_y_axes().get_siblings(axes)
    points = np.vstack([np.empty((0, 2)), *(ln.get_xydata() for one in panels for ln in one.lines)])
    steps, values = points[np.isfinite(points[:, 1])].T
    later = values[steps > 0]
    has_a_course = len(set(steps[steps > 0])) > 1  # With one later point, the start is all it has.
    if has_a_course and 0 < np.ptp(later) < np.ptp(values) / 3:
        axes.set_ylim(later.min() - 0.15 * np.ptp(later), later.max() + 0.15 * np.ptp(later))
        drawing.keep_within(axes, "y", quantity)
        for line in axes.lines:
            line.set_clip_on(True)


def _finish(axes: Axes, subject: Subject, metric: str) -> None:
    drawing.keep_within(axes, "y", subject.quantity(metric))
    _zoom_past_the_start(axes, subject.quantity(metric))
    axes.set_xlim(0, max(axes.get_xlim()[1], 1))
    axes.xaxis.set_major_locator(ticker.MaxNLocator(5, steps=[1, 2, 2.5, 5, 10], integer=True))
    axes.xaxis.set_major_formatter(ticker.EngFormatter(sep=""))


def main_panels(subject: Subject) -> list[Panel]:
    """Arms that are contrasted share a panel, each arm in one; the others share the last."""
    groups, left = [], list(subject.followed)
    for row in subject.results["contrasts"]:
        if row["a"] in left and row["b"] in left:
            groups.append([row["a"], row["b"]])
            left = [arm for arm in left if arm not in groups[-1]]
    return [("", {arm: arm for arm in arms}) for arms in (*groups, left) if arms]


def of_metric(subject: Subject, metric: str, panels: Sequence[Panel], same_scale: bool) -> Figure:
    """One metric in each of these panels. The score has the reference's level beside it."""
    reference, panels = subject.measures.reference, panels[: drawing.MOST_PANELS]
    figure, grid = drawing.panels(len(panels), sharey=same_scale)
    for axes, (title, cells) in zip(grid, panels, strict=True):
        handles, levels = {}, []
        for arm, name in cells.items():
            if (cell := subject.results["cells"][name])["curve_steps"]:
                color = subject.color[arm]
                handles[subject.name(arm)] = _curve(axes, subject, cell, metric, color, True)
                if metric == subject.measures.score and reference:
                    own, gap = (drawing.numbers(cell["curves"][m]) for m in (metric, reference.gap))
                    levels.append((f"scripted {reference.policy}", np.mean(own + gap)))
        for label, level in levels:
            if np.isfinite(level):
                handles[label] = axes.axhline(level, color="#444", linewidth=0.9, linestyle="--")
        axes.set(title=drawing.wrapped(title, 44), xlabel=_time(subject))
        if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
            axes.set_ylabel(drawing.wrapped(subject.label(metric), 38))
        if not title or axes is grid[0]:
            drawing.legend(axes, handles)
    for axes in grid:
        _finish(axes, subject, metric)
    return figure


def _varies(subject: Subject, metric: str) -> bool:
    cells = (subject.results["cells"][arm] for arm in subject.followed)
    return len({one for cell in cells for curve in cell["curves"][metric] for one in curve}) > 1


def overview(subject: Subject, arms: Sequence[str]) -> Figure:
    """A panel for each of the report's curves that is not constant, with these arms in each."""
    varying = [one for one in subject.curves if _varies(subject, one)] or subject.curves
    metrics = sorted(varying, key=lambda metric: metric != subject.source)
    figure, grid = drawing.panels(len(metrics), height=2.3)
    handles, each_seed = {}, len(arms) <= 2
    for axes, metric in zip(grid, metrics, strict=True):
        for arm in arms:
            if (cell := subject.results["cells"][arm])["curve_steps"]:
                line = _curve(axes, subject, cell, metric, subject.color[arm], each_seed)
                handles[subject.name(arm)] = line
        axes.set_title(drawing.wrapped(subject.label(metric), 36))
        _finish(axes, subject, metric)
    figure.supxlabel(_time(subject), fontsize="medium")
    drawing.legend(figure, handles, loc="outside upper center", ncols=min(len(arms), 5))
    return figure
