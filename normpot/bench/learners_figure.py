"""Draws the learners' benchmark: each task's share against frames, and against CPU time."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.ticker import PercentFormatter

from normpot.bench.learners import LEARNERS
from normpot.studies.reporting.figures import drawing


def png(rows: Sequence[Mapping[str, Any]], by_time: bool) -> bytes:
    """Takes what `learners.measure` returns. A line is the median on JAX; dots are seeds on Lua."""
    tasks = list(dict.fromkeys((row["world"], row["task"]) for row in rows))
    colors, handles = dict(zip(LEARNERS, drawing.COLORS, strict=False)), {}
    with drawing.styled():
        figure, panels = drawing.panels(len(tasks), height=2.4, sharey=True)
        for row in rows:
            axes, own = panels[tasks.index((row["world"], row["task"]))], row["details"]
            places = np.array(own["curve_frames"]) / (own["frames_a_second"] if by_time else 1e6)
            color = colors[row["learner"]]
            (handles[row["learner"]],) = axes.plot(places, own["curve"], color=color)
            ends = np.full(len(own["shares"]), places[-1])
            axes.plot(ends, own["shares"], "o", color=color, alpha=0.5, markersize=4)
            axes.axhline(own["target"], color="#555555", linestyle=":", linewidth=1)
            axes.set_title(f"{row['world']}\n{row['task']}")
            axes.yaxis.set_major_formatter(PercentFormatter(1, decimals=0))
        for axes in panels:
            axes.set_xlim(left=0)
        figure.supxlabel("CPU seconds of one core" if by_time else "Millions of frames")
        figure.supylabel("Share of the yardstick's reward (dotted: the target)")
        drawing.legend(figure, handles, loc="outside upper center", ncols=len(handles))
        return drawing.encoded(figure, "png")
