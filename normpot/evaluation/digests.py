"""Reduces some frames of an episode to what its metrics need: mostly sums, and a few whole facts.

The same code runs in NumPy beside a Lua level, and on the device at the end of a compiled stretch.
"""

from __future__ import annotations

import dataclasses
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple, Self

import numpy as np
from etils import epy

from normpot.core.activity import ACTIVITY
from normpot.core.config import WorldConfig
from normpot.core.environment import Array, Facts
from normpot.core.governance import ACCOUNTS, NOT_FINITE
from normpot.core.world import World
from normpot.evaluation import governed
from normpot.metrics import group

with epy.lazy_imports():
    import jax
    import jax.numpy as jnp

# Sums beside the group's and the world's.
SHAPED_RETURNS = "shaped returns"  # [F] What the focal players learn from.
WRONG_ACTIONS = "wrong actions"  # How many were out of range.


class Piece(NamedTuple):
    """Consecutive frames of an episode."""

    sums: Mapping[str, Array]  # In 64 bits.
    kept: Mapping[str, Array]  # Facts, each with a first axis of frames.


@dataclasses.dataclass(frozen=True)
class Digest:
    """Says what is wanted of an episode's frames."""

    terms: Callable[[Facts], Facts] | None  # The world's `Scorer.terms`.
    records: tuple[str, ...]  # The facts that institutions record.
    kept: tuple[str, ...] | None  # The facts that are wanted frame by frame; None for all.

    @classmethod
    def of(cls, world: World, configs: Iterable[WorldConfig], whole_trace: bool = False) -> Self:
        """Returns what serves the world's metrics under each of these parameters."""
        scorer = world.measures.scorer
        distinct = {id(config): config for config in configs}.values()
        records = dict.fromkeys(name for one in distinct for name in governed.records(world, one))
        kept = None if whole_trace or world.trace_metrics else scorer.reads if scorer else ()
        return cls(scorer.terms if scorer else None, tuple(records), kept)

    def _split(
        self, actions: Array, rewards: Array, facts: Facts, frames: Array
    ) -> tuple[dict[str, Array], dict[str, Array]]:
        """Returns the terms to be summed, and the facts to be kept, each with a row for a frame.

        It first fills in the common facts that the world left out.
        """
        facts = {"reward": rewards, **({} if actions is None else {"action": actions}), **facts}
        facts["frame"] = frames
        facts.setdefault("present", np.ones(facts["reward"].shape, bool))
        facts.setdefault("transfer", np.zeros(facts["reward"].shape, np.float32))
        terms = group.terms(facts, self.records) | {SHAPED_RETURNS: rewards}
        terms |= self.terms(facts) if self.terms else {}
        wanted = (
            facts.keys() - {ACCOUNTS, ACTIVITY} if self.kept is None else {*self.kept, NOT_FINITE}
        )
        return terms, {name: fact for name, fact in facts.items() if name in wanted}

    def on_host(self, actions: Array, rewards: np.ndarray, facts: Facts, frames: Array) -> Piece:
        """Takes the focal players' actions and rewards, the facts and the frames' numbers."""
        terms, kept = self._split(actions, rewards, facts, frames)
        return Piece({name: one.sum(axis=0, dtype=np.float64) for name, one in terms.items()}, kept)

    def on_device(
        self,
        actions: Array,
        rewards: Array,
        facts: Facts,
        frames: Array,
        count: Array,
        num_actions: int,
    ) -> Piece:
        """Does what `on_host` does, but sums only the first `count` frames.

        It also counts the actions that are out of range, since a program cannot refuse them.
        """
        terms, kept = self._split(actions, rewards, facts, frames)
        terms[WRONG_ACTIONS] = ((actions < 0) | (actions >= num_actions)).sum(axis=1)
        counts = jnp.arange(len(frames)) < count

        def total(term: Array) -> jax.Array:
            term = jnp.where(jnp.expand_dims(counts, range(1, term.ndim)), term, 0)
            if not jnp.issubdtype(term.dtype, jnp.floating):
                return jnp.asarray(term.sum(axis=0, dtype=jnp.int32))
            with jax.enable_x64(True):
                return jnp.asarray(term.astype(jnp.float64).sum(axis=0))

        return Piece(jax.tree.map(total, terms), kept)
