"""Checks that a learner keeps the promises on which studies rely."""

import contextlib
import copy
import pathlib
import tempfile
from typing import Any

import numpy as np

from normpot.agents import checkpoints
from normpot.agents.base import Learner
from normpot.core import plugins
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.core.policy import TrainedPolicy
from normpot.core.registry import get_world
from normpot.evaluation import episodes, purity
from normpot.studies.running import snapshots
from normpot.training import loop, smoke_tests
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

_STEPS = 3  # Calls of `step`, at most.


def _same(first: TrainedPolicy, second: TrainedPolicy) -> bool:
    (notes, arrays), (other_notes, others) = first.stored(), second.stored()
    alike = notes == other_notes and arrays.keys() == others.keys()
    return alike and all(np.array_equal(arrays[name], others[name]) for name in arrays)


def _train(learner: Learner, experiment: Experiment, steps: int) -> TrainedPolicy:
    for _ in range(steps):
        if learner.steps < experiment.steps:
            loop.update(learner)
    return learner.policy()


def _trained(experiment: Experiment, seed: int) -> TrainedPolicy:
    with contextlib.closing(loop.make_learner([Run(experiment, seed)])) as learner:
        return _train(learner, experiment, _STEPS)


def _check_resuming(experiment: Experiment, unbroken: TrainedPolicy) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folder = pathlib.Path(scratch)
        with contextlib.closing(loop.make_learner([Run(experiment, 0)])) as learner:
            if not learner.can_be_saved:
                return
            loop.update(learner)
            snapshots.Store(folder, learner).save([])
        with contextlib.closing(loop.make_learner([Run(experiment, 0)])) as learner:
            snapshots.Store(folder, learner).restore()
            if not _same(_train(learner, experiment, _STEPS - 1), unbroken):
                raise InputError("it trains differently after save and restore; save all its state")


def _check(experiment: Experiment) -> None:
    with contextlib.closing(loop.make_learner([Run(experiment, 0)])) as learner:
        early = _train(learner, experiment, 1)
        kept = copy.deepcopy(early)
        policy, steps = _train(learner, experiment, _STEPS - 1), learner.steps
    if not _same(early, kept):
        raise InputError("later steps changed a policy that it had handed out; hand out a copy")
    if _same(early, policy):
        raise InputError(f"its policy is the same after {_STEPS} steps as after 1")
    if not _same(policy, _trained(experiment, 0)):
        raise InputError("it trains differently twice from one seed; draw only from run.seed")
    if _same(policy, _trained(experiment, 1)):
        raise InputError(
            "it trains alike from two seeds, so a study would count one run many times"
        )
    saved = checkpoints.to_bytes(loop.checkpoint(Run(experiment, 0), policy, steps))
    loaded, world = (
        checkpoints.from_bytes(saved, "its checkpoint").policy,
        get_world(experiment.world),
    )
    purity.check(experiment, experiment.engine, loaded)
    results = [
        episodes.measured(world, experiment.config, one, 0, 1, experiment.engine)
        for one in (policy, loaded)
    ]
    if results[0] != results[1]:
        raise InputError("its policy plays differently once it has been saved and loaded")
    _check_resuming(experiment, policy)


def check_learner(agent: str, world: str, **settings: Any) -> None:
    """Trains a registered learner for three steps, several times. `settings` are as in a study.

    It checks that training counts its steps, changes the policy, repeats from a seed and differs
    between seeds; that the policy survives a checkpoint; and that `save` and `restore`, if the
    learner has them, resume it exactly. It does not check that the learner gets better.

    Args:
      agent: the learner's name.
      world: the name of the world to train in.
      **settings: those of the learner and of the world.
    """
    experiment = make_experiment(world, settings | {"agent": agent})
    try:
        with plugins.blaming():
            smoke_tests.check_purity(experiment)
            _check(experiment)
    except InputError as error:
        raise type(error)(f"{agent} in {world}: {error}") from error
