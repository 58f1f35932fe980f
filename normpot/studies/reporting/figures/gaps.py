"""A suite's figure: the share of the gap to a yardstick that each arm closes, in each study."""

import textwrap
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from normpot.core.text import number
from normpot.studies.reporting.figures import drawing
from normpot.studies.results.stored import FLAWS, INACTIVE

_DECIDED = ("higher", "lower")
_NOTE = (
    "Under a row's name: the median {measured} of its control, and of {yardstick}. Under a share: "
    "its interval, at 95% for the primary contrast and corrected for the others, with the gap "
    "taken as known. Only a verdict has a colour."
)


def _words(cell: Mapping[str, Any]) -> tuple[str, str]:
    """Returns a cell's two lines."""
    if cell["share"] is None:
        return cell["verdict"], "no share"
    share, low, high = (round(100 * (cell[key] or 0)) for key in ("share", "low", "high"))
    if cell["verdict"] == INACTIVE or cell["withheld"] in FLAWS:
        return f"{share}%", (cell["withheld"] or INACTIVE).replace("_", " ")
    return f"{share}%", "" if cell["low"] is None else f"{low} to {high}"


def shares(suite: Mapping[str, Any], own: Mapping[str, str] | None = None) -> Figure:
    """Draws a suite's `results.json`, with the user's `own` labels. It is never narrow."""
    own = own or {}
    gaps, studies = suite["gaps"], suite["studies"]
    # The study with the most arms decides the order of the columns.
    rows = sorted((one["arms"] for one in gaps.values()), key=len, reverse=True)
    arms = list(dict.fromkeys(arm for row in rows for arm in row))
    figure = drawing.blank(3.2 + 1.25 * len(arms), 1.3 + 0.56 * len(gaps), 0)
    axes, colors = figure.subplots(), np.full((len(gaps), len(arms)), np.nan)
    for row, one in enumerate(gaps.values()):
        for arm, cell in one["arms"].items():
            column, decided = arms.index(arm), cell["verdict"] in _DECIDED
            if decided and cell["share"] is not None:
                colors[row, column] = cell["share"]
            ink = "white" if abs(colors[row, column]) > 0.6 else "#111" if decided else "#666"
            style: dict[str, Any] = {"ha": "center", "va": "center", "color": ink}
            share, interval = _words(cell)
            share += "*" * (cell.get("settled") is False)
            weight = "bold" if decided else "normal"
            axes.text(column, row - 0.14, share, size=11, weight=weight, **style)
            axes.text(column, row + 0.22, interval, size=8, **style)
    image = drawing.shades(axes, colors, cmap="RdBu", vmin=-1, vmax=1)
    labels = [
        f"{drawing.wrapped(own.get(name, studies[name]['title']))}\n"
        f"{number(one['floor'])} → {number(one['yardstick'])}"
        for name, one in gaps.items()
    ]
    axes.set_yticks(range(len(gaps)), labels)
    axes.set_xticks(range(len(arms)), [drawing.wrapped(own.get(arm, arm), 15) for arm in arms])
    axes.tick_params(length=0, labeltop=True, labelbottom=False)
    axes.spines[:].set_visible(False)
    axes.hlines(np.arange(len(gaps) + 1) - 0.5, -0.5, len(arms) - 0.5, "#ddd", linewidth=0.8)
    yardstick = own.get(suite["yardstick"], suite["yardstick"])
    label = drawing.wrapped(f"Share of the gap to {yardstick}", 10 + 8 * len(gaps))
    drawing.color_bar(
        figure, image, format=PercentFormatter(1), label=label, extend="both", aspect=30
    )
    metrics = dict.fromkeys(one["contrasts"][0]["metric"] for one in studies.values())
    measured = ", ".join(own.get(metric, metric.replace("_", " ")) for metric in metrics)
    note = _NOTE.format(measured=measured, yardstick=yardstick)
    if any(cell.get("settled") is False for one in gaps.values() for cell in one["arms"].values()):
        note += " A star marks a result that is not shown to have settled at its budget."
    figure.supxlabel(textwrap.fill(note, int(15 * figure.get_figwidth())), size=8, color="#555")
    return figure
