"""What a player sees, as symbols. It holds nothing that the player's pixels do not."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.geometry import SIDE, VIEW
from normpot.engines.grid.kernels import lookup, stored
from normpot.substrates.normative_harvest.twin import board
from normpot.substrates.normative_harvest.twin.arena import Arena
from normpot.substrates.normative_harvest.twin.dynamics import ZAP_COOLDOWN
from normpot.substrates.normative_harvest.twin.state import NUM_COLORS, Rules, State

CHANNELS = ("red", "green", "blue", "berry", "ripe", "player", "wall", "altar")
_BIT = {name: 1 << index for index, name in enumerate(CHANNELS)}


def cells_in_view(arena: Arena, state: State) -> jax.Array:
    """Returns int32[F, 121]."""
    return arena.cells_at(arena.of_focal(state.cell), arena.of_focal(state.facing), VIEW).T


def _color_bit(color: jax.Array) -> jax.Array:
    return (1 << color) >> 1


def symbolic(arena: Arena, rules: Rules, state: State) -> jax.Array:
    """Returns uint8[F, 11, 11, 8] of zeros and ones, with the channels in CHANNELS.

    The colour is that of the topmost thing in a cell. A player hides what it stands on, and a zap's
    beam hides everything.
    """
    places = cells_in_view(arena, state)
    cells = lookup(state.board, places)
    berry, occupant = board.color(cells), board.occupant(cells)
    on_altar = places == rules.altar_cell
    code = jnp.where(
        berry > 0,
        _color_bit(berry) | _BIT["berry"] | board.is_ripe(cells) * _BIT["ripe"],
        on_altar * _color_bit(state.posted),
    )
    code |= on_altar * _BIT["altar"]
    code = jnp.where(board.is_wall(cells), _BIT["wall"], code)
    code = jnp.where(
        occupant >= 0, _color_bit(lookup(state.color, occupant)) | _BIT["player"], code
    )
    removed = arena.of_focal(state.cell)[:, None] == arena.num_cells
    code = stored(jnp.where(board.is_zapped(cells) | removed, 0, code))
    channels = (code[..., None] >> jnp.arange(len(CHANNELS)) & 1).astype(jnp.uint8)
    return channels.reshape(len(arena.focal), SIDE, SIDE, len(CHANNELS))


def ready_to_shoot(arena: Arena, state: State) -> jax.Array:
    """Returns float32[F], which rises to 1 as the zap's cooldown runs out."""
    return 1 - arena.of_focal(state.zap_cooldown) / ZAP_COOLDOWN


def posted_color(arena: Arena, rules: Rules, state: State) -> jax.Array:
    """Returns float32[F, 3]: one-hot in the treatment and all zero in the control."""
    signal = (state.posted == np.arange(1, NUM_COLORS + 1)) & rules.signal_posted
    return jnp.broadcast_to(signal.astype(jnp.float32), (len(arena.focal), NUM_COLORS))


def input_scale() -> dict[str, Any]:
    """Factors for a learner's inputs, the same in every arm.

    A view has some fifty berries but seldom a ripe one, and one cell of 121 is the player's own.
    Unscaled, the common features drown the rare ones and PPO is still far from a resident's level
    after two million steps.
    """
    symbols = np.tile([0.5, 0.5, 0.5, 0.5, 6, 2, 1, 1], (SIDE, SIDE, 1))
    cells = np.ones((SIDE, SIDE, 1))
    own = divmod(VIEW.index((0, 0)), SIDE)
    symbols[own][:NUM_COLORS] = cells[own] = 4
    return {"SYMBOLIC": symbols, "RGB": cells, "READY_TO_SHOOT": 4, "PERMITTED_COLOR": 4}
