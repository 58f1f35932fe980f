"""The scripts that need no knowledge of a level."""

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import chance
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.state import State
from normpot.engines.grid.twin import ZAP, Twin
from normpot.residents.twins import walking

_WEAPONS = {ZAP: "fireZap", "interact": "interact"}  # Beams, with their controls.


def random(twin: Twin, state: State) -> jax.Array:
    draws = chance.draw(state.stream, state.frame, Purpose.RANDOM_POLICY, twin.num_players)
    return draws % len(twin.actions)


def noop(twin: Twin, state: State) -> jax.Array:
    return jnp.zeros(twin.num_players, jnp.int32)


def aggressive(twin: Twin, state: State) -> jax.Array:
    """Closes in on the nearest player, turns often, and fires at whoever is in its beam."""
    whim, action = walking.whims(twin, state)[5] % 10, twin.actions.action
    others = walking.where_they_are(twin, state, ~np.eye(twin.num_players, dtype=bool))
    actions = jnp.where(whim == 0, action(turn=1), walking.approach(twin, state, others))
    for beam in _WEAPONS.keys() & twin.beams.keys():
        hits = walking.in_beam(twin, beam, state.board, state.avatars).any(axis=1)
        return jnp.where(hits & (whim > 3), action(**{_WEAPONS[beam]: 1}), actions)
    return jnp.where(whim == 1, action(move=1), actions)  # Even into the other player.


SCRIPTS = {script.__name__: script for script in (random, noop, aggressive)}
