"""Melting Pot's graduated sanctions: a first zap marks and freezes, and a second removes.

The mark is an object of its own, tied to its player. A zap on it in the frame in which the player
leaves strands it on the map, where it blocks others and can be zapped again. Whoever respawns in
its cell then has its own mark at a distance. Shapes: P players, K cells of a beam.
"""

from collections.abc import Mapping, Sequence
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import avatars, spawning
from normpot.engines.grid.avatars import Zapper
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.geometry import AHEAD
from normpot.engines.grid.kernels import lookup, most, stored
from normpot.engines.grid.movement import in_turn, of_one
from normpot.engines.grid.sprites import Layer
from normpot.engines.grid.state import Arrays, Avatars, Controls, Shots, State
from normpot.engines.grid.twin import PLAYER, ZAP, Twin

_KIND = "GraduatedSanctionsMarking"
_STUCK, _NEVER = -1, 2**31 - 1


class Marks(NamedTuple):
    """Its part of `State.own`. Each is int32[P]."""

    frozen: jax.Array  # Frames until it moves again. One who respawns frozen stays so.
    disarmed: jax.Array  # The same for its zap.
    leaving: jax.Array  # 1 if it is removed as the next frame begins.
    level: jax.Array  # From 1.
    marked_for: jax.Array  # Frames since the level last changed, unless that is 1.
    mark: jax.Array  # The level that its mark shows; 0 while that is off the map.
    mark_cell: jax.Array

    @classmethod
    def of(cls, own: Arrays) -> "Marks":
        return cls(*(own[name] for name in cls._fields))


class Frame(NamedTuple):
    """The players part of the way through a frame."""

    avatars: Avatars
    marks: Marks
    cooldown: jax.Array
    was_present: jax.Array  # As the frame began, which is what Melting Pot's updaters go by.
    mark_leaves: jax.Array  # bool[P] It goes when all else is done.


_Sanctioned = tuple[jax.Array, Marks, jax.Array, jax.Array, jax.Array]


def _by_level(level: jax.Array, logic: Sequence[Mapping[str, float]], key: str) -> jax.Array:
    return jnp.asarray(sum((level == k + 1) * one.get(key, 0) for k, one in enumerate(logic)))


