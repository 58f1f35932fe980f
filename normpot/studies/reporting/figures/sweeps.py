"""Figures of metrics against swept parameters. Numbers are spaced to scale."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import numpy as np
from matplotlib import transforms
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from normpot.core import text
from normpot.studies.design.quantities import Quantity
from normpot.studies.reporting.figures import drawing
from normpot.studies.reporting.figures.drawing import Subject

Sweep = Mapping[str, Any]
_LOG_RATIO = 100  # Positive values that span this factor get a logarithmic axis.
_LABEL_ROOM = 0.07  # The share of an axis that a tick's label needs.


class Scale:
    """Where a parameter's values lie along an axis: numbers to scale, and others evenly."""

    def __init__(self, parameter: str, values: Sequence[str]) -> None:
        try:
            places = np.array([float(value) for value in values])
        except ValueError:
            places = np.full(len(values), np.nan)
        self.numeric = bool(np.all(abs(places) < 1e100)) and len(set(places)) == len(values) > 1
        if not self.numeric:
            places = np.arange(len(values), dtype=float)
        self.order = np.argsort(places)
        self.places, self.labels = places[self.order], [values[i] for i in self.order]
        self.log = self.numeric and 0 < _LOG_RATIO * places.min() <= places.max()
        self.name = f"{parameter} (log scale)" if self.log else parameter
        self._drawn = np.log(self.places) if self.log else self.places

    def cells(self) -> tuple[np.ndarray, np.ndarray, float]:
        """Returns the edges and middles of a cell round each value, and the least one's share."""
        at = self._drawn
        first, last = np.diff(at)[[0, -1]] if len(at) > 1 else (1, 1)
        edges = np.array([at[0] - first / 2, *(at[:-1] + at[1:]) / 2, at[-1] + last / 2])
        middles, least = (edges[:-1] + edges[1:]) / 2, np.diff(edges).min() / np.ptp(edges)
        return (np.exp(edges), np.exp(middles), least) if self.log else (edges, middles, least)

    def mark(self, axes: Axes, axis: Literal["x", "y"]) -> None:
        """Puts a tick at each value, and labels those that have room."""
        labels, last = [], -np.inf
        for at, label in zip(self._drawn, self.labels, strict=True):
            has_room = not self.numeric or at - last >= _LABEL_ROOM * np.ptp(self._drawn)
            labels.append(label if has_room else "")
            last = at if has_room else last
        if self.log:
            axes.set(**{f"{axis}scale": "log"})
        along = axes.xaxis if axis == "x" else axes.yaxis
        along.set_ticks(self.places, labels)
        along.set_ticks([], minor=True)
        along.set_label_text(self.name)


def _effect_label(subject: Subject, sweep: Sweep) -> str:
    return drawing.wrapped(subject.difference(sweep["contrast"]), 38)


def _scale(subject: Subject, sweep: Sweep, parameter: str) -> Scale:
    return Scale(subject.name(parameter), sweep["parameters"][parameter])


def _as_estimate(effect: Mapping[str, Any]) -> dict[str, Any]:
    return {**effect, "mean": effect["typical_difference"], "seeds": []}


def _line(
    axes: Axes,
    scale: Scale,
    estimates: Sequence[Mapping[str, Any]],
    quantity: Quantity,
    color: str,
    nudge: float = 0,
) -> Line2D:
    """Draws an estimate at each value, `nudge` points to the right so that arms stay apart."""
    estimates = [estimates[place] for place in scale.order]
    low, mean, high = np.transpose([drawing.bounded(one, quantity) for one in estimates])
    drawn = []
    for at, estimate, *ends in zip(scale.places, estimates, low, high, strict=True):
        seeds = drawing.numbers(estimate["seeds"])
        drawn += axes.plot([at] * len(seeds), seeds, "o", color=color, alpha=0.45, ms=4, mew=0)
        drawn += axes.plot([at, at], ends, color=color, linewidth=1.4)
    drawn += axes.plot(scale.places, mean, "D-" if scale.numeric else "D", color=color, ms=5)
    for line in drawn:
        line.set_transform(transforms.offset_copy(axes.transData, axes.figure, nudge, 0, "points"))  # type: ignore[arg-type]
    return drawn[-1]


def _arms(axes: Axes, subject: Subject, sweep: Sweep, scale: Scale, metric: str) -> dict[str, Any]:
    points, handles, quantity = sweep["points"], {}, subject.quantity(metric)
    for place, arm in enumerate(arms := points[0]["arms"]):
        estimates = [subject.results["arms"][point["arms"][arm]][metric] for point in points]
        nudge = min(4, 12 / len(arms)) * (place - (len(arms) - 1) / 2)
        line = _line(axes, scale, estimates, quantity, subject.color[arm], nudge)
        handles[subject.name(arm)] = line
    scale.mark(axes, "x")
    drawing.keep_within(axes, "y", quantity)
    return handles


