"""Scripts for the levels in which players walk onto their food."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.state import Avatars, State
from normpot.engines.grid.twin import Twin
from normpot.residents.twins.walking import aim, approach
from normpot.substrates.clean_up import twin as clean_up
from normpot.substrates.coins import twin as coins
from normpot.substrates.commons_harvest import PLENTY
from normpot.substrates.commons_harvest import twin as commons
from normpot.substrates.externality_mushrooms import twin as mushrooms

_CLEANERS, _SHIFT = 0.4, 200  # The share of the players on duty, and the frames of a shift.


def take_the_nearest(twin: Twin, state: State) -> jax.Array:
    return approach(twin, state, state.board & twin.GROWN != 0)


def spare_scarce_apples(twin: commons.CommonsTwin, state: State) -> jax.Array:
    apples, plenty = state.board & commons.APPLE != 0, twin.neighbours(state.board) >= PLENTY
    return approach(twin, state, apples & plenty, apples & ~plenty)


def take_own_coins(twin: Twin, state: State) -> jax.Array:
    own, other = (state.board & colors[:, None] != 0 for colors in (coins.OWN, coins.OWN[::-1]))
    return approach(twin, state, own, other)


def _nearest_or_else(twin: Twin, state: State, wanted: int, otherwise: int) -> jax.Array:
    there = state.board & wanted != 0
    return approach(twin, state, jnp.where(there.any(), there, state.board & otherwise != 0))


def wait_for_apples(twin: Twin, state: State) -> jax.Array:
    return _nearest_or_else(twin, state, clean_up.APPLE, clean_up.SOIL)


def clean(twin: clean_up.CleanUpTwin, state: State) -> jax.Array:
    def reaches_dirt(players: Avatars) -> jax.Array:
        _, cleaned = twin.sweep(state.board, players, jnp.ones(twin.num_players, bool))
        return (cleaned < twin.geometry.outside).any(axis=0)

    fire = (state.shots[clean_up.CLEAN].cooldown == 0) * twin.actions.action(fireClean=1)
    walk = _nearest_or_else(twin, state, clean_up.DIRT, clean_up.RIVER)
    return aim(twin, state, reaches_dirt, fire, walk)


def clean_in_shifts(twin: clean_up.CleanUpTwin, state: State) -> jax.Array:
    count = twin.num_players
    on_duty = int(np.ceil(_CLEANERS * count))
    works = (np.arange(count) + state.frame // _SHIFT * on_duty) % count < on_duty
    return jnp.where(works, clean(twin, state), wait_for_apples(twin, state))


def _eat_only(kinds: int) -> Callable[[Twin, State], jax.Array]:
    def script(twin: Twin, state: State) -> jax.Array:
        others = mushrooms.MUSHROOM & ~kinds
        return approach(twin, state, state.board & kinds != 0, state.board & others != 0)

    return script


SCRIPTS: dict[str, dict[str, Callable[[Any, State], jax.Array]]] = {
    "commons_harvest": {"greedy": take_the_nearest, "cooperative": spare_scarce_apples},
    "coins": {"greedy": take_the_nearest, "cooperative": take_own_coins},
    "clean_up": {"greedy": wait_for_apples, "cooperative": clean_in_shifts, "cleaner": clean},
    "externality_mushrooms": {
        "greedy": _eat_only(mushrooms.RED),
        # Red ones take no time to digest, so a group that leaves them earns far less.
        "cooperative": _eat_only(mushrooms.RED | mushrooms.GREEN | mushrooms.BLUE),
    },
}
