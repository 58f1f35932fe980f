"""PPO with the trust brake, which shifts the logits in training and in evaluation alike."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Self

import dm_env
import numpy as np

from normpot.agents import networks
from normpot.agents.base import Run
from normpot.agents.lua_learner import LuaLearner
from normpot.agents.policy import AlgorithmPolicy, PolicyActor
from normpot.agents.ppo import PPO
from normpot.agents.scenarios import Seen
from normpot.agents.trust import brake
from normpot.core.errors import InputError
from normpot.core.policy import Policy
from normpot.core.tallies import Tallies
from normpot.substrates.grid_trust.config import Action

_SIGNAL = "COOLDOWN_TILES"
_BRAKED = np.zeros(len(Action), np.float32)
_BRAKED[[Action.STAY, Action.HARVEST]] = brake.STAY_BONUS, networks.FORBIDDEN


class BrakedActor(PolicyActor, brake.Trusting):
    def __init__(self, policy: "BrakedPolicy", seed: int) -> None:
        super().__init__(policy.unbraked, seed)
        self.needs = (*self.needs, _SIGNAL)
        self._policy_stored, self._trust = policy, [brake.Trust(*own) for own in policy.counters]

    def observe_first(self, timestep: dm_env.TimeStep) -> None:
        self._policy_stored.check_seats(len(timestep.observation))
        if _SIGNAL not in timestep.observation[0]:
            raise InputError(f"the brake needs the observation {_SIGNAL}; ask the scenario for it")
        super().observe_first(timestep)
        self._braked = np.zeros(len(self._trust), int)

    def _seen(self, observation: Sequence[networks.Observations]) -> dict[str, np.ndarray]:
        braked = np.array([one.brakes(observation[0][_SIGNAL]) for one in self._trust])
        self._braked += braked
        return super()._seen(observation) | {networks.OFFSETS: braked[:, None] * _BRAKED}

    def observe(self, action: Any, next_timestep: dm_env.TimeStep) -> None:
        super().observe(action, next_timestep)
        cooldown_tiles = float(next_timestep.observation[0][_SIGNAL])
        for one, reward in zip(self._trust, next_timestep.reward, strict=True):
            one.count(*brake.experience(float(reward), cooldown_tiles))

    def minds(self) -> list[Tallies]:
        pairs = zip(self._trust, self._braked.tolist(), strict=True)
        return [brake.mind(one, braked, self._frame) for one, braked in pairs]


@dataclasses.dataclass(frozen=True, eq=False)
class BrakedPolicy(Policy):
    unbraked: AlgorithmPolicy
    counters: list[list[float]]

    @property
    def num_seats(self) -> int:
        return len(self.counters)

    @property
    def observations(self) -> tuple[str, ...]:
        return (*self.unbraked.observations, _SIGNAL)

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


class BrakedLearner(LuaLearner):
    """A seat's trust counts what it meets in all the worlds, as its network learns from all."""

    unseen = (_SIGNAL,)

    def __init__(self, run: Run) -> None:
        super().__init__(PPO, run)
        self.trust = [brake.Trust() for _ in run.config.focal_players]

    def _shown(self, seen: Seen) -> Seen:
        braked = [one.brakes(seen[_SIGNAL][:, seat]) for seat, one in enumerate(self.trust)]
        return super()._shown(seen) | {networks.OFFSETS: np.stack(braked, 1)[..., None] * _BRAKED}

    def _note(self, seen: Seen, rewards: np.ndarray, playing: np.ndarray) -> None:
        successes, sanctions = brake.experience(rewards[playing], seen[_SIGNAL][playing])
        for one, *counts in zip(self.trust, successes.sum(0), sanctions.sum(0), strict=True):
            one.count(*counts)

    def start_from(self, policy: Any, place: int = 0) -> None:
        """Trust starts afresh after a learner that kept none."""
        super().start_from(policy, place)
        if isinstance(policy, BrakedPolicy):
            counters = policy.for_seats(range(len(self.trust))).counters
            self.trust = [brake.Trust(*own) for own in counters]

    def policy(self, run: int = 0) -> Any:
        return BrakedPolicy(super().policy(run), brake.counters(self.trust))
