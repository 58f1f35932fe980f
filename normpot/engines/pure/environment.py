"""The base class of a world's physics on JAX, and the check of what it returns."""

import functools
from collections.abc import Mapping
from typing import Any, ClassVar

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import plugins, random_keys, traced
from normpot.core.environment import Array, Observations, Restriction, State, Transition
from normpot.core.errors import InputError

_FOR_EACH_PLAYER = ("action", "reward", "present", "excused", "transfer")


class Physics:
    """The base of a world's pure functions on JAX. `JaxWorld` makes an `Environment` of them.

    A subclass must be a pytree. Its leaves may differ between the runs of one batch.
    """

    num_actions: int
    FROM_0_TO_1: ClassVar[tuple[str, ...]] = ()  # The observations that have these bounds.

    @property
    def episode_length(self) -> Array:
        raise NotImplementedError

    def reset(self, key: jax.Array, /) -> State:
        """Returns the first state of an episode: any pytree of arrays."""
        raise plugins.fault(type(self), f"{type(self).__name__} has no reset(key)")

    def observe(self, state: State, /) -> Observations:
        """Returns a dictionary of arrays, each with a row for each player."""
        raise plugins.fault(type(self), f"{type(self).__name__} has no observe(state)")

    def step(self, state: State, actions: jax.Array, /) -> tuple[State, Transition]:
        """Returns the next state and a `Transition`. `actions` is int32[players]."""
        raise plugins.fault(type(self), f"{type(self).__name__} has no step(state, actions)")

    def step_restricted(
        self, state: State, actions: jax.Array, restrict: Restriction, /
    ) -> tuple[State, Transition]:
        """Steps with the restricted actions. A world that plays some seats itself overrides it."""
        return self.step(state, restrict(actions))

    def start(self, seed: Array, episode: Array, /) -> State:
        """Returns the first state of a seed's numbered episode."""
        return self.reset(random_keys.of(seed, episode))

    def global_state(self, state: State, /) -> Array:
        """Returns a vector of a few numbers about the whole world, for a central critic."""
        return np.zeros(0, np.float32)


class JaxEnvironment(Physics):
    """The base class of a world's physics on JAX.

    A subclass sets `num_actions`, and writes `reset`, `observe` and `step` in `jax.numpy`.
    They must be pure, with fixed shapes. The parameters in `self.config` are compiled in, but for
    those that its `TRACED` names, which are arrays. `step` may be called after an episode's end;
    what it then returns is ignored.
    """

    def __init_subclass__(cls) -> None:
        traced.register(cls, "config", lambda one: cls.__init__(one, one.config, one.view))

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

    @functools.cached_property
    def num_players(self) -> int:
        """The number of seats. A world that plays some of them itself sets it."""
        return len(self.config.focal_players)

    def step_restricted(
        self, state: State, actions: jax.Array, restrict: Restriction, /
    ) -> tuple[State, Transition]:
        if len(actions) < self.num_players:
            raise InputError(
                f"{type(self).__name__} plays some seats itself, and needs a step_restricted to "
                "forbid them anything"
            )
        return super().step_restricted(state, actions, restrict)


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
        (name, transition.facts[name], [(env.num_players,)])
        for name in _FOR_EACH_PLAYER
        if name in transition.facts
    ]
    for name, value, shapes in found:
        if (shape := getattr(value, "shape", None)) not in shapes:
            raise plugins.fault(env.step, f"{name} has shape {shape}, not {shapes[-1]}")


@functools.cache
def check_shapes(env: JaxEnvironment) -> None:
    """Raises a `PluginError` if the world's functions return arrays of the wrong shapes."""
    if not (isinstance(count := getattr(env, "num_actions", None), int) and count > 0):
        raise plugins.fault(type(env), "num_actions must be a whole number above 0")
    state, players = jax.eval_shape(env.reset, random_keys.of(0, 0)), len(env.config.focal_players)
    _check_observations(env, state, players)
    _check_step(env, state, players)
