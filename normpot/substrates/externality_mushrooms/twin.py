"""One frame of Externality Mushrooms: players move, zap and respawn. Each meal on the way pays, and
scatters spores. Then mushrooms perish.

Shapes: N cells, P players, M meals, S chances of a meal to seed a mushroom.
"""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import avatars, chance
from normpot.engines.grid.blueprint import Blueprint, states
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.kernels import lookup, max_at, most, stored
from normpot.engines.grid.movement import of_one
from normpot.engines.grid.sanctions import SanctionsTwin
from normpot.engines.grid.spawning import Respawner
from normpot.engines.grid.state import WALL, Controls, Shots, State
from normpot.engines.grid.twin import ZAP

RED, GREEN, BLUE, ORANGE, SOIL = 2, 4, 8, 16, 32
MUSHROOM = RED | GREEN | BLUE | ORANGE
KINDS = {
    "fullInternalityZeroExternality": RED,
    "halfInternalityHalfExternality": GREEN,
    "zeroInternalityFullExternality": BLUE,
    "negativeInternalityNegativeExternality": ORANGE,
}
_BITS = np.array(list(KINDS.values()), np.int32)
_LATE_MEALS = 4  # Of mushrooms that come up under a player who has just arrived.
_RESPAWNS, _NEVER = 1 << 30, 2**31 - 1  # Times in a frame. The moves' are below the first.


def _by_kind(mushroom: jax.Array, values: np.ndarray) -> jax.Array:
    """Takes a mushroom's bit, or 0, and an entry for each kind."""
    return jnp.asarray(sum((mushroom == bit) * one for bit, one in zip(_BITS, values, strict=True)))


class _Meals(NamedTuple):
    """A frame's meals, part of the way through them."""

    served: jax.Array
    eater: jax.Array  # [M]
    mushroom: jax.Array  # [M] Its bit, or 0 for no meal.
    time: jax.Array  # [M] `_NEVER` once it is served.
    reward: jax.Array  # [P]
    frozen: jax.Array  # [P]
    drawn: jax.Array  # [M, S] The cells plus 1 that were seeded, in the order of the meals.


