"""A script that a world brings with it, as a `Policy`."""

import dataclasses

import jax

from normpot.core.config import WorldConfig
from normpot.core.environment import ADVICE, Array, Observations
from normpot.core.policy import Actor, Policy
from normpot.core.registry import get_world


@jax.tree_util.register_static
@dataclasses.dataclass(frozen=True)
class WorldScript(Policy):
    """One of a world's own scripts.

    A script may read the world's whole state, which no player sees. So on JAX the world works out
    the script's actions and offers them as an observation, and this policy takes those actions.
    """

    world: str
    name: str
    # It is left out of comparisons, so that arms with other parameters share a compiled program.
    config: WorldConfig = dataclasses.field(compare=False, repr=False)

    compiles = True

    @property
    def observations(self) -> tuple[str]:
        return (ADVICE + self.name,)

    def act(self, state: None, observations: Observations, key: Array, /) -> tuple[Array, None]:
        return observations[ADVICE + self.name], None

    def actor(self, seed: int, /) -> Actor:
        make = get_world(self.world).players.script_actor
        assert make, "only a world with a script_actor has scripts of its own"
        return make(self.config, self.name, seed)
