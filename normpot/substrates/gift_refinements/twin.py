"""One frame of Gift Refinements: players consume, tokens appear, players move, and then give."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import avatars, chance
from normpot.engines.grid.blueprint import Blueprint
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.kernels import add_at, lookup, set_at, stored
from normpot.engines.grid.movement import in_turn, of_one
from normpot.engines.grid.state import WALL, Arrays, Avatars, Controls, Shots, State
from normpot.engines.grid.twin import Twin

BEAM = "gift"
TOKEN, SOIL = 2, 4


class GiftsTwin(Twin):
    STOCK = ("gift_refinements",)
    CONSTANTS = (
        *Twin.CONSTANTS,
        *avatars.constants("GiftBeam", "giftMultiplier"),
        *("FixedRateRegrow.regrowRate", "Inventory.capacityPerType", "Pickable.rewardForPicking"),
    )
    NUMBERS = (*Twin.NUMBERS, "growth", "multiplier", "capacity")
    SHOWN = ("inventory",)
    GROWN = TOKEN
    COUNTED = ("collected", "gave", "consumed")

    channels = ("player", "token", "wall")

    def read_settings(self, blueprint: Blueprint) -> None:
        self.beams[BEAM] = avatars.beam_of(blueprint, "GiftBeam", (255, 202, 202))
        self.growth = chance.fixed_threshold(blueprint.constant("FixedRateRegrow.regrowRate"))
        self.multiplier = blueprint.whole("GiftBeam.giftMultiplier", 0, 1000)
        self.capacity = blueprint.whole("Inventory.capacityPerType", 1, 10**6)
        self.for_picking = blueprint.constant("Pickable.rewardForPicking")
        self.own = {"inventory": self.per_player(blueprint.constant("Inventory.numTokenTypes"))}

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        return {"wall": WALL, "tokenWait": SOIL, "token": SOIL | TOKEN}

    def aim(self, board: jax.Array, players: Avatars, fired: jax.Array) -> tuple[jax.Array, ...]:
        """Returns the cells that the beams are drawn over, and whom each hits, or -1."""
        aim = avatars.Aim.of(self.geometry, self.beams[BEAM], board, players)
        reached = self.beams[BEAM].reach(solid := aim.solid, fired)
        drawn = jnp.where(reached & ~solid, aim.places, self.geometry.outside)
        return drawn, stored(jnp.where(reached, aim.there, -1).max(axis=0))

    def _gifts(
        self, inventory: jax.Array, target: jax.Array, order: jax.Array
    ) -> tuple[jax.Array, ...]:
        """Returns the inventories, and who gave. Each gives one of its finest tokens."""
        seats, (*_, finest) = np.arange(self.num_players), range(inventory.shape[1])
        kinds = np.arange(finest + 1)

        def give(so_far: tuple[jax.Array, ...], who: jax.Array) -> tuple[jax.Array, ...]:
            held, gave = so_far
            kind = stored(jnp.where(who[:, None] & (held > 0), kinds, -1).max())
            gets = (seats == stored(of_one(who, target))) & (kind >= 0)
            refined = (kinds == jnp.minimum(kind + 1, finest)) * jnp.where(
                kind < finest, self.multiplier, 1
            )
            held += gets[:, None] * refined - who[:, None] * (kinds == kind)
            return jnp.minimum(held, self.capacity), gave | who & (kind >= 0)

        return in_turn(target >= 0, order, give, (inventory, jnp.zeros(len(seats), bool)))

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        consumed = state.own["inventory"] * (controls["consumeTokens"][:, None] > 0)
        grows = (state.board & (SOIL | TOKEN) == SOIL) & (draws.for_cells() < self.growth)
        board = state.board | draws.outcome(
            "growth", set_at(stored(grows * TOKEN), state.avatars.cell, 0)
        )

        order = draws.order("move")
        moved, _ = avatars.move(self.geometry, state.board, state.avatars, controls, order)
        collected = (lookup(board := stored(board), moved.cell) & TOKEN) // TOKEN
        inventory = state.own["inventory"] - consumed
        inventory += collected[:, None] * (np.arange(inventory.shape[1]) == 0)

        wants = controls["refineAndGift"] > 0
        fired, cooldown = self.beams[BEAM].fires_at_once(state.shots[BEAM].cooldown, wants)
        drawn, target = self.aim(board, moved, fired)
        inventory, gave = self._gifts(
            jnp.minimum(inventory, self.capacity), target, draws.order(BEAM)
        )
        after = state._replace(
            board=add_at(board, moved.cell, -TOKEN * collected),
            avatars=moved,
            shots={BEAM: Shots(cooldown, drawn)},
            own={"inventory": inventory},
        )
        return after, {
            "reward": consumed.sum(axis=1) + jnp.float32(self.for_picking) * collected,
            "frozen": jnp.zeros_like(fired),
            "collected": collected,
            "gave": gave[:, None] * (target[:, None] == np.arange(len(gave))).astype(jnp.int32),
            "consumed": consumed,
            "inventory": inventory,
        }

    def symbols(self, board: jax.Array) -> jax.Array:
        return board & TOKEN | (board & WALL) << 2

    def observations(self, state: State) -> Arrays:
        inventory = state.own["inventory"].astype(jnp.float32)
        return {"INVENTORY": inventory, "READY_TO_SHOOT": self.readiness(state, BEAM)}

    def totals(self, state: State) -> jax.Array:
        """Also the tokens of each refinement that the players hold."""
        return jnp.append(super().totals(state), state.own["inventory"].sum(axis=0))
