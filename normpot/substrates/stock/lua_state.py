"""Turns what the probes read from Melting Pot into a twin's state."""

import functools
from collections.abc import Collection, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.state import Avatars, Shots, State
from normpot.engines.grid.twin import ZAP, Twin
from normpot.engines.grid.zapping import ZapperTwin
from normpot.engines.lab2d import probe
from normpot.engines.lab2d.builder import Level


class Reading(NamedTuple):
    state: State  # With the cells of a beam only if symbols depend on them.
    stood: jax.Array  # [P] Each player's cell before the zapped were removed and others came back.


@functools.lru_cache(maxsize=64)
def _beyond_the_board(twin: Twin, only: Collection[str] | None) -> Mapping[str, np.ndarray]:
    """Returns an array like each of those that the level's reader in Lua gives for the state."""
    cooling = (name for name, beam in twin.beams.items() if beam.cooldown and name != ZAP)
    own = {name: like for name, like in twin.own.items() if only is None or name in only}
    return own | {f"{name}_cooldown": twin.per_player() for name in cooling}


def from_reader(twin: Twin, level: Level, name: str, size: int) -> np.ndarray:
    """Returns the `size` numbers that the level's reader has under a name."""
    values = level.read(f"TWIN.{name}")
    return values if len(values) == size else values[twin.slots]


def pack(
    twin: Twin,
    level: Level,
    frame: int,
    opening: np.ndarray,
    was_present: np.ndarray,
    players: probe.Players,
    only: tuple[str, ...] | None = None,
) -> np.ndarray:
    """Returns one int32 array, since each array that enters JAX adds to the cost of a call.

    `opening` is the episode's stream and palette, and then its `Twin.kinds`. `only` names the parts
    of the twin's own state that are wanted; None is all.
    """
    parts = [np.array([frame]), was_present, *players[1:], level.read("STATE.BOARD"), opening]
    for name, like in _beyond_the_board(twin, only).items():
        values = from_reader(twin, level, name, like.size)
        parts.append(values.astype(np.float32).view(np.int32) if like.dtype.kind == "f" else values)
    return np.concatenate(parts, dtype=np.int32, casting="unsafe")


def read(twin: Twin, words: jax.Array, only: tuple[str, ...] | None = None) -> Reading:
    """Undoes `pack`."""
    count, outside, likes = (
        twin.num_players,
        twin.geometry.outside,
        _beyond_the_board(twin.original, only),
    )
    sizes = [1, count, count * (len(probe.Players._fields) - 1), outside, 2, 1, outside + 1]
    frame, was_present, columns, board, stream, palette, kinds, *rest = jnp.split(
        words, np.cumsum([*sizes, *(like.size for like in likes.values())])
    )
    own = {
        name: (one.view(like.dtype) if like.dtype.kind == "f" else one.astype(like.dtype)).reshape(
            like.shape
        )
        for (name, like), one in zip(likes.items(), rest, strict=False)
    }
    players = dict(zip(probe.Players._fields[1:], columns.reshape(-1, count), strict=True))
    cell, present = players["y"] * twin.geometry.width + players["x"], players["present"] > 0
    board, stood = jnp.append(board, 0) + kinds, jnp.where(was_present > 0, cell, outside)
    cooldowns = own | players
    shots = {
        name: twin.no_shots(name, cooldowns.get(f"{name}_cooldown", 0 * cell))
        for name in twin.beams
    }
    if isinstance(twin, ZapperTwin):
        aiming = Avatars(stood, players["facing"], players["frames_out"])
        drawn, _ = twin.zapper.aim(board, aiming, players["zap_fired"] > 0)
        shots[ZAP] = Shots(shots[ZAP].cooldown, drawn)
    state = State(
        frame=frame[0],
        stream=stream.view(jnp.uint32),
        palette=palette[0],
        board=board,
        avatars=Avatars(
            cell=jnp.where(present, cell, outside),
            facing=jnp.where(present, players["facing"], 0),
            frames_out=players["frames_out"],
        ),
        shots=shots,
        own={name: own[name] for name in twin.own if name in own},
    )
    return Reading(state, stood)
