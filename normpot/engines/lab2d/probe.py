"""What `lua/stock/probe.lua` and `board_probe.lua` read from a stock level."""

import operator
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from normpot.engines.lab2d.builder import Level

LOCATION = ("POSITION", "ORIENTATION")

_COLUMNS = operator.itemgetter(
    0, 1, 2, 3, 4, 5, 7, 8
)  # The others serve only a recording's checksum.


class Players(NamedTuple):
    """Each has a row for each player."""

    reward: np.ndarray
    x: np.ndarray
    y: np.ndarray
    facing: np.ndarray  # 0 north, 1 east, 2 south, 3 west.
    present: np.ndarray
    frames_out: np.ndarray  # Since it was removed.
    zap_fired: np.ndarray
    zap_cooldown: np.ndarray


def players(level: Level) -> Players:
    return Players(*_COLUMNS(level.read("STATE.PLAYERS").reshape(level.num_players, -1).T))


def board_request(level: str, width: int, height: int, grown: int, codes: Mapping[str, int]) -> str:
    """Returns the setting `boardProbe`. A state that `codes` leaves out counts as 0."""
    return " ".join([f"{level} {width} {height} {grown}", *(f"{k}={v}" for k, v in codes.items())])
