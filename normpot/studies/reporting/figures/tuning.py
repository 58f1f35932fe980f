"""A search's figures: its trials along each setting and, with two metrics, their front."""

from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import LogFormatter, MaxNLocator

from normpot.studies.design.sweeps import spelled
from normpot.studies.reporting.figures import drawing
from normpot.studies.reporting.figures.drawing import Subject

Found = Mapping[str, Any]


def _all_tie(choice: Found) -> bool:
    """Returns whether a search, or its other end, could not tell its trials apart."""
    return choice.get("ties", {}).get("told_apart") is False


def _trials(subject: Subject, arm: str, found: Found) -> Figure:
    metric, color, space = found["metrics"][0], subject.color[arm], found["space"]
    trials = [one for one in found["trials"] if "values" in one]
    best = next(place for place, one in enumerate(trials) if one["settings"] == found["best"])
    figure, grid = drawing.panels(min(len(space), drawing.MOST_PANELS), sharey=True)
    values, handles = [one["values"][metric] for one in trials], {}
    chosen = "the one in use" if _all_tie(found) else "the best"
    ties = [found["trials"][number] for number in found.get("ties", {}).get("trials", ())]
    tied = [place for place, one in enumerate(trials) if one in ties and place != best]
    for axes, (key, own) in zip(grid, space.items(), strict=False):
        places = [one["settings"][key] for one in trials]
        if choices := own.get("choices"):
            places = [choices.index(one) for one in places]
            axes.set_xticks(range(len(choices)), [spelled(one) for one in choices])
            axes.set_xlim(-0.5, len(choices) - 0.5)
        elif own["log"]:
            axes.set_xscale("log")
            axes.xaxis.set_major_formatter("{x:g}")
            axes.xaxis.set_minor_formatter(LogFormatter(minor_thresholds=(1.2, 0.4)))
        (handles["a trial"],) = axes.plot(places, values, "o", color=color, alpha=0.55, mew=0)
        if tied and not _all_tie(found):
            (handles["tied with the best"],) = axes.plot(
                [places[k] for k in tied],
                [values[k] for k in tied],
                "o",
                ms=9,
                mfc="none",
                c="#999",
            )
        (handles[chosen],) = axes.plot(places[best], values[best], "o", ms=11, mfc="none", c="k")
        if (mean := subject.results["arms"][arm][metric]["mean"]) is not None:
            handles[f"{chosen}, on fresh seeds"] = axes.axhline(mean, color="#222", ls="--", lw=1)
        axes.set_xlabel(subject.name(key))
    grid[0].set_ylabel(drawing.wrapped(subject.label(metric), 38))
    if _all_tie(found):
        grid[0].set_title("The trials could not be told apart")
    drawing.legend(figure, handles, loc="outside upper center", ncols=2 if len(handles) > 3 else 3)
    return figure


def _generations(subject: Subject, arm: str, found: Found) -> Figure:
    figure, (axes,) = drawing.panels(1)
    metric, color, handles = found["metrics"][0], subject.color[arm], {}
    for number, scores in enumerate(map(drawing.numbers, found["generations"]), start=1):
        places = number + np.linspace(-0.2, 0.2, len(scores))
        (handles["a candidate"],) = axes.plot(places, scores, "o", c=color, alpha=0.5, ms=4, mew=0)
    if (mean := subject.results["arms"][arm][metric]["mean"]) is not None:
        handles["the chosen one, on fresh seeds"] = axes.axhline(mean, color="#222", ls="--", lw=1)
    axes.set(xlabel="Generation", ylabel=drawing.wrapped(subject.label(metric), 38))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    drawing.legend(figure, handles, loc="outside upper center", ncols=2)
    return figure


def _front(subject: Subject, arm: str, found: Found) -> Figure:
    figure, (axes,) = drawing.panels(1, height=3.8)
    metrics, color, handles = found["metrics"], subject.color[arm], {}
    points = {
        number: [one["values"][metric] for metric in metrics]
        for number, one in enumerate(found["trials"])
        if "values" in one
    }
    every, front = drawing.numbers([*points.values()]), sorted(points[k] for k in found["front"])
    (handles["a trial"],) = axes.plot(*every.T, "o", color=color, alpha=0.35, mew=0)
    (handles["the front"],) = axes.plot(*drawing.numbers(front).T, "o-", color=color)
    for cell in (arm, found["other_end"]["cell"]):
        x, y = (
            drawing.bounded(subject.results["arms"][cell][metric], subject.quantity(metric))
            for metric in metrics
        )
        axes.plot(x[::2], y[[1, 1]], x[[1, 1]], y[::2], color="#222", linewidth=1.2)
        (handles["its ends, on fresh seeds"],) = axes.plot(x[1], y[1], "D", color="#222")
    across, up = (drawing.wrapped(subject.label(metric), 44) for metric in metrics)
    axes.set(xlabel=across, ylabel=up)
    choices = zip(metrics, (found, found["other_end"]), strict=True)
    if tied := [metric for metric, choice in choices if _all_tie(choice)]:
        axes.set_title(f"The trials could not be told apart in {' or '.join(tied)}")
    drawing.legend(figure, handles, loc="outside upper center", ncols=3)
    return figure


def every(subject: Subject) -> Iterator[tuple[str, Figure]]:
    for number, (arm, found) in enumerate(subject.results.get("tuning", {}).items(), start=1):
        draw = _generations if "generations" in found else _trials
        yield f"tuning-{number}", draw(subject, arm, found)
        if "front" in found:
            yield f"tuning-{number}-front", _front(subject, arm, found)
