"""Checkpoints whose conduct is known without any training."""

import dataclasses

import numpy as np

from normpot.agents import checkpoints
from normpot.agents.networks import Network
from normpot.agents.policy import AlgorithmPolicy
from normpot.agents.ppo import PPO
from normpot.core.registry import get_world

SURE = 100


def _save(folder, world, network, weights, config):
    mask = {name: np.bool_(True) for name, _ in network.inputs}
    policy = AlgorithmPolicy(PPO.restored(dataclasses.asdict(network)), weights, mask)
    parameters = get_world(world).config.of(config).as_dict()
    training = {"seed": 99, "agent": "ppo" if "ppo" in get_world(world).agents else "conv_ppo"}
    saved = checkpoints.Checkpoint(policy, world, parameters, training)
    checkpoints.save(saved, folder)
    return str(folder)


def _blank(network, count):
    return {name: np.zeros((count, *shape), np.float32) for name, shape in network.shapes().items()}


def always(folder, world, actions, sees=("READY_TO_SHOOT", ()), **config):
    """Saves a network for each of the `actions`, which takes that one whatever it sees."""
    network = Network((sees,), max(actions) + 1, hidden_size=1, recurrent=False)
    weights = _blank(network, len(actions))
    weights["head_bias"][np.arange(len(actions)), actions] = SURE
    return _save(folder, world, network, weights, config)


def reader(folder, **config):
    """Saves a Harvest network that plants the posted colour, and without one turns left."""
    network = Network((("PERMITTED_COLOR", (3,)),), 11, hidden_size=3, recurrent=False)
    weights = _blank(network, 1)
    weights["input_PERMITTED_COLOR"][0] = weights["hidden"][0] = np.eye(3)
    weights["head"][0, :, 8:11], weights["head_bias"][0, 5] = 2 * SURE * np.eye(3), SURE
    config |= {"enable_treatment_condition": True}
    return _save(folder, "normative_harvest", network, weights, config)
