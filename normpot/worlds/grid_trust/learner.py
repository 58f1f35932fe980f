"""The linear learners, which are scored on the episodes in which they learn."""

import collections
from typing import Any

import numpy as np

from normpot.agents.base import Learner
from normpot.agents.trust import brake
from normpot.agents.trust.team import BASIC_SIZE, RICH_SIZE, LinearPolicy, LinearTeam, new_agents
from normpot.core import tallies
from normpot.core.errors import InputError
from normpot.core.registry import get_world
from normpot.core.tallies import EpisodeResult
from normpot.evaluation import episodes
from normpot.evaluation.environments import make_env
from normpot.training.run import Run

_BRAKES = {"trust": "trust", "baseline": "never", "always_brake": "always"}


class LinearLearner(Learner):
    """A step is one episode. It counts as `episode_timesteps` frames even if it ends early.

    It counts its seed's episodes down to 0, so it ends on those that other arms are scored on.
    Stepped past its budget, it goes on learning, in episodes that it has not played.
    """

    def __init__(self, run: Run) -> None:
        self._run, self._world = run, get_world(run.experiment.world)
        size = RICH_SIZE if run.config.rich_observation else BASIC_SIZE
        agents = new_agents(
            len(run.config.focal_players),
            size,
            run.settings,
            run.seed,
            _BRAKES[run.experiment.agent],
        )
        self._team = LinearTeam(agents, learns=True)
        detailed = bool(self._world.trace_metrics)
        self._env = make_env(run.experiment, "lua", seed=run.seed, all_facts=detailed)
        self._unlogged, self._unplotted = tallies.Sum(), tallies.Sum()
        self._last: collections.deque[EpisodeResult] = collections.deque(maxlen=1)
        self.episodes = 0

    def start_from(self, policy: Any, place: int = 0) -> None:
        agents = self._team.agents
        if not (
            isinstance(policy, LinearPolicy) and policy.weights[0].shape == agents[0].weights.shape
        ):
            raise InputError("it is no linear learner with these observations")
        own = policy.for_seats(range(len(agents)))
        for agent, weights, counts in zip(agents, own.weights, own.counters, strict=True):
            agent.weights = weights.copy()
            agent.success_events, agent.sanction_events = counts

    def step(self) -> None:
        run, left = self._run, self._run.settings.episodes - self.episodes
        number = left - 1 if left > 0 else self.episodes
        result = episodes.play(
            self._world, run.config, self._env, self._team, run.seed, number
        ).result()
        self.episodes += 1
        self.steps += run.config.episode_timesteps
        self._last.append(result)
        self._unplotted.add(result)
        self._unlogged.add(result)
        if self.episodes % run.settings.log_interval == 0 or self.steps == run.steps:
            counts = {"steps": self.steps, "episodes": self.episodes}
            run.logger.write(counts | self._unlogged.take(list(self._world.metrics)))

    def policy(self) -> LinearPolicy:
        agents = self._team.agents
        weights = np.array([agent.weights for agent in agents])
        return LinearPolicy(
            weights=weights,
            counters=brake.counters(agents),
            brake=agents[0].brake,
            epsilon=self._run.settings.epsilon,
            forgetting=self._run.settings.forgetting,
        )

    def keep_last(self, count: int) -> None:
        self._last = collections.deque(maxlen=count)

    def last_episodes(self, count: int) -> list[EpisodeResult]:
        """The very last comes first."""
        return list(reversed(self._last))[:count]

    def curve_point(self) -> tallies.Metrics:
        """Without an episode since the point before, it repeats the last one."""
        if not self._unplotted:
            self._unplotted.add(self._last[-1])
        return self._unplotted.take(list(self._world.metrics))

    def close(self) -> None:
        self._env.close()
