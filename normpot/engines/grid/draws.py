"""What chance decides in one frame of a twin. Shapes: N cells, P players."""

import jax

from normpot.engines.grid import chance, movement
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.kernels import stored
from normpot.engines.grid.state import Arrays, State

ORDER = "_order"


class Draws:
    """Each outcome passes through here under a name, so that a comparison can put Lua's in its
    place. It then finds what the twin would have drawn in `drawn`.
    """

    def __init__(self, state: State, given: Arrays | None = None) -> None:
        self._state, self.given = state, given or {}
        self.drawn: dict[str, jax.Array] = {}

    def numbers(self, purpose: Purpose, count: int) -> jax.Array:
        """Returns int32[count], uniform below `chance.RANGE`. One purpose gives one sequence."""
        return chance.draw(self._state.stream, self._state.frame, purpose, count)

    def for_cells(self, purpose: Purpose = Purpose.RIPENING) -> jax.Array:
        return self.numbers(purpose, len(self._state.board))

    def outcome(self, name: str, value: jax.Array) -> jax.Array:
        """Takes whole numbers or flags, of which 0 means that nothing happens."""
        self.drawn[name] = value
        return self.given[name].astype(value.dtype) if name in self.given else value

    def order(self, act: str) -> jax.Array:
        """Returns int32[P], all different. Lower goes first; dmlab2d shuffles anew for each act."""
        count = len(self._state.avatars.cell)
        earlier = sum(name.endswith(ORDER) for name in self.drawn)
        numbers = self.numbers(Purpose.TURN_ORDER, (earlier + 1) * count)[-count:]
        return self.outcome(act + ORDER, stored(movement.turn_order(numbers)))
