"""Steps many Melting Pot scenarios together, shared among worker processes."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from normpot.substrates.tables import TableEnvironment
from normpot.workers import Worker
from normpot.world import World, WorldConfig

Seen = dict[str, np.ndarray]  # [W, F, ...]


class _Scenarios:
    """One process's share."""

    def __init__(
        self, world: World, config: WorldConfig, names: Sequence[str], seeds: Sequence[int]
    ) -> None:
        withheld = config.withheld_observations
        self._names = [name for name in names if name not in withheld]
        self.envs = [world.build_scenario(config, seed, self._names) for seed in seeds]
        self._frames: list[Seen] = [{} for _ in seeds]
        self._over = np.zeros(len(seeds), bool)
        players = (len(seeds), len(config.focal_players))
        self._zeros = {
            name: np.zeros(players + shape, np.float32) for name, shape in withheld.items()
        }

    def num_actions(self) -> int:
        return int(self.envs[0].action_spec()[0].num_values)

    def _play(self, index: int, actions: np.ndarray | None) -> None:
        """Without actions, it starts an episode."""
        env = self.envs[index]
        if isinstance(env, TableEnvironment):  # No lists of observations to make and undo.
            env.level.start() if actions is None else env.level.advance(actions)
            self._frames[index], self._over[index] = env.stacked(), not env.level.running
            return
        step = env.reset() if actions is None else env.step(actions)
        frame = {name: np.array([own[name] for own in step.observation]) for name in self._names}
        self._frames[index], self._over[index] = frame | {"REWARD": step.reward}, step.last()

    def _seen(self) -> Seen:
        return self._zeros | {
            name: np.array([frame[name] for frame in self._frames]) for name in self._names
        }

    def restart(self, chosen: np.ndarray) -> Seen:
        for index in np.flatnonzero(chosen).tolist():
            self._play(index, None)
        return self._seen()

    def step(self, actions: np.ndarray, playing: np.ndarray) -> Seen:
        for index in np.flatnonzero(playing).tolist():
            self._play(index, actions[index])
        rewards = [frame["REWARD"] for frame in self._frames]
        return self._seen() | {"REWARD": np.array(rewards, np.float32), "OVER": self._over}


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
        world: World,
        config: WorldConfig,
        view: str,
        seeds: Sequence[int],
        workers: int,
        extras: Sequence[str] = (),
    ) -> None:
        names = (view, *world.side_observations, *extras)
        self.over = np.zeros(len(seeds), bool)  # Whose episode had ended after the last step.
        self._shares = np.array_split(np.arange(len(seeds)), min(workers, len(seeds)))
        own, *others = ([seeds[index] for index in share] for share in self._shares)
        self._workers = [Worker(_build, world, config, names, share) for share in others]
        for worker in self._workers:
            worker.submit(_call, "num_actions")  # Starts it building while this process builds.
        self._own = _Scenarios(world, config, names, own)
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
        self.over = seen.pop("OVER")
        return seen, seen.pop("REWARD")

    def close(self) -> None:
        for worker in self._workers:
            worker.close()
        for env in self._own.envs:
            env.close()
