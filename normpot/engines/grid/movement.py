"""Acts that dmlab2d resolves one player after another."""

from collections.abc import Callable
from typing import Any, TypeVar

import jax
import jax.numpy as jnp

from normpot.engines.grid.kernels import lookup, most, stored

T = TypeVar("T")


def turn_order(draws: jax.Array) -> jax.Array:
    """Returns int32[..., P], all different: the draws with the player's index in the low 8 bits."""
    return draws & ~0xFF | jnp.arange(draws.shape[-1])


def first_to_claim(cell: jax.Array, claims: jax.Array, turn: jax.Array) -> jax.Array:
    """Returns bool[P]: of the players who claim a cell, the one whose turn comes first."""
    rival = stored(jnp.where(claims, cell, -1))
    beaten = ((rival[:, None] == rival) & (turn[:, None] < turn)).any(axis=0)
    return (rival >= 0) & ~stored(beaten)


def succeeds(
    target: jax.Array, occupant: jax.Array, tries: jax.Array, turn: jax.Array
) -> jax.Array:
    """Returns bool[P]: who finds the target cell free when their turn comes.

    `occupant` is who stands at the target, or -1. Nobody `tries` to enter a wall. A player can
    enter an occupied cell only after its occupant's turn, and only if that occupant did leave. Such
    dependencies form chains in order of turn, which are followed by doubling.
    """
    count = len(turn)
    vacant = occupant < 0
    in_time = vacant | (lookup(turn, occupant) < turn)
    is_first = first_to_claim(target, tries & in_time, turn)
    moves, stays = count, count + 1
    fate = stored(jnp.where(is_first, jnp.where(vacant, moves, occupant), stays))
    for _ in range((count - 1).bit_length()):
        fate = jnp.where(fate < count, lookup(fate, fate), fate)
    return fate == moves


def in_turn(acts: jax.Array, turn: jax.Array, act: Callable[[Any, jax.Array], T], state: Any) -> T:
    """Calls `act(state, who)` for each player who `acts`, in order of `turn`.

    `who` is bool[P]. In a batch it is true for nobody once a world has no more who act.
    """
    key = stored(jnp.where(acts, turn, 2**31 - 1))
    rank = stored(jnp.where(key < 2**31 - 1, (key[:, None] < key).sum(axis=0), -1))
    done: T = jax.lax.fori_loop(
        0, most(rank.max() + 1), lambda place, own: act(own, rank == place), state
    )
    return done


def of_one(who: jax.Array, values: jax.Array, otherwise: int = -1) -> jax.Array:
    """Returns that player's entry along the last axis. No value may be below `otherwise`."""
    return jnp.where(who, values, otherwise).max(axis=-1)
