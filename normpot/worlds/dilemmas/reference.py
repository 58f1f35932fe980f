"""The symbolic view and the census, written a second time in plain NumPy.

On Lua both come from the twin's own code, so comparing the engines could not show a fault in it.
The board that they start from is Melting Pot's. Shapes: T frames, P players, N cells.
"""

from collections.abc import Iterator

import numpy as np

from normpot.core.environment import Trace
from normpot.engines.grid.state import WALL
from normpot.engines.grid.twin import Twin
from normpot.substrates.clean_up import twin as clean_up
from normpot.substrates.coins import twin as coins
from normpot.substrates.commons_harvest import twin as commons

_REACH = 9  # A player sees 9 cells ahead, 1 behind and 5 to each side.


def _layers(twin: Twin, board: np.ndarray, player: int) -> dict[str, np.ndarray]:
    def has(bit: int) -> np.ndarray:
        return np.asarray(board & bit != 0)

    if isinstance(twin, commons.CommonsTwin):
        return {"apple": has(commons.APPLE), "grass": has(commons.SOIL) & ~has(commons.DRY)}
    if isinstance(twin, clean_up.CleanUpTwin):
        names = "apple", "dirt", "water", "grass"
        return {name: has(getattr(clean_up, name.upper())) for name in names}
    own, other = (coins.FIRST, coins.SECOND) if player == 0 else (coins.SECOND, coins.FIRST)
    return {"own coin": has(own), "other's coin": has(other)}


def _views(twin: Twin, lua: Trace, player: int) -> Iterator[np.ndarray]:
    (width, height, wraps), board = twin.geometry, lua["board"]
    frames, occupied = np.arange(len(board))[:, None], np.zeros(board.shape, bool)
    occupied[frames, lua["cell"]] = True
    layers = _layers(twin, board, player) | {"player": occupied, "wall": board & WALL != 0}
    cells = np.stack([layers[name] for name in twin.CHANNELS], axis=-1)
    cells[frames, lua["beam"]] = False
    margins = (0, 0), (_REACH, _REACH), (_REACH, _REACH), (0, 0)
    maps = cells[:, :-1].reshape(len(board), height, width, -1)
    maps = np.pad(maps, margins, "wrap") if wraps else np.pad(maps, margins)
    for whole, cell, facing in zip(
        maps, lua["cell"][:, player], lua["facing"][:, player], strict=True
    ):
        row, column = divmod(cell % (width * height), width)
        around = whole[row : row + 2 * _REACH + 1, column : column + 2 * _REACH + 1]
        yield np.rot90(around, facing)[:11, 4:15] & (cell < width * height)


def _board_facts(twin: Twin, lua: Trace) -> Trace:
    (width, height, wraps), board = twin.geometry, lua["board"][:, :-1]
    if isinstance(twin, clean_up.CleanUpTwin):
        dirty, river = ((board & bit != 0).sum(axis=1) for bit in (clean_up.DIRT, clean_up.RIVER))
        return {"dirt": dirty / river}
    if not isinstance(twin, commons.CommonsTwin):
        return {}
    apples, cells, stood = board & commons.APPLE != 0, np.arange(width * height), lua["stood"]
    down, across = (
        abs(a - b[..., None])
        for a, b in zip(*(divmod(one, width) for one in (cells, stood)), strict=True)
    )
    if wraps:
        down, across = np.minimum(down, height - down), np.minimum(across, width - across)
    squared = down**2 + across**2
    near = (apples[:, None] & (squared > 0) & (squared <= twin.radius**2)).sum(axis=2)
    return {"apples": apples.sum(axis=1), "apples_near": near * (stood < len(cells))}


def differences(twin: Twin, lua: Trace, chunk: Trace) -> dict[str, int]:
    """Returns the number of frames in which each part of a recorded `chunk` is wrong.

    `lua` has Melting Pot's `board` [T, N + 1], each player's `cell`, `facing` and the cell that it
    `stood` on [T, P], and the cells under a zap's `beam` [T, any].
    """
    views = [list(_views(twin, lua, player)) for player in range(twin.num_players)]
    expected = _board_facts(twin, lua) | {"SYMBOLIC": np.array(views).swapaxes(0, 1)}
    return {
        name: int((abs(chunk[name] - values) > 1e-6).reshape(len(values), -1).any(axis=1).sum())
        for name, values in expected.items()
    }
