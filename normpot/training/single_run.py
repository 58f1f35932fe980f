"""Trains one run outside a study, for `normpot.train` and the command of that name."""

import contextlib
import dataclasses
import os
import pathlib
import sys
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import tqdm

from normpot.agents import checkpoints
from normpot.agents.base import Learner
from normpot.core import errors, files, governance, plugins, registry, runtime
from normpot.core.errors import InputError
from normpot.core.numbers import checked_seed
from normpot.core.parameters import flattened
from normpot.core.population import Member
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.engines.lab2d.own_configs import OwnSubstrate
from normpot.training import experiments, logs, loop, settings, smoke_tests, warnings
from normpot.training.run import Run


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
    """Trains the players of a world, and returns their policy.

        policy = normpot.train("commons_harvest__open", institutions="fine", steps=500_000)
        normpot.evaluate("commons_harvest__open", policy).metrics["net_return"]

    The players who learn are called focal. In most worlds all are, unless `num_focal` leaves some
    seats to a `background`. The command `normpot list` names the worlds, learners and institutions,
    and `normpot list NAME` shows the settings of any of them, with their defaults. For a loop of
    your own, use `normpot.make_learner`.

    Args:
      world: a world's name.
      agent: the learner, such as "ppo" or "pqn". The default is the world's first.
      steps: the budget, in frames of one world. For PPO the default is 1,000,000 in the commons
        and the other twins, and 2,000,000 in Normative Harvest.
      seed: a whole number from 0. The same seed and settings give the same policy.
      out: a folder for the checkpoint and the logs, which must not hold any yet. Without it
        nothing is written.
      engine: "jax" or "lua". The default is "jax" if the world runs there. `evaluate` has
        its own default, which is "lua" if Melting Pot is installed.
      continue_from: a checkpoint's path, or an earlier result of this function, whose weights to
        start from. The optimiser and the learning rate start afresh.
      **config: the world's parameters; the learner's settings, such as `learning_rate`; the
        population, such as `num_focal` and `background`; and `institutions`, a name or a list. An
        institution's own parameters have dotted keys, as in `**{"fine.amount": 4}`.

    Returns:
      The trained policy. It goes wherever a checkpoint's path does, as in `evaluate` or
      `background`, and its `save(folder)` writes it.

    Raises:
      InputError: if a setting is unknown or out of range. Nothing has then been trained or written.
      PluginError: if code of your own is at fault. The message names its line.
    """
    if not isinstance(out, str | os.PathLike | None):
        raise InputError(f"out must be a path, not {errors.brief(out)}")
    folder = None if out is None else pathlib.Path(out)
    run, cautions = make_run(world, config, seed, agent, steps, engine, continue_from, folder)
    errors.warn(cautions)
    with plugins.blaming():
        return checkpoints.InMemory.of(train_and_save(run, folder))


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
    """Returns the Acme learner that `train` would step, for a loop of your own.

    Args:
      world: as in `train`.
      agent: as in `train`.
      steps: the budget, over which the learning rate falls.
      seed: as in `train`.
      engine: as in `train`.
      continue_from: as in `train`.
      **config: as in `train`.

    Returns:
      The learner. Call `step()` until its `steps` reach the budget. Its `policy()` has an
      `actor(seed)`. Close it afterwards.
    """
    run, cautions = make_run(world, config, seed, agent, steps, engine, continue_from)
    errors.warn(cautions)
    smoke_tests.check_purity(run.experiment)
    return loop.make_learner([run])


