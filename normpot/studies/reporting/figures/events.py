"""The figure of conduct in the frames around an event."""

import itertools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure

from normpot.core import text
from normpot.studies.reporting.figures import drawing
from normpot.studies.statistics import estimates


class Profile(NamedTuple):
    """One measure around one kind of event."""

    means: np.ndarray  # [units, frames] A unit is an episode, or a run of a study.
    events: int
    limits: estimates.Limits

    def estimates(self) -> list[estimates.Estimate]:
        return [estimates.estimate(column.tolist(), self.limits) for column in self.means.T]


def around(
    event: str,
    by_measure: Mapping[str, Mapping[str, Profile]],
    labels: Sequence[str],
    before: int,
    unit: str,
) -> Figure:
    """A panel for each measure, and a line for each label with its 95% interval over units."""
    figure, grid = drawing.panels(len(by_measure), height=2.5)
    colors, handles = dict(zip(labels, itertools.cycle(drawing.COLORS))), {}
    for axes, (measure, by_label) in zip(grid, by_measure.items(), strict=True):
        axes.axvline(0, color="#888", linewidth=0.9)
        for label, profile in by_label.items():
            mean, low, high = drawing.numbers([one[:3] for one in profile.estimates()]).T
            frames = np.arange(len(mean)) - before
            axes.fill_between(frames, low, high, color=colors[label], alpha=0.2, linewidth=0)
            counted = text.counted(profile.events, "event"), text.counted(len(profile.means), unit)
            name = "{}: {} in {}".format(label, *counted)
            (handles[name],) = axes.plot(frames, mean, color=colors[label])
        axes.set_title(f"{measure}, mean in a frame")
        axes.set_xlabel(f"frames from a {event}")
    drawing.legend(figure, handles, loc="outside upper center", ncols=min(len(handles), 4))
    return figure
