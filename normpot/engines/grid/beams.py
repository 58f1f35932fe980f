"""Where beams go, by dmlab2d's geometry."""

import dataclasses
import functools
from collections.abc import Sequence

import jax
import jax.numpy as jnp
import numpy as np
from jax.typing import ArrayLike

from normpot.engines.grid.geometry import Offsets
from normpot.engines.grid.kernels import lookup, set_at, stored
from normpot.engines.grid.movement import in_turn, of_one


def rays(length: int, radius: int) -> tuple[Offsets, ...]:
    """Returns the ray ahead, then those at the left and the right, from the inside out.

    The rays at the sides start level with the player, and each is a cell shorter than the last.
    """
    sides = (
        tuple((side * out, ahead) for ahead in range(length - out + 1))
        for side in (-1, 1)
        for out in range(1, min(radius, length) + 1)
    )
    return (tuple((0, ahead + 1) for ahead in range(length)), *sides)


def first(values: Sequence[ArrayLike], stops: Sequence[jax.Array], otherwise: int) -> jax.Array:
    """Returns the value at a ray's first stop."""
    found: jax.Array = jnp.int32(otherwise)
    for value, stop in zip(reversed(values), reversed(stops), strict=True):
        found = jnp.where(stop, value, found)
    return found


@functools.partial(
    jax.tree_util.register_dataclass,
    data_fields=["cooldown"],
    meta_fields=["length", "radius", "color"],
)
@dataclasses.dataclass(frozen=True)
class Beam:
    cooldown: int
    length: int
    radius: int
    color: tuple[int, ...] = (0, 0, 0)

    @property
    def is_opaque(self) -> bool:
        return self.color[3:] in ((), (255,))

    @functools.cached_property
    def offsets(self) -> Offsets:
        return sum(rays(self.length, self.radius), ())

    def fires(
        self, cooldown: jax.Array, present: jax.Array, wants: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Returns who fires, and the next cooldowns. A removed player's does not run down."""
        fired = stored(present & wants & (cooldown == 0))
        return fired, jnp.where(fired, self.cooldown, jnp.maximum(cooldown - present, 0))

    def fires_at_once(self, cooldown: jax.Array, wants: jax.Array) -> tuple[jax.Array, jax.Array]:
        """The same for a beam that can fire in the frame in which its cooldown runs out."""
        left = jnp.maximum(cooldown - 1, 0)
        fired = stored(wants & (left == 0))
        return fired, jnp.where(fired, self.cooldown, left)

    def reach(self, blocked: jax.Array, fired: jax.Array) -> jax.Array:
        """Returns bool[K, P]: which of the `offsets` each beam gets to, given what would stop it.

        A ray gets to the cell that stops it. If that is its first, the rays outside it stop too.
        """
        right, ahead = np.array(self.offsets).T
        same_ray = (right[:, None] == right) & (ahead[:, None] < ahead)
        outside_it = (right[:, None] * right > right[:, None] ** 2) & (ahead[:, None] == 0)
        shields = (same_ray | outside_it)[:, :, None]
        return stored(fired & ~(stored(blocked)[:, None] & shields).any(axis=0))

    def wear_down(
        self,
        places: jax.Array,
        solid: jax.Array,
        breakable: jax.Array,
        fired: jax.Array,
        turn: jax.Array,
        damage: jax.Array,
        health: int,
    ) -> tuple[jax.Array, jax.Array, jax.Array]:
        """Fires the beams in turn at objects that stop each hit but the one that breaks them.

        The first three are [K, P]. `damage` [N + 1] counts each object's hits, and is 0 again when
        it reaches `health`. Returns what each beam reaches and what it breaks, and the damage.
        """
        unhindered = self.reach(solid | breakable, fired)
        hits = stored(jnp.where(breakable, places, -1))
        walls = stored(solid.astype(jnp.int32))

        def fire(so_far: tuple[jax.Array, ...], who: jax.Array) -> tuple[jax.Array, ...]:
            reached, broke, damage = so_far
            cells, stops = stored(of_one(who, hits)), of_one(who, walls) > 0
            worn = lookup(damage, cells) + 1
            gets_to = self.reach((stops | (cells >= 0) & (worn < health))[:, None], who.any())
            hit = gets_to[:, 0] & (cells >= 0)
            damage = set_at(damage, jnp.where(hit, cells, len(damage)), worn * (worn < health))
            breaks = (hit & (worn >= health))[:, None]
            return jnp.where(who, gets_to, reached), broke | who & breaks, damage

        first = unhindered, jnp.zeros_like(solid), damage
        reached, broke, damage = in_turn((unhindered & breakable).any(axis=0), turn, fire, first)
        return reached, broke, damage
