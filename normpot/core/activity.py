"""How much each institution does in a frame. Studies use it to check that one was put to the test.

None of these numbers is a metric.
"""

import itertools
from collections.abc import Iterable

import numpy as np

# What an institution does in a frame, summed over all players: the size of its transfers and
# shaping, the actions that it forbids, the size of its marks and observations, and 1 if it passes a
# record or a setting to another institution.
AMOUNTS = ("pay", "bans", "signals", "messages")
ACTIVITY = "activity of institutions"  # A fact, float32[institutions, amounts].
NO_ACTIVITY = np.zeros((0, len(AMOUNTS)), np.float32)


def frames_name(label: str) -> str:
    """Names the count of an episode's frames in which an institution had any effect."""
    return f"active {label}"


def amount_names(label: str) -> list[str]:
    """Names an institution's mean of each of the `AMOUNTS` in a frame."""
    return [f"{amount} by {label}" for amount in AMOUNTS]


def names(labels: Iterable[str]) -> list[str]:
    """Names all that is measured of the activity of these institutions."""
    return [name for label in labels for name in (frames_name(label), *amount_names(label))]


def in_training(name: str) -> str:
    """Names the mean of an amount over a run's training frames."""
    return f"{name} in training"


def by_name(labels: Iterable[str], amounts: np.ndarray) -> dict[str, float]:
    """Returns the numbers in float[institutions, amounts] under their `amount_names`."""
    each = itertools.chain(*map(amount_names, labels))
    return dict(zip(each, amounts.ravel().tolist(), strict=True))
