"""The base class of a world on JAX, and the check of what it returns."""

import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import jax
import jax.numpy as jnp

from normpot.core import environment, plugins, purity, random_keys
from normpot.core.config import WorldConfig
from normpot.core.environment import (
    Array,
    Environment,
    Facts,
    Observations,
    State,
    Trace,
    Transition,
)
from normpot.core.world import World

_FOR_EACH_PLAYER = ("action", "reward", "present", "excused", "transfer")


class JaxEnvironment:
    """A subclass sets `num_actions`, and writes `reset`, `observe` and `step` in `jax.numpy`.

    They must be pure, with fixed shapes. The parameters in `self.config` are compiled in. `step`
    may be called after an episode's end; what it then returns is ignored.
    """

    num_actions: int

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_static(cls)

    def __init__(self, config: Any, view: str = "SYMBOLIC") -> None:
        self.config, self.view = config, view

    def __eq__(self, other: object) -> bool:
        """Equal environments share their compiled code."""
        return isinstance(other, type(self)) and (type(self), self.config, self.view) == (
            type(other),
            other.config,
            other.view,
        )

    def __hash__(self) -> int:
        return hash((type(self), self.config, self.view))

    @property
    def episode_length(self) -> int:
        return int(self.config.episode_timesteps)

    def reset(self, key: jax.Array, /) -> State:
        """Returns the first state of an episode: any pytree of arrays."""
        raise plugins.fault(type(self), f"{type(self).__name__} has no reset(key)")

    def observe(self, state: State, /) -> Observations:
        """Returns a dictionary of arrays, each with a row for each player."""
        raise plugins.fault(type(self), f"{type(self).__name__} has no observe(state)")

    def step(self, state: State, actions: jax.Array, /) -> tuple[State, Transition]:
        """Returns the next state and a `Transition`. `actions` is int32[players]."""
        raise plugins.fault(type(self), f"{type(self).__name__} has no step(state, actions)")

    def start(self, seed: Array, episode: Array, /) -> State:
        return self.reset(random_keys.of(seed, episode))

    def collect(self, facts: Sequence[Facts], /) -> Trace:
        return environment.stacked(facts)

    def close(self) -> None:
        """It holds nothing."""


def _forms(tree: object) -> dict[str, str]:
    leaves = jax.tree.leaves_with_path(tree)
    return {jax.tree_util.keystr(path): f"{leaf.dtype}{list(leaf.shape)}" for path, leaf in leaves}


def _check_observations(env: JaxEnvironment, state: State, players: int) -> None:
    seen = jax.eval_shape(env.observe, state)
    if not (isinstance(seen, Mapping) and seen):
        raise plugins.fault(env.observe, "observe must return a dictionary of arrays")
    for name, value in seen.items():
        if (shape := getattr(value, "shape", ()))[:1] != (players,):
            raise plugins.fault(
                env.observe,
                f"the observation {name} has shape {shape}, but needs {players} rows, one a player",
            )


def _check_step(env: JaxEnvironment, state: State, players: int) -> None:
    result = jax.eval_shape(env.step, state, jnp.zeros(players, jnp.int32))
    if not (isinstance(result, tuple) and len(result) == 2 and isinstance(result[1], Transition)):
        raise plugins.fault(env.step, "step must return the next state and a normpot.Transition")
    after, transition = result
    if list(_forms(after)) != list(_forms(state)):
        raise plugins.fault(env.step, "step returns a state with other parts than reset's")
    for (name, before), now in zip(_forms(state).items(), _forms(after).values(), strict=True):
        if before != now:
            raise plugins.fault(env.step, f"step turns state{name} from {before} into {now}")
    for name, fact in transition.facts.items():
        if not hasattr(fact, "shape"):
            raise plugins.fault(env.step, f"the fact {name} must be one array")
    allowed: dict[str, list[tuple[int, ...]]] = {
        "reward": [(players,)],
        "terminated": [(), (players,)],
        "truncated": [()],
        "acted": [(), (players,)],
    }
    found = [(name, getattr(transition, name), shapes) for name, shapes in allowed.items()]
    found += [
        (name, transition.facts[name], [(getattr(env, "num_players", players),)])
        for name in _FOR_EACH_PLAYER
        if name in transition.facts
    ]
    for name, value, shapes in found:
        if (shape := getattr(value, "shape", None)) not in shapes:
            raise plugins.fault(env.step, f"{name} has shape {shape}, not {shapes[-1]}")


@functools.cache
def _check_shapes(env: JaxEnvironment) -> None:
    if not (isinstance(count := getattr(env, "num_actions", None), int) and count > 0):
        raise plugins.fault(type(env), "num_actions must be a whole number above 0")
    state, players = jax.eval_shape(env.reset, random_keys.of(0, 0)), len(env.config.focal_players)
    _check_observations(env, state, players)
    _check_step(env, state, players)
    if not type(env).__module__.startswith("normpot."):
        calls: dict[Callable[..., object], tuple[object, ...]] = {
            env.reset: (random_keys.of(0, 0),),
            env.observe: (state,),
            env.step: (state, jnp.zeros(players, jnp.int32)),
        }
        for method, arguments in calls.items():
            with purity.drawing_only_from_keys(method):
                jax.eval_shape(functools.partial(method), *arguments)  # A new function is traced.


def environment_of(world: World, config: WorldConfig, view: str) -> Environment:
    """Returns a world on JAX. One of a user's is first checked for the shapes that it returns."""
    env = world.jax.environment(config, view)
    if isinstance(env, JaxEnvironment):
        _check_shapes(env)
    return env
