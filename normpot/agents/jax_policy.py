"""A policy that is a pure function, so that it plays compiled on JAX and on Lua alike."""

import dataclasses
from collections.abc import Callable, Mapping
from typing import Any, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.acting import action_key, within
from normpot.agents.teams import Team
from normpot.core import plugins
from normpot.core.environment import Observations
from normpot.core.policy import TrainedPolicy
from normpot.engines.lab2d.builder import Stacked


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, eq=False)
class JaxPolicy(TrainedPolicy):
    """Every focal player draws its action from `function`, which sees that player's observations.

    Args:
      function: `function(observation, key)`, or `function(weights, observation, key)` if there are
        weights. It returns one whole number.
      weights: arrays, or dictionaries of them.
      observations: the names of those that it needs. The default is what a learner sees.
    """

    function: Callable[..., Any] = dataclasses.field(metadata={"static": True})
    weights: Mapping[str, Any] | None = None
    observations: tuple[str, ...] | None = dataclasses.field(
        default=None, metadata={"static": True}
    )
    # The players from one place up to another draw evenly from so many actions.
    at_random: tuple[tuple[int, int], int] | None = dataclasses.field(default=None, repr=False)

    compiles = True

    def __post_init__(self) -> None:
        if isinstance(self.observations, list):
            object.__setattr__(self, "observations", tuple(self.observations))

    @property
    def code(self) -> object:
        return self.function

    def act(self, memory: None, seen: Observations, key: jax.Array) -> tuple[jax.Array, None]:
        def one(observation: Observations, key: jax.Array) -> jax.Array:
            given = () if self.weights is None else (self.weights,)
            action = jnp.asarray(self.function(*given, observation, key))
            if action.shape or not jnp.issubdtype(action.dtype, jnp.integer):
                raise plugins.fault(
                    self.function,
                    f"an action must be one whole number, not {action.dtype}{list(action.shape)}",
                )
            return action.astype(jnp.int32)

        count = len(next(iter(seen.values())))
        actions = jax.vmap(one)(seen, jax.random.split(key, count))
        if self.at_random is None:
            return actions, None
        places, num_actions = self.at_random
        drawn = jax.random.randint(jax.random.fold_in(key, count), (count,), 0, num_actions)
        return jnp.where(within(places, count), drawn, actions), None

    def random_in(self, places: range, num_actions: int) -> Self:
        return dataclasses.replace(self, at_random=((places.start, places.stop), num_actions))

    def actor(self, seed: int) -> Team:
        return _Actor(self, seed)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        leaves = jax.tree.leaves_with_path(self.weights)
        if not all(isinstance(getattr(part, "key", 0), str) for path, _ in leaves for part in path):
            raise plugins.fault(
                self.function, "weights must be arrays, or dictionaries of them by name"
            )
        paths = [[part.key for part in path] for path, _ in leaves]
        return {"paths": paths}, {
            f"weights_{k}": np.asarray(leaf) for k, (_, leaf) in enumerate(leaves)
        }

    @classmethod
    def restored(
        cls, function: Callable[..., Any], notes: Mapping[str, Any], arrays: Mapping[str, Any]
    ) -> Self:
        weights: dict[str, Any] = {}
        for place, (*parents, name) in enumerate(notes["paths"]):
            holder = weights
            for parent in parents:
                holder = holder.setdefault(parent, {})
            holder[name] = arrays[f"weights_{place}"]
        return cls(function, weights)


@jax.jit
def _act(policy: JaxPolicy, seen: Observations, moment: jax.Array) -> jax.Array:
    return policy.act(None, seen, action_key(*moment))[0]


class _Actor(Team):
    """It draws as the compiled evaluation does, by seed, episode and frame."""

    def __init__(self, policy: JaxPolicy, seed: int) -> None:
        self.needs, self.code = policy.observations, policy.function
        self._policy, self._seed, self._episode = jax.device_put(policy), seed, -1

    def begin(self, seen: Stacked) -> None:
        self._episode, self._frame = self._episode + 1, 0

    def act(self, seen: Stacked) -> Any:
        observations = {name: values for name, values in seen.items() if name != "REWARD"}
        moment = np.array([self._seed, self._episode, self._frame], np.uint32)
        self._frame += 1
        return np.asarray(_act(self._policy, observations, moment))
