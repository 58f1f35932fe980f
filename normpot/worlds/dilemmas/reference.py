"""The symbolic view and the census, written a second time in plain NumPy.

On Lua both come from the twin's own code, so comparing the engines could not show a fault in it.
The board that they start from is Melting Pot's. Shapes: T frames, P players, N cells.
"""

from collections.abc import Iterator

import numpy as np

from normpot.core.environment import Trace
from normpot.engines.grid.state import WALL
from normpot.engines.grid.twin import Twin
from normpot.substrates.allelopathic_harvest import twin as berries
from normpot.substrates.clean_up import twin as clean_up
from normpot.substrates.coins import twin as coins
from normpot.substrates.commons_harvest import twin as commons
from normpot.substrates.coop_mining import twin as mining
from normpot.substrates.externality_mushrooms import twin as mushrooms
from normpot.substrates.gift_refinements import twin as gifts
from normpot.substrates.territory import twin as territory
from normpot.substrates.the_matrix import twin as matrix

# The levels in which a channel is the bit of the same name.
_BY_NAME = {
    "clean_up": clean_up,
    "coop_mining": mining,
    "externality_mushrooms": mushrooms,
    "gift_refinements": gifts,
}


def _layers(twin: Twin, lua: Trace, player: int) -> dict[str, np.ndarray]:
    """Returns bool[T, N + 1] for each channel."""
    board, level = lua["board"], twin.blueprint.settings["levelName"]

    def has(bit: int) -> np.ndarray:
        return np.asarray(board & bit != 0)

    def at(chosen: np.ndarray | bool, cells: str = "cell") -> np.ndarray:
        found = np.zeros(board.shape, bool)
        found[np.arange(len(board))[:, None], np.where(chosen, lua[cells], -1)] = True
        return found

    found = {"player": at(True), "wall": has(WALL)}
    found |= {"marked": at(lua["mark"] == 2, "mark_cell")} if "mark" in lua else {}
    if level in _BY_NAME:
        names = set(twin.channels) - set(found)
        return found | {name: has(getattr(_BY_NAME[level], name.upper())) for name in names}
    if level == "commons_harvest":
        return found | {"apple": has(commons.APPLE), "grass": has(commons.SOIL) & ~has(commons.DRY)}
    if level == "coins":
        return found | {
            "own coin": has(coins.OWN[player]),
            "other's coin": has(coins.OWN[1 - player]),
        }
    if isinstance(twin, matrix.MatrixTwin):
        found |= {} if twin.rows is None else {"row player": at(twin.rows)}
        there = {f"resource {k}": has(4 << k) & has(matrix.THERE) for k in range(3)}
        return found | there | {"ready": at(lua["cap"] == 1), "playing": at(lua["cap"] > 1)}
    if level == "territory":
        stands, owner = has(territory.RESOURCE), board // 4 % 16
        return found | {
            "resource": stands,
            "own": stands & (owner == player + 1),
            "other's": stands & ~np.isin(owner, (0, player + 1)),
            "paying": has(15 * 64),
            "damaged": has(territory.DAMAGED),
        }
    for name, bit in zip(("red", "green", "blue"), berries.COLORS, strict=True):
        found |= {name: has(bit), f"{name} player": at(lua["color"] == bit)}
    return found | {"ripe": has(berries.RIPE)}


def _views(twin: Twin, lua: Trace, player: int) -> Iterator[np.ndarray]:
    (width, height, wraps), (left, right, forward, backward, _) = twin.geometry, twin.view
    layers, reach = _layers(twin, lua, player), max(left, right, forward, backward)
    cells = np.stack([layers[name] for name in twin.channels], axis=-1)
    cells[np.arange(len(cells))[:, None], lua["hidden"]] = False
    margins = (0, 0), (reach, reach), (reach, reach), (0, 0)
    maps = cells[:, :-1].reshape(len(cells), height, width, -1)
    maps = np.pad(maps, margins, "wrap") if wraps else np.pad(maps, margins)
    window = np.s_[reach - forward : reach + backward + 1, reach - left : reach + right + 1]
    for whole, cell, facing in zip(
        maps, lua["cell"][:, player], lua["facing"][:, player], strict=True
    ):
        row, column = divmod(cell % (width * height), width)
        around = whole[row : row + 2 * reach + 1, column : column + 2 * reach + 1]
        yield np.rot90(around, facing)[window] & (cell < width * height)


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
    `stood` on [T, P], its `State.own`, and the `hidden` cells [T, any].
    """
    views = [list(_views(twin, lua, player)) for player in range(twin.num_players)]
    expected = _board_facts(twin, lua) | {"SYMBOLIC": np.array(views).swapaxes(0, 1)}
    return {
        name: int(
            (abs(chunk[name] - np.float32(values)) > 1e-6)
            .reshape(len(values), -1)
            .any(axis=1)
            .sum()
        )
        for name, values in expected.items()
    }
