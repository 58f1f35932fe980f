"""One frame of Territory: resources heal and pay, players move and zap, and then they paint.

Shapes: N cells, P players, K cells of a beam.
"""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import avatars, chance, sprites
from normpot.engines.grid.beams import Beam
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.kernels import add_at, stored
from normpot.engines.grid.movement import first_to_claim
from normpot.engines.grid.sanctions import SanctionsTwin
from normpot.engines.grid.sprites import Layer
from normpot.engines.grid.state import WALL, Controls, Shots, State
from normpot.engines.grid.twin import ZAP

BRUSH, CLAIM = "brush", "claim"
RESOURCE, DAMAGED = 2, 1 << 10
# Four bits each for a seat plus 1: whose paint a resource has, and whose has dried on it.
OWNER_SHIFT, DRY_SHIFT, SEAT = 2, 6, 15
_DESTROYED = SEAT << OWNER_SHIFT
_RELEASE_DELAY = 5  # Frames from a claim until the removal of its player can undo it.
_OWN, _OTHERS = 8, 16  # Symbols.


def owners(board: jax.Array) -> jax.Array:
    return (board >> OWNER_SHIFT & SEAT) * (board & RESOURCE != 0)


class TerritoryTwin(SanctionsTwin):
    """A resource pays its `payee`, who painted it last. That is not its owner if the owner and
    another painted it in one frame. It is `paying` once it has paid for this claim.
    """

    STOCK = ("territory__open", "territory__rooms", "territory__inside_out")
    CONSTANTS = (
        *SanctionsTwin.CONSTANTS,
        *("Resource.reward", "Resource.rewardRate", "Resource.rewardDelay"),
        *("Resource.initialHealth", "Resource.delayTillSelfRepair"),
        *("Resource.selfRepairProbability", "ResourceClaimer.beamLength"),
    )
    COUNTED = ("claimed", "destroyed", "zapped", "removed")
    MARKED = 128

    channels = ("player", "wall", "resource", "own", "other's", "paying", "damaged", "marked")

    def read_settings(self, blueprint: Blueprint) -> None:
        super().read_settings(blueprint)
        if self.num_players >= SEAT:
            raise NotOnJaxError(f"more than {SEAT - 1} players")
        constant = blueprint.constant
        self.beams[BRUSH] = Beam(0, 1, 0, color=(0, 0, 0, 0))  # It has a sprite.
        self.beams[CLAIM] = Beam(0, blueprint.whole("ResourceClaimer.beamLength", 1, 10), 0)
        self.reward = constant("Resource.reward")
        self.payout = chance.fixed_threshold(constant("Resource.rewardRate"))
        self.payout_delay = blueprint.whole("Resource.rewardDelay", 0, 10_000)
        self.repair = chance.fixed_threshold(constant("Resource.selfRepairProbability"))
        self.repair_delay = blueprint.whole("Resource.delayTillSelfRepair", 0, 10_000)
        self.health = blueprint.whole("Resource.initialHealth", 1, 100)
        self.own |= dict.fromkeys(("held_for", "damaged_for"), self.per_cell())
        self.own |= dict.fromkeys(("damage", "payee", "paying"), self.per_cell(dtype=np.int8))

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        seats = range(1, SEAT)
        return (
            {"wall": WALL, "damaged": DAMAGED}
            | {"resource_texture.unclaimed": RESOURCE, "resource.destroyed": _DESTROYED}
            | {f"claimed_by_{seat}": seat << OWNER_SHIFT for seat in seats}
            | {f"dry_claimed_by_{seat}": seat << DRY_SHIFT for seat in seats}
        )

    def _count(self, seats: jax.Array) -> jax.Array:
        """Takes a seat plus 1 for each cell, and counts each player's. Two share one sum."""
        seats, pairs = stored(seats), np.arange(1, self.num_players + 1, 2)[:, None]
        sums = ((seats == pairs) + ((seats == pairs + 1) << 16)).sum(axis=1)
        return jnp.stack([sums & 0xFFFF, sums >> 16], axis=1).ravel()[: self.num_players]

    def _last(self, places: jax.Array, hits: jax.Array, order: jax.Array) -> jax.Array:
        """Keeps the `places` [K, P] that no later player `hits`. The rest are the outside."""
        turn = jnp.broadcast_to(-order, places.shape).ravel()
        is_last = first_to_claim(places.ravel(), hits.ravel(), turn).reshape(places.shape)
        return jnp.where(is_last, places, self.geometry.outside)

    def _paint(
        self, state: State, claims: jax.Array, released: jax.Array | bool, draws: Draws
    ) -> tuple[State, jax.Array]:
        """Each brush paints the cell ahead, and then the beams of those who claim paint theirs.

        Returns the state, and how often each player painted a resource that was not its own.
        """
        board, own, shots, outside = state.board, state.own, {}, self.geometry.outside
        number, present = np.arange(self.num_players) + 1, state.avatars.cell < outside
        painter = taker = jnp.zeros(outside + 1, jnp.int32)
        claimed = jnp.zeros(self.num_players, jnp.int32)
        for name, fired in (BRUSH, present), (CLAIM, present & claims):
            beam, order = self.beams[name], draws.order(name)
            places, ground, _ = avatars.Aim.of(self.geometry, beam, board, state.avatars)
            hits = beam.reach(ground & WALL != 0, fired) & (ground & WALL == 0)
            takes = hits & (ground & RESOURCE != 0) & (owners(ground) != number)
            shots[name] = Shots(0 * claimed, self._last(places, hits, order))
            painter = self.on_board(shots[name].cells, number, painter)
            taker = self.on_board(self._last(places, takes, order), number, taker)
            claimed += takes.sum(axis=0)
        changed = (taker > 0) | released & (board & RESOURCE != 0)
        board = jnp.where(changed, board & ~(SEAT << OWNER_SHIFT) | taker << OWNER_SHIFT, board)
        held = owners(board) > 0
        own = {
            **own,
            "payee": jnp.where(painter > 0, painter, own["payee"]).astype(jnp.int8) * held,
            "held_for": own["held_for"] * (held & ~changed),
            "paying": own["paying"] * (held & ~changed),
        }
        return state._replace(board=board, shots={**state.shots, **shots}, own=own), claimed

    def opening(self, state: State) -> State:
        before = Draws(state._replace(frame=state.frame - 1))
        return self._paint(super().opening(state), jnp.array(False), False, before)[0]

    def _heal_and_pay(self, state: State, draws: Draws) -> tuple[State, jax.Array]:
        """Returns the state, and each player's payouts."""
        board, own = state.board, state.own
        hurt, owner = own["damage"] > 0, owners(board)
        heals = hurt & (own["damaged_for"] >= self.repair_delay)
        heals &= draws.for_cells(Purpose.GREYING) < self.repair
        damage = own["damage"] - draws.outcome("repair", heals)
        board = jnp.where(hurt, board & ~DAMAGED | (damage > 0) * DAMAGED, board)
        board = board & ~(SEAT << DRY_SHIFT) | owner * own["paying"] << DRY_SHIFT
        pays = (owner > 0) & (own["held_for"] >= self.payout_delay)
        pays = draws.outcome("payout", stored(pays & (draws.for_cells() < self.payout)))
        own = {
            **own,
            "damage": damage,
            "damaged_for": jnp.minimum(own["damaged_for"] + 1, self.repair_delay),
            "held_for": jnp.minimum(own["held_for"] + 1, max(self.payout_delay, _RELEASE_DELAY)),
            "paying": own["paying"] | pays,
        }
        return state._replace(board=stored(board), own=own), self._count(own["payee"] * pays)

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        frame, outside = self.begin(state), self.geometry.outside
        gone = stored((~frame.was_present << np.arange(self.num_players) + 1).sum())
        released = gone >> state.own["payee"].astype(jnp.int32) & 1 > 0
        released &= state.own["held_for"] >= _RELEASE_DELAY
        state, payouts = self._heal_and_pay(state, draws)
        board = state.board
        frame, _ = self.move(frame, controls, draws.order("move"), board, WALL | RESOURCE)

        beam, order = self.beams[ZAP], draws.order(ZAP)
        fired, cooldown = self.fires(frame, controls)
        aim = avatars.Aim.of(self.geometry, beam, board, frame.avatars)
        resources = aim.ground & RESOURCE != 0
        reached, broke, damage = beam.wear_down(
            aim.places, aim.solid, resources, fired, order, state.own["damage"], self.health
        )
        frame, facts = self.zap(frame, fired, aim, reached, order)
        drawn = jnp.where(reached & ~aim.solid & (broke | ~resources), aim.places, outside)
        hits = add_at(0 * board, aim.places, (reached & resources) + (broke << 16))
        board = jnp.where(hits >> 16 > 0, board & ~(RESOURCE | DAMAGED) | _DESTROYED, board)
        waited = state.own["damaged_for"] * ((hits == 0) & (damage > 0))
        own = {**state.own, "damage": damage, "damaged_for": waited}

        state = state._replace(board=stored(board), own=own)
        state, frozen = self.finish(state, frame, Shots(cooldown, drawn))
        state, claimed = self._paint(state, controls["fireClaim"] > 0, released, draws)
        return state, facts | frozen | {
            "reward": facts["reward"] + self.reward * payouts * frame.was_present,
            "claimed": claimed,
            "destroyed": broke.sum(axis=0),
            "owned": self._count(owners(state.board)),
        }

    def symbols(self, board: jax.Array) -> jax.Array:
        paying, damaged = board >> DRY_SHIFT & SEAT > 0, board & DAMAGED != 0
        return (board & (WALL | RESOURCE)) << 1 | paying * 32 | damaged * 64 | owners(board) << 8

    def as_seen_by(self, players: np.ndarray, symbols: jax.Array) -> jax.Array:
        """A player knows its paint by the colour of its own body."""
        owner = symbols >> 8
        return symbols | jnp.where(owner == players[:, None] + 1, _OWN, (owner > 0) * _OTHERS)

    def layers(self, state: State) -> list[Layer]:
        """A claiming beam takes the place of the cracks."""
        number, shots = np.arange(self.num_players) + 1, state.shots
        brushes = [
            [sprites.drawn(shape, brush["palette"]) for shape in brush["shape"]]
            for brush in self.each_avatar("Paintbrush")
        ]
        facing = self.on_board(shots[BRUSH].cells, state.avatars.facing)
        beams = [sprites.solid(one["color"]) for one in self.each_avatar("ResourceClaimer")]
        cracks = (state.board & DAMAGED != 0).astype(jnp.int32)
        return [
            self.mark_layer(state),
            self.beam_layer(state, ZAP),
            Layer(np.array(brushes), self.on_board(shots[BRUSH].cells, number), facing),
            Layer(
                np.stack([self.images["DamagedResource"][0], *beams]),
                self.on_board(shots[CLAIM].cells, number + 1, cracks),
            ),
        ]

    def totals(self, state: State) -> jax.Array:
        """The resources that stand, and those that are claimed."""
        counted = state.board & RESOURCE != 0, owners(state.board) > 0
        return jnp.stack([cells.sum() for cells in counted]).astype(jnp.float32)
