"""Steps a world on JAX from Python, a frame at a time, for players that cannot be compiled."""

import functools
from collections.abc import Collection
from typing import Any, NamedTuple

import jax
import numpy as np

from normpot.core import action_masks
from normpot.core.environment import (
    Array,
    Environment,
    Facts,
    Observations,
    Restriction,
    State,
    Transition,
    Wrapper,
)
from normpot.engines.pure import per_frame
from normpot.engines.pure.packing import Packed


class _Wanted(NamedTuple):
    """The names of the observations and of the facts to hand out. None is all of them."""

    observations: tuple[str, ...] | None
    facts: tuple[str, ...] | None


jax.tree_util.register_static(_Wanted)


class _Stepped(NamedTuple):
    world: Packed
    seen: Observations


def _only(names: Collection[str] | None, values: Facts) -> Facts:
    return {name: value for name, value in values.items() if names is None or name in names}


def _packed(env: Environment, wanted: _Wanted, state: State, step: Transition | None) -> Any:
    step = step and step._replace(facts=_only(wanted.facts, step.facts))
    seen = env.observe(state)
    shown = {**_only(wanted.observations, seen), **action_masks.only(seen)}
    return Packed.of(state), Packed.of((shown, step))


@jax.jit
def _reset(parts: Packed, key: jax.Array) -> tuple[Packed, Packed]:
    env, wanted = parts.unpacked()
    return tuple(_packed(env, wanted, env.reset(key), None))


@jax.jit
def _start(parts: Packed, seed: jax.Array, episode: jax.Array) -> tuple[Packed, Packed]:
    env, wanted = parts.unpacked()
    return tuple(_packed(env, wanted, env.start(seed, episode), None))


def _step(parts: Packed, state: Packed, actions: jax.Array) -> tuple[Packed, Packed]:
    env, wanted = parts.unpacked()
    return tuple(_packed(env, wanted, *env.step(state.unpacked(), actions)))


class Stepwise(Wrapper):
    """The same `Environment`, with one compiled call for each frame and its results in NumPy.

    Args:
      wrapped: an environment on JAX.
      shown: the observations to hand out, as far as the world makes them. None is all.
      facts: the same for the facts.
    """

    def __init__(
        self,
        wrapped: Environment,
        shown: Collection[str] | None = None,
        facts: Collection[str] | None = None,
    ) -> None:
        self.wrapped = wrapped
        self._program: per_frame.Program | None = None
        self._wanted = _Wanted(*(None if one is None else tuple(one) for one in (shown, facts)))

    def __getstate__(self) -> dict[str, Any]:
        """Leaves out JAX's arrays, since loading them would start it."""
        return {"wrapped": self.wrapped, "_wanted": self._wanted, "_program": None}

    @functools.cached_property
    def _parts(self) -> Packed:
        parts: Packed = jax.device_put(Packed.on_host((self.wrapped, self._wanted)))
        return parts

    def reset(self, key: Array, /) -> State:
        world, results = _reset(self._parts, key)
        return _Stepped(world, results.to_host()[0])

    def start(self, seed: int, episode: int, /) -> State:
        world, results = _start(self._parts, np.uint32(seed), np.uint32(episode))
        return _Stepped(world, results.to_host()[0])

    def observe(self, state: _Stepped, /) -> Observations:
        return state.seen

    def global_state(self, state: _Stepped, /) -> Array:
        return np.asarray(self.wrapped.global_state(state.world.unpacked()))

    def step(self, state: _Stepped, actions: Array, /) -> tuple[State, Transition]:
        arguments = self._parts, state.world, np.asarray(actions, np.int32)
        self._program = self._program or per_frame.compiled(_step, *arguments)
        world, results = self._program(*arguments)
        seen, transition = results.to_host()
        return _Stepped(world, seen), transition

    def step_restricted(
        self, state: _Stepped, actions: Array, restrict: Restriction, /
    ) -> tuple[State, Transition]:
        """Steps without compiling, since `restrict` may be any Python function."""
        after = self.wrapped.step_restricted(state.world.unpacked(), actions, restrict)
        world, results = _packed(self.wrapped, self._wanted, *after)
        seen, transition = results.to_host()
        return _Stepped(world, seen), transition
