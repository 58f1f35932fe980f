"""What a cell's planners set, over the range of what they read in its final episodes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from etils import epy

from normpot.studies.design.settings import Cell

with epy.lazy_imports():
    from normpot.institutions.library import planner

_POINTS = 21


def lines(cell: Cell, runs: Iterable[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """Yields a line for each weight on a reading, with the other readings at their means.

    Args:
      cell: any cell. Without a planner it has no lines.
      runs: each run's final metrics.

    Yields:
      The number that it `sets` with its `limits`, the `reading` with its `mean`, and the points
      `read` and `set`. They reach two standard deviations to each side of the mean.
    """
    finals = list(runs)
    for label, one in cell.config.governance.labelled.items():
        if not isinstance(one, planner.Planner):
            continue
        names = ["decisions"]
        names += [f"read_{k}{end}" for end in ("", "_squared") for k in range(len(one.readings))]
        count, *sums = (sum(run.get(f"{label}_{name}") or 0 for run in finals) for name in names)
        if not count:
            continue
        means, squares = np.reshape(sums, (2, -1)) / count
        reach = 2 * np.sqrt(np.maximum(squares - means**2, 0))
        for target, reading in (planner.parsed_term(k) for k, v in one.weights.items() if v):
            if reading:
                column, row = one.readings.index(reading), one.sets.index(target)
                points = np.tile(means, (_POINTS, 1))
                points[:, column] += np.linspace(-1, 1, _POINTS) * reach[column]
                yield {
                    "sets": target,
                    "limits": [one.least[row], one.most[row]],
                    "reading": reading,
                    "mean": float(means[column]),
                    "read": points[:, column].tolist(),
                    "set": [float(one.decided(point)[row]) for point in points],
                }
