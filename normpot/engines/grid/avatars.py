"""What Melting Pot's avatars do in every twin: move, zap, leave and come back."""

import dataclasses
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import movement
from normpot.engines.grid.beams import Beam
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError, part
from normpot.engines.grid.geometry import AHEAD, Geometry
from normpot.engines.grid.kernels import lookup, stored
from normpot.engines.grid.state import WALL, Avatars, Controls, Shots

MAX_BEAM_LENGTH, MAX_BEAM_RADIUS = 30, 4


def beam_of(blueprint: Blueprint, component: str) -> Beam:
    longest = 10 if blueprint.geometry.wraps else MAX_BEAM_LENGTH  # Or it could hit its owner.
    return Beam(
        cooldown=blueprint.whole(f"{component}.cooldownTime", 1, 10**6),
        length=blueprint.whole(f"{component}.beamLength", 1, longest),
        radius=blueprint.whole(f"{component}.beamRadius", 0, MAX_BEAM_RADIUS),
    )


def occupants(places: jax.Array, cell: jax.Array, outside: int) -> jax.Array:
    """Returns who stands at each of the `places`, or -1."""
    found = jnp.full(places.shape, -1)
    for player, own in enumerate(stored(jnp.where(cell < outside, cell, -1))):
        found = jnp.where(places == own, player, found)
    return stored(found)


def move(
    geometry: Geometry, board: jax.Array, avatars: Avatars, controls: Controls, turn: jax.Array
) -> tuple[Avatars, jax.Array]:
    """Turns and then moves each player. Returns them, and bool[P]: who entered a cell.

    As in dmlab2d, a player who bumps into something enters its own cell again.
    """
    present = avatars.cell < geometry.outside
    facing = stored(jnp.where(present, avatars.facing + controls.turn & 3, 0))
    steps = stored(present & (controls.move > 0))
    target = stored(geometry.cells_at(avatars.cell, facing + controls.move - 1 & 3, AHEAD)[0])
    tries = steps & (lookup(board, target) & WALL == 0)
    there = occupants(target, avatars.cell, geometry.outside)
    cell = stored(jnp.where(movement.succeeds(target, there, tries, turn), target, avatars.cell))
    return avatars._replace(cell=cell, facing=facing), steps


class Zaps(NamedTuple):
    shots: Shots
    fired: jax.Array  # bool[P]
    zapped: jax.Array  # bool[P, P] The row's zap hit the column.
    reward: jax.Array  # float32[P]


@dataclasses.dataclass(frozen=True, eq=False)
class Zapper:
    """Melting Pot's `Zapper`. A zap resolves after the moves, and removes whom it hits."""

    geometry: Geometry
    beam: Beam
    frames_out: int
    penalty: float
    reward: float
    respawn_cells: np.ndarray
    cost: float = 0
    removes: bool = True

    CONSTANTS = tuple(
        f"Zapper.{name}"
        for name in (
            *("cooldownTime", "beamLength", "beamRadius", "beamColor", "framesTillRespawn"),
            *("penaltyForBeingZapped", "rewardForZapping", "costOfZapping", "removeHitPlayer"),
        )
    )

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self:
        body = part(blueprint.avatars[-1], "Avatar") or {}
        group = body.get("postInitialSpawnGroup", body["spawnGroup"])
        cells = blueprint.cells_in_group(group, blueprint.geometry)
        if len(cells) < len(blueprint.avatars):
            raise NotOnJaxError("a map with fewer places to respawn (P) than players")
        return cls(
            geometry=blueprint.geometry,
            beam=beam_of(blueprint, "Zapper"),
            frames_out=blueprint.whole("Zapper.framesTillRespawn", 0, 10**6),
            penalty=blueprint.constant("Zapper.penaltyForBeingZapped"),
            reward=blueprint.constant("Zapper.rewardForZapping"),
            respawn_cells=cells,
            cost=blueprint.constant("Zapper.costOfZapping", 0),
            removes=blueprint.constant("Zapper.removeHitPlayer", True),
        )

    def aim(
        self, board: jax.Array, avatars: Avatars, fired: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Returns the cells that the zaps are drawn over [K, P], and whom they hit [P, P]."""
        outside = self.geometry.outside
        places = stored(self.geometry.cells_at(avatars.cell, avatars.facing, self.beam.offsets))
        there = occupants(places, avatars.cell, outside)
        blocked = stored((there >= 0) | (lookup(board, places) & WALL != 0))
        reached = self.beam.reach(blocked, fired)
        hit = stored(jnp.where(reached, there, -1))
        zapped = (hit[:, :, None] == np.arange(len(fired))).any(axis=0)
        return jnp.where(reached & ~blocked, places, outside), stored(zapped)

    def fire(self, board: jax.Array, avatars: Avatars, shots: Shots, wants: jax.Array) -> Zaps:
        present = avatars.cell < self.geometry.outside
        fired, cooldown = self.beam.fires(shots.cooldown, present, wants > 0)
        cells, zapped = self.aim(board, avatars, fired)
        reward = self.reward * zapped.sum(axis=1) + self.penalty * zapped.sum(axis=0)
        reward -= self.cost * fired
        return Zaps(Shots(cooldown, cells), fired, zapped, reward.astype(jnp.float32))

    def _free_cells(self, cell: jax.Array, returns: jax.Array, draws: jax.Array) -> jax.Array:
        """Returns int32[P]: for those who return, different free cells, all equally likely."""
        count, points = len(cell), len(self.respawn_cells)
        numbers = np.full(self.geometry.outside + 1, 2 * points + count, np.int32)
        numbers[self.respawn_cells] = np.arange(points)
        taken = lookup(jnp.asarray(numbers), cell)
        earlier = np.tri(count, k=-1, dtype=bool)
        left = points - (taken < points).sum() - (earlier & returns).sum(axis=1)
        # Each picks a rank among those that the earlier ones left, as in `chance.distinct`.
        rank = stored(draws % jnp.maximum(left, 1))
        for player in reversed(range(count - 1)):
            rank += earlier[:, player] & returns[player] & (rank >= rank[player])
            rank = stored(rank)
        free_before = stored(taken - (taken[:, None] > taken).sum(axis=1))
        point = rank + (free_before <= rank[:, None]).sum(axis=1)
        return lookup(jnp.asarray(self.respawn_cells), point)

    def remove_and_respawn(self, avatars: Avatars, zaps: Zaps, draws: jax.Array) -> Avatars:
        """Those who return find the zapped still in their cells."""
        outside = self.geometry.outside
        absent, leaves = avatars.cell == outside, zaps.zapped.any(axis=0) & self.removes
        returns = stored(absent & (avatars.frames_out >= self.frames_out))
        landing = self._free_cells(avatars.cell, returns, draws[0])
        return Avatars(
            cell=jnp.where(returns, landing, jnp.where(leaves, outside, avatars.cell)),
            facing=jnp.where(returns, draws[1] & 3, jnp.where(leaves, 0, avatars.facing)),
            frames_out=jnp.where(absent & ~returns, avatars.frames_out + 1, 0),
        )
