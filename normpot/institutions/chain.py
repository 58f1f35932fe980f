"""Runs a world's institutions in order. Both engines call this one pure function of the facts.

Shapes: P players, of whom F are focal; A actions.
"""

import dataclasses
import functools
import zlib
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import action_masks, random_keys, traced
from normpot.core.activity import ACTIVITY, AMOUNTS
from normpot.core.environment import Array, Facts, State
from normpot.core.errors import unknown
from normpot.core.governance import ACCOUNTS, NOT_FINITE, setting_fault
from normpot.core.institution import Effects, Institution, Spec
from normpot.institutions import calls, limits, pictures, scope, sight

MARKS = "MARKS"
ADDED_FACTS = ("transfer", "shaping", "mark", "timed_out", ACCOUNTS, NOT_FINITE)
_STREAM = 0x1257  # Keeps the institutions' draws apart from the world's.

jax.tree_util.register_static(Spec)


@dataclasses.dataclass(frozen=True)
class StaticConfig:
    """All that is compiled in. `assembly.py` works it out."""

    institutions: tuple[Institution, ...]  # Without their numbers.
    specs: tuple[Spec, ...]  # Without the idle extra actions, which must not change what they do.
    common: Spec  # With the world's own facts, and all actions.
    focal: tuple[int, ...]
    blanks: tuple[tuple[str, tuple[int, ...]], ...] = ()
    revision: int = 0  # The registry's, since a notebook may replace a rule under its name.
    draws_by_place: bool = False  # As in recordings of format 1.
    # What the institutions turn out to do.
    forbids: bool = False
    marks: bool = False
    records: tuple[tuple[str, str], ...] = ()  # Each with its institution.
    observations: tuple[tuple[str, tuple[int, ...]], ...] = ()  # Without the blanks.
    # The extra actions that are masked if their institution is removed, since it has a
    # `first_forbid`. A policy has not learnt to avoid them in the frames in which it masked them.
    masked_if_idle: tuple[str, ...] = ()

    @property
    def streams(self) -> list[int]:
        """Each institution's draws go by its name, so that another's coming does not shift them."""
        if self.draws_by_place:
            return list(range(len(self.specs)))
        return [zlib.crc32(spec.name.encode()) >> 2 for spec in self.specs]

    @property
    def world_actions(self) -> int:
        return self.common.num_actions - len(self.common.extra_actions)

    def for_the_world(self, actions: Array) -> Array:
        """During an extra action a player stands still."""
        return actions * (actions < self.world_actions)

    @property
    def own_actions(self) -> tuple[str, ...]:
        """The extra actions, without the idle ones."""
        return self.specs[0].extra_actions if self.specs else ()

    def numbered_among(self, others: tuple[str, ...]) -> tuple[int, ...]:
        """Returns each action's index in a world whose extra actions are these `others`.

        One that is missing there gets 0, which does nothing, or `action_masks.MASKED`.
        """
        first = self.world_actions
        known = dict.fromkeys(self.masked_if_idle, action_masks.MASKED)
        known |= {name: first + place for place, name in enumerate(others)}
        return *range(first), *(known.get(name, 0) for name in self.common.extra_actions)

    @property
    def unpadded(self) -> tuple[int, ...] | None:
        """Each action's index in `specs`, as from `numbered_among`. None if none is idle."""
        is_padded = self.own_actions != self.common.extra_actions
        return self.numbered_among(self.own_actions) if is_padded else None


class ChainState(NamedTuple):
    states: tuple[State, ...]
    key: jax.Array  # uint32[2], since a typed key cannot be saved as an array.
    frame: jax.Array
    forbid: Array | None  # bool[P, A] For the next frame.
    mark: jax.Array | None  # float32[P]
    whereabouts: dict[str, jax.Array]  # The facts that say who sees a mark.

    def allowed(self, actions: Array) -> Array:
        """Turns each forbidden action among int[P] into action 0."""
        return without_forbidden(actions, self.forbid)


def without_forbidden(actions: Array, forbid: Array | None) -> Array:
    """Returns int[P] with 0 for each action that bool[P, A] forbids, in NumPy or JAX."""
    if forbid is None:
        return actions
    chosen = actions[:, None] == np.arange(forbid.shape[1])
    return actions * ~(forbid & chosen).any(axis=1)


