"""Who sees or reaches whom, by the facts `position`, `present`, `frozen` and `facing`.

Shapes: P players.
"""

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Facts
from normpot.core.errors import InputError
from normpot.core.institution import Spec, View
from normpot.engines.grid.kernels import add_at

FACTS = ("position", "present", "frozen", "facing")
_REACH = 3  # Cells ahead, as for the usual stock zap.


def _on_the_map(facts: Facts) -> jax.Array:
    return jnp.asarray(facts["present"] | (facts.get("frozen", 0) > 0))


def _places(view: View, facts: Facts) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Returns, as [P, P], the row and the column of the column's player in the view of the row's,
    and whether it is in that view at all.
    """
    position, present = facts["position"], _on_the_map(facts)
    east, south = (position[None, :, axis] - position[:, None, axis] for axis in (0, 1))
    facing = facts["facing"][:, None] if "facing" in facts else 0
    sideways, sign = facing % 2 == 1, 1 - facing // 2 * 2
    row = view.forward - sign * jnp.where(sideways, east, -south)
    column = view.left + sign * jnp.where(sideways, south, east)
    if view.torus:
        width, height = view.torus
        row %= jnp.where(sideways, width, height)
        column %= jnp.where(sideways, height, width)
    rows, columns = view.shape
    inside = (row >= 0) & (row < rows) & (column >= 0) & (column < columns)
    return row, column, inside & present & present[:, None]


def sees(view: View | None, facts: Facts) -> jax.Array:
    """Returns bool[P, P]: the row's player has the column's in view. Each sees itself."""
    if view is None:
        return _on_the_map(facts) & _on_the_map(facts)[:, None]
    return _places(view, facts)[2]


def beam(spec: Spec, action: str, facts: Facts) -> tuple[jax.Array, jax.Array]:
    """Returns who took an extra action, bool[P], and bool[P, P]: the row's reached the column.

    It has a stock zap's three rays: one from the cell ahead, and one from the cell on each side.
    Each stops at the first player. Walls are no fact, so they stop none. Where players face
    nowhere, it reaches the cells around.
    """
    if "position" not in spec.facts:
        raise InputError("its action is aimed by the fact position, which this world lacks")
    fired = facts["present"] & (facts["action"] == spec.action(action))
    torus, others = spec.view.torus if spec.view else None, ~np.eye(spec.num_players, dtype=bool)
    if "facing" not in spec.facts:
        return fired, fired[:, None] & others & sees(View(1, 1, 1, 1, torus), facts)
    row, ray, inside = _places(View(1, 1, _REACH, 0, torus), facts)
    inside &= ((row > 0) | (ray == 1)) & others
    nearer = inside[:, None] & (ray[:, None] == ray[..., None]) & (row[:, None] > row[..., None])
    return fired, fired[:, None] & inside & ~nearer.any(axis=2)


def marks_in_view(view: View | None, facts: Facts, marks: jax.Array) -> jax.Array:
    """Returns float32[P, rows, columns], or float32[P, P] in a world without a view."""
    if view is None:
        return sees(view, facts) * marks
    row, column, seen = _places(view, facts)
    rows, columns = view.shape
    players, cells = len(marks), rows * columns
    place = np.arange(players)[:, None] * cells + row * columns + column
    shown = add_at(jnp.zeros(players * cells), jnp.where(seen, place, players * cells), marks)
    return shown.reshape(players, rows, columns)
