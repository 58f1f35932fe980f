"""The base class of a stock substrate's twin on JAX. A subclass writes that world's own rules.

Every map, sprite and constant is read from the substrate's settings. Shapes: N cells, P players.
"""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import endings
from normpot.core.environment import Facts
from normpot.engines.grid import chance, movement
from normpot.engines.grid.avatars import Zapper
from normpot.engines.grid.beams import Beam
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError, part, states
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.geometry import Geometry
from normpot.engines.grid.kernels import stored
from normpot.engines.grid.state import KIND_SHIFT, WALL, Avatars, Controls, Draws, Shots, State

ZAP, CLEAN = "zap", "clean"
ENDING = "StochasticIntervalEpisodeEnding"
_CONTROLS = ("move", "turn", "fireZap", "fireClean")


class Twin:
    """Args:
    layouts: the level with each map that it can have. They are equally likely.
    palettes: the same for its colours.
    action_set: Melting Pot's.
    """

    STOCK: ClassVar[tuple[str, ...]]  # The substrates whose rules it has.
    # The constants that it reads from the settings. Any other must be as in one of `STOCK`.
    CONSTANTS: ClassVar[tuple[str, ...]] = (
        f"{ENDING}.minimumFramesPerEpisode",
        f"{ENDING}.intervalLength",
        f"{ENDING}.probabilityTerminationPerInterval",
    )
    GROWN: ClassVar[int]  # The bits of the board that `growth` can set.
    CHANNELS: ClassVar[tuple[str, ...]]  # Of the symbolic view. The first is `player`.
    COUNTED: ClassVar[tuple[str, ...]]  # The facts that count a player's events.

    zapper: Zapper | None = None

    def __init__(
        self,
        layouts: Sequence[Blueprint],
        palettes: Sequence[Blueprint],
        action_set: Sequence[Mapping[str, int]],
    ) -> None:
        self.blueprint = blueprint = layouts[0]
        self.palettes, self.num_players = palettes, len(blueprint.avatars)
        width, height = (max(one.geometry[axis] for one in layouts) for axis in (0, 1))
        self.geometry = Geometry(width, height, blueprint.geometry.wraps)
        self.controls = np.array([[one.get(key, 0) for key in _CONTROLS] for one in action_set])
        self.beams: dict[str, Beam] = {}
        if part(blueprint.avatars[0], "Zapper"):
            self.zapper = Zapper.of(blueprint)
            self.beams[ZAP] = self.zapper.beam
        self._first_end = blueprint.whole(f"{ENDING}.minimumFramesPerEpisode", 1, 10**9)
        self._interval = blueprint.whole(f"{ENDING}.intervalLength", 1, 10**9)
        self._end_chance = blueprint.constant(f"{ENDING}.probabilityTerminationPerInterval")
        self.first_boards = np.stack([self._first_board(one) for one in layouts])
        self._spawns = self._spawn_groups(layouts)

    # What a subclass writes.

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        """Returns the bits of the board for each state that an object can have."""
        raise NotImplementedError

    def opening(self, board: jax.Array, stream: jax.Array) -> jax.Array:
        """Returns the first board, with whatever is drawn for it."""
        return board

    def growth(self, state: State) -> jax.Array:
        """Returns int32[N + 1]: the bits that chance adds to each cell in the next frame."""
        raise NotImplementedError

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        """Returns the state after a frame, and its `reward`, `COUNTED` facts and `board_facts`."""
        raise NotImplementedError

    def board_facts(self, board: jax.Array, cell: jax.Array) -> Facts:
        """Returns the facts that a board shows. `cell` is where each player stood in the frame."""
        return {}

    def symbols(self, board: jax.Array) -> jax.Array:
        """Returns a bit for each of the `CHANNELS` that a cell shows, but for the first."""
        raise NotImplementedError

    def as_seen_by(self, players: np.ndarray, symbols: jax.Array) -> jax.Array:
        """Changes the symbols [F, 121] that mean something else to each player."""
        return symbols

    @staticmethod
    def counted_as(name: str, fields: Mapping[str, Any]) -> str | None:
        """Returns the fact that counts one of Lua's events for its `player_index`, if any does."""
        raise NotImplementedError

    # What all twins share.

    def kinds(self, blueprint: Blueprint) -> np.ndarray:
        """Returns int32[N + 1]: the part of the board that says which kind each cell is."""
        return np.append(blueprint.kind_of_cells(self.geometry) << KIND_SHIFT, np.int32(WALL))

    def _first_board(self, blueprint: Blueprint) -> np.ndarray:
        codes, kinds = self.codes(blueprint), self.kinds(blueprint)
        by_kind = [
            sum(codes.get(next(iter(states(blueprint.prefabs[name]))), 0) for name in names)
            for names in blueprint.kinds
        ]
        board: np.ndarray = kinds + np.array(by_kind, np.int32)[kinds >> KIND_SHIFT]
        return board

    def _spawn_groups(self, layouts: Sequence[Blueprint]) -> list[tuple[np.ndarray, np.ndarray]]:
        """Returns each group's players, and its cells in each layout."""
        bodies = [part(avatar, "Avatar") or {} for avatar in self.blueprint.avatars]
        groups, found = np.array([body["spawnGroup"] for body in bodies]), []
        for group in dict.fromkeys(groups.tolist()):
            cells = [one.cells_in_group(group, self.geometry) for one in layouts]
            players = np.flatnonzero(groups == group)
            if len(set(map(len, cells))) > 1 or len(cells[0]) < len(players):
                raise NotOnJaxError(f"a map with too few {group} for {len(players)} player(s)")
            found.append((players, np.stack(cells)))
        return found

    def action(self, **pressed: int) -> int:
        """Returns the action that does this and no more, such as `move=1`; or else action 0."""
        wanted = [pressed.get(name, 0) for name in Controls._fields]
        return int((self.controls == wanted).all(axis=1).argmax())

    def bernoulli(self, state: State, threshold: jax.Array | int) -> jax.Array:
        """Returns bool[N + 1]: a draw for each cell. See `chance.threshold`."""
        draws = chance.draw(state.stream, state.frame, Purpose.RIPENING, len(state.board))
        return draws < threshold

    def reset(self, stream: jax.Array) -> State:
        count, zero = self.num_players, jnp.int32(0)
        layout, palette = chance.draw(stream, zero, Purpose.LAYOUT, 2)
        layout %= len(self.first_boards)
        points, facings = chance.draw(stream, zero, Purpose.SPAWN, 2 * count).reshape(2, count)
        cell = zeros = jnp.zeros(count, jnp.int32)
        for players, cells in self._spawns:
            chosen = chance.distinct(points[players], cells.shape[1])
            cell = cell.at[players].set(jnp.asarray(cells)[layout, chosen])
        return State(
            frame=zero,
            stream=stream,
            palette=palette % len(self.palettes),
            board=self.opening(jnp.asarray(self.first_boards)[layout], stream),
            avatars=Avatars(cell, facings & 3, zeros),
            shots={name: self.no_shots(name, zeros) for name in self.beams},
        )

    def no_shots(self, beam: str, cooldown: jax.Array) -> Shots:
        shape = len(self.beams[beam].offsets), self.num_players
        return Shots(cooldown, jnp.full(shape, self.geometry.outside, jnp.int32))

    def last_frame(self, quantile: jax.Array, most_frames: int) -> jax.Array:
        """Takes an `endings.quantile`, and does what `lua/engine/endings.lua` does with it."""
        first = -(-(self._first_end + 1) // self._interval) * self._interval - 1
        tries = len(range(first, most_frames + 1, self._interval))
        still_running = np.cumprod(np.full(tries, 1 - self._end_chance))
        highest = np.ceil(still_running[still_running > 0] * endings.RANGE) - 1
        return first + self._interval * jnp.sum(quantile <= highest.astype(np.uint32))

    def _ends(self, state: State) -> jax.Array:
        """Melting Pot counts the intervals from frame -1, so an episode may end at frame 1,099."""
        frame = state.frame
        if state.last_frame is not None:
            return frame + 1 == state.last_frame
        due = (frame + 1 >= self._first_end) & ((frame + 2) % self._interval == 0)
        ending = chance.draw(state.stream, frame, Purpose.ENDING, 1)[0]
        return due & (ending < chance.fixed_threshold(self._end_chance))

    def draw(self, state: State) -> Draws:
        stream, frame, count = state.stream, state.frame, self.num_players
        return Draws(
            turn=stored(movement.turn_order(chance.draw(stream, frame, Purpose.TURN_ORDER, count))),
            growth=stored(self.growth(state)),
            respawn=chance.draw(stream, frame, Purpose.RESPAWN, 2 * count).reshape(2, count),
            ends=self._ends(state),
        )

    def _controls(self, actions: jax.Array) -> Controls:
        """Selects are faster than a lookup. An action out of range does nothing."""
        packed = ((self.controls + [0, 1, 0, 0]) << [0, 3, 5, 6]).sum(axis=1)
        word = jnp.full(actions.shape, 1 << 3, jnp.int32)
        for action, value in enumerate(packed.tolist()):
            word = jnp.where(actions == action, value, word)
        word = stored(word)
        return Controls(move=word & 7, turn=(word >> 3 & 3) - 1, zap=word >> 5 & 1, clean=word >> 6)

    def step(self, state: State, actions: jax.Array, draws: Draws) -> tuple[State, Facts]:
        """Plays a frame with all players' actions, int32[P]. Returns the next state and facts."""
        after, facts = self.play(state, self._controls(actions), draws)
        after = after._replace(frame=state.frame + 1)
        cell = after.avatars.cell
        common = {
            "present": cell < self.geometry.outside,
            "position": self.geometry.positions(cell),
            "facing": after.avatars.facing,
        }
        return after, {"action": actions, **common, **facts}