def _narrowed(value: Array) -> jax.Array:
    """Lua's numbers have 64 bits, and a twin's may have 16."""
    array = jnp.asarray(value)
    if jnp.issubdtype(array.dtype, jnp.integer):
        return array.astype(jnp.int32)
    return array.astype(jnp.float32) if jnp.issubdtype(array.dtype, jnp.floating) else array


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class InstitutionChain:
    """Chains with one `StaticConfig` share their compiled code, and stack as a batch."""

    static: StaticConfig = dataclasses.field(metadata={"static": True})
    numbers: tuple[Mapping[str, Array], ...]
    settable: tuple[Mapping[str, Array], ...]  # What each one's `settable` lists, by the key.

    def in_force(self, states: tuple[State, ...] | None) -> list[Institution]:
        """Returns the institutions with their numbers, as others' `settings` have changed them."""
        return self._with_settings(states)[0]

    def _with_settings(
        self, states: tuple[State, ...] | None
    ) -> tuple[list[Institution], dict[int, jax.Array]]:
        """Returns `in_force`, and whether each fault of a setting has occurred, by its code."""
        static, numbers = self.static, [dict(own) for own in self.numbers]
        own = list(map(traced.with_values, static.institutions, numbers))
        places = {
            f"{spec.name}.{name}": (values, field._replace(name=name))
            for one, spec, values in zip(own, static.specs, numbers, strict=True)
            for name in values
            if (field := one.field_of(name))
        }
        faults = {}
        each = zip(own, static.specs, states or (), self.settable, strict=False)
        for setter, (one, spec, state, declared) in enumerate(each):
            for key, given in calls.settings(one, spec, state).items():
                if key not in places:
                    others = [name for name in places if not name.startswith(f"{spec.name}.")]
                    problem = unknown("number to set:", key, others or ["none"])
                    raise calls.fault(one.settings, spec, f"{problem} (is it in institutions?)")
                values, field = places[key]
                if jnp.shape(given) != jnp.shape(values[field.name]):
                    raise calls.fault(one.settings, spec, f"the value of {key} has a wrong shape")
                found = limits.checked(given, field, values[field.name].dtype, declared.get(key))
                values[field.name], place = found.value, sorted(places).index(key)
                faults[setting_fault(setter, place, undeclared=False)] = found.out_of_range
                faults[setting_fault(setter, place, undeclared=True)] = found.undeclared
        return list(map(traced.with_values, static.institutions, numbers)), faults

    def reset(self, key: jax.Array) -> ChainState:
        """Takes the key that the world gets."""
        static, spec = self.static, self.static.common
        words = jax.random.bits(jax.random.fold_in(key, _STREAM), (2,), jnp.uint32)
        count, frame = spec.num_players, jnp.int32(0)
        keys = (_key(words, frame, stream) for stream in static.streams)
        states = tuple(map(calls.init, self.in_force(None), static.specs, keys))
        nowhere = {
            "position": jnp.zeros((count, 2), jnp.int32),
            "facing": jnp.zeros(count, jnp.int32),
            "present": jnp.zeros(count, bool),
            "frozen": jnp.zeros(count, bool),
        }
        first = map(calls.first_forbid, self.in_force(None), static.specs, states)
        return ChainState(
            states=states,
            key=words,
            frame=frame,
            forbid=self._joined(map(scope.rows, static.specs, first)) if static.forbids else None,
            mark=jnp.zeros(count) if static.marks else None,
            whereabouts=self._whereabouts(nowhere),
        )

    def start(self, seed: Array, episode: Array) -> ChainState:
        return self.reset(random_keys.of(seed, episode))

    def _whereabouts(self, facts: Facts) -> dict[str, jax.Array]:
        spec = self.static.common
        names = sight.FACTS if spec.view else ("present", "frozen")
        found = {name: facts[name] for name in names if self.static.marks and name in spec.facts}
        # A weakly typed flag would differ from the one at the reset, and compile a step twice.
        flags = found.keys() & {"present", "frozen"}
        return found | {name: jnp.asarray(found[name] > 0, bool) for name in flags}

    def step_each(
        self, state: ChainState, facts: Facts
    ) -> tuple[list[State], list[Effects], dict[str, jax.Array]]:
        """Returns each institution's next state and effects, and the facts with their records."""
        count, frame = self.static.common.num_players, state.frame + 1
        known = {"present": jnp.ones(count, bool), "transfer": jnp.zeros(count), "frame": frame}
        known |= {name: _narrowed(value) for name, value in facts.items()}
        known["reward"], known["present"] = known["reward"].astype(float), known["present"] > 0
        if unpadded := self.static.unpadded:
            known["action"] = jnp.array(unpadded)[known["action"]]
        states, effects = [], []
        each = zip(self.in_force(state.states), self.static.specs, state.states, strict=True)
        for stream, (one, spec, own) in zip(self.static.streams, each, strict=True):
            key = _key(state.key, frame, stream)
            own, done = calls.step(one, spec, own, scope.facts(spec, known), key)
            states.append(own)
            effects.append(done := scope.effects(spec, done))
            known |= done.record
            if done.transfer is not None:
                known["transfer"] = known["transfer"] + done.transfer
        return states, effects, known

    def step(
        self, state: ChainState, facts: Facts
    ) -> tuple[ChainState, jax.Array, dict[str, jax.Array]]:
        """Takes a frame's facts, with at least `action` and `reward`.

        Returns the next state, what is added to each player's reward, and the facts that it adds.
        """
        states, effects, known = self.step_each(state, facts)
        zeros = jnp.zeros(self.static.common.num_players)

        def total(name: str) -> jax.Array:
            return sum((one for done in effects if (one := getattr(done, name)) is not None), zeros)

        after = state._replace(
            states=tuple(states), frame=state.frame + 1, whereabouts=self._whereabouts(known)
        )
        added = {name: known[name] for name, _ in self.static.records}
        added |= {"transfer": known["transfer"], "shaping": total("shaping")}
        if state.mark is not None:
            added["mark"] = total("mark")
            after = after._replace(mark=added["mark"])
        if state.forbid is not None:
            added["timed_out"] = state.forbid[:, 1:].all(axis=1)
            after = after._replace(forbid=self._joined(done.forbid for done in effects))
        accounts = [done.transfer for done in effects if done.transfer is not None]
        paid = jnp.stack([_narrowed(facts.get("transfer", zeros)), *accounts])
        added[ACCOUNTS] = jnp.stack([paid.clip(min=0), -paid.clip(max=0)], axis=1).sum(axis=2)
        outputs = list(zip(effects, self.observe_each(after), strict=True))
        gives = [_any(lambda leaf: ~jnp.isfinite(leaf), output) for output in outputs]
        holds = [_any(jnp.isnan, own) for own in states]  # Infinity may stand for "never".
        culprits = np.arange(len(states)) + 1
        _, faults = self._with_settings(state.states)  # They come first, since they may cause NaN.
        codes = jnp.array([0, *faults, *culprits, *-culprits])
        added[NOT_FINITE] = codes[jnp.array([False, *faults.values(), *gives, *holds]).argmax()]
        each = zip(self.in_force(after.states), self.static.specs, states, outputs, strict=True)
        amounts = [_amounts(*own, is_last=k == len(states)) for k, own in enumerate(each, 1)]
        added[ACTIVITY] = jnp.array(amounts, jnp.float32).reshape(len(states), len(AMOUNTS))
        return after, total("transfer") + added["shaping"], added

    def _joined(self, bans: Iterable[Array | None]) -> Array:
        """Returns bool[P, A]: the actions that any institution forbids.

        An idle extra action is masked, or stands for action 0 and is also forbidden in a time-out.
        """
        static = self.static
        count = static.world_actions + len(static.own_actions)
        forbid = jnp.zeros((static.common.num_players, count), bool)
        forbid = functools.reduce(jnp.logical_or, (one for one in bans if one is not None), forbid)
        if not static.unpadded:
            return forbid
        numbers, timed_out = np.array(static.unpadded), forbid[:, 1:].all(axis=1, keepdims=True)
        return forbid[:, numbers] | (numbers == action_masks.MASKED) | (timed_out & (numbers == 0))

    def observe_each(self, state: ChainState) -> list[dict[str, jax.Array]]:
        each = self.in_force(state.states), self.static.specs, state.states
        return list(map(scope.named, self.static.specs, map(calls.observe, *each)))

    def observe(self, state: ChainState) -> dict[str, jax.Array]:
        """Returns the observations that it adds, each with a first axis of F."""
        spec, focal = self.static.common, np.array(self.static.focal, int)
        seen = {name: jnp.zeros((spec.num_players, *shape)) for name, shape in self.static.blanks}
        for own in self.observe_each(state):
            seen |= own
        if state.mark is not None:
            seen[MARKS] = sight.marks_in_view(spec.view, state.whereabouts, state.mark)
        if state.forbid is not None:
            seen[action_masks.ACTION_MASK] = action_masks.of_open(~state.forbid)
        everybody = self.static.focal == tuple(range(spec.num_players))
        return seen if everybody else {name: values[focal] for name, values in seen.items()}

    def marked(self, views: Array, marks: Array) -> Array:
        return pictures.marked(views, marks, self.static.common.num_players)


