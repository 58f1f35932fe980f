"""The one training loop, which the command, `normpot.train` and a study's workers all use."""

import contextlib
from collections.abc import Sequence

from normpot.agents import checkpoints, seating
from normpot.agents.base import Learner, as_made
from normpot.agents.checkpoints import Checkpoint
from normpot.core import plugins
from normpot.core.errors import InputError
from normpot.core.policy import TrainedPolicy
from normpot.training.learner import JaxLearner
from normpot.training.lua_learner import LuaLearner
from normpot.training.run import Run


class Callback:
    """Follows a training, and may end it early. A subclass overrides the methods that it needs.

    The progress bar, a study's learning curves and its snapshots are callbacks. Each method takes
    the learner, whose `steps` are those of the slowest run in its batch.
    """

    def on_start(self, learner: Learner) -> None:
        """Is called before the first update. It may restore the learner to an earlier state."""

    def on_update(self, learner: Learner) -> None:
        """Is called after a few updates, and when the runs reach the steps of `pause_at`."""

    def should_stop(self, learner: Learner) -> bool:
        """Returns whether training should end now, before its budget is spent.

        It ends every run of the batch, and the learning rate has then not fallen as far as it
        would have. A study's curve repeats the last policy's point for the steps that are left. If
        a setting decides this, put it in the `Experiment`, so that it is part of the run's key.
        """
        return False

    def on_end(self, learner: Learner) -> None:
        """Is called after the last update, while the learner is still open."""


def train(runs: Sequence[Run], callbacks: Sequence[Callback] = ()) -> list[Checkpoint | Exception]:
    """Trains runs until their budget is spent, or until a callback stops them.

    Args:
      runs: one run, or several that can train as one batch: see `make_learner`.
      callbacks: they are called in this order.

    Returns:
      Each run's checkpoint. A run that has failed alone, as by diverging, has its error instead, so
      that the rest of its batch is kept.
    """
    with contextlib.closing(make_learner(runs)) as learner:
        for callback in callbacks:
            callback.on_start(learner)
        while not learner.has_spent([run.steps for run in runs]):
            if any(callback.should_stop(learner) for callback in callbacks):
                break
            update(learner, len(runs))
            for callback in callbacks:
                callback.on_update(learner)
        for callback in callbacks:
            callback.on_end(learner)
        results: list[Checkpoint | Exception] = []
        for place, run in enumerate(runs):
            try:
                results.append(checkpoint(run, learner.policy_of(place), learner.steps_of(place)))
            except Exception as error:
                results.append(error)
        return results


def train_one(run: Run, callbacks: Sequence[Callback] = ()) -> Checkpoint:
    """Trains a single run as `train` does, and raises its error if it has one."""
    (result,) = train([run], callbacks)
    if isinstance(result, Exception):
        raise result
    return result


def make_learner(runs: Sequence[Run]) -> Learner:
    """Returns the learner of some runs, with the weights of any checkpoint that they continue from.

    Args:
      runs: one run, or several whose experiments `can_batch` and compile to the same program.

    Returns:
      The learner. Close it afterwards.
    """
    experiment, agent = runs[0].experiment, runs[0].experiment.agent_record
    if len(runs) > 1 and not experiment.can_batch:
        raise InputError(f"{experiment.agent} on {experiment.engine} trains one run at a time")
    learner: Learner
    if agent.learner:
        learner = agent.learner(runs[0])
    else:
        assert agent.algorithm
        on_jax = experiment.engine == "jax"
        learner = (
            JaxLearner(agent.algorithm(), runs)
            if on_jax
            else LuaLearner(agent.algorithm(), runs[0])
        )
    try:
        for place, run in enumerate(runs):
            _continue(learner, run, place)
    except InputError:
        learner.close()
        raise
    return learner


def _continue(learner: Learner, run: Run, place: int) -> None:
    """Gives the run at `place` in the batch the weights that it continues from, if any."""
    if not (start := run.experiment.start):
        return
    assert start.checkpoint, "a study lends the policy before it trains"
    saved, config = checkpoints.from_bytes(start.checkpoint, start.name), run.config
    policy = seating.in_seats(
        saved.policy, saved.trained_under, config, config.focal_players, seating.Use.CONTINUED
    )
    try:
        learner.start_from(as_made(policy), place)
    except InputError as error:
        raise InputError(f"cannot continue from {start.name}: {error}") from None


def update(learner: Learner, count: int = 1) -> None:
    """Advances a learner of `count` runs, and raises if it did not count its frames."""
    before = sum(map(learner.steps_of, range(count)))
    learner.advance()
    learner.steps = int(learner.steps)
    if sum(map(learner.steps_of, range(count))) <= before:
        raise plugins.fault(learner.step, "step must add the frames that it played to self.steps")


def checkpoint(run: Run, policy: TrainedPolicy, steps: int) -> Checkpoint:
    """Returns a run's policy after so many steps, with all that is known of its training."""
    experiment, config = run.experiment, run.experiment.config
    training = {
        "agent": experiment.agent,
        "engine": experiment.engine,
        "seed": run.seed,
        "steps": steps,
        "settings": experiment.learner.as_dict(),
    }
    if experiment.plugins:
        training["plugins"] = dict(experiment.plugins)
    if experiment.start:
        training["continue_from"] = experiment.start.name
    return Checkpoint(
        policy, experiment.world, config.as_dict(), training, config.seating.checkpoints
    )