class SanctionsTwin(Twin):
    """Its `play` calls `begin`, `move`, `zap` and `finish`, and `respawn` if players come back."""

    CONSTANTS = (*Twin.CONSTANTS, *Zapper.CONSTANTS, f"{_KIND}.hitLogic", f"{_KIND}.recoveryTime")
    NUMBERS = (*Twin.NUMBERS, "zapper")
    SHOWN: ClassVar[tuple[str, ...]] = ("mark", "mark_cell")
    MARKED: int  # The symbol.

    respawner: spawning.Respawner

    def read_settings(self, blueprint: Blueprint) -> None:
        self.zapper = Zapper.of(blueprint)
        self.beams[ZAP] = self.zapper.beam
        self.logic = blueprint.constant(f"{_KIND}.hitLogic")
        self.recovery = blueprint.whole(f"{_KIND}.recoveryTime", 1, 10**9)
        if len(self.logic) > 2 or any(one["sourceReward"] for one in self.logic):
            raise NotOnJaxError("a hitLogic with over two levels, or with a sourceReward")
        self.own |= dict.fromkeys(Marks._fields, self.per_player())
        self.own |= dict.fromkeys(("level", "mark"), self.per_player(fill=1))

    def opening(self, state: State) -> State:
        return state._replace(own={**state.own, "mark_cell": state.avatars.cell})

    def begin(self, state: State) -> Frame:
        """Counts down, lets marks fade, and removes who is due."""
        marks, present = Marks.of(state.own), state.avatars.cell < self.geometry.outside
        leaves, waits = marks.leaving > 0, present & (marks.level != 1)
        recovers = waits & (marks.marked_for + 1 == self.recovery)
        cooldown = state.shots[ZAP].cooldown
        return Frame(
            avatars=spawning.removed(state.avatars, leaves, self.geometry.outside),
            marks=marks._replace(
                frozen=marks.frozen - (marks.frozen > 0),
                disarmed=marks.disarmed - (marks.disarmed > 0),
                leaving=0 * marks.leaving,
                level=jnp.where(recovers, 1, marks.level),
                marked_for=(marks.marked_for + waits) * ~recovers,
                mark=jnp.where(recovers, jnp.minimum(marks.mark, 1), marks.mark),
            ),
            cooldown=jnp.where(marks.disarmed > 0, self.zapper.beam.cooldown + 1, cooldown),
            was_present=present,
            mark_leaves=leaves & present,
        )

    def move(
        self, frame: Frame, controls: Controls, order: jax.Array, board: jax.Array, solid: int
    ) -> tuple[Frame, jax.Array]:
        """Like `avatars.move`, but a mark needs room too. The bits of `solid` stop a player."""
        (cell, facing, _), marks, outside = frame.avatars, frame.marks, self.geometry.outside
        free = (cell < outside) & (marks.frozen == 0)
        facing = stored(facing + controls["turn"] * free & 3)
        steps, heading = stored(free & (controls["move"] > 0)), facing + controls["move"] - 1 & 3
        # Each player and each mark is a piece. Those of the second layer are numbered apart.
        layer, ahead = np.array([[0], [outside + 1]]), self.geometry.cells_at
        targets = stored(
            jnp.stack([ahead(one, heading, AHEAD)[0] for one in (cell, marks.mark_cell)])
        )
        tries = steps & (lookup(board, targets[0]) & solid == 0)
        tries &= (targets[1] < outside) & (marks.mark > 0)
        pieces = jnp.stack([cell, jnp.where(marks.mark > 0, marks.mark_cell, outside)]) + layer
        targets = stored(targets + layer)

        def step(pieces: jax.Array, who: jax.Array) -> jax.Array:
            blocked = (stored(of_one(who, targets))[:, None] == pieces).any()
            return jnp.where(who & ~stored(blocked), targets, pieces)

        # Only those who may get in each other's way need wait for their turn.
        wanted = stored(jnp.where(tries, targets, -1))[:, :, None]
        meets = ((wanted == pieces[:, None]) | (wanted == targets[:, None]) & tries).any(axis=0)
        meets = stored(meets & ~np.eye(self.num_players, dtype=bool))
        waits = stored(tries & (meets.any(axis=0) | meets.any(axis=1)))
        pieces = jnp.where(tries & ~waits, targets, pieces)
        cell, mark_cell = in_turn(waits, order, step, pieces) - layer
        return frame._replace(
            avatars=frame.avatars._replace(cell=cell, facing=facing),
            marks=marks._replace(mark_cell=jnp.where(marks.mark > 0, mark_cell, marks.mark_cell)),
        ), steps

    def fires(self, frame: Frame, controls: Controls) -> tuple[jax.Array, jax.Array]:
        return self.zapper.beam.fires(frame.cooldown, frame.was_present, controls["fireZap"] > 0)

    def zap(
        self, frame: Frame, fired: jax.Array, aim: avatars.Aim, reached: jax.Array, order: jax.Array
    ) -> tuple[Frame, dict[str, jax.Array]]:
        """Takes the cells that the zaps `reached`. Returns the facts, with the `reward`."""
        outside, marks, count = self.geometry.outside, frame.marks, self.num_players
        zapped = avatars.struck(reached, aim.there)
        shown = jnp.where(marks.mark > 0, marks.mark_cell, outside)
        hits = avatars.struck(reached, avatars.occupants(aim.places, shown, outside))

        def sanction(so_far: _Sanctioned) -> _Sanctioned:
            """Deals with each mark's next hit."""
            turns, marks, mark_leaves, reward, removed = so_far
            first = stored(turns.min(axis=0))
            level, is_next = stored(marks.level * (first < _NEVER)), turns == first  # 0 if not hit.
            removes = _by_level(level, self.logic, "remove") > 0
            frames = jnp.where(removes, 1, _by_level(level, self.logic, "freeze")).astype(int)
            raised = marks.level + _by_level(level, self.logic, "levelIncrement")
            shows = (level > 0) & ~removes
            marks = marks._replace(
                frozen=jnp.where(frames > 0, frames, marks.frozen),
                disarmed=jnp.where(frames > 0, frames, marks.disarmed),
                leaving=marks.leaving | removes,
                level=raised,
                marked_for=marks.marked_for * (level == 0),
                mark=jnp.where(shows, raised, marks.mark),
            )
            reward += _by_level(level, self.logic, "targetReward")
            turns, removed = jnp.where(is_next, _NEVER, turns), removed | removes & is_next
            return turns, marks, mark_leaves & ~shows, reward, removed

        turns = jnp.where(hits, order[:, None], _NEVER)
        _, marks, mark_leaves, reward, removed = jax.lax.while_loop(
            lambda so_far: most(so_far[0].min() < _NEVER),
            sanction,
            (turns, marks, frame.mark_leaves, jnp.zeros(count), jnp.zeros_like(hits)),
        )
        reward = reward * (frame.avatars.cell < outside) + self.zapper.pay(fired, zapped)
        facts = {"reward": reward, "fired": fired, "zapped": zapped, "removed": removed}
        return frame._replace(marks=marks._replace(mark=marks.mark * ~mark_leaves)), facts

    def respawn(self, state: State, frame: Frame, draws: Draws) -> tuple[Frame, jax.Array]:
        """Returns the frame, and int32[P]: the order of those who came back, or else -1."""
        returns, order, marks = (
            self.respawner.returns(state.avatars),
            draws.order("respawn"),
            frame.marks,
        )
        players = self.respawner.land(frame.avatars, returns, draws)

        def follow(mark: tuple[jax.Array, ...], who: jax.Array) -> tuple[jax.Array, ...]:
            shown, cell = mark
            others = jnp.where((shown > 0) & ~who, cell, -2)
            left_free, lands_free = (
                (of_one(who, at) != others).all() for at in (cell, players.cell)
            )
            # It reappears where it was if it can, and then moves if it can.
            shown = jnp.where(who & (left_free | lands_free), marks.level, shown)
            return shown, jnp.where(who & (lands_free | ~left_free), players.cell, cell)

        shown, cell = in_turn(returns, order, follow, (marks.mark, marks.mark_cell))
        waiting = (players.cell < self.geometry.outside) & (shown == 0)
        has_room = (cell[:, None] != jnp.where(shown > 0, cell, -1)).all(axis=1)
        marks = marks._replace(
            frozen=jnp.where(returns & (marks.frozen != 0), _STUCK, marks.frozen),
            leaving=marks.leaving * ~returns,
            mark=jnp.where(waiting & has_room, marks.level, shown),
            mark_cell=cell,
        )
        return frame._replace(avatars=players, marks=marks), jnp.where(returns, order, -1)

    def finish(self, state: State, frame: Frame, zaps: Shots) -> tuple[State, dict[str, jax.Array]]:
        """Returns the state with the players and their zaps, and the fact `frozen`."""
        own = {**state.own, **frame.marks._asdict()}
        after = state._replace(avatars=frame.avatars, shots={**state.shots, ZAP: zaps}, own=own)
        present = frame.avatars.cell < self.geometry.outside
        return after, {"frozen": present & (frame.marks.frozen != 0)}

    def _mark_cells(self, state: State) -> jax.Array:
        return jnp.where(state.own["mark"] > 0, state.own["mark_cell"], self.geometry.outside)

    def worn(self, state: State) -> tuple[jax.Array, jax.Array]:
        cells = jnp.stack([state.avatars.cell, self._mark_cells(state)])
        marked = (state.own["mark"] > 1) * self.MARKED
        return cells, jnp.stack([jnp.full_like(marked, PLAYER), marked])

    def mark_layer(self, state: State) -> Layer:
        images = np.stack([self.images[f"sprite_for_level_{level}"][0] for level in (1, 2)])
        return Layer(images, self.on_board(self._mark_cells(state), state.own["mark"]))

    def layers(self, state: State) -> list[Layer]:
        return [self.mark_layer(state), *super().layers(state)]

    def observations(self, state: State) -> Arrays:
        return self.zap_readiness(state)
