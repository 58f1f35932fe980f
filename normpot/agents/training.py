"""Makes the learner for a recipe, steps it, and turns its policy into a checkpoint."""

from collections.abc import Sequence

from acme.utils import loggers

from normpot.agents import checkpoints
from normpot.agents.base import Learner, Run, as_made
from normpot.core import plugins
from normpot.core.errors import InputError
from normpot.core.policy import Policy
from normpot.core.recipes import Recipe


def make_learner(
    runs: Sequence[tuple[Recipe, int]], workers: int = 1, logger: loggers.Logger | None = None
) -> Learner:
    """`runs` are recipes with their seeds. Several form a batch, if the recipe `can_batch`."""
    recipe, agent = runs[0][0], runs[0][0].agent_record
    batch = [Run(own, seed, workers, logger or loggers.NoOpLogger()) for own, seed in runs]
    if len(batch) > 1 and not (recipe.can_batch and agent.batch_learner):
        raise InputError(f"{recipe.agent} on {recipe.engine} trains one run at a time")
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
                learner.start_from(as_made(saved.policy), place)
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


def checkpoint(recipe: Recipe, seed: int, policy: Policy, steps: int) -> checkpoints.Checkpoint:
    training = {"agent": recipe.agent, "engine": recipe.engine, "seed": seed, "steps": steps}
    training["settings"] = recipe.learner.as_dict()
    if recipe.plugins:
        training["plugins"] = dict(recipe.plugins)
    if recipe.start:
        training["continue_from"] = recipe.start.name
    config = recipe.config
    return checkpoints.Checkpoint(
        policy, recipe.world, config.as_dict(), training, config.seating.checkpoints
    )
