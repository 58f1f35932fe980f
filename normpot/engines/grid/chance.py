"""Random numbers from a hash of (episode, frame, purpose, index).

Every cell needs a draw in every frame, and JAX's own generator would cost more than the rest of
the world together.
"""

import enum
from collections.abc import Callable

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.endings import GOLDEN, mixed
from normpot.engines.grid.kernels import stored

RANGE = 1 << 30


class Purpose(enum.IntEnum):
    SPAWN = 1
    OPENING = 2
    TURN_ORDER = 3
    RIPENING = 4
    GREYING = 5
    RULE = 6
    PARDON = 7
    WHIM = 8
    RANDOM_POLICY = 9
    CHOICE = 10
    LAYOUT = 11
    RESPAWN = 12
    ENDING = 13
    SCENE = 14


def stream(key: jax.Array) -> jax.Array:
    """Returns uint32[2], which names an episode's draws, from a JAX key."""
    return jax.random.bits(key, (2,), jnp.uint32)


def bits(stream: jax.Array, frame: jax.Array, purpose: Purpose, count: int) -> jax.Array:
    """Returns uint32[count]."""
    moment = frame.astype(jnp.uint32) * jnp.uint32(16) + jnp.uint32(purpose)
    salt = stored(mixed(mixed(stream[0] + moment * GOLDEN) ^ stream[1]))
    return jnp.asarray(mixed(salt + jnp.arange(count, dtype=jnp.uint32) * GOLDEN))


def draw(stream: jax.Array, frame: jax.Array, purpose: Purpose, count: int) -> jax.Array:
    """Returns int32[count], uniform below RANGE."""
    return (bits(stream, frame, purpose, count) >> 2).astype(jnp.int32)


def threshold(probability: jax.Array) -> jax.Array:
    """A draw is below this with the given probability."""
    return jnp.round(probability * RANGE).astype(jnp.int32)


def fixed_threshold(probability: float) -> int:
    """The same for a constant."""
    return round(min(max(probability, 0), 1) * RANGE)


def distinct(draws: jax.Array, population: jax.Array | int) -> jax.Array:
    """Turns K draws into K different numbers below `population`, in uniformly random order.

    The k-th picks among the population - k that are left (a Lehmer code), so nothing is sorted.
    """
    count = len(draws)
    places = jnp.arange(count)

    def make_room(step: int, picks: jax.Array) -> jax.Array:
        place = count - 1 - step
        return picks + ((places > place) & (picks >= picks[place]))

    picks: jax.Array = jax.lax.fori_loop(0, count, make_room, draws % (population - places))
    return picks


def picker(allowed: jax.Array) -> Callable[[jax.Array], jax.Array]:
    """Returns a function from draws to places, each uniform among those that are `allowed`.

    It counts in words of 32 places, since a running sum over all of them is slow.
    """
    bits = jnp.pad(allowed, (0, -len(allowed) % 32)).reshape(-1, 32).astype(jnp.uint32)
    words = stored((bits << np.arange(32, dtype=np.uint32)).sum(axis=1))
    counts = jax.lax.population_count(words).astype(jnp.int32)
    ends = stored((np.tri(len(words), dtype=bool) * counts).sum(axis=1))
    up_to = (2 ** np.arange(1, 33) - 1).astype(np.uint32)

    def pick(draws: jax.Array) -> jax.Array:
        rank = stored(draws % jnp.maximum(ends[-1], 1))[:, None]
        place = stored((ends <= rank).sum(axis=1))
        word = stored(((np.arange(len(words)) == place[:, None]) * words).sum(axis=1))
        rank = stored(rank - (counts * (ends <= rank)).sum(axis=1, keepdims=True))
        within = jax.lax.population_count(word[:, None] & up_to).astype(jnp.int32) <= rank
        return jnp.where(ends[-1] > 0, 32 * place + within.sum(axis=1), -1)

    return pick