def _effect_along_axis(subject: Subject, sweep: Sweep, scale: Scale) -> Figure:
    figure, grid = drawing.panels(2 if sweep["contrast"] else 1)
    handles = _arms(grid[0], subject, sweep, scale, subject.metric)
    grid[0].set_ylabel(drawing.wrapped(subject.label(subject.metric), 38))
    if sweep["contrast"]:
        quantity = subject.quantity(subject.metric).difference
        effects = [_as_estimate(point["effect"]) for point in sweep["points"]]
        grid[1].axhline(0, color="#888", linewidth=0.9)
        _line(grid[1], scale, effects, quantity, "#222")
        scale.mark(grid[1], "x")
        grid[1].set_ylabel(_effect_label(subject, sweep))
        drawing.keep_within(grid[1], "y", quantity)
    drawing.legend(figure, handles, loc="outside upper center", ncols=min(len(handles), 4))
    return figure


def _effect_in_rows(subject: Subject, sweep: Sweep) -> Figure:
    (parameter,), points = sweep["parameters"], sweep["points"]
    quantity, handles = subject.quantity(subject.metric), {}
    labels = [f"{subject.name(parameter)} = {point['values'][parameter]}" for point in points]
    figure, grid = drawing.rows(2 if sweep["contrast"] else 1, labels)
    for place, point in enumerate(points):
        shifts = np.linspace(-0.5, 0.5, len(point["arms"]) + 2)[1:-1]
        for shift, (arm, name) in zip(shifts, point["arms"].items(), strict=True):
            estimate, color = subject.results["arms"][name][subject.metric], subject.color[arm]
            mark = drawing.strip(grid[0], place + shift, estimate, quantity, color, 0.08)
            handles[subject.name(arm)] = mark
        if effect := point["effect"]:
            drawing.strip(grid[1], place, _as_estimate(effect), quantity.difference, "#222", 0)
    grid[0].set_xlabel(drawing.wrapped(subject.label(subject.metric), 50))
    drawing.keep_within(grid[0], "x", quantity)
    if sweep["contrast"]:
        grid[1].axvline(0, color="#888", linewidth=0.9)
        grid[1].set_xlabel(_effect_label(subject, sweep))
        drawing.keep_within(grid[1], "x", quantity.difference)
    drawing.legend(figure, handles, loc="outside upper center", ncols=min(len(handles), 4))
    return figure


def effect(subject: Subject, sweep: Sweep) -> Figure:
    """The primary metric against the one parameter, and beside it the difference between arms."""
    scale = _scale(subject, sweep, next(iter(sweep["parameters"])))
    if scale.numeric:
        return _effect_along_axis(subject, sweep, scale)
    return _effect_in_rows(subject, sweep)


def lines(subject: Subject, sweep: Sweep) -> Figure:
    """The primary metric and the world's `sweep_columns` against the one parameter."""
    scale = _scale(subject, sweep, next(iter(sweep["parameters"])))
    metrics = list(dict.fromkeys([subject.metric, *subject.measures.layout.sweep_columns]))
    figure, grid = drawing.panels(len(metrics), height=2.6)
    for axes, metric in zip(grid, metrics, strict=True):
        handles = _arms(axes, subject, sweep, scale, metric)
        axes.set_title(drawing.wrapped(subject.label(metric), 36))
    drawing.legend(figure, handles, loc="outside upper center", ncols=min(len(handles), 4))
    return figure


def _map(
    axes: Axes, down: Scale, across: Scale, effects: Sequence[Any], reach: float, alone: bool
) -> Any:
    shape = len(down.places), len(across.places)
    table = np.array(effects).reshape(shape)[np.ix_(down.order, across.order)]
    values = drawing.numbers([[one["typical_difference"] for one in row] for row in table])
    (ys, y_middles, height), (xs, x_middles, width) = down.cells(), across.cells()
    mesh = axes.pcolormesh(xs, ys, values, cmap="RdBu", vmin=-reach, vmax=reach)
    if width >= (0.09 if alone else 0.16) and height >= 0.09:
        size = 9 if alone and width >= 0.2 and not drawing.is_narrow() else 6
        for (row, column), one in np.ndenumerate(table):
            ink = "white" if abs(values[row, column]) > 0.6 * reach else "black"
            label = text.interval(one, "typical_difference").replace(" ", "\n", 1)
            place = x_middles[column], y_middles[row]
            axes.text(*place, label, ha="center", va="center", color=ink, size=size)
    across.mark(axes, "x")
    down.mark(axes, "y")
    return mesh


def effect_maps(subject: Subject, sweep: Sweep) -> Iterator[Figure]:
    """One figure for each two parameters, with a panel for each setting of the others."""
    parameters, points = sweep["parameters"], sweep["points"]
    reach = max(abs(point["effect"]["typical_difference"] or 0) for point in points) or 1
    for pair in itertools.combinations(parameters, 2):
        down, across = (_scale(subject, sweep, name) for name in pair)
        slices: dict[tuple[str, ...], list[Any]] = {}
        for point in points:
            rest = (f"{key} = {value}" for key, value in point["values"].items() if key not in pair)
            slices.setdefault(tuple(rest), []).append(point["effect"])
        shown = list(slices.items())[: drawing.MOST_PANELS]
        figure, grid = drawing.panels(len(shown), 1.2 + 0.7 * min(len(down.places), 10))
        for axes, (title, effects) in zip(grid, shown, strict=True):
            mesh = _map(axes, down, across, effects, reach, alone=len(shown) == 1)
            axes.set_title(drawing.wrapped(", ".join(title), 44))
        drawing.color_bar(figure, mesh, ax=grid, label=_effect_label(subject, sweep))
        yield figure
