"""Trains PPO with the trust brake."""

from typing import Any

import numpy as np

from normpot.agents import networks
from normpot.agents.policy import AlgorithmPolicy
from normpot.agents.ppo import PPO
from normpot.agents.trust import brake
from normpot.agents.trust.braked_ppo import BRAKED, SIGNAL, BrakedPolicy
from normpot.training.lua_learner import LuaLearner
from normpot.training.lua_worlds import Seen
from normpot.training.run import Run


class BrakedLearner(LuaLearner):
    """A seat's trust counts what it meets in all the worlds, as its network learns from all."""

    unseen = (SIGNAL,)

    def __init__(self, run: Run) -> None:
        super().__init__(PPO, run)
        self.trust = [brake.Trust() for _ in run.config.focal_players]

    def _shown(self, seen: Seen) -> Seen:
        braked = [one.brakes(seen[SIGNAL][:, seat]) for seat, one in enumerate(self.trust)]
        return super()._shown(seen) | {networks.OFFSETS: np.stack(braked, 1)[..., None] * BRAKED}

    def _note(self, seen: Seen, rewards: np.ndarray, playing: np.ndarray) -> None:
        successes, sanctions = brake.experience(rewards[playing], seen[SIGNAL][playing])
        for one, *counts in zip(self.trust, successes.sum(0), sanctions.sum(0), strict=True):
            one.count(*counts)

    def start_from(self, policy: Any, place: int = 0) -> None:
        """Trust starts afresh after a learner that kept none."""
        super().start_from(policy, place)
        if isinstance(policy, BrakedPolicy):
            counters = policy.for_seats(range(len(self.trust))).counters
            self.trust = [brake.Trust(*own) for own in counters]

    def policy(self, run: int = 0) -> BrakedPolicy:
        unbraked = super().policy(run)
        assert isinstance(unbraked, AlgorithmPolicy)
        return BrakedPolicy(unbraked, brake.counters(self.trust))
