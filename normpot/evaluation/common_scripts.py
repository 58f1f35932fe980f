"""`random` and `noop`, for a world that brings no scripts of its own."""

import dataclasses

import jax
import jax.numpy as jnp

from normpot.agents.jax_policy import JaxPolicy
from normpot.core.config import WorldConfig
from normpot.core.environment import Observations
from normpot.core.errors import InputError
from normpot.core.world import COMMON_SCRIPTS, World
from normpot.evaluation import governed


@dataclasses.dataclass(frozen=True)
class _Random:
    num_actions: int

    def __call__(self, observation: Observations, key: jax.Array) -> jax.Array:
        action: jax.Array = jax.random.randint(key, (), 0, self.num_actions)
        return action


def _noop(observation: Observations, key: jax.Array) -> jax.Array:
    return jnp.zeros((), jnp.int32)


def named(name: str, world: World, config: WorldConfig) -> JaxPolicy:
    if name not in COMMON_SCRIPTS:
        raise InputError(f"{world.name} lists the script {name} but has no `script_actor` for it")
    if name == "noop":
        return JaxPolicy(_noop)
    return JaxPolicy(_Random(governed.num_world_actions(world, config)))
