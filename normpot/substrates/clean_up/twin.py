"""One frame of Clean Up: dirt and apples appear, players move and eat, then beams resolve."""

from typing import Any

import jax
import jax.numpy as jnp

from normpot.core.environment import Facts
from normpot.engines.grid import avatars, chance
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.kernels import lookup, set_at, stored
from normpot.engines.grid.state import WALL, Avatars, Controls, Shots, State
from normpot.engines.grid.twin import ZAP
from normpot.engines.grid.zapping import ZapperTwin

CLEAN = "clean"
# Apples can grow on SOIL, and dirt in the part of the water that is RIVER.
APPLE, DIRT, WATER, GRASS, SOIL, RIVER = 2, 4, 8, 16, 32, 64
WAVE_SHIFT = 7  # Two bits: which of its four pictures the water shows.
WAVE = 3 << WAVE_SHIFT


class CleanUpTwin(ZapperTwin):
    STOCK = ("clean_up",)
    CONSTANTS = (
        *ZapperTwin.CONSTANTS,
        *avatars.constants("Cleaner", "beamRadius"),
        *("AppleGrow.thresholdDepletion", "AppleGrow.thresholdRestoration"),
        *("DirtSpawner.dirtSpawnProbability", "DirtSpawner.delayStartOfDirtSpawning"),
        *("AppleGrow.maxAppleGrowthRate", "Edible.rewardForEating"),
    )
    NUMBERS = (
        *ZapperTwin.NUMBERS,
        "apple_reward",
        "apple_rate",
        "depletion",
        "health_span",
        "dirt_threshold",
        "dirt_delay",
    )
    GROWN = APPLE | DIRT
    COUNTED = ("ate", "cleaned", "zapped")

    channels = ("player", "apple", "dirt", "water", "grass", "wall")

    def read_settings(self, blueprint: Blueprint) -> None:
        self.beams[CLEAN] = avatars.beam_of(blueprint, "Cleaner", (99, 223, 242, 175))
        super().read_settings(blueprint)
        constant = blueprint.constant
        self.apple_reward = float(constant("Edible.rewardForEating"))
        self.apple_rate = float(constant("AppleGrow.maxAppleGrowthRate"))
        self.depletion = float(constant("AppleGrow.thresholdDepletion"))
        self.health_span = constant("AppleGrow.thresholdRestoration") - self.depletion
        self.dirt_threshold = chance.fixed_threshold(constant("DirtSpawner.dirtSpawnProbability"))
        self.dirt_delay = constant("DirtSpawner.delayStartOfDirtSpawning", 0)
        self.wave_frames = constant("Animation.gameFramesPerAnimationFrame") + 1
        self.river_cells = int((self.layouts.boards[0, 0] & RIVER != 0).sum())
        if not self.river_cells:
            raise NotOnJaxError("a map without a river that can get dirty (H or F)")
        if not self.health_span:
            raise NotOnJaxError("equal thresholds of depletion and restoration")

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        waves = {f"water_{wave + 1}": WATER | wave << WAVE_SHIFT for wave in range(4)}
        apples = {"apple": SOIL | APPLE, "appleWait": SOIL}
        return (
            {"wall": WALL, "grass": GRASS, "dirt": RIVER | DIRT, "dirtWait": RIVER} | apples | waves
        )

    def opening(self, state: State) -> State:
        board = state.board
        waves = Draws(state).for_cells(Purpose.OPENING) & WAVE
        return state._replace(board=jnp.where(board & WATER != 0, board | waves, board))

    def _dirt_share(self, board: jax.Array) -> jax.Array:
        return stored((board & DIRT != 0).sum()) / self.river_cells

    def growth(self, state: State, draws: Draws) -> jax.Array:
        """Apples grow faster as the river gets cleaner. At most one clean cell gets dirty."""
        board = state.board
        health = (self._dirt_share(board) - self.depletion) / self.health_span
        threshold = stored(chance.threshold(self.apple_rate * jnp.clip(health, 0, 1)))
        apples = (board & (SOIL | APPLE) == SOIL) & (draws.for_cells() < threshold)

        draw = draws.numbers(Purpose.SCENE, 1)[0]
        spawns = (state.frame + 1 > self.dirt_delay) & (draw < self.dirt_threshold)
        # The highest bid wins. The low bits make the bids differ.
        bids = draws.for_cells(Purpose.GREYING)
        bids = jnp.where(
            board & (RIVER | DIRT) == RIVER, bids & ~0x1FFF | jnp.arange(len(board)), -1
        )
        bids = stored(bids)
        dirt = bids == stored(jnp.where(spawns, jnp.maximum(bids.max(), 0), -2))
        return draws.outcome("growth", apples * APPLE | dirt * DIRT)

    def sweep(
        self, board: jax.Array, players: Avatars, fired: jax.Array
    ) -> tuple[jax.Array, jax.Array]:
        """Returns the cells [K, P] that the cleaning beams are drawn over, and those they clean.

        Dirt and walls stop a beam, and players do not.
        """
        beam, outside = self.beams[CLEAN], self.geometry.outside
        places = stored(self.geometry.cells_at(players.cell, players.facing, beam.offsets))
        there = lookup(board, places)
        blocked = there & (DIRT | WALL) != 0
        reached = beam.reach(blocked, fired)
        cleans = reached & (there & DIRT != 0)
        return jnp.where(reached & ~blocked, places, outside), jnp.where(cleans, places, outside)

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        board, outside = stored(state.board | self.growth(state, draws)), self.geometry.outside
        order = draws.order("move")
        moved, entered = avatars.move(self.geometry, board, state.avatars, controls, order)
        zaps = self.zapper.fire(board, moved, state.shots[ZAP], controls["fireZap"])
        cleans, cooldown = self.beams[CLEAN].fires(
            state.shots[CLEAN].cooldown, moved.cell < outside, controls["fireClean"] > 0
        )
        drawn, cleaned = self.sweep(board, moved, cleans)

        # Apples and dirt stay until the frame ends. So an apple that grows under a player is eaten
        # there and again by whoever enters that cell, and two beams both clean one cell.
        ate_standing = lookup(board, state.avatars.cell) & APPLE != 0
        ate_entering = entered & (lookup(board, moved.cell) & APPLE != 0)
        ate = ate_standing.astype(jnp.int32) + ate_entering
        emptied = stored(jnp.concatenate([state.avatars.cell, moved.cell]))
        board = set_at(board, emptied, lookup(board, emptied) & ~APPLE)
        cleaned = stored(cleaned)
        board = set_at(board, cleaned, lookup(board, cleaned) & ~DIRT)

        turns = stored(((state.frame + 1) % self.wave_frames == 0) << WAVE_SHIFT)
        board = jnp.where(board & WATER != 0, board & ~WAVE | board + turns & WAVE, board)
        after = state._replace(
            board=board,
            avatars=self.remove_and_respawn(moved, zaps, draws),
            shots={ZAP: zaps.shots, CLEAN: Shots(cooldown, drawn)},
        )
        return after, {
            "reward": self.apple_reward * ate + zaps.reward,
            "ate": ate,
            "cleaned": (cleaned < outside).sum(axis=0),
            "fired": zaps.fired,
            "zapped": zaps.zapped,
            **self.board_facts(board, moved.cell),
        }

    def board_facts(self, board: jax.Array, cell: jax.Array) -> Facts:
        return {"dirt": self._dirt_share(board)}

    def symbols(self, board: jax.Array) -> jax.Array:
        return board & (APPLE | DIRT | WATER | GRASS) | (board & WALL) << 5