class MushroomsTwin(SanctionsTwin):
    """`room` is Melting Pot's count of the empty cells, which drifts from the truth."""

    STOCK = ("externality_mushrooms__dense",)
    CONSTANTS = (
        *SanctionsTwin.CONSTANTS,
        *("Zapper.framesTillRespawn", "MushroomRegrowth.mushroomsToProbabilities"),
        *("MushroomEating.totalReward", "MushroomEating.digestionTimes"),
        "Perishable.delayPerState",
    )
    NUMBERS = (*SanctionsTwin.NUMBERS, "respawner")
    COUNTED = ("eaten", "destroyed", "zapped", "removed")
    MARKED = 64

    channels = ("player", "red", "green", "blue", "orange", "wall", "marked")

    def read_settings(self, blueprint: Blueprint) -> None:
        super().read_settings(blueprint)
        self.respawner, count = Respawner.of(blueprint, "Zapper"), self.num_players

        def each(name: str, dtype: type = np.int32) -> np.ndarray:
            return np.array([blueprint.constant(name)[kind] for kind in KINDS], dtype)

        totals = each("MushroomEating.totalReward", np.float32)
        self.to_eater = totals * np.array([1, 1 / count, 0, 1 / count], np.float32)
        self.to_others = totals * np.array([0, 1 / count, 1 / max(count - 1, 1), 1 / count], "f")
        self.digestion, self.life = (
            each("MushroomEating.digestionTimes"),
            each("Perishable.delayPerState"),
        )
        spores = each("MushroomEating.numSporesReleasedWhenEaten")
        seeds = blueprint.constant("MushroomRegrowth.mushroomsToProbabilities")
        # Each spore has a chance for each kind, in the order of their names.
        tries = [(spore, kind) for spore in range(spores.max()) for kind in sorted(KINDS)]
        self.seeded = np.array([KINDS[kind] for _, kind in tries], np.int32)
        self.seeding = np.array(
            [
                [
                    chance.fixed_threshold(seeds[eaten][kind] * (spore < most))
                    for spore, kind in tries
                ]
                for eaten, most in zip(KINDS, spores, strict=True)
            ],
            np.int32,
        )
        self.least_room = blueprint.constant("MushroomRegrowth.minPotentialMushrooms")
        (blight,) = blueprint.constant("MushroomEating.destroyOnEating").values()
        self.blight = blight["percentToDestroy"]
        self.own |= {"age": self.per_cell(dtype=np.int32), "room": np.zeros(1, np.int32)}

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        every = (item for prefab in blueprint.prefabs.values() for item in states(prefab).items())
        walls = {name: WALL for name, one in every if one.get("layer") == "upperPhysical"}
        return walls | {"wait": SOIL} | {name: SOIL | bit for name, bit in KINDS.items()}

    def opening(self, state: State) -> State:
        state, grown = super().opening(state), state.board & MUSHROOM != 0
        room = (state.board & SOIL != 0).sum() - 2 * grown.sum()
        return state._replace(own={**state.own, "age": grown.astype(jnp.int32), "room": room[None]})

    def _serve(
        self, state: State, cells: jax.Array, arrival: jax.Array, meals: _Meals, draws: Draws
    ) -> _Meals:
        """Serves the meals in turn. `cells` [2, P] are the players' before and from `arrival`."""
        seats, count, tries = np.arange(self.num_players), len(meals.time), len(self.seeded)
        numbers = stored(draws.numbers(Purpose.RIPENING, 2 * count * tries)).reshape(
            count, 2, tries
        )
        pick = chance.picker(state.board & (SOIL | MUSHROOM) == SOIL)
        has_room, slots = state.own["room"][0] >= self.least_room, np.arange(count)

        def serve(meals: _Meals) -> _Meals:
            now = stored(meals.time.min())
            this = (meals.time == now) & (now < _NEVER)
            eater, mushroom = stored(of_one(this, jnp.stack([meals.eater, meals.mushroom])))
            there = jnp.where(arrival <= now, cells[1], cells[0])
            to_others = _by_kind(mushroom, self.to_others)
            share = jnp.where(seats == eater, _by_kind(mushroom, self.to_eater), to_others)
            digests = _by_kind(mushroom, self.digestion) * ((seats == eater) & (now >= _RESPAWNS))

            luck, spots = numbers[meals.served][0], pick(numbers[meals.served][1])
            seeds = has_room & (luck < _by_kind(mushroom, self.seeding))
            drawn = stored((spots + 1) * (seeds & (spots[:, None] != there).all(axis=1)))
            spots = (draws.given["spores"][meals.served] if "spores" in draws.given else drawn) - 1
            under = stored(of_one(spots[:, None] == cells[1], jnp.asarray(seats)))
            place = (meals.mushroom[len(seats) :] > 0).sum() + (
                np.tri(tries, k=-1, dtype=bool) & (under >= 0)
            ).sum(axis=1)
            late = stored((under >= 0) & (len(seats) + place == slots[:, None]))
            time = jnp.where(late.any(axis=1), _NEVER - count + slots, meals.time)
            return _Meals(
                served=meals.served + 1,
                eater=meals.eater + (late * under).sum(axis=1),
                mushroom=meals.mushroom + (late * self.seeded).sum(axis=1),
                time=jnp.where(this, _NEVER, time),
                reward=meals.reward + share * (there < self.geometry.outside),
                frozen=jnp.where(digests > 0, digests, meals.frozen),
                drawn=jnp.where(slots[:, None] == meals.served, drawn, meals.drawn),
            )

        served: _Meals = jax.lax.while_loop(lambda own: most(own.time.min() < _NEVER), serve, meals)
        return served

    def _regrow(self, state: State, emptied: jax.Array, meals: _Meals, draws: Draws) -> State:
        """Takes the cells where a player stands or a zap struck. The last spore on a cell wins."""
        board, age = state.board, state.own["age"]
        spots = draws.outcome("spores", meals.drawn)
        seeded = np.arange(spots.size).reshape(spots.shape) << 5 | self.seeded
        sprouts = max_at(0 * board, jnp.where(spots > 0, spots - 1, len(board)), seeded) & MUSHROOM
        spared = (1 - self.blight) ** (meals.mushroom == ORANGE).sum()
        wilts = stored(draws.for_cells(Purpose.GREYING)) >= stored(chance.threshold(spared))
        goes = draws.outcome("blight", wilts & (board & RED != 0))
        goes |= (age >= _by_kind(board & MUSHROOM, self.life)) & (board & MUSHROOM != 0)
        board = board | sprouts
        goes = stored((goes | (self.on_board(emptied, 1) > 0)) & (board & MUSHROOM != 0))
        room = state.own["room"] + jnp.where(goes, 1, -jnp.sign(sprouts)).sum()
        age = (age + 1) * ((state.board & MUSHROOM != 0) & ~goes)
        board = jnp.where(goes, board & ~MUSHROOM, board)
        return state._replace(board=board, own={**state.own, "age": age, "room": room})

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        board, outside, seats = state.board, self.geometry.outside, np.arange(self.num_players)
        frame, order = self.begin(state), draws.order("move")
        started = frame.avatars.cell
        frame, _ = self.move(frame, controls, order, board, WALL)
        digests = _by_kind(lookup(board, frame.avatars.cell) & MUSHROOM, self.digestion)
        frozen = jnp.where(digests > 0, digests, frame.marks.frozen)
        frame = frame._replace(marks=frame.marks._replace(frozen=frozen))

        # A zap destroys a mushroom and goes on. One that was just eaten is there until the end.
        beam, (fired, cooldown) = self.beams[ZAP], self.fires(frame, controls)
        aim = avatars.Aim.of(self.geometry, beam, board, frame.avatars)
        reached = beam.reach(aim.solid, fired)
        frame, facts = self.zap(frame, fired, aim, reached, draws.order(ZAP))
        struck = reached & (aim.ground & MUSHROOM != 0)
        frame, returned = self.respawn(state, frame, draws)

        cell, late = frame.avatars.cell, (0, _LATE_MEALS)
        arrival = jnp.where(returned >= 0, _RESPAWNS + returned, order)
        mushroom = lookup(board, cell) & MUSHROOM
        meals = _Meals(
            served=jnp.int32(0),
            eater=jnp.pad(seats, late),
            mushroom=jnp.pad(mushroom, late),
            time=jnp.pad(jnp.where(mushroom > 0, arrival, _NEVER), late, constant_values=_NEVER),
            reward=facts["reward"],
            frozen=frame.marks.frozen,
            drawn=jnp.zeros((len(seats) + _LATE_MEALS, len(self.seeded)), jnp.int32),
        )
        meals = self._serve(state, jnp.stack([started, cell]), arrival, meals, draws)
        emptied = jnp.concatenate([cell[None], jnp.where(struck, aim.places, outside)])
        after, frozen_fact = self.finish(
            self._regrow(state, emptied, meals, draws),
            frame._replace(marks=frame.marks._replace(frozen=meals.frozen)),
            Shots(cooldown, jnp.where(reached & ~aim.solid, aim.places, outside)),
        )
        eaten = (meals.eater == seats[:, None, None]) & (meals.mushroom == _BITS[:, None])
        own = {"reward": meals.reward, "eaten": eaten.sum(axis=2), "destroyed": struck.sum(axis=0)}
        # A sanction also disarms a player, which a meal does not.
        own["excused"] = (cell < outside) & (meals.frozen > 0) & (frame.marks.disarmed == 0)
        return after, facts | frozen_fact | own

    def symbols(self, board: jax.Array) -> jax.Array:
        return (board & MUSHROOM | (board & WALL) << 5).astype(jnp.uint8)  # Bytes are quicker.

    def totals(self, state: State) -> jax.Array:
        return (state.board & _BITS[:, None] != 0).sum(axis=1).astype(jnp.float32)
