"""Tries a world's institutions on the shapes of its facts, before anything is played.

That shows what they record, show and forbid, and any missing fact, wrong shape or clash of names.
"""

import dataclasses
import functools
import inspect
import itertools
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax.extend.core import ClosedJaxpr

from normpot.core import random_keys, registry, runtime, traced
from normpot.core.action_masks import ACTION_MASK
from normpot.core.config import WorldConfig
from normpot.core.environment import Array, Facts, Observations
from normpot.core.errors import InputError, brief
from normpot.core.institution import Effects, Institution, Spec
from normpot.institutions import calls, scope, sight
from normpot.institutions.chain import ADDED_FACTS, MARKS, InstitutionChain, StaticConfig

# Takes a function, its arguments, the user's code that it calls and a maker of errors about that
# code. It returns the function's program, and the shapes of its result.
Tracer = Callable[
    [Callable[..., object], Sequence[object], object, Callable[[str], Exception]],
    tuple[ClosedJaxpr, object],
]


def _traced(
    function: Callable[..., object], args: Sequence[object], *_: object
) -> tuple[ClosedJaxpr, object]:
    return jax.make_jaxpr(function, return_shape=True)(*args)


class Host(NamedTuple):
    """What a world gives its institutions."""

    name: str
    facts: Mapping[str, jax.ShapeDtypeStruct]  # With `action` and `reward`.
    num_actions: int
    reserved_observations: Collection[str]
    reserved_metrics: Collection[str]
    kinds: tuple[tuple[str, tuple[str, ...]], ...] = ()  # As in `Spec`.


def _names(institution: Institution, spec: Spec, what: str, given: object) -> tuple[str, ...]:
    names = (given,) if isinstance(given, str) else given
    if not (isinstance(names, Collection) and all(isinstance(name, str) for name in names)):
        message = f"{what} must be a tuple of names, not {brief(given)}"
        raise calls.fault(type(institution), spec, message)
    return tuple(names)


def _claim(
    owners: dict[str, str], names: Iterable[str], what: str, code: object, spec: Spec
) -> None:
    for name in names:
        if name in owners:
            message = f"the name of its {what} {name} is taken by {owners[name]}; choose another"
            raise calls.fault(code, spec, message)
        owners[name] = spec.name


def _with_actions(spec: Spec, world: Host, names: Iterable[str]) -> Spec:
    extra = tuple(dict.fromkeys(names))
    return dataclasses.replace(
        spec, num_actions=world.num_actions + len(extra), extra_actions=extra
    )


def _shared_spec(config: WorldConfig, world: Host) -> Spec:
    facts = tuple(dict.fromkeys(["frame", *world.facts, "present", "transfer"]))
    view = config.field_of_view if "position" in facts else None
    spec = Spec(world.facts["reward"].shape[0], 0, facts, view=view, kinds=world.kinds)
    owners: dict[str, str] = {}
    for label, one in config.governance.labelled.items():
        own = dataclasses.replace(spec, name=label)
        names = _names(one, own, "actions", one.actions_for(own))
        _claim(owners, names, "action", type(one), own)
    return _with_actions(spec, world, owners)


def _check_class(institution: Institution, spec: Spec) -> None:
    kind = type(institution)
    if stray := sorted(set(vars(institution)) - {one.name for one in dataclasses.fields(kind)}):
        # It would be compiled in, and then serve for every value of what it was worked out from.
        message = f"it keeps {stray[0]} beside its parameters; work it out in a @property"
        raise calls.fault(kind, spec, message)
    for name in ("init", "first_forbid", "step", "observe", "settings"):
        wanted = list(inspect.signature(getattr(Institution, name)).parameters)
        try:
            inspect.signature(getattr(institution, name)).bind(*wanted[1:])
        except TypeError:
            raise calls.fault(kind, spec, f"write {name}({', '.join(wanted)})") from None


def check_keeps_nothing(program: ClosedJaxpr, fault: Callable[[str], Exception]) -> None:
    """Raises if a traced method reads an array that an earlier call kept outside its state."""
    if any(isinstance(one, jax.core.Tracer) for one in program.consts):
        raise fault(calls.KEPT_OUTSIDE)


class _Outputs(NamedTuple):
    """The shapes of what an institution's methods return."""

    effects: Effects
    observations: Observations
    settings: Mapping[str, Array]
    first_forbid: Array | None


def _tried(institution: Institution, spec: Spec, facts: Facts, trace: Tracer) -> _Outputs:
    numbers, key = institution.traced_numbers(), jax.eval_shape(random_keys.of, 0, 0)

    def shapes(call: Callable[..., Any], code: object, *args: object) -> Any:
        def function(numbers: Mapping[str, Array], *args: object) -> object:
            return call(traced.with_values(institution, numbers), spec, *args)

        fault = functools.partial(calls.fault, code, spec)
        program, result = trace(function, (numbers, *args), code, fault)
        check_keeps_nothing(program, fault)
        return result

    state = shapes(calls.init, institution.init, key)
    _, effects = shapes(calls.step, institution.step, state, dict(facts), key)
    settings = shapes(calls.settings, institution.settings, state)
    if (first := shapes(calls.first_forbid, institution.first_forbid, state)) is not None:
        effects = effects._replace(forbid=first)
    return _Outputs(effects, shapes(calls.observe, institution.observe, state), settings, first)


