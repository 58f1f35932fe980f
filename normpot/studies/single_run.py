"""Trains one run outside a study, for `normpot.train` and the command of that name."""

import contextlib
import os
import pathlib
import sys
from collections.abc import Callable, Mapping
from typing import Any

import tqdm

from normpot.agents import checkpoints, logs, training
from normpot.agents.base import Learner
from normpot.core import errors, files, plugins, runtime
from normpot.core.errors import InputError
from normpot.core.numbers import checked_seed
from normpot.core.population import Member
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.engines.lab2d.own_configs import OwnSubstrate
from normpot.evaluation import smoke_tests
from normpot.studies.design import settings
from normpot.studies.review import idle


def _refuse_foreign_files(folder: pathlib.Path, progress: Any) -> None:
    """Training writes to fixed names. Whatever else the folder holds is left alone."""
    taken: list[str] = []
    if hasattr(progress, "foreign_files"):
        taken += progress.foreign_files()
    elif not (progress and progress.begun):
        names = "policy.npz", "log.csv", "tensorboard"
        taken += [name for name in names if os.path.lexists(folder / name)]
    if taken:
        raise InputError(
            f"{folder} already holds {taken[0]}; move that away, or choose another folder"
        )


def _agent_in_progress(folder: pathlib.Path | None, world: World) -> str | None:
    """Returns the agent whose training the folder can resume, which need not be the default."""
    for path in folder.glob("phase-1/policy.npz") if folder else ():
        if (agent := checkpoints.load(path).training.get("agent")) in world.agents:
            return str(agent)
    return None


def cell_of(
    world: World, values: Mapping[str, Any], out: pathlib.Path | None, **options: Any
) -> settings.Cell:
    """Checks a world's and a learner's `values`. `options` are a study's keys, or None."""
    if isinstance(world.name, OwnSubstrate):
        raise InputError(
            'a checkpoint names its world; give it a name: normpot.register("mine")(config)'
        )
    for key in settings.split(world, values)[0]:
        raise InputError(f"{key} is a setting of studies; see `normpot train --help`")
    options["agent"] = options["agent"] or _agent_in_progress(out, world)
    if isinstance(start := options["continue_from"], os.PathLike | Member):
        options["continue_from"] = checkpoints.name_of(start)
    given = {key: value for key, value in options.items() if value is not None}
    cell = settings.Cell.of("", world, {**values, **given})
    for member in (one for one in cell.experiment.members if one.is_arm):
        raise InputError(f"{member.name}: only a study has arms; give the path of a checkpoint")
    return cell


def run(
    cell: settings.Cell,
    seed: int,
    out: pathlib.Path | None,
    workers: int,
    before_training: Callable[[], None] = lambda: None,
) -> checkpoints.Checkpoint:
    """Trains, with a progress bar. The checkpoint and the logs go to `out`, if there is one."""
    experiment, progress, logger = cell.experiment, None, None
    if out:
        reader = experiment.agent_record.progress
        progress = reader(experiment, seed, out) if reader else None
        _refuse_foreign_files(out, progress)
    smoke_tests.smoke_test(experiment)
    with contextlib.ExitStack() as stack:
        if out:
            stack.enter_context(files.sole_use(out))
            if progress:
                progress.trim_log()
            printed = (
                get_world(experiment.world).measures.layout.headline * experiment.learns_online
            )
            logger = stack.enter_context(contextlib.closing(logs.make_logger(out, printed)))
        before_training()
        learner = training.make_learner([(experiment, seed)], workers, logger)
        stack.callback(learner.close)
        if progress:
            progress.resume(learner)
        pause = 0.5 if sys.stderr.isatty() else 20
        look: Any = {"unit": " steps", "unit_scale": True, "mininterval": pause}
        with tqdm.tqdm(total=experiment.steps, initial=learner.steps, **look) as bar:
            while learner.steps < experiment.steps:
                training.advance(learner)
                if progress:
                    progress.save(learner)
                bar.update(min(learner.steps, experiment.steps) - bar.n)
        trained = training.checkpoint(experiment, seed, learner.policy(), learner.steps)
        if out:
            checkpoints.save(trained, out)
    return trained


def train(
    world: str,
    agent: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    *,
    engine: str | None = None,
    continue_from: checkpoints.Location | None = None,
    **config: Any,
) -> checkpoints.InMemory:
    """Trains as the command does. The policy returned goes wherever a checkpoint's path does.

    `config` holds the world's parameters, its institutions and population, and the learner's
    settings. Nothing is written unless `out` names a folder, for the checkpoint and the logs.
    """
    if not isinstance(out, str | os.PathLike | None):
        raise InputError(f"out must be a path, not {errors.brief(out)}")
    runtime.configure()
    folder, seed = None if out is None else pathlib.Path(out), checked_seed(seed)
    options = {"agent": agent, "steps": steps, "training_engine": engine}
    cell = cell_of(get_world(world), config, folder, continue_from=continue_from, **options)
    errors.warn(idle.in_training(cell))
    with plugins.blaming():
        return checkpoints.InMemory.of(run(cell, seed, folder, workers=1))


def make_learner(
    world: str,
    agent: str | None = None,
    steps: int | None = None,
    seed: int = 0,
    *,
    engine: str | None = None,
    continue_from: checkpoints.Location | None = None,
    **config: Any,
) -> Learner:
    """Returns the Acme learner that `train` would step until its `steps` reach the budget.

    Its `policy()` has an `actor(seed)`. Close it afterwards.
    """
    runtime.configure()
    options = {"agent": agent, "steps": steps, "training_engine": engine}
    cell = cell_of(get_world(world), config, None, continue_from=continue_from, **options)
    errors.warn(idle.in_training(cell))
    return training.make_learner([(cell.experiment, checked_seed(seed))])