def make_run(
    world: str,
    config: Mapping[str, Any],
    seed: int,
    agent: str | None,
    steps: int | None,
    engine: str | None,
    continue_from: checkpoints.Location | None,
    out: pathlib.Path | None = None,
) -> tuple[Run, list[str]]:
    """Checks the arguments of `train`, and returns their run and the warnings about it."""
    runtime.configure()
    registry.refresh()
    record, seed = get_world(world), checked_seed(seed)
    if isinstance(record.name, OwnSubstrate):
        raise InputError(
            'a checkpoint names its world; give it a name: normpot.register("mine")(config)'
        )
    if of_studies := list(settings.split(record, config)[0]):
        raise InputError(f"{of_studies[0]} is a setting of studies; see `normpot train --help`")
    if isinstance(continue_from, os.PathLike | Member):
        continue_from = checkpoints.name_of(continue_from)
    options = {
        "agent": agent or _agent_in_progress(out, record),
        "steps": steps,
        "training_engine": engine,
        "continue_from": continue_from,
    }
    values = experiments.dotted(config) | {k: v for k, v in options.items() if v is not None}
    experiment = experiments.make_experiment(record.name, values)
    if arms := [one.name for one in experiment.members if one.is_arm]:
        raise InputError(f"{arms[0]}: only a study has arms; give the path of a checkpoint")
    # An institution's object spells out all its parameters, but the user set only some of them.
    typed = flattened({key: value for key, value in config.items() if key != governance.KEY})
    unset = {key for key in values if "." in key} - {*typed, *experiment.config.changes()}
    return Run(experiment, seed), warnings.about(experiment, [k for k in values if k not in unset])


def _agent_in_progress(folder: pathlib.Path | None, world: World) -> str | None:
    """Returns the agent whose training the folder can resume, which need not be the default."""
    for path in folder.glob("phase-1/policy.npz") if folder else ():
        if (agent := checkpoints.load(path).training["agent"]) in world.agents:
            return str(agent)
    return None


def train_and_save(
    run: Run, out: pathlib.Path | None, before_training: Callable[[], None] = lambda: None
) -> checkpoints.Checkpoint:
    """Trains a run with a progress bar.

    Args:
      run: what to train.
      out: the folder for its checkpoint and its logs, or None to write nothing.
      before_training: is called once nothing is left that could be refused.

    Returns:
      The checkpoint.
    """
    experiment = run.experiment
    folder = (experiment.agent_record.folder or TrainingFolder)(run, out) if out else None
    if folder and (taken := folder.foreign_files()):
        raise InputError(
            f"{out} already holds {taken[0]}; move that away, or choose another folder"
        )
    smoke_tests.smoke_test(experiment)
    with contextlib.ExitStack() as stack:
        callbacks: list[loop.Callback] = [stack.enter_context(contextlib.closing(_Bar(run.steps)))]
        if out and folder:
            stack.enter_context(files.sole_use(out))
            folder.trim_log()
            headline = get_world(experiment.world).measures.layout.headline
            log = logs.make_logger(out, printed=headline if experiment.learns_online else ())
            run = dataclasses.replace(run, log=stack.enter_context(contextlib.closing(log)))
            callbacks.insert(0, folder)
        before_training()
        trained = loop.train_one(run, callbacks)
        if out:
            checkpoints.save(trained, out)
    return trained


class TrainingFolder(loop.Callback):
    """The folder that a single run writes to. A learner that can be resumed has a subclass."""

    def __init__(self, run: Run, path: pathlib.Path) -> None:
        self.run, self.path = run, path

    def foreign_files(self) -> Sequence[str]:
        """Returns the names of the files that training would replace, but did not write."""
        names = checkpoints.FILE_NAME, "log.csv", "tensorboard"
        return [name for name in names if os.path.lexists(self.path / name)]

    def trim_log(self) -> None:
        """Drops the log's rows for any training that was not saved, and so will be repeated."""


class _Bar(loop.Callback):
    """A progress bar on standard error."""

    def __init__(self, total: int) -> None:
        self._total = total
        self._bar: tqdm.tqdm | None = None

    def on_start(self, learner: Learner) -> None:
        self._bar = tqdm.tqdm(
            total=self._total,
            initial=learner.steps,
            unit=" steps",
            unit_scale=True,
            mininterval=0.5 if sys.stderr.isatty() else 20,
        )

    def on_update(self, learner: Learner) -> None:
        assert self._bar is not None
        self._bar.update(min(learner.steps, self._total) - self._bar.n)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
