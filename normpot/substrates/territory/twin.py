"""One frame of Territory: resources heal and pay, players move and zap, and then they paint.

Its own state has an entry for each of the R cells that can hold a resource, and `resources` is that
part of the board. Shapes: P players, K cells of a beam.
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
from normpot.engines.grid.kernels import add_at, lookup, max_at, set_at, stored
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
    NUMBERS = (*SanctionsTwin.NUMBERS, "payout", "payout_delay")
    COUNTED = ("claimed", "seized", "destroyed", "zapped", "removed")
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
        can_hold = (self.layouts.boards & RESOURCE != 0).any(axis=(0, 1))
        self.slots = np.append(np.flatnonzero(can_hold), self.geometry.outside)
        self._slot_of = np.where(can_hold, np.cumsum(can_hold) - 1, len(self.slots) - 1)
        self.own |= dict.fromkeys(("held_for", "damaged_for"), self.per_cell(dtype=np.int32))
        self.own |= dict.fromkeys(("damage", "payee", "paying"), self.per_cell(dtype=np.int32))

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

    def _slots(self, places: jax.Array) -> jax.Array:
        return lookup(jnp.asarray(self._slot_of), places)

    def _on_top(self, cells: jax.Array, keys: jax.Array) -> jax.Array:
        """Of the strokes [K, P] in one cell, keeps the last."""
        own, turn = stored(cells.ravel()), stored(keys.ravel())
        is_under = ((own[:, None] == own) & (turn[:, None] > turn)).any(axis=0)
        return jnp.where(is_under, self.geometry.outside, own).reshape(cells.shape)

    def _paint(
        self,
        state: State,
        resources: jax.Array,
        claims: jax.Array,
        released: jax.Array,
        draws: Draws,
    ) -> tuple[State, dict[str, jax.Array]]:
        """Each brush paints the cell ahead, and then the beams of those who claim paint theirs."""
        own, outside, beam = state.own, self.geometry.outside, self.beams[CLAIM]
        number, present = np.arange(self.num_players) + 1, state.avatars.cell < outside
        places, ground, _ = avatars.Aim.of(self.geometry, beam, state.board, state.avatars)
        reached = beam.reach(ground & WALL != 0, present) & (ground & WALL == 0)
        # The first row is the brush's. A later stroke has a higher key, which ends in its number.
        rows = np.array([0, *range(len(places))])
        hits, slots = jnp.concatenate([reached[:1], reached & claims]), self._slots(places)[rows]
        turns = [draws.order(BRUSH) >> 8, *[1 << 22 | draws.order(CLAIM) >> 8] * len(places)]
        keys = stored((jnp.stack(turns) << 4 | number) * hits)
        under = lookup(resources, slots)
        takes = stored(hits & (under & RESOURCE != 0) & (owners(under) != number))
        painter, taker = (max_at(0 * resources, slots, one) & SEAT for one in (keys, keys * takes))

        changed = (taker > 0) | released & (resources & RESOURCE != 0)
        resources = jnp.where(changed, resources & ~_DESTROYED | taker << OWNER_SHIFT, resources)
        held = owners(resources) > 0
        cells, cooldown = stored(jnp.where(hits, places[rows], outside)), jnp.zeros_like(number)
        brush, claim = (self._on_top(cells[part], keys[part]) for part in (np.s_[:1], np.s_[1:]))
        after = state._replace(
            board=set_at(state.board, jnp.asarray(self.slots), resources),
            shots={**state.shots, BRUSH: Shots(cooldown, brush), CLAIM: Shots(cooldown, claim)},
            own={
                **own,
                "payee": jnp.where(painter > 0, painter, own["payee"]) * held,
                "held_for": own["held_for"] * (held & ~changed),
                "paying": own["paying"] * (held & ~changed),
            },
        )
        seizes = takes & (owners(under) > 0)
        return after, {"claimed": takes.sum(axis=0), "seized": seizes.sum(axis=0)}

    def opening(self, state: State) -> State:
        before, no = Draws(state._replace(frame=state.frame - 1)), jnp.array(False)
        return self._paint(super().opening(state), state.board[self.slots], no, no, before)[0]

    def _heal_and_pay(self, state: State, draws: Draws) -> tuple[State, jax.Array, jax.Array]:
        """Returns the state, the resources, and each player's payouts."""
        resources, own = lookup(state.board, jnp.asarray(self.slots)), state.own
        hurt, owner = own["damage"] > 0, owners(resources)
        heals = hurt & (own["damaged_for"] >= self.repair_delay)
        heals &= draws.numbers(Purpose.GREYING, len(hurt)) < self.repair
        damage = own["damage"] - draws.outcome("repair", heals)
        resources = jnp.where(hurt, resources & ~DAMAGED | (damage > 0) * DAMAGED, resources)
        resources = resources & ~(SEAT << DRY_SHIFT) | owner * own["paying"] << DRY_SHIFT
        pays = (owner > 0) & (own["held_for"] >= self.payout_delay)
        pays &= draws.numbers(Purpose.RIPENING, len(hurt)) < self.payout
        pays = draws.outcome("payout", stored(pays))
        own = {
            **own,
            "damage": damage,
            "damaged_for": jnp.minimum(own["damaged_for"] + 1, self.repair_delay),
            "held_for": jnp.minimum(
                own["held_for"] + 1, jnp.maximum(self.payout_delay, _RELEASE_DELAY)
            ),
            "paying": own["paying"] | pays,
        }
        return state._replace(own=own), stored(resources), self._count(own["payee"] * pays)

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        frame, board, outside = self.begin(state), state.board, self.geometry.outside
        gone = stored((~frame.was_present << np.arange(self.num_players) + 1).sum())
        released = (gone >> state.own["payee"] & 1 > 0) & (state.own["held_for"] >= _RELEASE_DELAY)
        state, resources, payouts = self._heal_and_pay(state, draws)
        frame, _ = self.move(frame, controls, draws.order("move"), board, WALL | RESOURCE)

        beam, order = self.beams[ZAP], draws.order(ZAP)
        fired, cooldown = self.fires(frame, controls)
        aim = avatars.Aim.of(self.geometry, beam, board, frame.avatars)
        stands, slots = aim.ground & RESOURCE != 0, self._slots(aim.places)
        reached, broke, damage = beam.wear_down(
            slots, aim.solid, stands, fired, order, state.own["damage"], self.health
        )
        frame, facts = self.zap(frame, fired, aim, reached, order)
        drawn = jnp.where(reached & ~aim.solid & (broke | ~stands), aim.places, outside)
        hits = add_at(0 * resources, slots, (reached & stands) + (broke << 16))
        ruins = resources & ~(RESOURCE | DAMAGED) | _DESTROYED
        resources = stored(jnp.where(hits >> 16 > 0, ruins, resources))
        waited = state.own["damaged_for"] * ((hits == 0) & (damage > 0))
        state = state._replace(own={**state.own, "damage": damage, "damaged_for": waited})

        state, frozen = self.finish(state, frame, Shots(cooldown, drawn))
        state, painted = self._paint(state, resources, controls["fireClaim"] > 0, released, draws)
        return state, facts | frozen | {
            "reward": facts["reward"] + self.reward * payouts * frame.was_present,
            **painted,
            "destroyed": broke.sum(axis=0),
            "owned": self._count(owners(lookup(state.board, jnp.asarray(self.slots)))),
        }

    def symbols(self, board: jax.Array) -> jax.Array:
        paying, damaged = board >> DRY_SHIFT & SEAT > 0, board & DAMAGED != 0
        return (board & (WALL | RESOURCE)) << 1 | paying * 32 | damaged * 64 | owners(board) << 8

    def as_seen_by(self, players: np.ndarray, symbols: jax.Array) -> jax.Array:
        """A player knows its paint by the colour of its own body."""
        owner = symbols >> 8
        return symbols | jnp.where(owner == players[:, None] + 1, _OWN, (owner > 0) * _OTHERS)

    def layers(self, state: State) -> list[Layer]:
        number = np.arange(self.num_players) + 1
        brushed, claimed = state.shots[BRUSH].cells, state.shots[CLAIM].cells
        brushes = [
            [sprites.drawn(shape, brush["palette"]) for shape in brush["shape"]]
            for brush in self.each_avatar("Paintbrush")
        ]
        facing = self.on_board(brushed, state.avatars.facing)
        beams = [sprites.solid(one["color"]) for one in self.each_avatar("ResourceClaimer")]
        cracks = (state.board & DAMAGED != 0).astype(jnp.int32)
        return [
            self.mark_layer(state),
            self.beam_layer(state, ZAP),
            Layer(np.array(brushes), self.on_board(brushed, number), facing, brushed),
            Layer(self.images["DamagedResource"][:1], cracks),
            Layer(np.stack(beams), self.on_board(claimed, number), cells=claimed),
        ]

    def totals(self, state: State) -> jax.Array:
        """The resources that stand, and those that are claimed."""
        counted = state.board & RESOURCE != 0, owners(state.board) > 0
        return jnp.stack([cells.sum() for cells in counted]).astype(jnp.float32)
