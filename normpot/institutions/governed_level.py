"""A world on Lua under its institutions, with one compiled call in each frame.

That call also makes whatever the scenario takes from JAX, such as the twin's symbolic view.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import environment, runtime
from normpot.core.environment import (
    Array,
    EnvSpec,
    Facts,
    Observations,
    Restriction,
    Trace,
    Transition,
)
from normpot.core.errors import InputError
from normpot.core.governance import NOT_FINITE, Governance
from normpot.engines.lab2d.builder import Derived, Reader, Stacked
from normpot.engines.lab2d.environment import LuaEnvironment
from normpot.engines.pure import per_frame
from normpot.engines.pure.packing import Layout, Packed
from normpot.institutions.chain import MARKS, ChainState, InstitutionChain, without_forbidden
from normpot.institutions.wrapper import GovernedEnvironment, GovernedState


class _Frame(NamedTuple):
    """What the compiled call is told of the frame that Lua has just played."""

    words: Array  # For the scenario's reader, if it has one.
    facts: Facts
    acted: Array
    actions: Array  # int[P], as they were chosen, with 0 for a resident.


class _Added(NamedTuple):
    """What the compiled call adds to a frame."""

    seen: Observations
    for_the_scenario: Facts
    forbid: Array  # bool[P, A] For the next frame, or None.
    facts: Facts = {}
    pay: Array = None
    acted: Array = None


class _Played:
    """Stands in for the level inside a `GovernedEnvironment`, with the frame just played."""

    def __init__(self, transition: Transition) -> None:
        self._transition = transition

    def step_restricted(self, *_: object) -> tuple[None, Transition]:
        return None, self._transition


def _derived(reader: Reader | None, words: Array) -> Derived:
    return reader(words) if reader else Derived({}, {}, {})


def _observed(chain: InstitutionChain, state: ChainState, derived: Derived) -> _Added:
    return _Added({**derived.observations, **chain.observe(state)}, derived.own, state.forbid)


@jax.jit
def _start(parts: Packed, words: Array, seed: Array, episode: Array) -> tuple[Packed, Packed]:
    reader, chain = parts.unpacked()
    state = chain.start(seed, episode)
    return Packed.of(state), Packed.of(_observed(chain, state, _derived(reader, words)))


def _step(parts: Packed, state: Packed, packed_frame: Packed) -> tuple[Packed, Packed]:
    (reader, chain), frame = parts.unpacked(), packed_frame.unpacked()
    derived, focal = _derived(reader, frame.words), np.array(chain.static.focal, int)
    # Lua's own reward has 64 bits, so the host adds it to what the institutions pay.
    played: Any = _Played(
        Transition(jnp.zeros(len(focal)), facts=frame.facts | derived.facts, acted=frame.acted)
    )
    after, step = GovernedEnvironment(played, chain).step_restricted(
        GovernedState(None, state.unpacked()), frame.actions[focal], lambda _: frame.actions
    )
    new = {name: fact for name, fact in step.facts.items() if fact is not frame.facts.get(name)}
    added = _observed(chain, after.government, derived)
    added = added._replace(facts=new, pay=step.reward, acted=step.acted)
    return Packed.of(after.government), Packed.of(added)


class LevelState(NamedTuple):
    world: Stacked  # The wrapped environment's.
    packed: Packed  # The institutions'.
    seen: Observations
    forbid: Array

    @property
    def government(self) -> ChainState:
        """The institutions' state, in NumPy."""
        state: ChainState = self.packed.to_host()
        return state


