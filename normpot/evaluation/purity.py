"""Checks that a user's functions for JAX are pure, once, before anything is played with them.

JAX runs a function once to trace it, and then reuses the program. So a draw from NumPy, a counter
or the time of day would be frozen into every frame of every episode, without any error.
"""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
from etils import epy

from normpot.core import plugins, registry
from normpot.core.config import WorldConfig
from normpot.core.experiment import Experiment
from normpot.core.policy import Policy
from normpot.evaluation import background, governed, policies, stray_draws
from normpot.evaluation.environments import make_env

with epy.lazy_imports():  # Where no code is a user's, nothing is traced.
    import jax
    from jax.extend import core as jax_core

    from normpot.core import random_keys
    from normpot.engines.pure import world as jax_world
    from normpot.institutions import assembly


def check(
    experiment: Experiment, engine: str, policy: Policy | None = None, views: Collection[str] = ()
) -> None:
    """Raises a `PluginError` if a user's world, institution, rule or policy is not pure.

    Args:
      experiment: its world, institutions and background are checked.
      engine: where they will run.
      policy: a focal policy to check as well.
      views: those that the world will be asked for, beside the ones that the policies read.
    """
    world, config = registry.get_world(experiment.world), experiment.config
    groups = background.groups(world, config, skip_arms=True) if config.seats_background else []
    players = [one for one in (policy, *(group.policy for group in groups)) if one]
    if plugins.LOADED or any(map(_is_a_users, config.governance.institutions)):
        read = [*views, *(name for one in players for name in policies.views_for(one.observations))]
        _check_rules(world.name, config, engine, policies.views_for(read), registry.revision())
    for one in players:
        if one.compiles and one.code and _is_a_users(one.code):
            _check_policy(Experiment(world.name, config.all_focal), engine, one)


def _is_a_users(code: object) -> bool:
    return not str(getattr(code, "__module__", "")).startswith("normpot.")


@functools.lru_cache(maxsize=256)
def _check_rules(
    name: str, config: WorldConfig, engine: str, views: tuple[str, ...], revision: int
) -> None:
    """Checks the physics and the institutions, once for each `revision` of the registry."""
    inside = governed.under_the_background(config)
    if engine == "jax":
        env = jax_world.JaxWorld.of(registry.get_world(name), inside.ungoverned, views)
        for own in filter(_is_a_users, env.views):
            state = traced_without_stray_draws(own.reset, [random_keys.of(0, 0)], own.reset)
            traced_without_stray_draws(own.observe, [state], own.observe)
            noop = np.zeros(env.num_focal, np.int32)
            traced_without_stray_draws(own.step, [state, noop], own.step)
    if config.governance:
        assembly.chain(inside, governed.host_of(name, config), _traced_if_pure)


def _check_policy(experiment: Experiment, engine: str, policy: Policy) -> None:
    world, wanted = registry.get_world(experiment.world), policy.observations
    if engine == "lua":
        wanted = policies.needs_of(world, experiment.config, policy, policy.actor(0))
    with contextlib.closing(make_env(experiment, engine, observations=wanted)) as env:
        observations, state = dict(env.spec.observations), policy.init(env.spec.num_focal)
    policies.check_offered(observations, policy)
    arguments = state, observations, random_keys.of(0, 0)
    traced_without_stray_draws(policy.act, arguments, policy.code)


def _fingerprint(program: jax_core.ClosedJaxpr) -> tuple[str | bytes, ...]:
    """Returns the program's text and its constants."""
    arrays = (jax.random.key_data(c) if random_keys.is_key(c) else c for c in program.consts)
    return str(program), *(np.asarray(one).tobytes() for one in arrays)


def _traced_if_pure(
    function: Callable[..., object],
    args: Sequence[object],
    code: object,
    fault: Callable[[str], Exception],
) -> tuple[jax_core.ClosedJaxpr, Any]:
    """Traces a function three times, and raises an error unless it gives one program each time.

    Args:
      function: what to trace.
      args: its arguments, or their shapes.
      code: the user's function that it calls.
      fault: makes the error from its message.

    Returns:
      The program, and the shapes of its result.
    """

    def trace() -> tuple[jax_core.ClosedJaxpr, Any]:
        # JAX remembers what it has traced, so each tracing gets a new function.
        return jax.make_jaxpr(functools.partial(function), return_shape=True)(*args)

    programs = [trace()[0], trace()[0]]
    for program in programs:
        assembly.check_keeps_nothing(program, fault)
    with stray_draws.refused(code, fault):  # By now it has imported and cached whatever it needs.
        program, shapes = trace()
    calls_back = "pure_callback" in str(program) or "io_callback" in str(program)
    if calls_back or len(set(map(_fingerprint, [*programs, program]))) > 1:
        raise fault(
            "it is not pure: the same arguments may give another result. Draw from `key`, "
            "and keep what changes in its state"
        )
    return program, shapes


def traced_without_stray_draws(
    function: Callable[..., object], args: Sequence[object], code: object
) -> Any:
    """Returns the shapes of a function's result, and raises if it draws from NumPy or Python."""
    with stray_draws.refused(code, functools.partial(plugins.fault, code)):
        return jax.eval_shape(functools.partial(function), *args)
