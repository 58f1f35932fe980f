"""A Lua world, and one compiled call a frame for all that JAX adds to it.

That is the twin's symbolic view and scripts, the institutions, and any policy that is to play.
Called one after the other, they would take longer than Melting Pot's own step.
"""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.acting import episode_key
from normpot.core import environment, runtime
from normpot.core.environment import (
    ADVICE,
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
from normpot.core.policy import Policy, PolicyState
from normpot.engines.lab2d.builder import Derived, Reader, Stacked
from normpot.engines.lab2d.environment import LuaEnvironment
from normpot.engines.pure.packing import Layout, Packed, layout_of
from normpot.evaluation import policies
from normpot.institutions.chain import ChainState, InstitutionChain, without_forbidden
from normpot.institutions.wrapper import GovernedEnvironment, GovernedState

CHOICE = ADVICE + "policy"  # The observation of what the fused policy does next.


class _Parts(NamedTuple):
    """What the compiled call runs. Each may be None."""

    reader: Reader | None
    chain: InstitutionChain | None
    policy: Policy | None


class _Carry(NamedTuple):
    government: ChainState | None
    memory: PolicyState
    key: Array  # uint32[2] Names the policy's draws in this episode.
    frame: Array


class _Frame(NamedTuple):
    """What the compiled call is told of the frame that Lua has just played."""

    words: Array  # For the reader.
    seen: Observations  # Those of Lua's that it needs.
    facts: Facts = {}
    reward: Array = None
    acted: Array = True
    actions: Array = None  # int[P], as they were chosen, with 0 for a resident.


class _Added(NamedTuple):
    """What the compiled call adds to a frame."""

    seen: Observations
    for_the_scenario: Facts
    forbid: Array  # bool[P, A] For the next frame, or None.
    facts: Facts = {}
    pay: Array = 0.0
    acted: Array = True


class _Played:
    """Stands in for the Lua level inside the institutions, and gives them the frame it played."""

    def __init__(self, seen: Observations, transition: Transition) -> None:
        self._seen, self._transition = seen, transition

    def observe(self, state: None) -> Observations:
        return self._seen

    def step_restricted(self, *_: object) -> tuple[None, Transition]:
        return None, self._transition


def _new(values: Facts, given: Facts) -> Facts:
    """Returns those that are not simply passed through."""
    return {name: value for name, value in values.items() if value is not given.get(name)}


def _observed(
    parts: _Parts, carry: _Carry, frame: _Frame, derived: Derived
) -> tuple[_Carry, _Added]:
    """Makes the observations that follow a frame, and lets the policy choose."""
    seen: Observations = {**frame.seen, **derived.observations}
    if parts.chain:
        played: Any = _Played(seen, Transition(None))
        state = GovernedState(None, carry.government)
        seen = GovernedEnvironment(played, parts.chain).observe(state)
    new = _new(seen, frame.seen)
    if parts.policy:
        policies.check_offered(seen, parts.policy)
        key = jax.random.fold_in(
            jax.random.wrap_key_data(carry.key, impl="threefry2x32"), carry.frame
        )
        actions, memory = parts.policy.act(carry.memory, seen, key)
        carry, new = carry._replace(memory=memory, frame=carry.frame + 1), {CHOICE: actions}
    forbid = carry.government and carry.government.forbid
    return carry, _Added(new, derived.own, forbid)


@jax.jit(static_argnames="num_focal")
def _start(
    packed_parts: Packed, packed_frame: Packed, seed: Array, episode: Array, num_focal: int
) -> tuple[Packed, Packed]:
    parts, frame = packed_parts.unpacked(), packed_frame.unpacked()
    carry = _Carry(
        parts.chain and parts.chain.start(seed, episode),
        parts.policy and parts.policy.init(num_focal),
        jax.random.key_data(episode_key(seed, episode)),
        jnp.uint32(0),
    )
    derived = parts.reader(frame.words) if parts.reader else Derived({}, {}, {})
    carry, added = _observed(parts, carry, frame, derived)
    return Packed.of(carry), Packed.of(added)


@jax.jit
def _step(
    packed_parts: Packed, packed_carry: Packed, packed_frame: Packed
) -> tuple[Packed, Packed]:
    parts, carry, frame = (one.unpacked() for one in (packed_parts, packed_carry, packed_frame))
    derived = parts.reader(frame.words) if parts.reader else Derived({}, {}, {})
    # Its reward is what the institutions add, since Lua's own has 64 bits and stays on the host.
    step = Transition(
        jnp.zeros_like(frame.reward), facts=frame.facts | derived.facts, acted=frame.acted
    )
    if parts.chain:
        played: Any = _Played({}, step._replace(facts={"reward": frame.reward, **step.facts}))
        focal = frame.actions[np.array(parts.chain.static.focal, int)]
        state, step = GovernedEnvironment(played, parts.chain).step_restricted(
            GovernedState(None, carry.government), focal, lambda _: frame.actions
        )
        carry = carry._replace(government=state.government)
    if parts.policy:
        carry = carry._replace(
            memory=parts.policy.remember(carry.memory, frame.reward + step.reward)
        )
    carry, added = _observed(parts, carry, frame, derived)
    facts = _new(step.facts, {"reward": frame.reward, **frame.facts})
    added = added._replace(facts=facts, pay=step.reward, acted=step.acted)
    return Packed.of(carry), Packed.of(added)


class FusedState(NamedTuple):
    world: Stacked  # The wrapped environment's.
    carry: Packed
    seen: Observations
    forbid: Array

    @property
    def government(self) -> ChainState:
        """The institutions' state, in NumPy."""
        state: ChainState = self.carry.to_host().government
        return state


class FusedEnvironment(environment.Wrapper):
    """Like the level, it can step only its latest state. Building it leaves JAX unstarted.

    Args:
      wrapped: the world on Lua. With institutions, it must give all facts frame by frame.
      governance: the institutions, if any.
      chain: the same, ready to run.
      policy: one that compiles. Its actions are then offered as the observation `CHOICE`, and the
        observations that JAX makes for it are not handed out.
    """

    wrapped: LuaEnvironment

    def __init__(
        self,
        wrapped: LuaEnvironment,
        governance: Governance,
        chain: InstitutionChain | None,
        policy: Policy | None = None,
    ) -> None:
        self.wrapped, self.chain, self._governance, self._policy = (
            wrapped,
            chain,
            governance,
            policy,
        )
        self._parts: Packed | None = None
        self._layout: Layout | None = None  # Of a frame after a step.
        self._focal = np.array(wrapped.scenario.config.focal_players, int)
        self._nobody = np.zeros(wrapped.scenario.level.num_players, np.int32)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_parts": None, "_layout": None}

    @property
    def spec(self) -> EnvSpec:
        own = self.chain.static.common.num_actions if self.chain else self.wrapped.num_actions
        return dataclasses.replace(self.wrapped.spec, num_actions=own, env=self)

    def reset(self, key: Array, /) -> FusedState:
        self._prepare()
        return self._begun(self.wrapped.reset(key))

    def start(self, seed: int, episode: int, /) -> FusedState:
        self._prepare()
        return self._begun(self.wrapped.start(seed, episode))

    def _prepare(self) -> None:
        if runtime.jax_would_hang():
            raise InputError("institutions need JAX, which hangs after a fork; use spawn")
        if self._parts is None:
            scenario, chain = self.wrapped.scenario, self.chain
            if chain and scenario.level.shares_one_stream:
                static = dataclasses.replace(chain.static, draws_by_place=True)
                chain = dataclasses.replace(chain, static=static)
            reader = scenario.hand_over_reading()
            self._reads = reader is not None
            self._parts = jax.device_put(Packed.on_host(_Parts(reader, chain, self._policy)))

    def _frame(self, seen: Observations) -> _Frame:
        words = self.wrapped.scenario.packed() if self._reads else None
        if self._policy:
            return _Frame(words, seen)
        is_marked = self.chain and self.chain.static.marks and "RGB" in seen
        return _Frame(words, {"RGB": seen["RGB"]} if is_marked else {})

    def _begun(self, world: Stacked) -> FusedState:
        """The draws go by the episode that the level has just begun."""
        level, seen = self.wrapped.scenario.level, self.wrapped.observe(world)
        moment = np.uint32(level.seed), np.uint32(level.episode)
        carry, packed = _start(
            self._parts, Packed.on_host(self._frame(seen)), *moment, len(self._focal)
        )
        added = packed.to_host()
        self.wrapped.scenario.take_reading(added.for_the_scenario)
        return FusedState(world, carry, {**seen, **added.seen}, added.forbid)

    def observe(self, state: FusedState, /) -> Observations:
        return state.seen

    def global_state(self, state: FusedState, /) -> Array:
        return self.wrapped.global_state(state.world)

    def step(self, state: FusedState, actions: Array, /) -> tuple[FusedState, Transition]:
        return self.step_restricted(state, actions, environment.unrestricted)

    def _advance(
        self, state: FusedState, chosen: np.ndarray, restrict: Restriction
    ) -> tuple[Stacked, Transition]:
        """Plays the frame in Lua, which gets no forbidden action and none of the institutions'."""
        static = self.chain and self.chain.static

        def moves(everybody: Array) -> Array:
            allowed = without_forbidden(restrict(everybody), state.forbid)
            return static.for_the_world(allowed) if static else allowed

        own = chosen[self._focal]
        if static and static.common.extra_actions:
            own = static.for_the_world(own)
        is_plain = state.forbid is None and restrict is environment.unrestricted
        return self.wrapped.step_restricted(state.world, own, None if is_plain else moves)

    def step_restricted(
        self, state: FusedState, actions: Array, restrict: Restriction, /
    ) -> tuple[FusedState, Transition]:
        chosen = self._nobody.copy()
        chosen[self._focal] = actions
        chosen = restrict(chosen)
        world, step = self._advance(state, chosen, restrict)
        seen = self.wrapped.observe(world)
        facts = step.facts if self.chain else {}
        frame = _Frame(*self._frame(seen)[:2], facts, step.reward, step.acted, chosen)
        self._layout = self._layout or layout_of(frame)
        carry, packed = _step(self._parts, state.carry, Packed.on_host(frame, self._layout))
        added = packed.to_host()
        self.wrapped.scenario.take_reading(added.for_the_scenario)
        facts = {**step.facts, **added.facts}
        if self.chain:
            facts.setdefault("reward", step.reward)
            if culprit := facts.pop(NOT_FINITE):
                self._governance.check_finite(culprit)
        after = FusedState(world, carry, {**seen, **added.seen}, added.forbid)
        reward = step.reward + added.pay
        return after, Transition(reward, step.terminated, step.truncated, facts, added.acted)

    def collect(self, facts: Sequence[Facts], /) -> Trace:
        return environment.stacked(facts) if self.chain else self.wrapped.collect(facts)
