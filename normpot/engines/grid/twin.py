"""The base class of a stock substrate's twin on JAX. A subclass writes that world's own rules.

Every map, sprite and constant is read from the substrate's settings. Shapes: N cells, P players.
"""

import collections
import copy
import functools
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Facts
from normpot.engines.grid import chance, ending, sprites
from normpot.engines.grid.beams import Beam
from normpot.engines.grid.blueprint import Blueprint, part, states
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.controls import ActionSet
from normpot.engines.grid.draws import Draws
from normpot.engines.grid.geometry import Geometry, offsets_in
from normpot.engines.grid.kernels import set_at
from normpot.engines.grid.spawning import Layouts
from normpot.engines.grid.sprites import Layer
from normpot.engines.grid.state import KIND_SHIFT, WALL, Arrays, Controls, Shots, State

ZAP = "zap"
PLAYER = 1  # Among the symbols.


class Twin:
    """Args:
    layouts: the level with each map that Python can draw for it. They are equally likely.
    palettes: the same for its colours.
    action_set: Melting Pot's.
    """

    STOCK: ClassVar[tuple[str, ...]]  # The substrates whose rules it has.
    # The constants that it reads from the settings. Any other must be as in one of `STOCK`.
    CONSTANTS: ClassVar[tuple[str, ...]] = (*ending.CONSTANTS, "Avatar.view")
    # The attributes that are data to a compiled program: numbers, or pytrees of them. They must
    # hold all that follows from the parameters that a substrate's config calls its numbers.
    NUMBERS: ClassVar[tuple[str, ...]] = ("beams", "ending")
    # The parts of `State.own` that its symbolic view, its totals and its scripts read.
    SHOWN: ClassVar[tuple[str, ...]] = ()
    GROWN: ClassVar[int] = 0  # The bits of the board that the outcome `growth` can set.
    COUNTED: ClassVar[tuple[str, ...]]  # The facts whose totals show what a comparison exercised.

    channels: tuple[str, ...]  # Of the symbolic view. The first is `player`.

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
        self.actions, self.ending = ActionSet(action_set), ending.Ending.of(blueprint)
        self.view = blueprint.view
        self.in_view = offsets_in(self.view)
        self.layouts = Layouts(self.geometry, list(layouts), list(map(self._first_boards, layouts)))
        # In the order of drawing, which JAX would not keep in a plain dictionary.
        self.beams: dict[str, Beam] = collections.OrderedDict()
        # The cells that `per_cell` arrays and outcomes have entries for. The last is the outside.
        self.slots = np.arange(self.geometry.outside + 1)
        self.own: dict[str, np.ndarray] = {}  # `State.own` at the start.
        self.read_settings(blueprint)
        self.original = self  # In a copy with other numbers, the twin that it was made from.

    # What a subclass writes.

    def read_settings(self, blueprint: Blueprint) -> None:
        """Sets its constants, its `beams` and its `own` state."""
        raise NotImplementedError

    @classmethod
    def codes(cls, blueprint: Blueprint) -> dict[str, int]:
        """Returns the board's bits for each state of an object, as `STATE` or `OBJECT.STATE`."""
        raise NotImplementedError

    def opening(self, state: State) -> State:
        """Returns the first state. dmlab2d runs a level's updaters once before the first frame."""
        return state

    def play(self, state: State, controls: Controls, draws: Draws) -> tuple[State, dict[str, Any]]:
        """Returns the state after a frame, and its `reward` and the level's facts."""
        raise NotImplementedError

    def is_last(self, state: State) -> jax.Array | bool:
        """Says whether the rules end the episode with the next frame."""
        return False

    def board_facts(self, board: jax.Array, cell: jax.Array) -> Facts:
        """Returns facts that Lua has no source for. `cell` is where each player stood."""
        return {}

    def symbols(self, board: jax.Array) -> jax.Array:
        """Returns a bit for each of the `channels` that a cell shows, but for the first."""
        raise NotImplementedError

    def worn(self, state: State) -> tuple[jax.Array, jax.Array | int]:
        """Returns the cells of the players and of what they wear, and the symbols to add there."""
        return state.avatars.cell, PLAYER

    def hidden(self, state: State) -> jax.Array:
        """Returns cells in which no symbol shows."""
        return jnp.zeros(0, jnp.int32)

    def as_seen_by(self, players: np.ndarray, symbols: jax.Array) -> jax.Array:
        """Changes the symbols [F, cells in view] that mean something else to each player."""
        return symbols

    def layers(self, state: State) -> list[Layer]:
        """Returns what is drawn over the board and the players, from below."""
        return [self.beam_layer(state, name) for name in self.beams]

    def observations(self, state: State) -> Arrays:
        """Returns what players are told beside their view, each with a row for each."""
        return {}

    def totals(self, state: State) -> jax.Array:
        """Returns float32[K] for a central critic: by default, how much of each thing has grown."""
        bits = [1 << place for place in range(KIND_SHIFT) if self.GROWN >> place & 1]
        return jnp.stack([(state.board & bit != 0).sum() for bit in bits]).astype(jnp.float32)

    # What all twins share.

    @functools.cached_property
    def numbers(self) -> dict[str, Any]:
        """Its `NUMBERS` by name, as pytrees of 32-bit arrays."""

        def narrowed(value: Any) -> np.ndarray:
            array = np.asarray(value)
            return array.astype({"i": np.int32, "f": np.float32}.get(array.dtype.kind, array.dtype))

        return dict(jax.tree.map(narrowed, {name: getattr(self, name) for name in self.NUMBERS}))

    def with_numbers(self, numbers: Mapping[str, Any]) -> Self:
        """Returns a copy that has another twin's `numbers`, which may be traced."""
        changed = copy.copy(self)
        vars(changed).update(numbers, numbers=numbers)
        return changed

    @functools.cached_property
    def images(self) -> dict[str, np.ndarray]:
        return sprites.of_level(self.blueprint)

    def kinds(self, blueprint: Blueprint) -> np.ndarray:
        """Returns int32[N + 1]: the part of the board that says which kind each cell is."""
        kinds: np.ndarray = blueprint.kind_of_cells(self.geometry) << KIND_SHIFT
        kinds[-1] = WALL
        return kinds

    def _first_boards(self, blueprint: Blueprint) -> np.ndarray:
        codes = self.codes(blueprint)

        def code(name: str) -> int:
            return blueprint.code(codes, name, next(iter(states(blueprint.prefabs[name]))))

        own = blueprint.by_alternative(lambda names: sum(map(code, names)), self.geometry)
        return np.asarray(self.kinds(blueprint) + own, np.int32)

    def per_player(self, *shape: int, fill: float = 0, dtype: type = np.int32) -> np.ndarray:
        return np.full((self.num_players, *shape), fill, dtype)

    def per_cell(self, fill: int = 0, dtype: type = np.int16) -> np.ndarray:
        return np.full(len(self.slots), fill, dtype)

    def each_avatar(self, component: str) -> list[Mapping[str, Any]]:
        return [part(avatar, component) or {} for avatar in self.blueprint.avatars]

    def on_board(self, cells: jax.Array, values: Any) -> jax.Array:
        """Returns int32[N + 1], with the `values` in these cells and nothing outside."""
        outside = self.geometry.outside
        return set_at(jnp.zeros(outside + 1, jnp.int32), cells + (cells == outside), values)

    def worn_layer(self, state: State, names: Sequence[str], shown: jax.Array) -> Layer:
        """`shown` is int32[P]: which of the sprites each player wears, from 1."""
        images, (cell, facing, _) = np.stack([self.images[name] for name in names]), state.avatars
        if (images == images[:, :1]).all():
            return Layer(images[:, 0], self.on_board(cell, shown))
        return Layer(images, self.on_board(cell, shown), self.on_board(cell, facing), cell)

    def beam_layer(self, state: State, name: str) -> Layer:
        image = sprites.solid(self.beams[name].color)
        return Layer(image[None], self.on_board(state.shots[name].cells, 1))

    def no_shots(self, beam: str, cooldown: jax.Array) -> Shots:
        shape = len(self.beams[beam].offsets), self.num_players
        return Shots(cooldown, jnp.full(shape, self.geometry.outside, jnp.int32))

    def readiness(self, state: State, beam: str) -> jax.Array:
        """Returns float32[P], which rises to 1 as the beam cools down."""
        return 1 - state.shots[beam].cooldown / self.beams[beam].cooldown

    def zap_readiness(self, state: State) -> Arrays:
        ready = jnp.maximum(self.readiness(state, ZAP), 0)
        return {"READY_TO_SHOOT": jnp.where(state.avatars.cell < self.geometry.outside, ready, 0)}

    def reset(self, stream: jax.Array) -> State:
        layout, palette = chance.draw(stream, jnp.int32(0), Purpose.LAYOUT, 2)
        board, avatars = self.layouts.draw(stream, layout)
        shots = {name: self.no_shots(name, avatars.frames_out) for name in self.beams}
        own = {name: jnp.asarray(values) for name, values in self.own.items()}
        palette %= len(self.palettes)
        return self.opening(State(jnp.int32(0), stream, palette, board, avatars, shots, own=own))

    def step(self, state: State, actions: jax.Array, draws: Draws) -> tuple[State, Facts]:
        """Plays a frame with all players' actions, int32[P]. Returns the next state and facts."""
        after, facts = self.play(state, self.actions.controls(actions), draws)
        own = {name: after.own[name].astype(like.dtype) for name, like in self.own.items()}
        after, cell = after._replace(frame=state.frame + 1, own=own), after.avatars.cell
        present = cell < self.geometry.outside
        common = {
            "present": present & ~facts["frozen"] if "frozen" in facts else present,
            "position": self.geometry.positions(cell),
            "facing": after.avatars.facing,
        }
        return after, {"action": actions, **common, **facts}
