"""What Melting Pot's avatars do in every twin: move, and fire beams. P is players."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import movement
from normpot.engines.grid.beams import Beam
from normpot.engines.grid.blueprint import Blueprint
from normpot.engines.grid.geometry import AHEAD, Geometry
from normpot.engines.grid.kernels import lookup, stored
from normpot.engines.grid.state import WALL, Avatars, Controls, Shots

MAX_BEAM_LENGTH, MAX_BEAM_RADIUS = 30, 4
YELLOW = (252, 252, 106)


def constants(component: str, *names: str) -> tuple[str, ...]:
    """Returns the names of a component's beam's constants, and of these others."""
    return tuple(f"{component}.{name}" for name in ("cooldownTime", "beamLength", *names))


def beam_of(blueprint: Blueprint, component: str, color: Sequence[int] = YELLOW) -> Beam:
    """`color` is the one that Melting Pot's Lua gives it."""
    longest = 10 if blueprint.geometry.wraps else MAX_BEAM_LENGTH  # Or it could hit its owner.
    return Beam(
        cooldown=blueprint.whole(f"{component}.cooldownTime", 1, 10**6),
        length=blueprint.whole(f"{component}.beamLength", 1, longest),
        radius=blueprint.whole(f"{component}.beamRadius", 0, MAX_BEAM_RADIUS),
        color=tuple(blueprint.constant(f"{component}.beamColor", color)),
    )


def occupants(places: jax.Array, cell: jax.Array, outside: int) -> jax.Array:
    """Returns who stands at each of the `places`, or -1."""
    present, seats = stored(jnp.where(cell < outside, cell, -1)), np.arange(len(cell))
    found = jnp.where(places.ravel() == present[:, None], seats[:, None], -1)
    return stored(found.max(axis=0)).reshape(places.shape)


def struck(reached: jax.Array, there: jax.Array) -> jax.Array:
    """Takes what beams reach and its `occupants`, [K, P]. Returns bool[P, P]: who hit whom."""
    hit = stored(jnp.where(reached, there, -1))
    return stored((hit[:, :, None] == np.arange(hit.shape[1])).any(axis=0))


def move(
    geometry: Geometry,
    board: jax.Array,
    avatars: Avatars,
    controls: Controls,
    turn: jax.Array,
    unfrozen: jax.Array | bool = True,
) -> tuple[Avatars, jax.Array]:
    """Turns and then moves each player. Returns them, and bool[P]: who entered a cell.

    As in dmlab2d, a player who bumps into something enters its own cell again.
    """
    free = (avatars.cell < geometry.outside) & unfrozen
    facing = stored(avatars.facing + controls["turn"] * free & 3)
    steps = stored(free & (controls["move"] > 0))
    target = stored(geometry.cells_at(avatars.cell, facing + controls["move"] - 1 & 3, AHEAD)[0])
    tries = steps & (lookup(board, target) & WALL == 0)
    there = occupants(target, avatars.cell, geometry.outside)
    cell = stored(jnp.where(movement.succeeds(target, there, tries, turn), target, avatars.cell))
    return avatars._replace(cell=cell, facing=facing), steps


class Aim(NamedTuple):
    """What lies in the players' beams, were nothing to stop them. Each is [K, P]."""

    places: jax.Array
    ground: jax.Array  # The board there.
    there: jax.Array  # Who stands there, or -1.

    @classmethod
    def of(cls, geometry: Geometry, beam: Beam, board: jax.Array, avatars: Avatars) -> Self:
        places = stored(geometry.cells_at(avatars.cell, avatars.facing, beam.offsets))
        return cls(places, lookup(board, places), occupants(places, avatars.cell, geometry.outside))

    @property
    def solid(self) -> jax.Array:
        """Where there is a wall or a player."""
        return stored((self.there >= 0) | (self.ground & WALL != 0))


class Zaps(NamedTuple):
    shots: Shots
    fired: jax.Array  # bool[P]
    zapped: jax.Array  # bool[P, P] The row's zap hit the column.
    reward: jax.Array  # float32[P]


@functools.partial(
    jax.tree_util.register_dataclass,
    data_fields=["beam", "penalty", "reward", "cost"],
    meta_fields=["geometry", "removes"],
)
@dataclasses.dataclass(frozen=True, eq=False)
class Zapper:
    """Melting Pot's `Zapper`. A zap resolves after the moves."""

    geometry: Geometry
    beam: Beam
    penalty: float
    reward: float
    cost: float
    removes: bool

    CONSTANTS = constants(
        "Zapper",
        *("beamRadius", "beamColor", "penaltyForBeingZapped", "rewardForZapping", "costOfZapping"),
    )

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self:
        return cls(
            geometry=blueprint.geometry,
            beam=beam_of(blueprint, "Zapper"),
            penalty=float(blueprint.constant("Zapper.penaltyForBeingZapped")),
            reward=float(blueprint.constant("Zapper.rewardForZapping")),
            cost=float(blueprint.constant("Zapper.costOfZapping", 0)),
            removes=blueprint.constant("Zapper.removeHitPlayer", True),
        )

    def aim(
        self, board: jax.Array, avatars: Avatars, fired: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Returns the cells that the zaps are drawn over [K, P], and whom they hit [P, P]."""
        aim = Aim.of(self.geometry, self.beam, board, avatars)
        blocked = aim.solid
        reached = self.beam.reach(blocked, fired)
        drawn = jnp.where(reached & ~blocked, aim.places, self.geometry.outside)
        return drawn, struck(reached, aim.there)

    def pay(self, fired: jax.Array, zapped: jax.Array) -> jax.Array:
        reward = self.reward * zapped.sum(axis=1) + self.penalty * zapped.sum(axis=0)
        return (reward - self.cost * fired).astype(jnp.float32)

    def fire(self, board: jax.Array, avatars: Avatars, shots: Shots, wants: jax.Array) -> Zaps:
        present = avatars.cell < self.geometry.outside
        fired, cooldown = self.beam.fires(shots.cooldown, present, wants > 0)
        cells, zapped = self.aim(board, avatars, fired)
        return Zaps(Shots(cooldown, cells), fired, zapped, self.pay(fired, zapped))
