"""Counts the institution's cases from what happened, not from what the residents intended."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from normpot.metrics.record import NOBODY, Frames


class Cases(NamedTuple):
    """One entry for each case."""

    player: np.ndarray
    opportunity: np.ndarray
    sanctioned: np.ndarray  # By a resident.
    frames_open: np.ndarray  # From its first frame to its last.


def _in_clean_shot(frames: Frames, liable: np.ndarray, is_resident: np.ndarray) -> np.ndarray:
    """Returns bool[T, P]: a ready resident has a clean shot at the player, its own pardon aside."""
    time = np.arange(len(liable))[:, None, None]
    targets = frames.in_beam
    spared = ~frames.immune & ~(liable & (frames.pardon == 0))
    spoils = (targets != NOBODY) & spared[time, targets]
    clean = (targets != NOBODY) & (frames.zap_ready & is_resident)[:, None]
    for ray in range(targets.shape[1]):
        clean &= ~(spoils[:, ray, None] & (targets[:, ray, None] != targets))
    exposed = np.zeros_like(liable)
    exposed[np.nonzero(clean)[0], targets[clean]] = True
    return np.asarray(exposed & liable)


def count_cases(frames: Frames, focal: Sequence[int]) -> Cases:
    """Lists an episode's cases, without those that a focal player's zap ended.

    A case runs from when a player is violating and not immune until it is sanctioned, complies,
    or its pardon ends. It is an opportunity if at some frame a resident had a clean shot at it.
    """
    liable = frames.violating & ~frames.immune
    is_resident = ~np.isin(np.arange(liable.shape[1]), focal)
    closes = (frames.sanctioned_by != NOBODY) | (frames.pardon == 1)
    goes_on = liable[:-1] & ~closes[:-1] & liable[1:]
    first = liable & ~np.pad(goes_on, ((1, 0), (0, 0)))
    last = liable & ~np.pad(goes_on, ((0, 1), (0, 0)))
    player, opened = np.nonzero(first.T)
    _, closed = np.nonzero(last.T)

    shots_so_far = np.pad(_in_clean_shot(frames, liable, is_resident).cumsum(0), ((1, 0), (0, 0)))
    opportunity = shots_so_far[closed + 1, player] > shots_so_far[opened, player]
    source = frames.sanctioned_by[closed, player]
    kept = ~np.isin(source, focal)
    return Cases(player[kept], opportunity[kept], (source != NOBODY)[kept], (closed - opened)[kept])
