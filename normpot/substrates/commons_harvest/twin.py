"""One frame of Commons Harvest: players move and eat, zaps resolve, then apples grow back."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Facts
from normpot.engines.grid import avatars, chance
from normpot.engines.grid.blueprint import Blueprint
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.kernels import add_at, lookup, stored
from normpot.engines.grid.state import WALL, Controls, State
from normpot.engines.grid.twin import ZAP
from normpot.engines.grid.zapping import ZapperTwin

APPLE, SOIL, DRY, TILE = 2, 4, 8, 16
# Where an apple is missing: 1 plus its neighbours as they were last counted, or 0 before that.
COUNT_SHIFT = 5
COUNT = 63 << COUNT_SHIFT


class CommonsTwin(ZapperTwin):
    STOCK = ("commons_harvest__open", "commons_harvest__closed", "commons_harvest__partnership")
    CONSTANTS = (
        *ZapperTwin.CONSTANTS,
        "Edible.rewardForEating",
        "DensityRegrow.regrowthProbabilities",
        "RoleBasedRewardTile.rolesToRewards",
        "Role.role",
    )
    NUMBERS = (*ZapperTwin.NUMBERS, "apple_reward", "regrowth")
    GROWN = APPLE
    COUNTED = ("ate", "zapped")

    channels = ("player", "apple", "wall", "grass")

    def read_settings(self, blueprint: Blueprint) -> None:
        super().read_settings(blueprint)
        self.apple_reward = float(blueprint.constant("Edible.rewardForEating"))
        self.radius = blueprint.whole("DensityRegrow.radius", 1, 4)
        span = range(-self.radius, self.radius + 1)
        self._around = tuple(
            (x, y) for x in span for y in span if 0 < x * x + y * y <= span[0] ** 2
        )
        chances = blueprint.constant("DensityRegrow.regrowthProbabilities")
        self.regrowth = tuple(map(chance.fixed_threshold, chances))
        by_role = blueprint.constant("RoleBasedRewardTile.rolesToRewards", {})
        roles = [role.get("role") for role in self.each_avatar("Role")]
        self.tile_rewards = np.array([by_role.get(role, 0) for role in roles], np.float32)

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        waiting = {f"appleWait_{count}": SOIL | count + 1 << COUNT_SHIFT for count in range(62)}
        named = {"wall": WALL, "apple": SOIL | APPLE, "appleWait": SOIL, "dessicated": DRY}
        return named | {"active": TILE} | waiting

    def neighbours(self, board: jax.Array) -> jax.Array:
        """Returns int32[N + 1]: the other apples within the radius of each cell."""
        return self.geometry.count_around(board & APPLE != 0, self.radius)

    def growth(self, state: State, draws: Draws) -> jax.Array:
        """The chance follows the last count, which is of the apples two frames ago."""
        counted, threshold = (state.board & COUNT) >> COUNT_SHIFT, jnp.int32(0)
        for neighbours, own in enumerate(self.regrowth):
            threshold = jnp.where(counted > neighbours, own, threshold)
        return draws.outcome("growth", stored((draws.for_cells() < threshold) * APPLE))

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        board, order = state.board, draws.order("move")
        moved, entered = avatars.move(self.geometry, board, state.avatars, controls, order)
        zaps = self.zapper.fire(board, moved, state.shots[ZAP], controls["fireZap"])

        near = self.neighbours(board)
        counted = board & ~(COUNT | DRY) | near + 1 << COUNT_SHIFT | (near == 0) * DRY
        board = jnp.where(board & (SOIL | APPLE) == SOIL, counted, board)
        board = stored(jnp.where(self.growth(state, draws) != 0, board & ~COUNT | APPLE, board))

        # An apple that grows under a player is eaten at once, even by one who has been zapped.
        underfoot = lookup(board, moved.cell)
        ate = underfoot & APPLE != 0
        on_tile = entered & (underfoot & TILE != 0)
        after = state._replace(
            board=add_at(board, moved.cell, ate * -APPLE),
            avatars=self.remove_and_respawn(moved, zaps, draws),
            shots={ZAP: zaps.shots},
        )
        return after, {
            "reward": self.apple_reward * ate + self.tile_rewards * on_tile + zaps.reward,
            "ate": ate.astype(jnp.int32),
            "fired": zaps.fired,
            "zapped": zaps.zapped,
            **self.board_facts(after.board, moved.cell),
        }

    def board_facts(self, board: jax.Array, cell: jax.Array) -> Facts:
        places = self.geometry.cells_at(cell, jnp.zeros_like(cell), self._around)
        near = (lookup(board, places) & APPLE != 0).sum(axis=0)
        return {
            "apples_near": jnp.where(cell < self.geometry.outside, near, 0),
            "apples": (board & APPLE != 0).sum(),
        }

    def symbols(self, board: jax.Array) -> jax.Array:
        is_grass = board & (SOIL | DRY) == SOIL
        return board & APPLE | (board & WALL) << 2 | is_grass * 8
