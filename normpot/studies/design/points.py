"""Points in an arm's ranges: an even spread of them, and the neighbours of any one."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np

from normpot.studies.design.ranges import Choices, Range, Space

Point = dict[str, Any]  # A number for each range, and a place in the list for each `Choices`.
_MOST_POINTS = 10_000


def spread(space: Space, count: int, seed: int) -> list[Point]:
    """Returns a Latin design: each setting takes evenly spaced values, its bounds among them.

    Args:
      space: an arm's ranges.
      count: the number of points, at least 2.
      seed: decides how the settings' values are paired.

    Returns:
      The points. In a small space some may be the same.
    """
    rng, columns = np.random.default_rng(seed), {}
    for key, one in space.items():
        places = rng.permutation(count).tolist()
        if isinstance(one, Choices):
            columns[key] = rng.permutation(len(one.choices))[
                np.mod(places, len(one.choices))
            ].tolist()
        else:
            columns[key] = [one.rounded(one.at(place / (count - 1))) for place in places]
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def settings(space: Space, point: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the settings that a point stands for.

    Args:
      space: an arm's ranges.
      point: a point in them.

    Returns:
      Each setting's choice, or its rounded number.
    """
    return {
        key: one.choices[point[key]] if isinstance(one, Choices) else one.rounded(point[key])
        for key, one in space.items()
    }


def _values(one: Range | Choices) -> list[Any]:
    """Returns the values along one setting, or just enough to show that there are too many."""
    every = range(len(one.choices)) if isinstance(one, Choices) else one.values()
    return list(itertools.islice(every, _MOST_POINTS + 1))


def grid(space: Space, seed: int) -> list[Point]:
    """Returns every point of a space after rounding, or an even spread of 10,000 if it has more.

    Args:
      space: an arm's ranges.
      seed: decides the spread.

    Returns:
      The points, in an order that depends on the arguments alone.
    """
    axes = [_values(one) for one in space.values()]
    if math.prod(map(len, axes)) > _MOST_POINTS:
        return spread(space, _MOST_POINTS, seed)
    return [dict(zip(space, row, strict=True)) for row in itertools.product(*axes)]


def _distances(space: Space, points: list[Point], target: Point) -> np.ndarray:
    """Returns the squared distances. Each range has the length 1, and two choices are 1 apart."""
    distances = np.zeros(len(points))
    for key, one in space.items():
        if isinstance(one, Choices):
            distances += [point[key] != target[key] for point in points]
        else:
            shares = np.array([one.share(point[key]) for point in points])
            distances += np.square(shares - one.share(target[key]))
    return distances.round(12)


def nearest_first(space: Space, points: list[Point], target: Point) -> Iterator[Point]:
    """Yields points in order of their distance from a target.

    Args:
      space: an arm's ranges.
      points: those to order.
      target: any point in the space.

    Returns:
      The points. Equally distant ones keep their order.
    """
    order = np.argsort(_distances(space, points, target), kind="stable")
    return (points[place] for place in order)


def farthest_first(
    space: Space, tried: list[dict[str, Any]], first: list[dict[str, Any]], count: int
) -> list[dict[str, Any]]:
    """Picks settings that are spread over a space, each as far as possible from those before it.

    Args:
      space: an arm's ranges.
      tried: the settings to pick from.
      first: those to start with.
      count: the most to return.

    Returns:
      The settings, in the order in which they were picked.
    """
    picked = [one for place, one in enumerate(first) if one not in first[:place]]
    while len(picked) < count and (left := [one for one in tried if one not in picked]):
        nearest = np.min([_distances(space, left, one) for one in picked], axis=0)
        picked.append(left[int(nearest.argmax())])
    return picked
