"""What all figures share: style, layout, the limits of axes, and the mark for an estimate."""

import contextlib
import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from normpot.studies.design import quantities
from normpot.studies.design.quantities import Quantity
from normpot.studies.results.stored import Results
from normpot.studies.results.world_description import world_of

MOST_PANELS = 24
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#555555")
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
    "pdf.fonttype": 42,  # Publishers refuse Type 3 fonts.
}
COLUMN_INCHES = 3.25  # The narrower of the usual columns of a journal or a conference.
_NARROW = {
    "figure.figsize": (COLUMN_INCHES, 2),
    **dict.fromkeys(("font.size", "axes.titlesize", "legend.fontsize"), 7),
    "legend.handlelength": 1.4,
    "legend.columnspacing": 1.2,
}
_UNDATED = {
    "svg": ("Date", "Creator"),
    "png": ("Software",),
    "pdf": ("CreationDate", "Creator", "Producer"),
}


class Subject:
    """A study's results, with what its figures and tables must agree on.

    Args:
      results: the content of `results.json`, completed.
      labels: the user's words for arms, metrics and settings, by their names.
    """

    def __init__(self, results: Results, labels: Mapping[str, str] | None = None) -> None:
        self._labels = labels or {}
        self.results, self.world = results, world_of(results)
        self.measures = measures = self.world.measures
        self.arms: list[str] = results["main_arms"]
        self.followed = [arm for arm in self.arms if "evaluate" not in results["cells"][arm]]
        primary = results["contrasts"][0]
        self.pair: list[str] = [primary["a"], primary["b"]]
        colored = dict.fromkeys([*self.arms, *self.pair])  # A contrast may name a sweep's cells.
        self.color = dict(zip(colored, itertools.cycle(COLORS + _MORE_COLORS)))
        self.metric: str = primary["metric"]
        self.source = quantities.source(measures, self.metric)
        # Older results lack the curves of most metrics, so the score's may have to stand in.
        self.curve = (
            self.source if self.has_curve(self.source, results["cells"]) else measures.score
        )
        named = [quantities.source(measures, row["metric"]) for row in results["contrasts"]]
        score = [] if measures.score in measures.layout.curves else [measures.score]
        wanted = dict.fromkeys([*score, *measures.layout.curves, *named])
        self.curves = [metric for metric in wanted if self.has_curve(metric, self.followed)]
        self.blank_curves = [metric for metric in wanted if metric not in self.curves]

    def has_curve(self, metric: str, cells: Iterable[str]) -> bool:
        curves = (one for cell in cells for one in self.results["cells"][cell]["curves"][metric])
        return any(height is not None for curve in curves for height in curve)

    def has_value(self, metric: str, cells: Iterable[str]) -> bool:
        return any(self.results["arms"][cell][metric]["mean"] is not None for cell in cells)

    def quantity(self, metric: str) -> Quantity:
        return quantities.of(self.measures, metric)

    def varies(self, metric: str) -> bool:
        """Returns whether any two runs of the main arms differ in a metric."""
        seeds = (one for arm in self.arms for one in self.results["arms"][arm][metric]["seeds"])
        return len(set(seeds)) > 1

    def name(self, name: str) -> str:
        """Returns what to call an arm or a setting."""
        return self._labels.get(name, name)

    def label(self, metric: str) -> str:
        """Returns what to call a metric, as the heading of an axis or a column."""
        if metric in self._labels:
            return self._labels[metric]
        source, words = quantities.source(self.measures, metric), self.quantity(metric).words
        if source in self._labels and metric not in self.measures.reference_metrics:
            words = words.replace(self.quantity(source).words, self._labels[source], 1)
        else:
            words = words.replace(f"sum of {source}", source).replace("_", " ")  # Of a record.
            words = words[:1].upper() + words[1:]
        over = "the run" if self.measures.within_episode else "training"
        return words + f", mean over {over}" * quantities.is_area(self.measures, metric)

    def difference(self, row: Mapping[str, Any]) -> str:
        """Returns what to call a contrast's difference."""
        return f"{self.label(row['metric'])}: {self.name(row['a'])} minus {self.name(row['b'])}"


class _Figure(Figure):
    def savefig(self, *args: Any, **options: Any) -> None:
        """Saves it in the style that it was drawn in, since the fonts of a PDF are chosen now."""
        with styled(self.get_figwidth() == COLUMN_INCHES):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        """Lets Jupyter show it, whether or not `pyplot` has been used."""
        self.savefig(buffer := io.BytesIO(), format="png", dpi=110)
        return buffer.getvalue()


def styled(narrow: bool = False) -> contextlib.AbstractContextManager[None]:
    """Figures must be drawn and encoded inside this context. `narrow` ones fit a paper's column."""
    return matplotlib.rc_context(_STYLE | (_NARROW if narrow else {}))  # type: ignore[arg-type]


def is_narrow() -> bool:
    """Returns whether figures are now drawn at a column's width."""
    return bool(matplotlib.rcParams["figure.figsize"][0] == COLUMN_INCHES)


def blank(width: float, height: float, narrow_height: float) -> Figure:
    """Returns an empty figure of so many inches, or a column's width by `narrow_height`."""
    size = (COLUMN_INCHES, narrow_height) if is_narrow() else (width, height)
    return _Figure(size, layout="constrained")


