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
}


class Subject:
    """A study's results, with what its figures must agree on."""

    def __init__(self, results: Results) -> None:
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


def styled() -> contextlib.AbstractContextManager[None]:
    """Figures must be both drawn and encoded inside this context."""
    return matplotlib.rc_context(_STYLE)  # type: ignore[arg-type]


def encoded(figure: Figure, kind: str) -> bytes:
    """Returns the content of an "svg" or a "png" file."""
    buffer = io.BytesIO()
    # Without the date and Matplotlib's address, equal results give equal files.
    blank = ("Date", "Creator") if kind == "svg" else ("Software",)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # The browser has its own fonts.
        figure.savefig(buffer, format=kind, dpi=150, metadata=dict.fromkeys(blank))
    figure.set_layout_engine("none")  # Laying it out again would take as long as drawing it.
    return buffer.getvalue()


def wrapped(label: str, width: int = 30) -> str:
    return "\n".join(textwrap.wrap(label, width, max_lines=3, placeholder="…"))


def numbers(values: Sequence[Any]) -> np.ndarray:
    return np.array(values, float)  # None becomes NaN, which is not drawn.


def panels(count: int, height: float = 3.0, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    columns = 2 if count == 4 else min(count, 3)
    lines = math.ceil(count / columns)
    figure = Figure((7 if count == 1 else 10, 0.4 + height * lines), layout="constrained")
    axes = list(figure.subplots(lines, columns, squeeze=False, sharey=sharey).flat)
    for spare in axes[count:]:
        spare.set_visible(False)
    return figure, axes[:count]


def rows(count: int, labels: Sequence[str]) -> tuple[Figure, list[Axes]]:
    """Returns up to four panels side by side, each with a row for each label."""
    figure = Figure((10, 1.1 + 0.45 * len(labels)), layout="constrained")
    grid = list(figure.subplots(1, min(count, 4), sharey=True, squeeze=False).flat)
    grid[0].set_yticks(range(len(labels)), [wrapped(label) for label in labels])
    grid[0].set_ylim(len(labels) - 0.5, -0.5)
    return figure, grid


def legend(target: Axes | Figure, handles: Mapping[str, Any], **options: Any) -> None:
    """Given no labels, Matplotlib would drop names that start with an underscore."""
    if handles:
        target.legend(list(handles.values()), [wrapped(name) for name in handles], **options)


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
    axes.plot(seeds, place + spread, "o", color=color, alpha=0.45, markersize=4, markeredgewidth=0)
    low, mean, high = bounded(estimate, quantity)
    axes.plot([low, high], [place, place], color=color, linewidth=1.4)
    return axes.plot(mean, place, "D", color=color, markersize=6)[0]
