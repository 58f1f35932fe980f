"""Where players start, and where they come back. Shapes: N cells, P players."""

import dataclasses
from typing import Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import chance
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError, part
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.geometry import Geometry
from normpot.engines.grid.kernels import lookup, stored
from normpot.engines.grid.state import Avatars


class Layouts:
    """The first boards that a level can have, and its players' first cells.

    Args:
      blueprints: the level with each map that Python can draw for it. They are equally likely.
      boards: for each of those, int32[A, N + 1]: a cell as each of its alternatives has it.
    """

    def __init__(
        self, geometry: Geometry, blueprints: list[Blueprint], boards: list[np.ndarray]
    ) -> None:
        self.boards = np.stack(boards)
        self._choices = np.stack([one.choices(geometry) for one in blueprints])
        bodies = [part(avatar, "Avatar") or {} for avatar in blueprints[0].avatars]
        groups = np.array([body["spawnGroup"] for body in bodies])
        self._count, self._groups = len(bodies), []
        for group in dict.fromkeys(groups.tolist()):
            spawns = np.stack([one.in_group(group, geometry) for one in blueprints])
            players = np.flatnonzero(groups == group)
            if spawns.all(axis=1).sum(axis=1).min() < len(players):
                raise NotOnJaxError(f"a map with too few {group} for {len(players)} player(s)")
            cells = np.flatnonzero(spawns.any(axis=(0, 1)))
            self._groups.append((players, cells.astype(np.int32), spawns[:, :, cells]))

    def draw(self, stream: jax.Array, layout: jax.Array) -> tuple[jax.Array, Avatars]:
        """Returns a first board, and the players on it. `layout` is a uniform number."""
        zero, layout = jnp.int32(0), layout % len(self.boards)
        board = jnp.asarray(self.boards)[layout]
        chosen = jnp.zeros(board.shape[1], jnp.int32)
        if len(board) > 1:
            numbers = chance.draw(stream, zero, Purpose.CHOICE, len(chosen))
            chosen = numbers % jnp.asarray(self._choices)[layout]
        is_chosen = np.arange(len(board))[:, None] == chosen
        points, facings = chance.draw(stream, zero, Purpose.SPAWN, 2 * self._count).reshape(2, -1)
        cell = zeros = jnp.zeros(self._count, jnp.int32)
        for players, cells, spawns in self._groups:
            there = (jnp.asarray(spawns)[layout] & is_chosen[:, cells]).any(axis=0)
            ranks = chance.distinct(points[players], there.sum())
            places = (jnp.cumsum(there) <= ranks[:, None]).sum(axis=1)
            cell = cell.at[players].set(jnp.asarray(cells)[places])
        return (board * is_chosen).sum(axis=0), Avatars(cell, facings & 3, zeros)


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class Respawner:
    outside: int = dataclasses.field(metadata={"static": True})
    cells: tuple[int, ...] = dataclasses.field(metadata={"static": True})
    frames_out: int

    @classmethod
    def of(cls, blueprint: Blueprint, component: str) -> Self:
        body = part(blueprint.avatars[-1], "Avatar") or {}
        group = body.get("postInitialSpawnGroup", body["spawnGroup"])
        spawns = blueprint.in_group(group, blueprint.geometry)
        cells = np.flatnonzero(spawns.all(axis=0)).astype(np.int32)
        if len(cells) < max(len(blueprint.avatars), spawns.any(axis=0).sum()):
            raise NotOnJaxError("a map with fewer fixed places to respawn (P) than players")
        frames = blueprint.whole(f"{component}.framesTillRespawn", 0, 10**6)
        return cls(blueprint.geometry.outside, tuple(cells.tolist()), frames)

    def returns(self, avatars: Avatars) -> jax.Array:
        """Returns bool[P]: who comes back in the next frame."""
        return stored((avatars.cell == self.outside) & (avatars.frames_out >= self.frames_out))

    def free_cells(self, cell: jax.Array, returns: jax.Array, draws: jax.Array) -> jax.Array:
        """Returns int32[P]: for those who return, different free cells, all equally likely."""
        count, points = len(cell), len(self.cells)
        numbers = np.full(self.outside + 1, 2 * points + count, np.int32)
        numbers[list(self.cells)] = np.arange(points)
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
        return lookup(jnp.asarray(self.cells), point)

    def land(self, avatars: Avatars, returns: jax.Array, draws: Draws) -> Avatars:
        """Puts those who return on free cells, facing any way."""
        places, facings = draws.numbers(Purpose.RESPAWN, 2 * len(returns)).reshape(2, -1)
        landing = 4 * self.free_cells(avatars.cell, returns, places) + (facings & 3)
        landing = draws.outcome("landing", (landing + 1) * returns) - 1
        return Avatars(
            cell=jnp.where(returns, landing >> 2, avatars.cell),
            facing=jnp.where(returns, landing & 3, avatars.facing),
            frames_out=avatars.frames_out * ~returns,
        )

    def exchange(self, avatars: Avatars, leaves: jax.Array, draws: Draws) -> Avatars:
        """Brings back those whose time is up, and then removes whoever `leaves`."""
        return removed(self.land(avatars, self.returns(avatars), draws), leaves, self.outside)


def removed(avatars: Avatars, leaves: jax.Array, outside: int) -> Avatars:
    """Takes whoever `leaves` off the map, and counts a frame for those who are off it."""
    return Avatars(
        cell=jnp.where(leaves, outside, avatars.cell),
        facing=avatars.facing * ~leaves,
        frames_out=(avatars.frames_out + 1) * ((avatars.cell == outside) & ~leaves),
    )
