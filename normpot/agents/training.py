"""Makes the learner for an experiment, steps it, and turns its policy into a checkpoint."""

from collections.abc import Sequence

from acme.utils import loggers

from normpot.agents import checkpoints, seating
from normpot.agents.base import Learner, Run, as_made
from normpot.core import plugins
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.core.policy import Policy


def _for_its_seats(saved: checkpoints.Checkpoint, config: WorldConfig) -> Policy:
    """Some players of a group each go on from the network that was trained in their seat."""
    trained, seats = saved.trained_under, config.focal_players
    is_a_part = set(seats) < set(trained.focal_players)
    is_moved = is_a_part and seats != trained.focal_players[: len(seats)]
    if is_moved or seating.has_every_role(trained, config):
        return seating.in_seats(saved.policy, trained, config, seats, by_seat=is_a_part)
    return saved.policy


def make_learner(
    runs: Sequence[tuple[Experiment, int]], workers: int = 1, logger: loggers.Logger | None = None
) -> Learner:
    """`runs` are experiments with their seeds. Several form a batch, if they `can_batch`."""
    experiment, agent = runs[0][0], runs[0][0].agent_record
    batch = [Run(own, seed, workers, logger or loggers.NoOpLogger()) for own, seed in runs]
    if len(batch) > 1 and not (experiment.can_batch and agent.batch_learner):
        raise InputError(f"{experiment.agent} on {experiment.engine} trains one run at a time")
    learner: Learner = (
        agent.batch_learner(batch)
        if agent.batch_learner and len(batch) > 1
        else agent.learner(batch[0])
    )
    for place, (own, _) in enumerate(runs):
        if own.start:
            assert own.start.checkpoint, "a study lends the policy before it trains"
            saved = checkpoints.from_bytes(own.start.checkpoint, own.start.name)
            try:
                learner.start_from(as_made(_for_its_seats(saved, own.config)), place)
            except InputError as error:
                learner.close()
                raise InputError(f"cannot continue from {own.start.name}: {error}") from None
    return learner


def advance(learner: Learner) -> None:
    """Steps a learner once. One that does not count its steps would train for ever."""
    before = learner.steps
    learner.step()
    learner.steps = int(learner.steps)
    if learner.steps <= before:
        raise plugins.fault(learner.step, "step must add the frames that it played to self.steps")


def checkpoint(
    experiment: Experiment, seed: int, policy: Policy, steps: int
) -> checkpoints.Checkpoint:
    training = {
        "agent": experiment.agent,
        "engine": experiment.engine,
        "seed": seed,
        "steps": steps,
    }
    training["settings"] = experiment.learner.as_dict()
    if experiment.plugins:
        training["plugins"] = dict(experiment.plugins)
    if experiment.start:
        training["continue_from"] = experiment.start.name
    config = experiment.config
    return checkpoints.Checkpoint(
        policy, experiment.world, config.as_dict(), training, config.seating.checkpoints
    )