def _check_first_frame(made: InstitutionChain, labels: Sequence[str]) -> None:
    """Refuses institutions, such as two contracts, that each forbid all that the other allows."""
    with jax.ensure_compile_time_eval():
        state = made.start(0, 0)
        each = map(calls.first_forbid, made.in_force(None), made.static.specs, state.states)
        bans = map(scope.rows, made.static.specs, each)
        timed_out = jnp.stack([one[:, 1:].all(axis=1) for one in bans if one is not None])
        assert state.forbid is not None
        if (state.forbid.all(axis=1) & ~timed_out.any(axis=0)).any():
            raise InputError(
                f"{' and '.join(labels)} together leave a player no action in the first frame; "
                "keep one of them, or give each its own seats"
            )


def _check_requires(institution: Institution, spec: Spec, world: str) -> None:
    for name in _names(institution, spec, "requires", institution.requires):
        if name not in spec.facts:
            message = f"it needs the fact {name}, but {world} has only {', '.join(spec.facts)}"
            raise calls.fault(type(institution), spec, message)


def chain(config: WorldConfig, world: Host, trace: Tracer = _traced) -> InstitutionChain:
    """Checks a world's institutions and puts them in order, or raises `InputError`.

    Args:
      config: the world's parameters, with the institutions.
      world: the shapes of the world's facts, and the names that it has taken.
      trace: traces each of the institutions' methods.

    Returns:
      The institutions, ready to run.
    """
    runtime.dispatch_inline()
    shared, labelled = _shared_spec(config, world), config.governance.labelled
    common = _with_actions(shared, world, [*config.governance.extra_actions, *shared.extra_actions])
    static = StaticConfig(
        (), (), common, config.focal_players, config.governance.blank_observations
    )
    nobody, key = InstitutionChain(static, (), ()), jax.eval_shape(random_keys.of, 0, 0)
    facts = jax.eval_shape(
        lambda key, own: nobody.step_each(nobody.reset(key), own)[2], key, world.facts
    )
    recorded = dict.fromkeys([*facts, *ADDED_FACTS], f"a fact of {world.name}")
    recorded |= dict.fromkeys(world.reserved_metrics, f"a metric of {world.name}")
    reserved = *world.reserved_observations, MARKS, ACTION_MASK, "REWARD"
    observed = dict.fromkeys(reserved, world.name)
    roles = (*config.seat_roles, *[""] * common.num_players)[: common.num_players]
    specs, done, exempt = [], [], config.governance.exempt_seats(roles)
    records: list[tuple[str, str]] = []
    observations: dict[str, tuple[int, ...]] = {}
    setters: dict[str, str] = {}
    masking_at_first: dict[str, tuple[str, ...]] = {}  # Each such institution's own actions.
    for label, one in labelled.items():
        names = (*common.facts, *(name for name, _ in records))
        spec = dataclasses.replace(shared, name=label, facts=names, exempt=exempt[label])
        specs.append(spec)
        _check_class(one, spec)
        _check_requires(one, spec, world.name)
        effects, seen, settings, first_forbid = _tried(one, spec, facts, trace)
        for name in settings:
            if setters.setdefault(name, label) != label:
                raise InputError(f"{setters[name]} and {label} both set {name}; let only one do so")
        if first_forbid is not None:
            masking_at_first[label] = _names(one, spec, "actions", one.actions_for(spec))
        _claim(recorded, effects.record, "record", one.step, spec)
        _claim(observed, seen, "observation", one.observe, spec)
        facts |= effects.record
        records += itertools.product(effects.record, [label])
        observations |= {name: value.shape[1:] for name, value in seen.items()}
        done.append(effects)
    if marks := any(effects.mark is not None for effects in done):
        row = jnp.zeros(common.num_players)
        shown = jax.eval_shape(functools.partial(sight.marks_in_view, common.view), facts, row)
        observations[MARKS] = shown.shape[1:]
    for name, shape in static.blanks:
        if observations.get(name, shape) != shape:
            raise InputError(
                f"the observation {name} has shape {observations[name]} here, and {shape} in "
                "training; give it one shape"
            )
    masked = config.governance.masked_actions
    static = dataclasses.replace(
        static,
        institutions=tuple(map(traced.without_numbers, labelled.values())),
        specs=tuple(specs),
        revision=registry.revision(),
        forbids=bool(masked) or any(effects.forbid is not None for effects in done),
        masked_if_idle=tuple(itertools.chain(masked, *masking_at_first.values())),
        marks=marks,
        records=tuple(records),
        observations=tuple(observations.items()),
    )
    numbers = tuple(one.traced_numbers() for one in labelled.values())
    made = InstitutionChain(static, numbers, tuple(config.governance.settable_numbers().values()))
    jax.eval_shape(lambda own, key: own.observe(own.reset(key)), made, key)  # For `settings`.
    if len(masking_at_first) > 1:
        _check_first_frame(made, list(masking_at_first))
    return made
