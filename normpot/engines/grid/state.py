"""What a twin of a stock substrate holds, and what it is given in a frame.

Shapes: N cells, P players, K cells of a beam.
"""

from collections.abc import Mapping
from typing import NamedTuple

import jax

# A cell of the board is one number: these bits, the twin's own below 1 << KIND_SHIFT, and above
# them the kind of cell that the map has there. It decides how the cell looks.
WALL = 1
KIND_SHIFT = 11

Arrays = Mapping[str, jax.Array]
# The players' actions under Melting Pot's names, each int32[P]. `move` is 0 for none, 1 forward,
# 2 right, 3 back and 4 left, and `turn` is -1 for left and 1 for right.
Controls = Arrays


class Avatars(NamedTuple):
    cell: jax.Array  # [P] N while it is removed.
    facing: jax.Array  # [P] 0 while it is removed.
    frames_out: jax.Array  # [P] Since it was removed.


class Shots(NamedTuple):
    """One kind of beam."""

    cooldown: jax.Array  # [P]
    cells: jax.Array  # [K, P] Those that it was drawn over in the last frame; N for none.


class State(NamedTuple):
    frame: jax.Array
    stream: jax.Array  # uint32[2] Names the episode's draws.
    palette: jax.Array  # Which of the level's sets of colours it has.
    board: jax.Array  # [N + 1] The last cell is the outside.
    avatars: Avatars
    shots: Mapping[str, Shots]  # By the beams' names.
    last_frame: jax.Array | None = None  # Of a seed's numbered episode. Others draw as they go.
    own: Arrays = {}  # The level's own, such as inventories. Its Lua reader has the same names.
