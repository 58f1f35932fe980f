"""The `Background` on JAX: the world's scripts and pure policies, compiled together with it."""

import dataclasses
from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import action_masks, random_keys
from normpot.core.config import WorldConfig
from normpot.core.environment import Array, Environment, Observations, State, Transition, rows
from normpot.core.errors import InputError
from normpot.core.policy import Policy, PolicyState
from normpot.core.world import World
from normpot.evaluation import background, policies

_STREAM = 0xBAC6


class _Memory(NamedTuple):
    of_groups: tuple[PolicyState, ...]
    words: jax.Array  # uint32[2]: a key for the background's draws, in a form that can be saved.
    frame: jax.Array


class _Seating(NamedTuple):
    """What is compiled in of a group."""

    views: tuple[str, ...]
    actions: tuple[int, ...] | None


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class CompiledBackground:
    """Each field has an entry for each `background.Group`."""

    policies: tuple[Policy, ...]
    seats: tuple[Array, ...]
    groups: tuple[_Seating, ...] = dataclasses.field(metadata={"static": True})

    @classmethod
    def of(cls, world: World, config: WorldConfig) -> Self:
        """Returns the background of `config`, or raises `InputError` if JAX cannot play it."""
        if reason := background.why_not_on_jax(world, config):
            raise InputError(reason)
        groups = background.groups(world, config)
        return cls(
            tuple(one.policy for one in groups),
            tuple(np.array(one.seats, np.int32) for one in groups),
            tuple(
                _Seating(policies.views_for(one.policy.observations), one.actions) for one in groups
            ),
        )

    @property
    def observations(self) -> list[str]:
        return [view for group in self.groups for view in group.views]

    def _shown_to(self, place: int, observations: Observations) -> Observations:
        """Returns the observations without the views that were made for other players."""
        own = self.groups[place].views
        return {k: v for k, v in observations.items() if k in own or not policies.is_view(k)}

    def check_offered(self, env: Environment, /) -> None:
        offered = env.spec.observations
        for place, (policy, seats) in enumerate(zip(self.policies, self.seats, strict=True)):
            try:
                policies.check_offered(self._shown_to(place, offered), policy)
            except InputError as error:
                raise InputError(f"background: in seat {seats[0]}, {error}") from None

    def reset(self, env: Environment, world: State, key: jax.Array, /) -> _Memory:
        each = zip(self.policies, self.seats, strict=True)
        memories = tuple(policy.init(len(seats)) for policy, seats in each)
        words = jax.random.bits(jax.random.fold_in(key, _STREAM), (2,), jnp.uint32)
        return _Memory(memories, words, jnp.int32(0))

    def start(self, env: Environment, world: State, seed: Array, episode: Array, /) -> _Memory:
        return self.reset(env, world, random_keys.of(seed, episode))

    def _choose(
        self, place: int, seen: Observations, memory: _Memory
    ) -> tuple[jax.Array, PolicyState]:
        actions, seats = self.groups[place].actions, self.seats[place]
        key = jax.random.fold_in(random_keys.of(*memory.words), memory.frame)
        shown = {name: rows(values, seats) for name, values in self._shown_to(place, seen).items()}
        chosen, own = self.policies[place].act(
            memory.of_groups[place],
            action_masks.renumbered(shown, actions, (len(seats),)),
            jax.random.fold_in(key, place),
        )
        return jnp.array(actions)[chosen] if actions else chosen, own

    def act(
        self, env: Environment, world: State, memory: _Memory, /
    ) -> tuple[tuple[Array, ...], _Memory]:
        seen = env.observe(world)
        each = (self._choose(place, seen, memory) for place in range(len(self.groups)))
        chosen, memories = zip(*each, strict=True)
        return chosen, _Memory(memories, memory.words, memory.frame + 1)

    def learn(
        self, env: Environment, world: State, memory: _Memory, step: Transition, taken: Array, /
    ) -> _Memory:
        paid = step.reward.astype(jnp.float32)
        memories = tuple(
            policy.remember(own, rows(paid, seats))
            for policy, seats, own in zip(self.policies, self.seats, memory.of_groups, strict=True)
        )
        return memory._replace(of_groups=memories)
