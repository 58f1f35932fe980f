"""A study's figures, drawn from the content of `results.json`."""

import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from normpot import text
from normpot.studies import statistics, wording
from normpot.studies.wording import Results
from normpot.world import World

MOST_PANELS = 24
# Okabe and Ito's colours, which stay apart for colour-blind readers.
_COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
_MORE_COLORS = ("#882255", "#999933", "#332288")  # Paul Tol's.
_STYLE = {
    "text.parse_math": False,  # An arm's name may hold dollar signs.
    "svg.fonttype": "none",
    "svg.hashsalt": "normpot",
    "font.size": 9.5,
    "axes.titlesize": 9.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
Panel = tuple[str, dict[str, str]]  # A title, and the cells to draw by their arms' names.


def _wrapped(label: str, width: int = 30) -> str:
    return "\n".join(textwrap.wrap(label, width, max_lines=3, placeholder="…"))


def _panels(count: int, height: float = 3.0, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    rows = math.ceil(count / columns)
    figure = Figure((7 if count == 1 else 10, 0.4 + height * rows), layout="constrained")
    axes = list(figure.subplots(rows, columns, squeeze=False, sharey=sharey).flat)
    for spare in axes[count:]:
        spare.set_visible(False)
    return figure, axes[:count]


def _legend(target: Axes | Figure, handles: Mapping[str, Any], **options: Any) -> None:
    """Given no labels, Matplotlib would drop names that start with an underscore."""
    if handles:
        target.legend(list(handles.values()), [_wrapped(name) for name in handles], **options)


def _numbers(values: Sequence[Any]) -> np.ndarray:
    return np.array(values, float)  # None becomes NaN, which is not drawn.


def _effect_label(sweep: Mapping[str, Any]) -> str:
    return _wrapped("{metric}: {a} minus {b}".format(**sweep["contrast"]), 60)


class Painter:
    def __init__(self, results: Results, world: World) -> None:
        self.results, self.world = results, world
        self.arms: list[str] = results["main_arms"]
        self.color = dict(zip(self.arms, itertools.cycle(_COLORS + _MORE_COLORS)))
        self.followed = [arm for arm in self.arms if "evaluate" not in results["cells"][arm]]
        self._time = "frames" if world.follow else "training steps (millions)"
        self._unit = 1.0 if world.follow else 1e6

    def main_panels(self) -> list[Panel]:
        """Arms that are contrasted share a panel, each arm in one; the others share the last."""
        panels: list[Panel] = []
        left = list(self.followed)
        for row in self.results["contrasts"]:
            if row["a"] in left and row["b"] in left:
                panels.append(("", {arm: arm for arm in (row["a"], row["b"])}))
                left = [arm for arm in left if arm not in (row["a"], row["b"])]
        return panels + [("", {arm: arm for arm in left})] * bool(left)

    def _curve(
        self, axes: Axes, cell: Mapping[str, Any], metric: str, color: str, each_seed: bool = True
    ) -> Any:
        steps, seeds = _numbers(cell["curve_steps"]) / self._unit, _numbers(cell["curves"][metric])
        if each_seed:
            axes.plot(steps, seeds.T, color=color, linewidth=0.6, alpha=0.4)
        points = [statistics.estimate(list(at[~np.isnan(at)])) for at in seeds.T]
        mean, low, high, _ = _numbers(points).T
        # Wide intervals from few seeds must not flatten the curves, so they set no limits.
        limits = axes.dataLim.frozen()
        axes.fill_between(steps, low, high, color=color, alpha=0.13, linewidth=0)
        axes.dataLim.set(limits)
        dots = 3 * (len(steps) <= 20)
        return axes.plot(steps, mean, color=color, linewidth=2.2, marker="o", markersize=dots)[0]

    def curves(self, metric: str, panels: Sequence[Panel], same_scale: bool = True) -> Figure:
        panels = panels[:MOST_PANELS]
        figure, grid = _panels(len(panels), sharey=same_scale)
        for axes, (title, cells) in zip(grid, panels, strict=True):
            handles, levels = {}, []
            for arm, name in cells.items():
                if (cell := self.results["cells"][name])["curve_steps"]:
                    handles[arm] = self._curve(axes, cell, metric, self.color[arm])
                    if metric == self.world.score and self.world.reference:
                        curves = cell["curves"]
                        levels.append(
                            np.mean(_numbers(curves[metric]) + curves[self.world.score_gap])
                        )
            for level in levels:
                line = axes.axhline(level, color="#444", linewidth=0.9, linestyle="--")
                handles[f"scripted {self.world.reference}"] = line
            axes.set(title=_wrapped(title, 44), xlabel=self._time)
            if axes.get_subplotspec().is_first_col():  # type: ignore[union-attr]
                axes.set_ylabel(metric)
            if not title or axes is grid[0]:
                _legend(axes, handles, fontsize=8.5)
        return figure

    def overview(self, arms: Sequence[str]) -> Figure:
        """A panel for each of the world's curves, with these arms in each."""
        figure, grid = _panels(len(self.world.curves), height=2.3)
        cells = {arm: cell for arm in arms if (cell := self.results["cells"][arm])["curve_steps"]}
        handles = {}
        for axes, metric in zip(grid, self.world.curves, strict=True):
            for arm, cell in cells.items():
                handles[arm] = self._curve(axes, cell, metric, self.color[arm], len(arms) <= 2)
            axes.set_title(metric)
            axes.locator_params(axis="x", nbins=5)
        figure.supxlabel(self._time, fontsize="medium")
        _legend(figure, handles, loc="outside upper center", ncols=min(len(arms), 5))
        return figure

    def _strip(
        self, axes: Axes, place: float, estimate: Mapping[str, Any], color: str, width: float
    ) -> Any:
        seeds = _numbers(estimate["seeds"])
        spread = np.linspace(-width, width, len(seeds) + 2)[1:-1]
        axes.plot(
            seeds, place + spread, "o", color=color, alpha=0.45, markersize=4, markeredgewidth=0
        )
        low, mean, high = _numbers([estimate[key] for key in ("low", "mean", "high")])
        axes.plot([low, high], [place, place], color=color, linewidth=1.4)
        return axes.plot(mean, place, "D", color=color, markersize=6)[0]

    def _rows(self, count: int, labels: Sequence[str]) -> tuple[Figure, list[Axes]]:
        columns = min(count, 4)
        figure = Figure((10, 1.1 + 0.45 * len(labels)), layout="constrained")
        grid = list(figure.subplots(1, columns, sharey=True, squeeze=False).flat)
        grid[0].set_yticks(range(len(labels)), [_wrapped(label) for label in labels])
        grid[0].set_ylim(len(labels) - 0.5, -0.5)
        return figure, grid

    def by_arm(self, metrics: Sequence[str], same_scale: bool = False) -> Figure:
        figure, grid = self._rows(len(metrics), self.arms)
        for axes, metric in zip(grid, metrics, strict=False):
            for place, arm in enumerate(self.arms):
                self._strip(axes, place, self.results["arms"][arm][metric], self.color[arm], 0.3)
            axes.set_xlabel(metric)
            if same_scale and axes is not grid[0]:
                axes.sharex(grid[0])
                grid[0].autoscale(axis="x")
        return figure

    def reward_parts(self) -> Figure:
        figure, (axes,) = self._rows(1, self.arms)
        ends, handles = {1: np.zeros(len(self.arms)), -1: np.zeros(len(self.arms))}, {}
        for (part, sign), color in zip(self.world.reward_parts.items(), itertools.cycle(_COLORS)):
            sizes = sign * np.nan_to_num(
                _numbers([self.results["arms"][a][part]["mean"] for a in self.arms])
            )
            handles[part] = axes.barh(range(len(sizes)), sizes, 0.6, ends[sign], color=color)
            ends[sign] = ends[sign] + sizes
        axes.axvline(0, color="#444", linewidth=0.9)
        axes.use_sticky_edges = False
        axes.set_xlabel("reward in an episode")
        _legend(figure, handles, loc="outside upper center", ncols=len(handles))
        return figure

    def by_seed(self, arm: str) -> Figure:
        """The world's `by_seed` shares, with a row for each seed."""
        seeds = self.results["cells"][arm]["seeds"][:MOST_PANELS]
        figure, grid = self._rows(len(self.world.by_seed), [f"seed {seed}" for seed in seeds])
        for axes, (title, names) in zip(grid, self.world.by_seed.items(), strict=False):
            shares = _numbers([self.results["arms"][arm][name]["seeds"] for name in names]).T
            axes.imshow(
                shares := shares[: len(seeds)], cmap="cividis", vmin=0, vmax=1, aspect="auto"
            )
            for (row, column), share in np.ndenumerate(shares):
                ink = "black" if share > 0.5 else "white"
                axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=ink)
            axes.set_xticks(range(len(names)), [n.removeprefix(f"{title}_").upper() for n in names])
            axes.set_title(title)
        figure.suptitle(_wrapped(arm, 80))
        return figure

    def engine_gap(self, arms: Sequence[str]) -> Figure:
        figure = Figure((7, 4.2), layout="constrained")
        axes, handles = figure.subplots(), {}
        for arm in arms:
            scores = self.results["cells"][arm]["score_by_engine"]
            (handles[arm],) = axes.plot(
                scores["jax"], scores["lua"], "o", color=self.color[arm], alpha=0.7
            )
        middle = float(np.mean(axes.get_xlim()))
        handles["equal"] = axes.axline((middle, middle), slope=1, color="#444", linewidth=0.9)
        labels = [f"{self.world.score} on {wording.ENGINES[engine]}" for engine in ("jax", "lua")]
        axes.set(xlabel=labels[0], ylabel=labels[1])
        _legend(figure, handles, loc="outside right center")
        return figure

    def sweep_strips(self, sweep: Mapping[str, Any]) -> Figure:
        (parameter,), points = sweep["parameters"], sweep["points"]
        metric = self.results["contrasts"][0]["metric"]
        has_effect = bool(points[0]["effect"])
        figure, grid = self._rows(
            1 + has_effect, [f"{parameter} = {p['values'][parameter]}" for p in points]
        )
        handles = {}
        for place, point in enumerate(points):
            shifts = np.linspace(-0.5, 0.5, len(point["arms"]) + 2)[1:-1]
            for shift, (arm, name) in zip(shifts, point["arms"].items(), strict=True):
                estimate = self.results["arms"][name][metric]
                handles[arm] = self._strip(grid[0], place + shift, estimate, self.color[arm], 0.08)
            if effect := point["effect"]:
                self._strip(
                    grid[1], place, effect | {"mean": effect["difference"], "seeds": []}, "#222", 0
                )
        grid[0].set_xlabel(metric)
        if has_effect:
            grid[1].axvline(0, color="#888", linewidth=0.9)
            grid[1].set_xlabel(_effect_label(sweep))
        _legend(figure, handles, loc="outside upper center", ncols=min(len(handles), 4))
        return figure

    def sweep_lines(self, sweep: Mapping[str, Any]) -> Figure:
        """The world's `sweep_columns` against the one parameter."""
        (parameter,), points = sweep["parameters"], sweep["points"]
        (figure, grid), handles = _panels(len(self.world.sweep_columns), height=2.6), {}
        labels = [point["values"][parameter] for point in points]
        for axes, metric in zip(grid, self.world.sweep_columns, strict=True):
            for arm in points[0]["arms"]:
                rows = [self.results["arms"][point["arms"][arm]][metric] for point in points]
                mean, low, high = _numbers(
                    [[row[k] for k in ("mean", "low", "high")] for row in rows]
                ).T
                handles[arm] = axes.errorbar(
                    labels, mean, (mean - low, high - mean), fmt="o-", color=self.color[arm], ms=4
                )
            axes.set(xlabel=parameter, title=metric)
        _legend(figure, handles, loc="outside upper center", ncols=min(len(handles), 4))
        return figure

    def effect_maps(self, sweep: Mapping[str, Any]) -> Iterator[Figure]:
        """One figure for each two parameters, with a panel for each setting of the others."""
        axes_values, points = sweep["parameters"], sweep["points"]
        reach = max(abs(point["effect"]["difference"] or 0) for point in points) or 1
        for down, across in itertools.combinations(axes_values, 2):
            slices: dict[str, list[Any]] = {}
            for point in points:
                rest = [f"{k} = {v}" for k, v in point["values"].items() if k not in (down, across)]
                slices.setdefault(", ".join(rest), []).append(point["effect"])
            shown = list(slices.items())[:MOST_PANELS]
            shape = len(axes_values[down]), len(axes_values[across])
            figure, grid = _panels(len(shown), 1.2 + 0.7 * min(shape[0], 10))
            for axes, (title, effects) in zip(grid, shown, strict=True):
                values = _numbers([effect["difference"] for effect in effects]).reshape(shape)
                image = axes.imshow(values, cmap="RdBu", vmin=-reach, vmax=reach, aspect="auto")
                if shape[1] <= 6 and shape[0] <= 10:
                    for (row, column), effect in zip(np.ndindex(shape), effects, strict=True):
                        ink = "white" if abs(values[row, column]) > 0.6 * reach else "black"
                        label = text.interval(effect, "difference").replace(" ", "\n", 1)
                        size = 9 if len(shown) == 1 and shape[1] <= 4 else 6
                        axes.text(
                            column, row, label, ha="center", va="center", color=ink, size=size
                        )
                axes.set_xticks(range(shape[1]), axes_values[across])
                axes.set_yticks(range(shape[0]), axes_values[down])
                axes.set(title=_wrapped(title, 44), xlabel=across, ylabel=down)
            figure.colorbar(image, ax=grid, label=_effect_label(sweep))
            yield figure


def styled() -> Any:
    return matplotlib.rc_context(_STYLE)  # type: ignore[arg-type]


def encoded(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    # Without the date and Matplotlib's address, equal results give equal files.
    blank = ("Date", "Creator") if kind == "svg" else ("Software",)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has its own fonts.
        figure.savefig(buffer, format=kind, dpi=150, metadata=dict.fromkeys(blank))
    return buffer.getvalue()
