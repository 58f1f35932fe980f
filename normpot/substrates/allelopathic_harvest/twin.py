"""One frame of Allelopathic Harvest: berries ripen, players move and eat, plant, and then zap.

Normative Harvest has the same berries, but its own order of a frame and its own sanctions.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import avatars, chance
from normpot.engines.grid.blueprint import Blueprint
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.kernels import add_at, lookup, set_at, stored
from normpot.engines.grid.movement import first_to_claim
from normpot.engines.grid.sanctions import SanctionsTwin
from normpot.engines.grid.spawning import Respawner
from normpot.engines.grid.sprites import Layer
from normpot.engines.grid.state import WALL, Avatars, Controls, Shots, State
from normpot.engines.grid.twin import PLAYER, ZAP

COLORS = np.array([2, 4, 8], np.int32)  # Red, green and blue.
BERRY, RIPE = 14, 16
PLANTING = ("fire_1", "fire_2", "fire_3")
_BODY_SHIFT = 5  # Of the symbols, from a berry's colour to a player's.


class AllelopathicTwin(SanctionsTwin):
    """A player's `color` is the bit of the berry that it last planted, or 0 for grey.

    One who `ate_here` cannot eat in that cell again until it has moved, or bumped into something.
    """

    STOCK = ("allelopathic_harvest__open",)
    CONSTANTS = (
        *SanctionsTwin.CONSTANTS,
        *avatars.constants("ColorZapper"),
        *("Zapper.framesTillRespawn", "Regrowth.baseRate", "Regrowth.minimumTimeToRipen"),
        *("Taste.mostTastyBerryId", "Taste.rewardMostTasty", "Taste.rewardDefault"),
    )
    NUMBERS = (*SanctionsTwin.NUMBERS, "respawner", "ripening")
    SHOWN = (*SanctionsTwin.SHOWN, "color")
    GROWN = RIPE
    COUNTED = ("eaten", "planted", "zapped", "removed")
    MARKED = 512

    channels = (
        *("player", "red", "green", "blue", "ripe", "wall"),
        *("red player", "green player", "blue player", "marked"),
    )

    def read_settings(self, blueprint: Blueprint) -> None:
        for name, color in zip(PLANTING, blueprint.constant("ColorZapper.beamColors"), strict=True):
            self.beams[name] = avatars.beam_of(blueprint, "ColorZapper", color)
        super().read_settings(blueprint)
        self.respawner = Respawner.of(blueprint, "Zapper")
        self.ripening = float(blueprint.constant("Regrowth.baseRate"))
        self.wait = blueprint.whole("Regrowth.minimumTimeToRipen", 0, 10_000)
        self.tastes = np.array(
            [
                np.where(
                    np.arange(1, 4) == one["mostTastyBerryId"],
                    one.get("rewardMostTasty", 2),
                    one.get("rewardDefault", 1),
                )
                for one in self.each_avatar("Taste")
            ],
            np.float32,
        )
        self.own |= {
            "wait": self.per_cell(),
            "color": self.per_player(),
            "ate_here": self.per_player(),
        }

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        colors = dict(enumerate(COLORS.tolist(), start=1))
        ripe = {f"ripe_{number}": bit | RIPE for number, bit in colors.items()}
        return {"wall": WALL} | ripe | {f"unripe_{number}": bit for number, bit in colors.items()}

    def opening(self, state: State) -> State:
        state, wait = super().opening(state), jnp.int16(self.wait) * (state.board & BERRY != 0)
        return state._replace(own={**state.own, "wait": wait})

    @staticmethod
    def counts(board: jax.Array) -> jax.Array:
        """Returns int32[2, 3]: the unripe berries of each colour, and the ripe ones."""
        sums = (jnp.where(board & RIPE != 0, 1 << 16, 1) * (board & COLORS[:, None] != 0)).sum(
            axis=1
        )
        return stored(jnp.stack([sums & 0xFFFF, sums >> 16]))

    def _fire(self, state: State, controls: Controls) -> tuple[jax.Array, jax.Array]:
        """Returns the bit of the colour that each player fires, and the next cooldown.

        The three beams share a cooldown, and are tried in turn. The first that finds it running
        counts it down, so that a later colour can fire a frame sooner.
        """
        cooldown, color = state.shots[PLANTING[0]].cooldown, jnp.zeros(self.num_players, jnp.int32)
        counted = jnp.zeros(self.num_players, bool)
        for name, bit in zip(PLANTING, COLORS, strict=True):
            cools, fires = cooldown > 0, (cooldown == 0) & (controls[name] > 0)
            cooldown = jnp.where(fires, self.beams[name].cooldown, cooldown - (cools & ~counted))
            counted, color = counted | cools, jnp.where(fires, bit, color)
        return stored(color), stored(cooldown)

    def aim(self, board: jax.Array, players: Avatars, fired: jax.Array) -> tuple[jax.Array, ...]:
        """Returns the cells that planting beams are drawn over, and the berry that each hits."""
        beam, outside = self.beams[PLANTING[0]], self.geometry.outside
        aim = avatars.Aim.of(self.geometry, beam, board, players)
        berries = aim.ground & BERRY != 0
        reached = beam.reach(blocked := aim.solid | berries, fired & (players.cell < outside))
        plot = jnp.where(reached & berries, aim.places, outside).min(axis=0)
        return jnp.where(reached & ~blocked, aim.places, outside), stored(plot)

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        own, outside, frame = state.own, self.geometry.outside, self.begin(state)
        totals, wait = self.counts(state.board).sum(axis=0), jnp.maximum(own["wait"] - 1, 0)
        chances = stored(chance.threshold(jnp.minimum(self.ripening * totals, 1)))
        below = sum(
            (state.board & (BERRY | RIPE) == bit) * one
            for bit, one in zip(COLORS, chances, strict=True)
        )
        growth = draws.outcome("growth", stored(((wait == 0) & (draws.for_cells() < below)) * RIPE))
        board, stood = stored(state.board | growth), frame.avatars.cell

        # Until the frame ends, a removed player's colour is in the way and an eaten berry ripe.
        in_the_way = add_at(board & WALL, state.avatars.cell, frame.mark_leaves * WALL)
        frame, steps = self.move(frame, controls, draws.order("move"), in_the_way, WALL)
        cell = frame.avatars.cell
        left_behind, underfoot = lookup(board, stood), lookup(board, cell)
        ate_standing = (lookup(growth, stood) > 0) & (own["ate_here"] == 0)
        ate_stepping = steps & (underfoot & RIPE != 0)
        eaten = ((left_behind * ate_standing)[:, None] & COLORS > 0).astype(jnp.int32)
        eaten += (underfoot * ate_stepping)[:, None] & COLORS > 0
        spared = (totals.max() / jnp.maximum(totals.sum(), 1)) ** eaten.sum(axis=1)
        greyed = draws.numbers(Purpose.GREYING, self.num_players) >= chance.threshold(spared)

        color, cooldown = self._fire(state, controls)
        drawn, plot = self.aim(board, frame.avatars, color > 0)
        order = sum(
            (color == bit) * (place << 28 | draws.order(name) & (1 << 28) - 1)
            for place, (name, bit) in enumerate(zip(PLANTING, COLORS, strict=True))
        )
        berry = lookup(board, plot)
        plants = first_to_claim(plot, plot < outside, jnp.asarray(order)) & (
            berry & (RIPE | color) == 0
        )

        fired, zap_cooldown = self.fires(frame, controls)
        aim = avatars.Aim.of(self.geometry, self.beams[ZAP], board, frame.avatars)
        reached = self.beams[ZAP].reach(aim.solid, fired & (cell < outside))
        frame, facts = self.zap(frame, fired, aim, reached, draws.order(ZAP))
        frame, _ = self.respawn(state, frame, draws)

        changed = jnp.where(
            jnp.stack([ate_standing, ate_stepping, plants]),
            jnp.stack([stood, cell, plot]),
            outside + 1,
        )
        board = set_at(
            board, changed, jnp.stack([left_behind, underfoot, berry & ~BERRY | color]) & ~RIPE
        )
        worn = jnp.where(plants, color, own["color"] * ~draws.outcome("greying", greyed))
        after = state._replace(
            board=board,
            shots={
                name: Shots(cooldown, jnp.where(color == bit, drawn, outside))
                for name, bit in zip(PLANTING, COLORS, strict=True)
            },
            own={
                "wait": set_at(jnp.where(growth > 0, self.wait, wait), changed, self.wait),
                "color": worn * (cell < outside),
                "ate_here": jnp.where(steps, ate_stepping, own["ate_here"] | ate_standing)
                * (cell < outside),
            },
        )
        zaps = Shots(zap_cooldown, jnp.where(reached & ~aim.solid, aim.places, outside))
        (after, frozen), (unripe, ripe) = self.finish(after, frame, zaps), self.counts(board)
        return after, facts | frozen | {
            "reward": facts["reward"] + (self.tastes * eaten).sum(axis=1),
            "eaten": eaten,
            "planted": ((color * plants)[:, None] == COLORS).astype(jnp.int32),
            "ripe": ripe,
            "unripe": unripe,
        }

    def symbols(self, board: jax.Array) -> jax.Array:
        return board & (BERRY | RIPE) | (board & WALL) << 5

    def worn(self, state: State) -> tuple[jax.Array, jax.Array]:
        cells, (_, marked) = super().worn(state)
        return cells, jnp.stack([PLAYER | state.own["color"] << _BODY_SHIFT, marked])

    def layers(self, state: State) -> list[Layer]:
        names = "NewbornAvatar", *(f"ColoredAvatar_{number}" for number in (1, 2, 3))
        shown = 1 + (state.own["color"][:, None] >= COLORS).sum(axis=1)
        return [self.worn_layer(state, names, shown), *super().layers(state)]

    def totals(self, state: State) -> jax.Array:
        return self.counts(state.board).ravel().astype(jnp.float32)