def encoded(figure: Figure, kind: str) -> bytes:
    """Returns the content of an "svg", a "png" or a "pdf" file."""
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        if kind != "pdf":  # The browser has its own fonts.
            warnings.filterwarnings("ignore", "Glyph .* missing")
        # Without the date and Matplotlib's address, equal results give equal files.
        figure.savefig(buffer, format=kind, dpi=150, metadata=dict.fromkeys(_UNDATED[kind]))
    figure.set_layout_engine("none")  # Laying it out again would take as long as drawing it.
    return buffer.getvalue()


def wrapped(label: str, width: int = 30) -> str:
    """Breaks a label into lines of so many characters, or of fewer in a narrow figure."""
    width = int(0.68 * width) if is_narrow() else width
    return "\n".join(textwrap.wrap(label, width, max_lines=4, placeholder="…"))


def numbers(values: Sequence[Any]) -> np.ndarray:
    return np.array(values, float)  # None becomes NaN, which is not drawn.


def panels(count: int, height: float = 3.0, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    """Returns a figure with so many panels. In a narrow one, up to three are stacked."""
    columns = 2 if count == 4 else min(count, 3)
    if is_narrow():
        columns = 1 + (count > 3)
    lines = math.ceil(count / columns)
    narrow_height = min(0.5 + lines * height * (0.6 if columns == 1 else 0.5), 8.5)
    figure = blank(7 if count == 1 else 10, 0.4 + height * lines, narrow_height)
    axes = list(figure.subplots(lines, columns, squeeze=False, sharey=sharey).flat)
    for spare in axes[count:]:
        spare.set_visible(False)
    return figure, axes[:count]


def rows(count: int, labels: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Returns up to four panels, each with a row for each label."""
    count, names = min(count, 4), [wrapped(label) for label in labels]
    lines = max(2, *(name.count("\n") + 1 for name in names))
    narrow_height = min(count * (0.65 + 0.12 * lines * len(labels)), 8.5)
    figure = blank(7 if count == 1 else 10, 1.1 + 0.22 * lines * len(labels), narrow_height)
    shape = (count, 1) if is_narrow() else (1, count)
    grid = list(figure.subplots(*shape, sharey=True, squeeze=False).flat)
    grid[0].set_yticks(range(len(labels)), names)
    grid[0].set_ylim(len(labels) - 0.5, -0.5)
    return figure, grid


def legend(target: Axes | Figure, handles: Mapping[str, Any], **options: Any) -> None:
    """Given no labels, Matplotlib would drop names that start with an underscore."""
    names = [wrapped(name) for name in handles]
    if is_narrow() and isinstance(target, Figure):  # It takes several lines, above the panels.
        options["ncols"] = 2
        lines = sum(name.count("\n") + 1.4 for name in names) / 2
        target.set_figheight(target.get_figheight() + 0.11 * lines)
    if handles:
        target.legend(list(handles.values()), names, **options)


def shades(axes: Axes, values: np.ndarray, **options: Any) -> Any:
    """Draws a table of numbers as coloured cells, which stay sharp in a vector file."""
    down, across = (np.arange(size + 1) - 0.5 for size in values.shape)
    axes.set(xlim=across[[0, -1]], ylim=down[[-1, 0]])
    return axes.pcolormesh(across, down, values, **options)


def color_bar(figure: Figure, mesh: Any, **options: Any) -> None:
    """Adds the key to a mesh's colours, as vectors too."""
    location = "bottom" if is_narrow() else "right"
    figure.colorbar(mesh, location=location, **options).solids.set_rasterized(False)  # type: ignore[union-attr]


def bounded(estimate: Mapping[str, Any], quantity: Quantity) -> np.ndarray:
    """Returns the low end, the mean and the high end. A t interval knows no limits of its own."""
    ends = numbers([estimate[key] for key in ("low", "mean", "high")])
    return np.asarray(np.clip(ends, quantity.least, quantity.most))


def keep_within(axes: Axes, axis: Literal["x", "y"], quantity: Quantity) -> None:
    """Ends an axis where its quantity does. Call it once everything on that scale is drawn."""
    low, high = axes.get_xlim() if axis == "x" else axes.get_ylim()
    low, high = max(low, quantity.least), min(high, quantity.most)
    if low < high:
        axes.set(**{f"{axis}lim": (low, high)})
    for line in axes.lines:
        if len(line.get_xydata()) and np.isfinite(line.get_xydata()).any():  # type: ignore[arg-type]
            # A mark on the limit is shown whole, and over the frame.
            line.set(clip_on=False, zorder=3, in_layout=False)


def strip(
    axes: Axes,
    place: float,
    estimate: Mapping[str, Any],
    quantity: Quantity,
    color: str,
    width: float,
) -> Line2D:
    """Draws the seeds, their mean and its interval along the row at `place`."""
    seeds = numbers(estimate["seeds"])
    spread = np.linspace(-width, width, len(seeds) + 2)[1:-1]
    size = 3 if is_narrow() else 4
    axes.plot(seeds, place + spread, "o", color=color, alpha=0.45, ms=size, markeredgewidth=0)
    low, mean, high = bounded(estimate, quantity)
    axes.plot([low, high], [place, place], color=color, linewidth=1.4)
    return axes.plot(mean, place, "D", color=color, markersize=3.5 if is_narrow() else 6)[0]
