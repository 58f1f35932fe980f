"""What a world's institutions are, once they have been checked against it, and what they add."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Iterable, Sequence

from etils import epy

from normpot.core import governance, registry
from normpot.core.action_masks import ACTION_MASK
from normpot.core.config import WorldConfig
from normpot.core.environment import Environment
from normpot.core.errors import InputError
from normpot.core.measures import MONEY_METRICS, Metric
from normpot.core.world import World

with epy.lazy_imports():  # Without institutions, nothing here needs JAX.
    from normpot.engines.lab2d import environment as lua_world
    from normpot.engines.pure import world as jax_world
    from normpot.institutions import assembly, chain

_USUAL_OBSERVATIONS = ("RGB", "SYMBOLIC", "POSITION", "ORIENTATION", "COLLECTIVE_REWARD")


def _ungoverned(world: World, config: WorldConfig) -> Environment:
    """Returns the world alone with all its facts, on JAX if it can run there."""
    if world.rules.jax and not config.why_not_on_jax():
        return jax_world.JaxWorld.of(world, config, ["SYMBOLIC"])
    scenario = world.lua.scenario(config, 0, None)
    return lua_world.LuaEnvironment(scenario, detailed=True, frame_by_frame=True)


@functools.lru_cache(maxsize=64)
def _host(name: str, config: WorldConfig) -> assembly.Host:
    world = registry.without_plugins(name)
    kinds = tuple((fact, one.kinds) for fact, one in world.facts(config).items() if one.kinds)
    with contextlib.closing(_ungoverned(world, config)) as env:
        spec = env.spec
        taken = {*spec.observations, *_USUAL_OBSERVATIONS, *config.withheld_observations}
        return assembly.Host(name, spec.facts, spec.num_actions, taken, (), kinds)


def host_of(world: str, config: WorldConfig) -> assembly.Host:
    """Returns what a world gives the institutions of `config`, and the names that it has taken."""
    taken = {*registry.get_world(world).measures.study_metrics, *MONEY_METRICS, *registry.COLUMNS}
    return _host(world, under_the_background(config).ungoverned)._replace(reserved_metrics=taken)


@functools.lru_cache(maxsize=1024)
def _chain(name: str, config: WorldConfig, revision: int) -> chain.InstitutionChain:
    """Assembles the institutions. The cache holds them for one `revision` of the registry."""
    return assembly.chain(config, host_of(name, config))


def under_the_background(config: WorldConfig) -> WorldConfig:
    """Returns the parameters of what a background wraps, in which its seats are focal too."""
    return (config.all_focal if config.seats_background else config).for_the_rules


def chain_of(world: str, config: WorldConfig) -> chain.InstitutionChain:
    """Returns the institutions of `config`, checked against the world. It raises `InputError`."""
    return _chain(world, under_the_background(config), registry.revision())


def num_world_actions(world: World, config: WorldConfig) -> int:
    """Returns the number of the world's own, without those that institutions add."""
    config = config.ungoverned.unseated
    if world.rules.jax and not config.why_not_on_jax():
        return jax_world.JaxWorld.of(world, config, ["SYMBOLIC"]).num_actions
    return len(world.lua.definition(config, 0).action_set)


def records(world: World, config: WorldConfig) -> dict[str, str]:
    """Returns the names of the institutions' records, each with its institution's."""
    return dict(chain_of(world.name, config).static.records) if config.governance else {}


def added_facts(world: World, config: WorldConfig) -> set[str]:
    """Returns the names of the facts that a trace has only because of these institutions."""
    if not config.governance:
        return set()
    static = chain_of(world.name, config).static
    optional = ["mark"] * static.marks + ["timed_out"] * static.forbids
    return {"shaping", *optional, *dict(static.records)}


def observations(world: World, config: WorldConfig) -> dict[str, tuple[int, ...]]:
    """Returns the shapes of those that the institutions add, blank ones too."""
    if not config.governance:
        return {}
    static = chain_of(world.name, config).static
    return dict(static.blanks + static.observations)


def action_mask(world: World, config: WorldConfig) -> dict[str, tuple[int, ...]]:
    """Returns the shape of a player's action mask by its name, if an institution can forbid."""
    if not config.governance:
        return {}
    static = chain_of(world.name, config).static
    return {ACTION_MASK: (static.common.num_actions,)} if static.forbids else {}


def usual_on_lua(world: World, config: WorldConfig) -> tuple[str, ...]:
    """Returns the observations that a player gets unless others are asked for."""
    with world.lua.scenario(under_the_background(config).ungoverned, 0, None) as plain:
        return *next(iter(plain.observation_spec()), ()), *observations(world, config)


def extra_actions(world: World, config: WorldConfig) -> tuple[str, ...]:
    """Returns the names of those that the institutions add, idle ones too."""
    if not config.governance:
        return ()
    return chain_of(world.name, config).static.common.extra_actions


def unlearnt(world: World, trained: WorldConfig, config: WorldConfig) -> list[str]:
    """Warns of the institutions' observations and actions that a learner never trained with."""

    def offered(own: WorldConfig) -> list[str]:
        if not own.governance.institutions:
            return []
        static = chain_of(world.name, own).static
        return [*dict(static.observations), *static.own_actions]

    if new := [name for name in offered(config) if name not in offered(trained)]:
        return [f"The players were trained without {', '.join(new)}, and have not learnt its use."]
    return []


def unpadded_actions(world: World, config: WorldConfig) -> Sequence[int] | None:
    """Returns each action's index in the same world without the idle ones, if any differs."""
    return chain_of(world.name, config).static.unpadded if config.governance else None


def with_accounts(world: World, configs: Iterable[WorldConfig]) -> World:
    """Returns the world with the metrics of money, and one for each record of an institution."""
    metrics = dict(world.measures.metrics)
    metrics |= {name: one for name, one in MONEY_METRICS.items() if name not in metrics}
    for config in dict.fromkeys(configs):
        for name, label in records(world, config).items():
            definition = f"The sum over an episode and all players of this record of {label}."
            metrics[name] = Metric(definition, f"sum of {name}")
    return dataclasses.replace(world, measures=dataclasses.replace(world.measures, metrics=metrics))


def padded(world: str, config: WorldConfig, like: Sequence[WorldConfig]) -> WorldConfig:
    """Returns `config` with the extra actions of those `like` it, and with their observations as
    zeros, so that one network fits them all.
    """
    observations: dict[str, tuple[int, ...]] = {}
    actions: list[str] = []
    masked: set[str] = set()
    for other in (one for one in dict.fromkeys(like) if one.governance):
        static = chain_of(world, other).static
        actions += static.common.extra_actions
        masked.update(static.masked_if_idle)
        for name, shape in static.blanks + static.observations:
            if observations.setdefault(name, shape) != shape:
                raise InputError(
                    f"the observation {name} has the shapes {observations[name]} and {shape} in "
                    "training and now; give it one shape, as by listing the rule `nothing` too"
                )
    bare = config.under(governance.Governance(config.governance.institutions))
    own = chain_of(world, bare).static if bare.governance else None
    given = dict(own.observations) if own else {}
    if any(given.get(name, shape) != shape for name, shape in observations.items()):
        raise InputError("an observation of the institutions has another shape than in training")
    extra = tuple(dict.fromkeys(actions))
    masked.difference_update(own.own_actions if own else ())
    return config.under(
        governance.Governance(
            config.governance.institutions,
            tuple(sorted(item for item in observations.items() if item[0] not in given)),
            () if own and extra == own.common.extra_actions else extra,
            tuple(sorted(masked)),
        )
    )
