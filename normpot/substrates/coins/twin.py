"""One frame of Coins: players move and take coins, then coins appear."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import avatars, chance
from normpot.engines.grid.blueprint import Blueprint, part
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.kernels import add_at, lookup, stored
from normpot.engines.grid.state import WALL, Controls, State
from normpot.engines.grid.twin import Twin

FIRST, SECOND, SOIL = 2, 4, 8  # A coin of either player's colour, and a cell that can hold one.
COIN = FIRST | SECOND
OWN = np.array([FIRST, SECOND], np.int32)
_REWARDS = ("SelfForMatch", "SelfForMismatch", "OtherForMatch", "OtherForMismatch")


class CoinsTwin(Twin):
    STOCK = ("coins",)
    CONSTANTS = (
        *Twin.CONSTANTS,
        "ChoiceCoinRegrow.regrowRate",
        *(f"Coin.reward{name}" for name in _REWARDS),
        *(f"Role.multiplyReward{name}" for name in _REWARDS),
    )
    NUMBERS = (*Twin.NUMBERS, "threshold", "rewards")
    GROWN = COIN
    COUNTED = ("own_coin", "other_coin")

    channels = ("player", "own coin", "other's coin", "wall")

    def read_settings(self, blueprint: Blueprint) -> None:
        constant = blueprint.constant
        self.threshold = chance.fixed_threshold(constant("ChoiceCoinRegrow.regrowRate"))
        roles = self.each_avatar("Role")
        # For each player: what it gets, and what the other gets, when it takes a coin.
        self.rewards = {
            name: constant(f"Coin.reward{name}")
            * np.array([role.get(f"multiplyReward{name}", 1) for role in roles], np.float32)
            for name in _REWARDS
        }

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        colors = [(part(one, "PlayerCoinType") or {})["coinType"] for one in blueprint.avatars]
        return {"wall": WALL, "coinWait": SOIL, colors[0]: SOIL | FIRST, colors[1]: SOIL | SECOND}

    def _coins(self, board: jax.Array, draws: jax.Array) -> jax.Array:
        grows = (board & (SOIL | COIN) == SOIL) & (draws < self.threshold)
        return jnp.where(grows, FIRST << (draws & 1), 0)

    def opening(self, state: State) -> State:
        coins = self._coins(state.board, Draws(state).for_cells(Purpose.OPENING))
        return state._replace(board=state.board | coins)

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        order = draws.order("move")
        moved, _ = avatars.move(self.geometry, state.board, state.avatars, controls, order)
        growth = draws.outcome("growth", self._coins(state.board, draws.for_cells()))
        board = stored(state.board | growth)
        taken = lookup(board, moved.cell) & COIN  # One that appears under a player is taken too.
        own, other = taken == OWN, taken == OWN[::-1]
        pay = self.rewards
        reward = pay["SelfForMatch"] * own + pay["SelfForMismatch"] * other
        reward += (pay["OtherForMatch"] * own + pay["OtherForMismatch"] * other)[::-1]
        return state._replace(board=add_at(board, moved.cell, -taken), avatars=moved), {
            "reward": reward,
            "own_coin": own.astype(jnp.int32),
            "other_coin": other.astype(jnp.int32),
        }

    def symbols(self, board: jax.Array) -> jax.Array:
        return board & COIN | (board & WALL) << 3

    def as_seen_by(self, players: np.ndarray, symbols: jax.Array) -> jax.Array:
        """A player knows its coins by the colour of its own body."""
        return jnp.where((players[:, None] == 1) & (symbols & COIN != 0), symbols ^ COIN, symbols)
