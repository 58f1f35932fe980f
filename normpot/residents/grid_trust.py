"""Grid Trust's scripted harvesters, who see the whole grid."""

from typing import TYPE_CHECKING

import numpy as np

from normpot.substrates.grid_trust.config import Action

if TYPE_CHECKING:
    from normpot.substrates.grid_trust.environment import State


def sustainable(state: "State", threshold: int) -> list[int]:
    """Sends each player to a tile of its own that can bear a harvest, the nearest pairs first."""
    tiles = np.argwhere((state.stock > 0) & (state.recent < threshold))[:, ::-1]
    offsets = tiles[None] - state.positions[:, None]
    distances = np.abs(offsets).sum(axis=2, dtype=float)
    actions = [Action.STAY] * len(state.positions)
    for _ in range(min(distances.shape)):
        player, tile = divmod(int(distances.argmin()), len(tiles))
        distances[player] = distances[:, tile] = np.inf
        across, down = offsets[player, tile]
        if across:
            actions[player] = Action.RIGHT if across > 0 else Action.LEFT
        elif down:
            actions[player] = Action.DOWN if down > 0 else Action.UP
        else:
            actions[player] = Action.HARVEST
    return list(actions)
