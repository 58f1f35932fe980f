"""Keeps any institution to the seats or roles that it is given. It still sees every player."""

from collections.abc import Mapping

import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Array, Facts
from normpot.core.institution import Effects, Spec

_ROUNDING = 1e-5  # Of all money that moves in a frame.


def facts(spec: Spec, known: Facts) -> Facts:
    """To it, an exempt player who takes an extra action does nothing."""
    if not spec.exempt:
        return known
    is_the_worlds = known["action"] < spec.num_actions - len(spec.extra_actions)
    return {**known, "action": known["action"] * (spec.scope | is_the_worlds)}


def rows(spec: Spec, values: Array) -> Array:
    """Returns an array that has a row for each player, with zeros for the exempt."""
    if values is None or not spec.exempt:
        return values
    inside = np.expand_dims(spec.scope, tuple(range(1, values.ndim)))
    return jnp.where(inside, values, jnp.zeros_like(values))


def named(spec: Spec, arrays: Mapping[str, Array]) -> dict[str, Array]:
    """Returns observations or records with zeros for the exempt."""
    return {name: rows(spec, values) for name, values in arrays.items()}


def _transfer(spec: Spec, transfer: Array) -> Array:
    """Transfers that sum to zero still do without the exempt: the larger side is scaled down."""
    inside = rows(spec, transfer)
    if transfer is None or not spec.exempt:
        return inside
    gains, losses = inside.clip(min=0).sum(), -inside.clip(max=0).sum()
    own_side = jnp.where(inside > 0, gains, losses)
    balanced = inside * (jnp.minimum(gains, losses) / jnp.where(own_side > 0, own_side, 1))
    return jnp.where(abs(transfer.sum()) <= _ROUNDING * abs(transfer).sum(), balanced, inside)


def effects(spec: Spec, done: Effects) -> Effects:
    others = (rows(spec, values) for values in (done.shaping, done.forbid, done.mark))
    return Effects._make((_transfer(spec, done.transfer), *others, named(spec, done.record)))
