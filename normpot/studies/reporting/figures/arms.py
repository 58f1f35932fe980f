"""Figures of each arm's final values."""

import itertools
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from normpot.studies.reporting import wording
from normpot.studies.reporting.figures import drawing
from normpot.studies.reporting.figures.drawing import Subject

# Colours stand for arms in every figure, so the parts of a reward get greys and patterns.
_FILLS = (
    ("#ccc", ""),
    ("#444", ""),
    ("#fff", "////"),
    ("#888", ""),
    ("#fff", "...."),
    ("#fff", ""),
)


def seeds(
    subject: Subject, arms: Sequence[str], metrics: Sequence[str], same_scale: bool = False
) -> Figure:
    """A panel for each of the first four metrics, with a row of seeds for each arm."""
    figure, grid = drawing.rows(len(metrics), list(map(subject.name, arms)))
    is_crowded = len(grid) > 2 and not drawing.is_narrow()
    for axes, metric in zip(grid, metrics, strict=False):
        if same_scale and axes is not grid[0]:
            axes.sharex(grid[0])
        for place, arm in enumerate(arms):
            estimate, quantity = subject.results["arms"][arm][metric], subject.quantity(metric)
            drawing.strip(axes, place, estimate, quantity, subject.color[arm], width=0.3)
        axes.set_xlabel(drawing.wrapped(subject.label(metric), 28 if is_crowded else 60))
    for axes, metric in zip(grid, metrics, strict=False):
        drawing.keep_within(axes, "x", subject.quantity(metric))
    return figure


def reward_parts(subject: Subject) -> Figure:
    """Each arm's gains to the right of zero, and its costs to the left."""
    figure, (axes,) = drawing.rows(1, list(map(subject.name, subject.arms)))
    ends, handles = {sign: np.zeros(len(subject.arms)) for sign in (1, -1)}, {}
    parts = subject.measures.layout.reward_parts
    for (part, sign), (color, hatch) in zip(parts.items(), itertools.cycle(_FILLS)):
        means = [subject.results["arms"][arm][part]["mean"] for arm in subject.arms]
        sizes = sign * np.nan_to_num(drawing.numbers(means))
        handles[subject.label(part)] = axes.barh(
            range(len(sizes)), sizes, 0.6, ends[sign], color=color, hatch=hatch, edgecolor="#333"
        )
        ends[sign] = ends[sign] + sizes
    axes.axvline(0, color="#444", linewidth=0.9)
    axes.use_sticky_edges = False
    axes.set_xlabel("Reward in an episode")
    drawing.legend(figure, handles, loc="outside upper center", ncols=min(len(handles), 3))
    return figure


def by_seed(subject: Subject, arm: str) -> Figure:
    """The world's `by_seed` shares, with a row for each seed."""
    results, kinds = subject.results, subject.measures.layout.by_seed
    shown = results["cells"][arm]["seeds"][: drawing.MOST_PANELS]
    figure, grid = drawing.rows(len(kinds), [f"seed {seed}" for seed in shown])
    for axes, (title, names) in zip(grid, kinds.items(), strict=False):
        shares = drawing.numbers([results["arms"][arm][n]["seeds"][: len(shown)] for n in names]).T
        drawing.shades(axes, shares, cmap="cividis", vmin=0, vmax=1)
        for (row, column), share in np.ndenumerate(shares):
            if not np.isnan(share):
                ink = "black" if share > 0.5 else "white"
                axes.text(column, row, f"{share:.0%}", ha="center", va="center", color=ink)
        axes.set_xticks(range(len(names)), [n.removeprefix(f"{title}_").upper() for n in names])
        axes.set_title(title)
    figure.suptitle(drawing.wrapped(subject.name(arm), 80))
    return figure


def engine_gap(
    subject: Subject, metric: str, values: Mapping[str, Mapping[str, Sequence[float]]]
) -> Figure:
    """Each seed on one engine against the other. `values` go by arm, then by engine."""
    figure = drawing.blank(7, 4.2, 3)
    axes, handles = figure.subplots(), {}
    for arm, on in values.items():
        (dots,) = axes.plot(on["jax"], on["lua"], "o", color=subject.color[arm], alpha=0.7)
        handles[subject.name(arm)] = dots
    middle = float(np.mean(axes.get_xlim()))
    axes.update_datalim([(middle, middle)])
    axes.autoscale()
    drawing.keep_within(axes, "x", subject.quantity(metric))
    drawing.keep_within(axes, "y", subject.quantity(metric))
    handles["equal"] = axes.axline((middle, middle), slope=1, color="#444", linewidth=0.9)
    axes.set_xlabel(drawing.wrapped(f"{subject.label(metric)} on {wording.ENGINES['jax']}", 50))
    axes.set_ylabel(drawing.wrapped(f"{subject.label(metric)} on {wording.ENGINES['lua']}", 50))
    drawing.legend(figure, handles, loc="outside upper center", ncols=min(len(handles), 4))
    return figure
