"""The actors of Survival. Each episode gets a new one, which starts from the policy's memories."""

import numpy as np

from normpot.agents.brain.config import BrainConfig
from normpot.agents.brain.oracle import Oracle
from normpot.agents.brain.policy import TrainedBrain
from normpot.agents.brain.team import Brains
from normpot.agents.jax_policy import JaxPolicy
from normpot.core.errors import InputError
from normpot.core.policy import Actor, Policy
from normpot.evaluation.external_policies import ExternalPolicy
from normpot.evaluation.world_scripts import WorldScript
from normpot.substrates.survival import brain_parts
from normpot.substrates.survival.config import WildsConfig


def of_script(config: WildsConfig, name: str, seed: int, episode: int = 0) -> Actor:
    """Returns the actor of one of Survival's scripts, for one episode."""
    if config.phase:
        raise InputError(f"phase is for a trained brain, not for {name}")
    if name == "oracle":
        return Oracle((seed, episode), config.signals, config.without)
    parts = brain_parts.parts(brain_parts.SCRIPT_PHASES[name], config.without)
    return Brains(BrainConfig(), parts, (seed, episode))


def for_episode(config: WildsConfig, policy: Policy, seed: int, episode: int) -> Actor | None:
    """Returns a policy's actor for one episode, or None for a user's agent, which keeps its own."""
    if isinstance(policy, JaxPolicy | ExternalPolicy):
        return None
    if isinstance(policy, WorldScript):
        return of_script(config, policy.name, seed, episode)
    if isinstance(policy, TrainedBrain):
        return policy.actor((seed, episode), config.phase, config.without)
    if config.phase:
        raise InputError("phase is for a trained brain, not for a plain network")
    return policy.actor(int(np.random.SeedSequence([seed, episode]).generate_state(1)[0]))
