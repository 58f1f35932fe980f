"""One seed of one experiment."""

from __future__ import annotations

import dataclasses
from typing import Any

import numpy as np
from etils import epy

from normpot.core.environment import Environment
from normpot.core.experiment import Experiment
from normpot.core.registry import get_world
from normpot.evaluation.environments import make_env

with epy.lazy_imports():  # A study plans its runs without Acme.
    from acme.utils import loggers


@dataclasses.dataclass(frozen=True)
class Run:
    """One seed of one experiment. It is all that a learner is given, and what a study is made of.

    Its result depends on `experiment` and `seed` alone.
    """

    experiment: Experiment
    seed: int
    workers: int = dataclasses.field(default=1, compare=False)  # Processes that it may use.
    log: loggers.Logger | None = dataclasses.field(default=None, compare=False)

    def __hash__(self) -> int:
        """Uses the key, which is cached, since a study may have 100,000 runs."""
        return hash(self.name)

    @property
    def name(self) -> str:
        """The name of its folder in a study."""
        return self.experiment.run_name(self.seed)

    @property
    def config(self) -> Any:
        """The world's parameters, as that world's subclass of `WorldConfig`."""
        return self.experiment.config

    @property
    def settings(self) -> Any:
        """The learner's settings, as that learner's subclass of `LearnerConfig`."""
        return self.experiment.learner

    @property
    def steps(self) -> int:
        """The budget, in frames of one world."""
        return self.experiment.steps

    @property
    def logger(self) -> loggers.Logger:
        """Takes a dictionary of numbers with `steps` for each row of the log, if one is kept."""
        return self.log or loggers.NoOpLogger()

    @property
    def observations(self) -> tuple[str, ...] | None:
        """The names of what the learner sees on Lua; None for the scenario's usual observations."""
        usual = get_world(self.experiment.world).players.observations
        return ("RGB", *(usual or ())[1:]) if self.experiment.agent_record.pixels else usual

    def lua_seeds(self, count: int) -> list[int]:
        """Returns a seed for each of `count` Lua worlds. None is `seed`, which evaluation plays."""
        offsets = np.random.default_rng(self.seed).choice(2**32 - 1, count, replace=False) + 1
        return [int(self.seed + offset) % 2**32 for offset in offsets]

    def environment(self) -> Environment:
        """Returns the world to train in. On JAX its functions can be given to `jit` and `vmap`."""
        experiment = self.experiment
        if experiment.engine == "jax":
            return make_env(experiment, "jax", observations=[experiment.agent_record.view])
        (seed,) = self.lua_seeds(1)
        return make_env(experiment, "lua", observations=self.observations, seed=seed)
