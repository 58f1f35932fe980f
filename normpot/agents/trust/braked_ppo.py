"""PPO with the trust brake, which shifts the logits in training and in evaluation alike."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import dm_env
import numpy as np

from normpot.agents import networks
from normpot.agents.algorithm import FORBIDDEN
from normpot.agents.policy import AlgorithmPolicy, PolicyActor
from normpot.agents.ppo import PPO
from normpot.agents.trust import brake
from normpot.core.errors import InputError
from normpot.core.policy import TrainedPolicy
from normpot.core.tallies import Tallies
from normpot.engines.lab2d.builder import Stacked
from normpot.substrates.grid_trust.config import Action

SIGNAL = "COOLDOWN_TILES"
BRAKED = np.zeros(len(Action), np.float32)
BRAKED[[Action.STAY, Action.HARVEST]] = brake.STAY_BONUS, FORBIDDEN


class BrakedActor(PolicyActor, brake.Trusting):
    def __init__(self, policy: "BrakedPolicy", seed: int) -> None:
        super().__init__(policy.unbraked, seed)
        self.needs = (*policy.unbraked.observations, SIGNAL)
        self._policy_stored, self._trust = policy, [brake.Trust(*own) for own in policy.counters]

    def observe_first(self, timestep: dm_env.TimeStep) -> None:
        if SIGNAL not in timestep.observation[0]:
            raise InputError(f"the brake needs the observation {SIGNAL}; ask the scenario for it")
        super().observe_first(timestep)

    def begin(self, seen: Stacked) -> None:
        self._policy_stored.check_seats(len(seen["REWARD"]))
        super().begin(seen)
        self._braked = np.zeros(len(self._trust), int)

    def _shown(self, seen: Stacked) -> Stacked:
        braked = np.array([one.brakes(seen[SIGNAL][0]) for one in self._trust])
        self._braked += braked
        return super()._shown(seen) | {networks.OFFSETS: braked[:, None] * BRAKED}

    def learn(self, seen: Stacked, last: bool) -> None:
        super().learn(seen, last)
        for one, reward in zip(self._trust, seen["REWARD"].tolist(), strict=True):
            one.count(*brake.experience(float(reward), float(seen[SIGNAL][0])))

    def minds(self) -> list[Tallies]:
        pairs = zip(self._trust, self._braked.tolist(), strict=True)
        return [brake.mind(one, braked, self._frame) for one, braked in pairs]


@dataclasses.dataclass(frozen=True, eq=False)
class BrakedPolicy(TrainedPolicy):
    unbraked: AlgorithmPolicy
    counters: list[list[float]]

    @property
    def num_seats(self) -> int:
        return len(self.counters)

    @property
    def observations(self) -> tuple[str, ...]:
        return (*self.unbraked.observations, SIGNAL)

    def check_seats(self, count: int) -> None:
        if count != (trained := len(self.counters)):
            raise InputError(f"the checkpoint has {trained} learner(s); set num_agents={trained}")

    def check_fits(self, config: Any) -> None:
        self.check_seats(len(config.focal_players))
        self.unbraked.check_fits(config)

    def for_seats(self, numbers: Sequence[int]) -> Self:
        counters = [self.counters[number % self.num_seats] for number in numbers]
        return type(self)(self.unbraked.for_seats(numbers), counters)

    def without(self, withheld: Collection[str]) -> Self:
        return dataclasses.replace(self, unbraked=self.unbraked.without(withheld))

    def actor(self, seed: int) -> BrakedActor:
        return BrakedActor(self, seed)

    def stored(self) -> tuple[dict[str, Any], dict[str, Any]]:
        notes, arrays = self.unbraked.stored()
        return notes | {"counters": self.counters}, arrays

    @classmethod
    def restored(cls, notes: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> Self:
        return cls(
            AlgorithmPolicy.restored(PPO, notes, arrays), brake.checked_counters(notes["counters"])
        )
