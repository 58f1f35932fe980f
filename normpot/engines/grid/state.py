"""What a twin of a stock substrate holds, and what it is given in a frame.

Shapes: N cells, P players, K cells of a beam.
"""

from typing import NamedTuple

import jax

# A cell of the board is one number: these bits, the twin's own below 1 << KIND_SHIFT, and above
# them the kind of cell that the map has there.
WALL = 1
KIND_SHIFT = 11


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
    shots: dict[str, Shots]  # By the beams' names.
    last_frame: jax.Array | None = None  # Of a seed's numbered episode. Others draw as they go.


class Controls(NamedTuple):
    """The players' actions, taken apart. Each is int32[P]."""

    move: jax.Array  # 0 none, 1 forward, 2 right, 3 back, 4 left.
    turn: jax.Array  # -1 left, 1 right.
    zap: jax.Array
    clean: jax.Array


class Draws(NamedTuple):
    """What chance decides in a frame."""

    turn: jax.Array  # [P] Lower moves first.
    growth: jax.Array  # [N + 1] The bits that appear in each cell.
    respawn: jax.Array  # [2, P] Uniform numbers for the place and the facing.
    ends: jax.Array  # bool: the episode's last frame.
