"""Steps many Melting Pot scenarios together, shared among worker processes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from normpot.workers import Worker
from normpot.world import World, WorldConfig

Seen = dict[str, np.ndarray]  # [W, F, ...]


class _Scenarios:
    """One process's share."""

    def __init__(self, world: World, config: WorldConfig, view: str, seeds: Sequence[int]) -> None:
        withheld = config.withheld_observations
        self._names = [name for name in (view, *world.side_observations) if name not in withheld]
        self.envs = [world.build_scenario(config, seed, self._names) for seed in seeds]
        self._timesteps: list[Any] = [None] * len(seeds)
        players = (len(seeds), len(config.focal_players))
        self._zeros = {
            name: np.zeros(players + shape, np.float32) for name, shape in withheld.items()
        }

    def num_actions(self) -> int:
        return int(self.envs[0].action_spec()[0].num_values)

    def _seen(self) -> Seen:
        return self._zeros | {
            name: np.array([[own[name] for own in step.observation] for step in self._timesteps])
            for name in self._names
        }

    def restart(self, chosen: np.ndarray) -> Seen:
        for index in np.flatnonzero(chosen):
            self._timesteps[index] = self.envs[index].reset()
        return self._seen()

    def step(self, actions: np.ndarray, playing: np.ndarray) -> Seen:
        for index in np.flatnonzero(playing):
            self._timesteps[index] = self.envs[index].step(actions[index])
        rewards = np.array([step.reward for step in self._timesteps], np.float32)
        return self._seen() | {"REWARD": rewards}


_share: _Scenarios  # In a worker.


def _build(*args: Any) -> None:
    global _share
    _share = _Scenarios(*args)


def _call(method: str, *args: Any) -> Any:
    return getattr(_share, method)(*args)


class ParallelScenarios:
    """The calling process is one of the `workers`."""

    def __init__(
        self, world: World, config: WorldConfig, view: str, seeds: Sequence[int], workers: int
    ) -> None:
        self._shares = np.array_split(np.arange(len(seeds)), min(workers, len(seeds)))
        own, *others = ([seeds[index] for index in share] for share in self._shares)
        self._workers = [Worker(_build, world, config, view, share) for share in others]
        for worker in self._workers:
            worker.submit(_call, "num_actions")  # Starts it building while this process builds.
        self._own = _Scenarios(world, config, view, own)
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
        """Returns what is seen, and the rewards. Worlds that are not `playing` stand still."""
        seen = self._everywhere("step", actions, playing)
        return seen, seen.pop("REWARD")

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        for env in self._own.envs:
            env.close()
