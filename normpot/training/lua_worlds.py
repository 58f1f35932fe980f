"""Steps many Melting Pot scenarios together, shared among worker processes."""

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from normpot.core import registry, shipping
from normpot.core.activity import ACTIVITY, AMOUNTS
from normpot.core.config import WorldConfig
from normpot.core.environment import Array
from normpot.core.experiment import Experiment
from normpot.core.workers import Worker
from normpot.evaluation.environments import make_env

Seen = dict[str, np.ndarray]  # [W, F, ...]


class _Scenarios:
    """One process's share."""

    def __init__(
        self, world: str, config: WorldConfig, names: Sequence[str] | None, seeds: Sequence[int]
    ) -> None:
        experiment = Experiment(world, config)
        self.envs = [make_env(experiment, "lua", observations=names, seed=seed) for seed in seeds]
        self._states: list[Seen] = [{} for _ in seeds]
        self._episodes = [itertools.count() for _ in seeds]
        self._rewards = np.zeros((len(seeds), len(config.focal_players)), np.float32)
        self._acted = np.ones(self._rewards.shape, bool)
        self._over, self._cut_off, self._rewarded = np.zeros((3, len(seeds)), bool)
        self._activity = np.zeros((len(seeds), len(config.governance.institutions), len(AMOUNTS)))

    def take_activity(self) -> Seen:
        taken, self._activity = self._activity, np.zeros_like(self._activity)
        return {ACTIVITY: taken}

    def num_actions(self) -> int:
        return self.envs[0].num_actions

    def global_state(self) -> Seen:
        each = zip(self.envs, self._states, strict=True)
        return {"STATE": np.array([env.global_state(state) for env, state in each])}

    def _seen(self) -> Seen:
        seen = [env.observe(state) for env, state in zip(self.envs, self._states, strict=True)]
        return {name: np.array([own[name] for own in seen]) for name in seen[0]}

    def restart(self, chosen: np.ndarray) -> Seen:
        for index in np.flatnonzero(chosen).tolist():
            self._states[index] = self.envs[index].reset(next(self._episodes[index]))
            self._rewards[index], self._over[index] = 0, False
        return self._seen()

    def step(self, actions: np.ndarray, playing: np.ndarray) -> Seen:
        for index in np.flatnonzero(playing).tolist():
            self._states[index], step = self.envs[index].step(self._states[index], actions[index])
            self._rewards[index], self._over[index] = step.reward, step.is_last
            self._acted[index], self._cut_off[index] = step.acted, step.truncated
            self._rewarded[index] = np.any(step.facts.get("reward", step.reward))
            self._activity[index] += step.facts.get(ACTIVITY, 0)
        ends = {"OVER": self._over, "CUT_OFF": self._cut_off, "REWARDED": self._rewarded}
        return self._seen() | {"REWARD": self._rewards, "ACTED": self._acted} | ends


_share: _Scenarios  # In a worker.


def _build(*args: Any) -> None:
    global _share
    _share = _Scenarios(*args)


def _call(method: str, *args: Any) -> Any:
    return getattr(_share, method)(*args)


class ParallelScenarios:
    """The calling process is one of the `workers`."""

    def __init__(
        self,
        world: str,
        config: WorldConfig,
        names: Sequence[str] | None,
        seeds: Sequence[int],
        workers: int,
    ) -> None:
        if shipping.why_not_sent(registry.plugins_of(world, governance=config.governance)):
            workers = 1
        self._shares = np.array_split(np.arange(len(seeds)), min(workers, len(seeds)))
        own, *others = ([seeds[index] for index in share] for share in self._shares)
        self._workers = [Worker() for _ in others]
        pairs = zip(self._workers, others, strict=True)
        building = [worker.submit(_build, world, config, names, share) for worker, share in pairs]
        self._own = _Scenarios(world, config, names, own)
        for future in building:
            future.result()
        self.num_actions = self._own.num_actions()

    def _everywhere(self, method: str, *arrays: np.ndarray) -> Seen:
        own, *others = ([array[share] for array in arrays] for share in self._shares)
        calls = zip(self._workers, others, strict=True)
        futures = [worker.submit(_call, method, *args) for worker, args in calls]
        parts = [getattr(self._own, method)(*own), *(future.result() for future in futures)]
        return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}

    def restart(self, chosen: np.ndarray) -> Seen:
        """Starts the next episode in the `chosen` worlds."""
        return self._everywhere("restart", chosen)

    def step(self, actions: Any, playing: np.ndarray) -> tuple[Seen, np.ndarray]:
        """Returns what is seen, and the rewards. Worlds that are not `playing` stand still.

        It also sets each world's `over`, `terminated` and `rewarded`, and each player's `acted`.
        """
        seen = self._everywhere("step", actions, playing)
        self.over, self.acted = seen.pop("OVER"), seen.pop("ACTED")
        self.terminated = self.over & ~seen.pop("CUT_OFF")
        self.rewarded = seen.pop("REWARDED")
        return seen, seen.pop("REWARD")

    def global_state(self) -> np.ndarray:
        """Returns float32[W, K]."""
        return self._everywhere("global_state")["STATE"]

    def take_activity(self) -> Array:
        """Returns the fact `ACTIVITY`, summed over all frames since the last call."""
        return self._everywhere("take_activity")[ACTIVITY].sum(axis=0)

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        for env in self._own.envs:
            env.close()
