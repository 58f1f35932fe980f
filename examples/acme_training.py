"""Launches training by hand, with Acme's learner, actor and loop. `normpot.train` does the same."""

import contextlib

import acme
from acme.utils import loggers

import normpot

WORLD, STEPS, SEED = "grid_trust", 10_000, 0

with contextlib.closing(normpot.make_learner(WORLD, "trust", STEPS, SEED)) as learner:
    while learner.steps < STEPS:
        learner.step()
    (policy,) = learner.get_variables(["policy"])

with normpot.build_scenario(WORLD, SEED + 1) as env:
    loop = acme.EnvironmentLoop(env, policy.actor(SEED), logger=loggers.NoOpLogger())
    print(loop.run_episode())
