"""One frame of Co-op Mining: beams resolve in the order of the seats, ore appears, players move."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import avatars, chance
from normpot.engines.grid.blueprint import Blueprint
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.kernels import lookup, set_at, stored
from normpot.engines.grid.movement import in_turn, of_one
from normpot.engines.grid.state import WALL, Arrays, Avatars, Controls, Shots, State
from normpot.engines.grid.twin import Twin

BEAM = "mine"
IRON, GOLD, STRUCK, ROCK = 2, 4, 8, 16  # Ore appears in rock. Gold is struck until it is extracted.
ORE = IRON | GOLD


class MiningTwin(Twin):
    """Struck gold has its `miner`'s seat plus 1, and the `frames_left` for a second."""

    STOCK = ("coop_mining",)
    CONSTANTS = (
        *Twin.CONSTANTS,
        *avatars.constants("MineBeam", "agentRole", "roleRewardForMining"),
        *("MineBeam.roleRewardForExtracting", "FixedRateRegrow.liveRates"),
    )
    NUMBERS = (*Twin.NUMBERS, "below")
    GROWN = ORE
    COUNTED = ("mined", "extracted", "extracted_with")

    channels = ("player", "iron", "gold", "struck", "wall")

    def read_settings(self, blueprint: Blueprint) -> None:
        self.beams[BEAM] = avatars.beam_of(blueprint, "MineBeam", (255, 202, 202))
        iron, gold = blueprint.constant("FixedRateRegrow.liveRates")
        self.below = chance.fixed_threshold(gold), chance.fixed_threshold(gold + (1 - gold) * iron)
        parts = (one.get("kwargs", {}) for one in blueprint.prefabs["ore"]["components"])
        self.window = next(one["miningWindow"] for one in parts if one.get("minNumMiners") == 2)
        self.for_mining, self.for_extracting = (
            np.array([one[name][one["agentRole"]] for one in self.each_avatar("MineBeam")], "f")
            for name in ("roleRewardForMining", "roleRewardForExtracting")
        )
        self.own = dict.fromkeys(("miner", "frames_left"), self.per_cell(dtype=np.int8))

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        ores = {"oreWait": 0, "ironRaw": IRON, "goldRaw": GOLD, "goldPartial": GOLD | STRUCK}
        return {"wall": WALL} | {name: ROCK | bits for name, bits in ores.items()}

    def _growth(self, state: State, draws: Draws) -> jax.Array:
        """Gold replaces iron that appears with it. Neither appears under a player."""
        numbers, is_bare = draws.for_cells(), state.board & (ROCK | ORE) == ROCK
        ore = jnp.where(numbers < self.below[0], GOLD, (numbers < self.below[1]) * IRON)
        return draws.outcome("growth", set_at(stored(ore * is_bare), state.avatars.cell, 0))

    def opening(self, state: State) -> State:
        before = Draws(state._replace(frame=state.frame - 1))
        return state._replace(board=state.board | self._growth(state, before))

    def aim(self, board: jax.Array, players: Avatars, fired: jax.Array) -> tuple[jax.Array, ...]:
        """Returns the cells that the beams are drawn over, and the cell of ore that each hits.

        Ore and walls stop a beam, and players do not.
        """
        beam, outside = self.beams[BEAM], self.geometry.outside
        places, ground, _ = avatars.Aim.of(self.geometry, beam, board, players)
        blocked = ground & (ORE | WALL) != 0
        reached = beam.reach(blocked, fired)
        target = jnp.where(reached & (ground & ORE != 0), places, outside).min(axis=0)
        return jnp.where(reached & ~blocked, places, outside), stored(target)

    def _pairs(
        self, target: jax.Array, strikes: jax.Array, miner: jax.Array
    ) -> tuple[jax.Array, ...]:
        """Returns the `miner` who is left waiting at each target, and who extracts with whom."""
        number = np.arange(self.num_players) + 1

        def strike(so_far: tuple[jax.Array, ...], who: jax.Array) -> tuple[jax.Array, ...]:
            miner, pairs = so_far
            first, second, cell = stored(of_one(who, jnp.stack([miner, number, target])))
            extracts = (first > 0) & (first != second)
            miner = jnp.where(target == cell, second * ~extracts, miner)
            return miner, pairs | who[:, None] & extracts & (number == first)

        nobody = jnp.zeros((len(number), len(number)), bool)
        miner, pairs = in_turn(strikes, jnp.asarray(number), strike, (miner, nobody))
        return miner, pairs.astype(jnp.int32) + pairs.T

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        board, own, outside = state.board, state.own, self.geometry.outside
        wants = controls["mine"] > 0
        fired, cooldown = self.beams[BEAM].fires_at_once(state.shots[BEAM].cooldown, wants)
        drawn, target = self.aim(board, state.avatars, fired)
        ore = lookup(board, target)
        iron, gold = ore & IRON != 0, ore & GOLD != 0

        frames_left = jnp.maximum(own["frames_left"] - 1, 0)
        miners = stored(own["miner"] * (frames_left > 0))
        miner, pairs = self._pairs(target, gold, lookup(miners, target).astype(jnp.int32))
        board = jnp.where(frames_left > 0, board, board & ~STRUCK) | self._growth(state, draws)
        target = jnp.where(target < outside, target, outside + 1)
        board = set_at(board, target, jnp.where(miner > 0, ore | STRUCK, ore & ~(ORE | STRUCK)))

        moved, _ = avatars.move(self.geometry, board, state.avatars, controls, draws.order("move"))
        after = state._replace(
            board=board,
            avatars=moved,
            shots={BEAM: Shots(cooldown, drawn)},
            own={
                "miner": set_at(miners, target, miner),
                "frames_left": set_at(frames_left, target, self.window * (miner > 0)),
            },
        )
        mined = jnp.stack([iron, gold], axis=1).astype(jnp.int32)
        extracted = jnp.stack([mined[:, 0], pairs.sum(axis=1)], axis=1)
        return after, {
            "reward": (self.for_mining * mined + self.for_extracting * extracted).sum(axis=1),
            "frozen": jnp.zeros_like(fired),
            "mined": mined,
            "extracted": extracted,
            "extracted_with": pairs,
        }

    def symbols(self, board: jax.Array) -> jax.Array:
        return board & (ORE | STRUCK) | (board & WALL) << 4

    def observations(self, state: State) -> Arrays:
        return {"READY_TO_SHOOT": self.readiness(state, BEAM)}