def _key(words: jax.Array, frame: jax.Array, stream: int) -> jax.Array:
    key = jax.random.wrap_key_data(words, impl="threefry2x32")
    return jax.random.fold_in(key, frame * 64 + stream)


def _any(holds: Callable[[jax.Array], jax.Array], arrays: object) -> jax.Array:
    leaves = (leaf for leaf in jax.tree.leaves(arrays) if not random_keys.is_key(leaf))
    return jnp.array([False, *(holds(leaf).any() for leaf in leaves)]).any()


def _size(*arrays: object) -> jax.Array:
    return jnp.array([0.0, *(abs(leaf).sum() for leaf in jax.tree.leaves(arrays))]).sum()


def _amounts(
    institution: Institution, spec: Spec, state: State, output: tuple[Effects, Facts], is_last: bool
) -> list[jax.Array]:
    """Returns how much the institution did in this frame, in the order of `AMOUNTS`.

    Banning the no-op action does not count, nor does a record that no later institution can read.
    """
    effects, seen = output
    bans = None if effects.forbid is None else effects.forbid[:, 1:].astype(jnp.float32)
    records = _size({} if is_last else effects.record)
    messages = (records > 0) | bool(calls.settings(institution, spec, state))
    pay, signals = _size(effects.transfer, effects.shaping), _size(effects.mark, seen)
    return [pay, _size(bans), signals, messages]
