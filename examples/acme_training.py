"""Launches training by hand, with Acme's learner, actor and loop. `normpot train` does the same."""

import contextlib

import acme
from acme.utils import loggers

import normpot
from normpot.agents import training
from normpot.studies.settings import Cell

WORLD, SEED = "grid_trust", 0
recipe = Cell.of("", normpot.WORLDS[WORLD], {"agent": "trust", "episodes": 20}).recipe

with contextlib.closing(training.make_learner([(recipe, SEED)])) as learner:  # An acme.Learner.
    while learner.steps < recipe.steps:
        learner.step()
    (policy,) = learner.get_variables(["policy"])

with normpot.build_scenario(WORLD, SEED + 1, **recipe.config.as_dict()) as env:
    loop = acme.EnvironmentLoop(env, policy.actor(SEED), logger=loggers.NoOpLogger())
    print(loop.run_episode())
