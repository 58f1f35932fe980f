"""The `Background` on JAX: the world's scripts and pure policies, compiled together with it."""

import dataclasses
from typing import Any, NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import random_keys
from normpot.core.config import WorldConfig
from normpot.core.environment import Array, State, Transition, rows
from normpot.core.errors import InputError
from normpot.core.world import World
from normpot.engines.pure.environment import environment_of
from normpot.evaluation import background, policies

_STREAM = 0xBAC6


class _Memory(NamedTuple):
    of_groups: tuple[Any, ...]
    words: jax.Array  # uint32[2]: a key for the background's draws, in a form that can be saved.
    frame: jax.Array


class _Seating(NamedTuple):
    """What is compiled in of a group."""

    script: str | None  # One that the world plays itself.
    view: str
    actions: tuple[int, ...] | None


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class CompiledBackground:
    other_views: dict[str, Any]  # The world as some group sees it. All take the same states.
    policies: tuple[Any, ...]  # Of each group; None for the world's own scripts.
    seats: tuple[Array, ...]  # Of each group.
    groups: tuple[_Seating, ...] = dataclasses.field(metadata={"static": True})

    @classmethod
    def of(cls, world: World, config: WorldConfig, view: str) -> Self:
        groups, pure, seats, views = [], [], [], {}
        for group in background.groups(world, config):
            script = group.policy if isinstance(group.policy, str) else None
            sees = view if script else policies.view_of(group.policy)
            groups.append(_Seating(script, sees, group.actions))
            seats.append(np.array(group.seats, np.int32))
            pure.append(None if script else group.policy)
            views[sees] = environment_of(world, config.all_focal, sees)
            try:
                policies.check_offered(views[sees], group.policy)
            except InputError as error:
                raise InputError(f"background: {group.name}: {error}") from None
        views.pop(view, None)
        return cls(views, tuple(pure), tuple(seats), tuple(groups))

    def reset(self, env: Any, world: State, key: jax.Array, /) -> _Memory:
        memories = tuple(
            None if group.script else policy.initial_memory(len(seats))
            for group, policy, seats in zip(self.groups, self.policies, self.seats, strict=True)
        )
        words = jax.random.bits(jax.random.fold_in(key, _STREAM), (2,), jnp.uint32)
        return _Memory(memories, words, jnp.int32(0))

    def start(self, env: Any, world: State, seed: Array, episode: Array, /) -> _Memory:
        return self.reset(env, world, random_keys.of(seed, episode))

    def _choose(self, place: int, env: Any, world: State, memory: _Memory) -> tuple[jax.Array, Any]:
        group, seats = self.groups[place], self.seats[place]
        if group.script:
            return rows(env.scripted(group.script, world), seats), None
        seen = self.other_views.get(group.view, env).observe(world)
        key = jax.random.fold_in(random_keys.of(*memory.words), memory.frame)
        chosen, own = self.policies[place].act(
            memory.of_groups[place],
            {name: rows(values, seats) for name, values in seen.items()},
            jax.random.fold_in(key, place),
        )
        return jnp.array(group.actions)[chosen] if group.actions else chosen, own

    def act(self, env: Any, world: State, memory: _Memory, /) -> tuple[tuple[Array, ...], _Memory]:
        each = (self._choose(place, env, world, memory) for place in range(len(self.groups)))
        chosen, memories = zip(*each, strict=True)
        return chosen, _Memory(memories, memory.words, memory.frame + 1)

    def learn(
        self, env: Any, world: State, memory: _Memory, step: Transition, taken: Array, /
    ) -> _Memory:
        paid = step.reward.astype(jnp.float32)
        memories = tuple(
            None if policy is None else policy.remember(own, rows(paid, seats))
            for policy, seats, own in zip(self.policies, self.seats, memory.of_groups, strict=True)
        )
        return memory._replace(of_groups=memories)
