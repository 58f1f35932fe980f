"""Enforcement by the players themselves, after Köster et al. (2022)."""

from typing import NamedTuple

import jax.numpy as jnp

from normpot.core.environment import Array, Facts
from normpot.core.institution import Effects, Spec
from normpot.core.parameters import parameter
from normpot.institutions import sight
from normpot.institutions.library.enforcement import Enforcement


class FramesLeft(NamedTuple):
    marked: Array  # int[P]
    immune: Array  # int[P], or None without immunity.


def _has_zapper(spec: Spec) -> bool:
    return "fired" in spec.facts and "zapped" in spec.facts


def _shares(hits: Array) -> Array:
    """Returns the targets that each player hit. Those who hit the same one share it."""
    return (hits / jnp.maximum(hits.sum(axis=0), 1)).sum(axis=1)


class PeerSanction(Enforcement):
    """An offence marks a player. A zap on a marked player fines it and pays; other zaps cost.

    In a world without a zapper, an extra action is the zap.
    """

    frames: int = parameter(100, "How long a mark lasts, unless a zap clears it.", 1, 10**6)
    amount: float = parameter(3.0, "What a marked player pays when it is zapped.", 0, 1e6)
    bounty: float = parameter(2.0, "What those who zapped it share.", 0, 1e6)
    cost: float = parameter(0.02, "What a zap costs that fines no marked player.", 0, 1e6)
    hidden: bool = parameter(False, "Nobody is shown the marks.")
    fines_unmarked: bool = parameter(False, "A zap fines an unmarked player too.")
    mistake_cost: float = parameter(
        0.0, "What those who fined an unmarked player pay.", 0, 1e6, needs="fines_unmarked"
    )
    immunity: int | None = parameter(
        None, "Frames after a fine in which zaps do nothing to its payer.", 0, 10**9
    )
    offence_ends_immunity: bool = parameter(True, "A new accusation ends that.")

    def idle_parameters(self) -> dict[str, str]:
        idle = {} if self.immunity else {"offence_ends_immunity": "without immunity"}
        return super().idle_parameters() | idle

    def actions_for(self, spec: Spec) -> tuple[str, ...]:
        return () if _has_zapper(spec) else (spec.name,)

    def opening(self, spec: Spec) -> FramesLeft:
        zeros = jnp.zeros(spec.num_players, int)
        return FramesLeft(zeros, None if self.immunity is None else zeros)

    def _zaps(self, state: FramesLeft, facts: Facts, spec: Spec) -> tuple[Array, Array]:
        """Returns who fired, and bool[P, P]: the row's zap hit the column, and counts."""
        if _has_zapper(spec):
            fired, zapped = facts["fired"], facts["zapped"]
        else:
            fired, zapped = sight.beam(spec, spec.name, facts)
        liable = spec.scope if self.immunity is None else spec.scope & (state.immune == 0)
        return fired & spec.scope, zapped & spec.scope[:, None] & liable

    def sanction(
        self, state: FramesLeft, accused: Array, facts: Facts, spec: Spec
    ) -> tuple[FramesLeft, Effects]:
        fired, zapped = self._zaps(state, facts, spec)
        hits = zapped & (state.marked > 0)  # By the marks that the zapper saw.
        fined = (zapped if self.fines_unmarked else hits).any(axis=0)
        shares, wasted = _shares(hits), fired & ~hits.any(axis=1)
        transfer = self.bounty * shares - self.amount * fined - self.cost * wasted
        record = {"punishments": shares, "other_zaps": wasted}
        if self.fines_unmarked:
            record |= {"mistakes": _shares(zapped & ~hits), "fined": fined}
            transfer -= self.mistake_cost * record["mistakes"]
        marked = jnp.where(accused, self.frames, ~fined * jnp.maximum(state.marked - 1, 0))
        immune = None
        if self.immunity is not None:
            immune = jnp.where(fined, self.immunity, jnp.maximum(state.immune - 1, 0))
            immune *= ~(accused & self.offence_ends_immunity)
            record["immune"] = immune > 0
        if self.hidden:
            record["marked"] = marked > 0
        mark = None if self.hidden else marked > 0
        return FramesLeft(marked, immune), Effects(transfer=transfer, mark=mark, record=record)
