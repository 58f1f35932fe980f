"""The linear learners as an Acme actor and as a checkpoint."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from normpot.agents import teams
from normpot.agents.trust import brake, linear
from normpot.agents.trust.config import GridTrustConfig
from normpot.core.errors import InputError
from normpot.core.policy import TrainedPolicy
from normpot.core.tallies import Tallies
from normpot.engines.lab2d.builder import Stacked
from normpot.substrates.grid_trust.array_env import features
from normpot.substrates.grid_trust.config import RICH_COLUMNS, Action

BASIC_SIZE = 4
RICH_SIZE = BASIC_SIZE + sum(map(math.prod, RICH_COLUMNS.values()))


def _needs(size: int) -> tuple[str, ...]:
    return ("COOLDOWN_TILES", "SUMMARY", *(RICH_COLUMNS if size == RICH_SIZE else ()))


class LinearTeam(teams.Team, brake.Trusting):
    def __init__(self, agents: list[linear.GridTrustAgent], learns: bool) -> None:
        self.agents, self._learns = agents, learns
        self._rich = agents[0].obs_dim == RICH_SIZE
        self.needs = _needs(agents[0].obs_dim)

    def _look(self, seen: Stacked) -> None:
        self._features = list(linear.clipped(features(seen) if self._rich else seen["SUMMARY"]))
        self._cooldown_tiles = seen["COOLDOWN_TILES"].item(0)

    def begin(self, seen: Stacked) -> None:
        _check_seats(len(self.agents), len(seen["SUMMARY"]))
        self._look(seen)
        self._braked, self._frames = [0] * len(self.agents), 0

    def catch_up(self, seen: Stacked) -> None:
        self._look(seen)

    def act(self, seen: Stacked) -> list[int]:
        self._actions = []
        for seat, agent in enumerate(self.agents):
            braked = self._cooldown_tiles > 0 and agent.brakes(self._cooldown_tiles)
            self._braked[seat] += braked
            self._actions.append(agent.choose(self._features[seat], braked, agent.cfg.epsilon))
        self._frames += 1
        return self._actions

    def overruled(self, seat: int, action: int) -> None:
        self._actions[seat] = action

    def learn(self, seen: Stacked, last: bool) -> None:
        before, rewards = self._features, seen["REWARD"].tolist()
        self._look(seen)
        for seat, agent in enumerate(self.agents):
            if self._learns:
                action = self._actions[seat]
                agent.improve(before[seat], action, rewards[seat], self._features[seat], last)
            agent.note(rewards[seat], self._cooldown_tiles)

    def minds(self) -> list[Tallies] | None:
        if self.agents[0].brake == "never":
            return None
        pairs = zip(self.agents, self._braked, strict=True)
        return [brake.mind(agent, braked, self._frames) for agent, braked in pairs]


def _check_seats(trained: int, seats: int) -> None:
    if trained != seats:
        raise InputError(f"the checkpoint has {trained} learner(s); set num_agents={trained}")


def new_agents(
    count: int, size: int, config: GridTrustConfig, seed: int, kind: str
) -> list[linear.GridTrustAgent]:
    """Arms with one seed start from the same weights."""
    return [
        linear.GridTrustAgent(size, len(Action), config, (seed, seat + 1), kind)
        for seat in range(count)
    ]


@dataclasses.dataclass(frozen=True, eq=False)
class LinearPolicy(TrainedPolicy):
    """Its weights stay as they are. It explores and keeps trust as it did in training."""

    weights: np.ndarray  # [players, actions, features]
    counters: list[list[float]]
    brake: str
    epsilon: float
    forgetting: float = 0.0

    @property
    def num_seats(self) -> int:
        return len(self.weights)

    @property
    def observations(self) -> tuple[str, ...]:
        return _needs(self.weights.shape[2])

    def check_fits(self, config: Any) -> None:
        _check_seats(len(self.weights), len(config.focal_players))
        if self.weights.shape[2] == RICH_SIZE and not config.rich_observation:
            raise InputError("the checkpoint needs rich_observation=true")

    def for_seats(self, numbers: Sequence[int]) -> Self:
        chosen = [number % self.num_seats for number in numbers]
        counters = [self.counters[number] for number in chosen]
        return dataclasses.replace(self, weights=self.weights[chosen], counters=counters)

    def actor(self, seed: int) -> LinearTeam:
        count, _, size = self.weights.shape
        config = GridTrustConfig(epsilon=self.epsilon, forgetting=self.forgetting)
        agents = new_agents(count, size, config, seed, self.brake)
        for agent, weights, counts in zip(agents, self.weights, self.counters, strict=True):
            agent.weights = weights.copy()
            agent.success_events, agent.sanction_events = counts
        return LinearTeam(agents, learns=False)

    def stored(self) -> tuple[dict[str, Any], dict[str, np.ndarray]]:
        notes = {"counters": self.counters, "brake": self.brake, "epsilon": self.epsilon}
        if self.forgetting:
            notes["forgetting"] = self.forgetting
        return notes, {"weights": self.weights}

    @classmethod
    def restored(cls, notes: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        weights, counters = arrays["weights"], brake.checked_counters(notes["counters"])
        shapes = [(len(counters), len(Action), size) for size in (BASIC_SIZE, RICH_SIZE)]
        if weights.shape not in shapes or not np.isfinite(weights).all():
            raise ValueError("the weights are malformed")
        rates = notes["epsilon"], notes.get("forgetting", 0.0)
        if notes["brake"] not in linear.BRAKES or not all(0 <= rate <= 1 for rate in rates):
            raise ValueError("the settings are malformed")
        return cls(weights, counters, notes["brake"], *rates)
