"""One frame of Clean Up: dirt and apples appear, players move and eat, then beams resolve."""

from collections.abc import Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from normpot.core.environment import Facts
from normpot.engines.grid import avatars, chance
from normpot.engines.grid.avatars import Zapper
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.kernels import lookup, set_at, stored
from normpot.engines.grid.state import WALL, Avatars, Controls, Draws, Shots, State
from normpot.engines.grid.twin import CLEAN, ZAP, Twin

# Apples can grow on SOIL, and dirt in the part of the water that is RIVER.
APPLE, DIRT, WATER, GRASS, SOIL, RIVER = 2, 4, 8, 16, 32, 64
WAVE_SHIFT = 7  # Two bits: which of its four pictures the water shows.
WAVE = 3 << WAVE_SHIFT


class CleanUpTwin(Twin):
    STOCK = ("clean_up",)
    CONSTANTS = (
        *Twin.CONSTANTS,
        *Zapper.CONSTANTS,
        *("Cleaner.cooldownTime", "Cleaner.beamLength", "Cleaner.beamRadius"),
        *("AppleGrow.thresholdDepletion", "AppleGrow.thresholdRestoration"),
        *("DirtSpawner.dirtSpawnProbability", "DirtSpawner.delayStartOfDirtSpawning"),
        *("AppleGrow.maxAppleGrowthRate", "Edible.rewardForEating"),
    )
    GROWN = APPLE | DIRT
    CHANNELS = ("player", "apple", "dirt", "water", "grass", "wall")
    COUNTED = ("ate", "cleaned")

    zapper: Zapper

    def __init__(
        self,
        layouts: Sequence[Blueprint],
        palettes: Sequence[Blueprint],
        action_set: Sequence[Mapping[str, int]],
    ) -> None:
        super().__init__(layouts, palettes, action_set)
        constant = self.blueprint.constant
        self.beams[CLEAN] = avatars.beam_of(self.blueprint, "Cleaner")
        self.apple_reward = constant("Edible.rewardForEating")
        self.apple_rate = constant("AppleGrow.maxAppleGrowthRate")
        self.depletion = constant("AppleGrow.thresholdDepletion")
        self.restoration = constant("AppleGrow.thresholdRestoration")
        self.dirt_rate = constant("DirtSpawner.dirtSpawnProbability")
        self.dirt_delay = constant("DirtSpawner.delayStartOfDirtSpawning", 0)
        self.wave_frames = constant("Animation.gameFramesPerAnimationFrame") + 1
        self.river_cells = int((self.first_boards[0] & RIVER != 0).sum())
        if not self.river_cells:
            raise NotOnJaxError("a map without a river that can get dirty (H or F)")
        if self.depletion == self.restoration:
            raise NotOnJaxError("equal thresholds of depletion and restoration")

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        waves = {f"water_{wave + 1}": WATER | wave << WAVE_SHIFT for wave in range(4)}
        apples = {"apple": SOIL | APPLE, "appleWait": SOIL}
        return (
            {"wall": WALL, "grass": GRASS, "dirt": RIVER | DIRT, "dirtWait": RIVER} | apples | waves
        )

    def opening(self, board: jax.Array, stream: jax.Array) -> jax.Array:
        waves = chance.draw(stream, jnp.int32(0), Purpose.OPENING, len(board)) & WAVE
        return jnp.where(board & WATER != 0, board | waves, board)

    def _dirt_share(self, board: jax.Array) -> jax.Array:
        return stored((board & DIRT != 0).sum()) / self.river_cells

    def growth(self, state: State) -> jax.Array:
        """Apples grow faster as the river gets cleaner. At most one clean cell gets dirty."""
        board = state.board
        health = (self._dirt_share(board) - self.depletion) / (self.restoration - self.depletion)
        threshold = stored(chance.threshold(self.apple_rate * jnp.clip(health, 0, 1)))
        apples = (board & SOIL != 0) & self.bernoulli(state, threshold)

        draw = chance.draw(state.stream, state.frame, Purpose.SCENE, 1)[0]
        spawns = (state.frame + 1 > self.dirt_delay) & (
            draw < chance.fixed_threshold(self.dirt_rate)
        )
        # The highest bid wins. The low bits make the bids differ.
        bids = chance.draw(state.stream, state.frame, Purpose.GREYING, len(board))
        bids = jnp.where(
            board & (RIVER | DIRT) == RIVER, bids & ~0x1FFF | jnp.arange(len(board)), -1
        )
        bids = stored(bids)
        dirt = bids == stored(jnp.where(spawns, jnp.maximum(bids.max(), 0), -2))
        return apples * APPLE | dirt * DIRT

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
        board, outside = stored(state.board | draws.growth), self.geometry.outside
        moved, entered = avatars.move(self.geometry, board, state.avatars, controls, draws.turn)
        zaps = self.zapper.fire(board, moved, state.shots[ZAP], controls.zap)
        cleans, cooldown = self.beams[CLEAN].fires(
            state.shots[CLEAN].cooldown, moved.cell < outside, controls.clean > 0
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
            avatars=self.zapper.remove_and_respawn(moved, zaps, draws.respawn),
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

    @staticmethod
    def counted_as(name: str, fields: Mapping[str, Any]) -> str | None:
        return {"edible_consumed": "ate", "player_cleaned": "cleaned"}.get(name)
