"""Stacks several runs' environments and policies, so that one program plays them all.

The runs may differ in their numbers and in their institutions. Each then gets the observations and
actions of all: zeros for the observations that are not its own, and a mask on the actions.
"""

from collections.abc import Collection, Sequence
from typing import TypeVar

import jax
import numpy as np

from normpot.agents.algorithm import AlgorithmSpec
from normpot.agents.policy import AlgorithmPolicy
from normpot.core.config import WorldConfig
from normpot.core.environment import Environment
from normpot.core.experiment import Experiment
from normpot.core.policy import Policy
from normpot.evaluation import governed
from normpot.evaluation.environments import make_env
from normpot.institutions.mixed_chain import MixedChain
from normpot.institutions.wrapper import GovernedEnvironment

_T = TypeVar("_T")


def stacked(trees: Sequence[_T]) -> _T:
    """Returns pytrees of one structure as one on the device, with a leading axis of runs."""
    joined: _T = jax.device_put(jax.tree.map(lambda *leaves: np.stack(leaves), *trees))
    return joined


def _are_alike(trees: Sequence[object]) -> bool:
    forms = {(jax.tree.structure(one), *map(np.shape, jax.tree.leaves(one))) for one in trees}
    return len(forms) == 1


def environments(
    world: str, configs: Sequence[WorldConfig], observations: Collection[str] | None
) -> list[Environment]:
    """Returns an environment on JAX for each run of a batch, in a form that can be `stacked`.

    Args:
      world: the world's name.
      configs: each run's parameters. With a background, their institutions must be of one kind.
      observations: the names of those that the focal players read.

    Returns:
      The environments. If all are of one kind, they are those of `make_env`.
    """
    distinct = {id(config): config for config in configs}

    def made(config: WorldConfig) -> Environment:
        return make_env(Experiment(world, config), "jax", observations=observations)

    envs = list(map(made, distinct.values()))
    if not _are_alike(envs):
        chains = [governed.chain_of(world, config) for config in distinct.values()]
        each = zip(distinct.values(), MixedChain.of(chains), strict=True)
        envs = [GovernedEnvironment(made(config.ungoverned), chain) for config, chain in each]
    by_config = dict(zip(distinct, envs, strict=True))
    return [by_config[id(config)] for config in configs]


def policies(each: Sequence[Policy]) -> list[Policy]:
    """Returns the policies of a batch's runs in a form that can be `stacked`."""
    networks = [one for one in each if isinstance(one, AlgorithmPolicy)]
    if len({one.algorithm.spec for one in networks}) < 2:
        return list(each)
    spec = AlgorithmSpec.covering([one.algorithm.spec for one in networks])
    return [one.resized(spec) for one in networks]
