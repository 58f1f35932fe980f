"""Lets runs with different institutions share one compiled program.

Every run steps all the batch's chains of institutions, and only its own has any effect on it. That
costs little beside the world's physics and the networks, which the runs then compute together.
"""

import dataclasses
import functools
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import action_masks
from normpot.core.action_masks import ACTION_MASK
from normpot.core.environment import Array, Facts
from normpot.institutions import pictures
from normpot.institutions.chain import ChainState, InstitutionChain, StaticConfig


def _chosen(own: Array, each: Sequence[Array]) -> jax.Array:
    """Returns `each[own]`. Shorter arrays get further rows of zeros."""
    rows = max(jnp.shape(one)[:1] for one in each)
    same = [
        one
        if jnp.shape(one)[:1] == rows
        else jnp.zeros((*rows, *one.shape[1:])).at[: len(one)].set(one)
        for one in each
    ]
    return jax.lax.select_n(own, *same)


def _chosen_by_name(own: Array, each: Sequence[Mapping[str, Array]]) -> dict[str, jax.Array]:
    """Returns `each[own]`, with zeros under the names that only the others have."""
    every = {name: value for one in each for name, value in one.items()}
    return {
        name: _chosen(own, [one.get(name, jnp.zeros_like(like)) for one in each])
        for name, like in every.items()
    }


class MixedState(NamedTuple):
    states: tuple[ChainState, ...]
    own: Array

    def allowed(self, actions: Array) -> Array:
        """Turns each action that the run's own institutions forbid into action 0."""
        return _chosen(self.own, [state.allowed(actions) for state in self.states])


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class MixedChain:
    """Stands in for an `InstitutionChain`, and acts as the one of its `chains` at the place `own`.

    An action keeps the index that it has under that chain alone. The observations and facts are
    those of all chains, with zeros for the ones that its own lacks. The actions that it lacks are
    masked.
    """

    chains: tuple[InstitutionChain, ...]
    own: Array

    @classmethod
    def of(cls, chains: Sequence[InstitutionChain]) -> list["MixedChain"]:
        """Returns a stand-in for each of some runs' chains. They stack as a batch."""
        kinds = [jax.tree.structure(one) for one in chains]
        kinds_and_shapes = [
            (kind, *map(np.shape, jax.tree.leaves(one)))
            for kind, one in zip(kinds, chains, strict=True)
        ]
        examples = dict(zip(kinds_and_shapes, chains, strict=True))
        return [
            cls(tuple((examples | {key: one}).values()), np.int32(list(examples).index(key)))
            for key, one in zip(kinds_and_shapes, chains, strict=True)
        ]

    @functools.cached_property
    def static(self) -> StaticConfig:
        """What a `GovernedEnvironment` must be ready for under any of the chains."""
        each = [one.static for one in self.chains]
        return dataclasses.replace(
            max(each, key=lambda one: one.common.num_actions),
            forbids=any(one.forbids for one in each),
            marks=any(one.marks for one in each),
        )

    def reset(self, key: jax.Array) -> MixedState:
        return MixedState(tuple(one.reset(key) for one in self.chains), self.own)

    def start(self, seed: Array, episode: Array) -> MixedState:
        return MixedState(tuple(one.start(seed, episode) for one in self.chains), self.own)

    def step(
        self, state: MixedState, facts: Facts
    ) -> tuple[MixedState, jax.Array, dict[str, jax.Array]]:
        each = (one.step(own, facts) for one, own in zip(self.chains, state.states, strict=True))
        states, pay, added = zip(*each, strict=True)
        return (
            MixedState(states, self.own),
            _chosen(self.own, pay),
            _chosen_by_name(self.own, added),
        )

    def observe(self, state: MixedState) -> dict[str, jax.Array]:
        each = [one.observe(own) for one, own in zip(self.chains, state.states, strict=True)]
        seen = _chosen_by_name(self.own, list(map(action_masks.without, each)))
        counts = [one.static.common.num_actions for one in self.chains]
        if not self.static.forbids and len(set(counts)) == 1:
            return seen
        masks = (
            own.get(ACTION_MASK, jnp.ones((len(self.static.focal), count), jnp.int8))
            for own, count in zip(each, counts, strict=True)
        )
        padded = [jnp.pad(one, ((0, 0), (0, max(counts) - one.shape[1]))) for one in masks]
        return seen | {ACTION_MASK: _chosen(self.own, padded)}

    def marked(self, views: Array, marks: Array) -> Array:
        return pictures.marked(views, marks, self.static.common.num_players)
