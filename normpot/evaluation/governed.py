"""What a world's institutions are, once they have been checked against it, and what they add."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
from collections.abc import Collection, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from normpot.core import governance, registry
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.measures import MONEY_METRICS, Metric
from normpot.core.world import World

if TYPE_CHECKING:
    from normpot.institutions.assembly import EnvSpec
    from normpot.institutions.chain import InstitutionChain

_USUAL_OBSERVATIONS = ("RGB", "SYMBOLIC", "POSITION", "ORIENTATION", "COLLECTIVE_REWARD")


def _shapes_on_jax(world: World, config: WorldConfig) -> tuple[Any, int, Collection[str]]:
    import jax

    from normpot.core import random_keys
    from normpot.engines.pure.environment import environment_of

    env = environment_of(world, config, "SYMBOLIC")
    state = jax.eval_shape(lambda: env.reset(random_keys.of(0, 0)))
    _, step = jax.eval_shape(env.step, state, np.zeros(len(config.focal_players), np.int32))
    facts = {"reward": step.reward, **step.facts}
    actions = jax.ShapeDtypeStruct(facts["reward"].shape, np.int32)
    return facts | {"action": actions}, env.num_actions, list(jax.eval_shape(env.observe, state))


def _shapes_on_lua(world: World, config: WorldConfig) -> tuple[Any, int, Collection[str]]:
    from normpot.institutions.on_lua import latest_facts

    with contextlib.closing(world.lua.scenario(config, 0, None)) as scenario:
        scenario.begin()
        scenario.advance_all(actions := scenario.intended_actions())
        seen = [name for own in scenario.observation_spec() for name in own]
        return latest_facts(scenario, actions), scenario.num_actions, seen


@functools.lru_cache(maxsize=64)
def _env_spec(name: str, config: WorldConfig) -> EnvSpec:
    from normpot.institutions.assembly import EnvSpec

    world = registry.without_plugins(name)
    on_jax = world.rules.jax and not config.why_not_on_jax()
    facts, num_actions, seen = (_shapes_on_jax if on_jax else _shapes_on_lua)(world, config)
    observations = {*seen, *_USUAL_OBSERVATIONS, *config.withheld_observations}
    return EnvSpec(name, facts, num_actions, observations, reserved_metrics=())


@functools.lru_cache(maxsize=1024)
def _chain(name: str, config: WorldConfig, revision: int) -> InstitutionChain:
    """It is made anew for each `revision` of the registry."""
    from normpot.institutions import assembly

    world = registry.get_world(name)
    taken = {*world.measures.study_metrics, *MONEY_METRICS, *registry.COLUMNS}
    env_spec = _env_spec(name, config.ungoverned)._replace(reserved_metrics=taken)
    return assembly.chain(config, env_spec)


def chain_of(world: str, config: WorldConfig) -> InstitutionChain:
    """Returns the institutions of `config`, checked against the world. It raises `InputError`."""
    config = config.all_focal if config.seats_background else config.for_the_rules
    return _chain(world, config, registry.revision())


def records(world: World, config: WorldConfig) -> dict[str, str]:
    """Returns the names of the institutions' records, each with its institution's."""
    return dict(chain_of(world.name, config).static.records) if config.governance else {}


def observations(world: World, config: WorldConfig) -> tuple[str, ...]:
    """Returns the names of those that the institutions add, blank ones too."""
    if not config.governance:
        return ()
    static = chain_of(world.name, config).static
    return tuple(dict(static.blanks + static.observations))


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
        return [*dict(static.observations), *static.specs[0].extra_actions]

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
    for other in (one for one in dict.fromkeys(like) if one.governance):
        static = chain_of(world, other).static
        actions += static.common.extra_actions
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
    return config.under(
        governance.Governance(
            config.governance.institutions,
            tuple(sorted(item for item in observations.items() if item[0] not in given)),
            () if own and extra == own.common.extra_actions else extra,
        )
    )
