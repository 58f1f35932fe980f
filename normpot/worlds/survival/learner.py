"""Raises a brain in six phases, as an Acme learner."""

import itertools

import jax
import numpy as np

from normpot.agents.base import Learner
from normpot.agents.brain import config, reflective
from normpot.agents.brain.config import GIVEN_PHASES, BrainConfig
from normpot.agents.brain.integrated import networks
from normpot.agents.brain.integrated.config import IntegratedConfig
from normpot.agents.brain.integrated.policy import TrainedIntegratedBrain
from normpot.agents.brain.integrated.training_team import IntegratedTraining
from normpot.agents.brain.policy import Stage, TrainedBrain
from normpot.agents.brain.training_team import TrainingBrains
from normpot.agents.networks import Weights
from normpot.core import environment, random_keys, tallies
from normpot.core.errors import InputError
from normpot.core.measures import Played
from normpot.evaluation import episodes
from normpot.evaluation.environments import make_env
from normpot.evaluation.episodes import MAX_EPISODES
from normpot.substrates.survival.config import WildsConfig
from normpot.substrates.survival.environment import Wilds
from normpot.training.run import Run
from normpot.worlds.survival import measures


class BrainLearner(Learner):
    """A step is a lesson, which lasts until the next save, point of the curve or end of a phase.

    It depends on the weights and memories before it and on nothing else, so a run that is resumed
    between lessons ends as an unbroken one does.
    """

    team_type: type[TrainingBrains | IntegratedTraining] = TrainingBrains
    policy_type = TrainedBrain
    records_half_a_phase = False  # At most, so that PPO meets the planner in phase 5.

    def __init__(self, run: Run) -> None:
        experiment, seed = run.experiment, run.seed
        assert isinstance(experiment.config, WildsConfig) and isinstance(
            experiment.learner, BrainConfig
        )
        self._settings, self._seed = experiment.learner, seed
        self.ends = self._settings.phase_ends(experiment.steps)
        self._config, self._logger = experiment.config, run.logger
        self._env = make_env(experiment, "lua", seed=seed)
        assert isinstance(self._env.scenario, Wilds)
        self._wilds = self._env.scenario
        self._without, self._marks = experiment.config.without, experiment.curve_steps
        self.stages, self.steps = [Stage({}, [])] * GIVEN_PHASES, 0

    def _begin_phase(self) -> None:
        weights, memories = self.stages[-1]
        weights = dict(weights)
        for number, (kind, part) in enumerate(config.CHOOSERS.items()):
            if part in config.PHASES[len(self.stages)]:
                weights[kind] = self._first_weights(kind, random_keys.of(self._seed, number))
        self.stages.append(Stage(weights, memories))

    def _first_weights(self, kind: str, key: jax.Array) -> Weights:
        return reflective.network(kind, self._settings).initial_weights(key)

    def step(self) -> None:
        if self.steps >= self.ends[-1]:
            raise InputError(
                f"this brain's phases have used all its {self.steps:,} steps; "
                "make a learner with more steps to train for longer"
            )
        if self.steps == self.ends[len(self.stages) - 1]:
            self._begin_phase()
        phase, (weights, memories) = len(self.stages), self.stages[-1]
        start, end = self.ends[phase - 2 : phase]
        interval, parts = self._settings.save_interval, config.parts(phase, self._without)
        next_save = self.steps + interval - self.steps % interval
        stop = min(mark for mark in (next_save, end, *self._marks) if mark > self.steps)
        # The planner's first lesson only records what the model will be fitted to.
        records = "planner" in parts and "model" not in weights
        if records and self.steps < (halfway := (start + end) // 2) and self.records_half_a_phase:
            stop = min(stop, halfway)
        team = self.team_type(
            self._settings,
            parts - {"planner"} if records else parts,
            (self._seed, self.steps, 1),
            weights,
            memories,
            remaining=lambda: 1 - (self.steps - start) / (end - start + 1),
            records=records,
        )
        lives = tallies.Sum()
        while self.steps < stop:
            episode = MAX_EPISODES + self.steps % 2**30  # Evaluation never gets so far.
            ticks = episodes.frames(self._env, team, self._seed, episode, to_the_end=False)
            for _ in itertools.islice(ticks, stop - self.steps):
                self.steps += 1
            dead = environment.rows(np.array(self._wilds.finished()), self._config.focal_players)
            if not self._wilds.level.running or dead.all():
                lives.add(measures.measure(Played(self._config, {}, self._wilds, team)))
        weights = weights | team.finish()
        if not all(np.isfinite(array).all() for array in jax.tree.leaves(weights)):
            raise FloatingPointError("training diverged; lower learning_rate")
        remembers = parts & {"long_term", "spatial"}
        memories = [state.as_json() for state in team.states] if remembers else []
        self.stages[-1] = Stage(jax.device_get(weights), memories)
        # A resumed log keeps its header, so the columns stay those of format 1.
        measured = lives.take(list(measures.OWN_METRICS))
        self._logger.write({"steps": self.steps, "phase": phase} | measured)

    def policy(self) -> TrainedBrain:
        return self.policy_type(self._settings, tuple(self.stages), self._without)

    def close(self) -> None:
        self._env.close()


class IntegratedLearner(BrainLearner):
    """The same phases for the integrated brain, with one set of networks or one for each player."""

    team_type = IntegratedTraining
    policy_type = TrainedIntegratedBrain
    records_half_a_phase = True

    def _first_weights(self, kind: str, key: jax.Array) -> Weights:
        assert isinstance(self._settings, IntegratedConfig)
        count = 1 if self._settings.shared_weights else len(self._config.focal_players)
        network = networks.network(kind, self._settings)
        return networks.stacked(
            [network.initial_weights(one) for one in jax.random.split(key, count)]
        )