class GovernedLevel(environment.Wrapper):
    """Like the level, it can step only its latest state. Building it leaves JAX unstarted.

    Args:
      wrapped: the world on Lua. It must give all facts, frame by frame.
      governance: the institutions.
      chain: the same, ready to run.
    """

    wrapped: LuaEnvironment

    def __init__(
        self, wrapped: LuaEnvironment, governance: Governance, chain: InstitutionChain
    ) -> None:
        self.wrapped, self.chain, self._governance = wrapped, chain, governance
        self._focal = np.array(chain.static.focal, int)
        self._parts: Packed | None = None
        self._compiled: tuple[Layout, per_frame.Program] | None = None  # With its frames' layout.

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_parts": None, "_compiled": None}

    @property
    def spec(self) -> EnvSpec:
        num_actions = self.chain.static.common.num_actions
        return dataclasses.replace(self.wrapped.spec, num_actions=num_actions, env=self)

    def reset(self, key: Array, /) -> LevelState:
        self._prepare()
        return self._begun(self.wrapped.reset(key))

    def start(self, seed: int, episode: int, /) -> LevelState:
        self._prepare()
        return self._begun(self.wrapped.start(seed, episode))

    def _prepare(self) -> None:
        if runtime.jax_would_hang():
            raise InputError("institutions need JAX, which hangs after a fork; use spawn")
        if self._parts is None:
            scenario = self.wrapped.scenario
            by_place = scenario.level.shares_one_stream
            static = dataclasses.replace(self.chain.static, draws_by_place=by_place)
            reader, chain = (
                scenario.hand_over_reading(),
                dataclasses.replace(self.chain, static=static),
            )
            self._parts, self._reads = jax.device_put(Packed.on_host((reader, chain))), bool(reader)

    def _words(self) -> np.ndarray | None:
        return self.wrapped.scenario.packed() if self._reads else None

    def _begun(self, world: Stacked) -> LevelState:
        """The institutions' draws go by the episode that the level has just begun."""
        level = self.wrapped.scenario.level
        moment = np.uint32(level.seed), np.uint32(level.episode)
        state, added = _start(self._parts, self._words(), *moment)
        return self._state(world, state, added.to_host())

    def _state(self, world: Stacked, packed: Packed, added: _Added) -> LevelState:
        self.wrapped.scenario.take_reading(added.for_the_scenario)
        seen, static = {**self.wrapped.observe(world), **added.seen}, self.chain.static
        if static.marks and static.common.view and "RGB" in seen and seen[MARKS].any():
            seen["RGB"] = np.array(self.chain.marked(seen["RGB"], seen[MARKS]))
        return LevelState(world, packed, seen, added.forbid)

    def observe(self, state: LevelState, /) -> Observations:
        return state.seen

    def global_state(self, state: LevelState, /) -> Array:
        return self.wrapped.global_state(state.world)

    def step(self, state: LevelState, actions: Array, /) -> tuple[LevelState, Transition]:
        return self.step_restricted(state, actions, environment.unrestricted)

    def _advance(
        self, state: LevelState, actions: np.ndarray, restrict: Restriction
    ) -> tuple[Stacked, Transition]:
        """Plays the frame in Lua, which gets no forbidden action and none of the institutions'."""
        static = self.chain.static

        def moves(everybody: Array) -> Array:
            return static.for_the_world(without_forbidden(restrict(everybody), state.forbid))

        own = static.for_the_world(actions) if static.common.extra_actions else actions
        is_plain = state.forbid is None and restrict is environment.unrestricted
        return self.wrapped.step_restricted(state.world, own, None if is_plain else moves)

    def step_restricted(
        self, state: LevelState, actions: Array, restrict: Restriction, /
    ) -> tuple[LevelState, Transition]:
        chosen = np.zeros(self.chain.static.common.num_players, np.intp)
        chosen[self._focal] = actions
        chosen = restrict(chosen)
        world, step = self._advance(state, chosen[self._focal], restrict)
        facts = {"reward": step.reward, **step.facts}
        frame = _Frame(self._words(), facts, step.acted, chosen)
        if self._compiled is None:
            first = Packed.on_host(frame)
            self._compiled = (
                first.layout,
                per_frame.compiled(_step, self._parts, state.packed, first),
            )
        layout, program = self._compiled
        packed, results = program(self._parts, state.packed, Packed.on_host(frame, layout))
        added = results.to_host()
        facts |= added.facts
        if culprit := facts.pop(NOT_FINITE):
            self._governance.check_finite(culprit)
        reward = step.reward + added.pay  # A fine reaches the learner here.
        after = self._state(world, packed, added)
        return after, Transition(reward, step.terminated, step.truncated, facts, added.acted)

    def collect(self, facts: Sequence[Facts], /) -> Trace:
        return environment.stacked(facts)
