"""The reflective PFC and the voice: the project's PPO, deciding every few ticks."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents import ppo
from normpot.agents.acting import log_probability, sample
from normpot.agents.algorithm import Trajectory
from normpot.agents.brain import goals, summary
from normpot.agents.brain.config import BrainConfig
from normpot.agents.config import PPOConfig
from normpot.agents.network_algorithm import Estimates, optimizer
from normpot.agents.networks import OFFSETS, Network, Weights
from normpot.core import random_keys
from normpot.substrates.survival.vocabulary import SYMBOLS

# Added to the logits. A new voice is silent half of the time; then come the symbols.
LEANINGS = {
    "goal": np.zeros(len(goals.REFLECTIVE), np.float32),
    "voice": np.log(np.array([len(SYMBOLS), *[1] * len(SYMBOLS)], np.float32)),
}


def network(kind: str, settings: BrainConfig) -> Network:
    return Network((("STATE", (summary.SIZE,)),), len(LEANINGS[kind]), settings.hidden_size, False)


class Decision(NamedTuple):
    state: np.ndarray
    action: int
    log_probability: float
    value: float


@functools.partial(jax.jit, static_argnums=0)
def _decide(net: Network, weights: Weights, rows: jax.Array) -> jax.Array:
    """One array goes in and one comes out, since each costs more than the arithmetic."""
    last = rows.shape[1] - 1
    states, offsets, uniform = jnp.split(rows, [last - net.num_actions, last], axis=1)
    seen = {"STATE": states, OFFSETS: offsets}
    logits, value, *_ = net.step(weights, net.blank_memory(len(rows)), seen)
    action = sample(logits, uniform[:, 0])
    return jnp.stack([action, log_probability(logits, action), value], axis=1)


_learn = jax.jit(ppo.learn, static_argnums=(0, 1))


class Chooser:
    """One network, whose `leaning` is added to its logits."""

    def __init__(self, net: Network, leaning: np.ndarray, config: PPOConfig, weights: Any) -> None:
        self._network, self._leaning, self._size = net, leaning, net.inputs[0][1][0]
        self.config, self.weights = config, jax.device_put(weights)
        self._optimizer_state: Any = None

    def decide(self, states: Sequence[Sequence[float]], rng: np.random.Generator) -> list[Decision]:
        size = self._size
        rows = np.empty((len(states), size + len(self._leaning) + 1), np.float32)
        rows[:, :size] = states
        rows[:, size:-1], rows[:, -1] = self._leaning, rng.random(len(rows), np.float32)
        results = np.asarray(_decide(self._network, self.weights, rows)).tolist()
        return [
            Decision(row[:size], int(action), *rest)
            for row, (action, *rest) in zip(rows, results, strict=True)
        ]

    def _trajectory(self, stretches: Sequence["Stretch"]) -> Trajectory:
        length, count = self.config.rollout_length, self.config.num_worlds
        states = np.zeros((length, count, self._size), np.float32)
        action, valid = np.zeros((length, count), np.int32), np.zeros((length, count), bool)
        log_probability, reward = np.zeros((2, length, count), np.float32)
        value = np.zeros((length + 1, count), np.float32)
        for column, (decisions, rewards, last_value) in enumerate(stretches):
            rows = np.s_[: len(decisions), column]
            states[rows], action[rows], log_probability[rows], value[rows] = zip(
                *decisions, strict=True
            )
            reward[rows], valid[rows], value[len(decisions), column] = rewards, True, last_value
        seen = {"STATE": states, OFFSETS: np.tile(self._leaning, (length, count, 1))}
        arrays: Any = action, log_probability, reward, valid, None, np.zeros(value.shape, bool)
        extras = Estimates(value, reward)  # type: ignore[arg-type]
        fields: Any = self._network.blank_memory(count), seen, *arrays, extras, {}
        return Trajectory(*fields)

    def learn(self, stretches: Sequence["Stretch"], remaining: float, seed: int) -> None:
        """One update, from at most `config.num_worlds` stretches."""
        if self._optimizer_state is None:
            self._optimizer_state = optimizer(self.config).init(self.weights)
        self.weights, self._optimizer_state, _ = _learn(
            *(self._network, self.config, self.weights, self._optimizer_state),
            *(self._trajectory(stretches), dict.fromkeys(self.weights, 1.0)),
            *(np.float32(remaining), random_keys.of(0, seed)),
        )

    def work_off(
        self, waiting: list["Stretch"], least: int, remaining: float, rng: np.random.Generator
    ) -> None:
        """Learns from and removes the `waiting` stretches, while there are a batch or `least`."""
        size = self.config.num_worlds
        while len(waiting) >= min(least, size):
            self.learn(waiting[:size], remaining, int(rng.integers(2**31)))
            del waiting[:size]


class Stretch(NamedTuple):
    """Decisions of one life, each with the rewards up to the next."""

    decisions: list[Decision]
    rewards: list[float]
    last_value: float


class DecisionBuffer:
    """Keeps those of one player's decisions that governed at least one action.

    The rewards that follow any other count towards the one before it.
    """

    def __init__(self, length: int, finished: list[Stretch]) -> None:
        self._length, self._finished = length, finished
        self._decisions: list[Decision] = []
        self._rewards: list[float] = []
        self._offered: Decision | None = None

    def offer(self, decision: Decision) -> None:
        self._offered = decision

    def took_control(self) -> None:
        if self._offered:
            if len(self._decisions) == self._length:
                self.close(self._offered.value)
            self._decisions.append(self._offered)
            self._rewards.append(0.0)
            self._offered = None

    def earn(self, reward: float) -> None:
        if self._rewards:
            self._rewards[-1] += reward

    def close(self, last_value: float) -> None:
        if self._decisions:
            self._finished.append(Stretch(self._decisions, self._rewards, last_value))
        self._decisions, self._rewards = [], []
