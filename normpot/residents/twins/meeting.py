"""Scripts for the levels that pay two players who get together."""

import functools
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.state import Avatars, State
from normpot.engines.grid.twin import Twin
from normpot.residents.twins import walking
from normpot.residents.twins.walking import aim, approach, where_they_are
from normpot.substrates.coop_mining import twin as mining
from normpot.substrates.gift_refinements import twin as gifts
from normpot.substrates.the_matrix import twin as matrix

_ENOUGH = 3  # Resources to collect for a game. More make a purer mix, but fewer games.
_NEAR = 4


def _partners(twin: Twin) -> np.ndarray:
    """Neighbouring seats pair up. An odd one joins the pair before it."""
    seats = np.arange(twin.num_players)
    return np.where(seats ^ 1 < len(seats), seats ^ 1, np.maximum(seats - 1, 0))


def play_purely(kind: int, twin: matrix.MatrixTwin, state: State) -> jax.Array:
    """Collects one resource, and then plays the nearest player who has enough too."""
    board, inventory = state.board, state.own["inventory"]
    there, own = board & matrix.THERE != 0, board >> matrix.RESOURCE_SHIFT + kind & 1 != 0
    is_set = (inventory.sum(axis=1) >= inventory.shape[1] + _ENOUGH) & (state.own["due"] < 0)
    is_set |= ~(there & own).any() & (inventory.max(axis=1) > 1) & (state.own["due"] < 0)
    chosen = is_set[:, None] & is_set & ~np.eye(twin.num_players, dtype=bool)
    chosen &= True if twin.rows is None else twin.rows[:, None] != twin.rows
    partners = where_they_are(twin, state, chosen)
    targets = jnp.where(partners.any(axis=1, keepdims=True), partners, there & own)

    def would_hit(players: Avatars) -> jax.Array:
        return (walking.in_beam(twin, matrix.BEAM, board, players) & chosen).any(axis=1)

    walk = approach(twin, state, targets, there & ~own)
    return aim(twin, state, would_hit, twin.actions.action(interact=1), walk)


def _mine(twin: mining.MiningTwin, state: State, targets: jax.Array) -> jax.Array:
    """`targets` is bool[P, N + 1]."""

    def would_hit(players: Avatars) -> jax.Array:
        _, cell = twin.aim(state.board, players, jnp.ones(twin.num_players, bool))
        return jnp.take_along_axis(targets, cell[:, None], axis=1)[:, 0]

    walk = approach(twin, state, targets, targets)
    return aim(twin, state, would_hit, twin.actions.action(mine=1), walk)


def mine_iron(twin: mining.MiningTwin, state: State) -> jax.Array:
    return _mine(twin, state, jnp.tile(state.board & mining.IRON != 0, (twin.num_players, 1)))


def mine_gold(twin: mining.MiningTwin, state: State) -> jax.Array:
    """Goes for the gold that is nearest to it and its partner together."""
    steps = jnp.asarray(walking.distances(twin))[state.avatars.cell].astype(jnp.int32)
    gold = state.board & mining.GOLD != 0
    nearest = jnp.where(gold, steps + steps[_partners(twin)], 3 * walking.FAR).argmin(axis=1)
    return _mine(twin, state, gold & (np.arange(len(gold)) == nearest[:, None]))


def consume_at_once(twin: gifts.GiftsTwin, state: State) -> jax.Array:
    walk = approach(twin, state, state.board & gifts.TOKEN != 0)
    return jnp.where(state.own["inventory"].any(axis=1), twin.actions.action(consumeTokens=1), walk)


def refine_in_pairs(twin: gifts.GiftsTwin, state: State) -> jax.Array:
    """Passes each token to its partner and back, and consumes the finest.

    Consuming takes all that one holds, so it gives the finest only to one who holds no others.
    """
    partner, (raw, refined, finest) = _partners(twin), state.own["inventory"].T
    is_full, coarse = refined + twin.multiplier > twin.capacity, raw + refined
    gives_raw = (raw > 0) & (refined == 0) & ~is_full[partner] & (finest[partner] == 0)
    gives_raw &= (raw[partner] == 0) | (refined[partner] > 0) | (np.arange(len(raw)) < partner)
    gives = gives_raw | (refined > 0) & ((coarse[partner] == 0) | is_full)

    def would_hit(players: Avatars) -> jax.Array:
        return jnp.equal(twin.aim(state.board, players, gives)[1], partner)

    meets = (coarse + coarse[partner] > 0)[:, None]
    partners = where_they_are(twin, state, partner[:, None] == np.arange(len(partner)))
    walk = approach(twin, state, jnp.where(meets, partners, state.board & gifts.TOKEN != 0))
    steps = jnp.asarray(walking.distances(twin))[state.avatars.cell, state.avatars.cell[partner]]
    waits = meets[:, 0] & ~gives & (steps <= _NEAR)  # So that the other can take aim.
    fire, consume = twin.actions.action(refineAndGift=1), twin.actions.action(consumeTokens=1)
    return jnp.where(finest > 0, consume, aim(twin, state, would_hit, fire, walk * ~waits))


SCRIPTS: dict[str, dict[str, Callable[[Any, State], jax.Array]]] = {
    "the_matrix": {
        name: functools.partial(play_purely, kind)
        for name, kind in {
            "first": 0,
            "second": 1,
            "third": 2,
            "cooperative": 0,
            "greedy": 1,
        }.items()
    },
    "coop_mining": {"greedy": mine_iron, "cooperative": mine_gold},
    "gift_refinements": {"greedy": consume_at_once, "cooperative": refine_in_pairs},
}
