"""Tries what a recipe takes from elsewhere, so that its faults show before any training."""

import contextlib

from normpot.core import plugins, registry
from normpot.core.policy import PolicyOrScript
from normpot.core.recipes import Recipe
from normpot.evaluation import episodes


def policy_of(recipe: Recipe) -> PolicyOrScript:
    """Returns the script's name, or the checkpoint's policy, of a recipe that trains nothing."""
    if recipe.checkpoint is None:
        assert recipe.policy
        return recipe.policy
    from normpot.agents import checkpoints

    return checkpoints.fitted(
        checkpoints.from_bytes(recipe.checkpoint, recipe.policy).policy, recipe.config
    )


def briefly_trained(recipe: Recipe, seed: int = 0) -> PolicyOrScript:
    """Returns a learner's policy after one step, as it comes back from a checkpoint."""
    from normpot.agents import checkpoints, training

    with contextlib.closing(training.make_learner([(recipe, seed)])) as learner:
        training.advance(learner)
        saved = training.checkpoint(recipe, seed, learner.policy(), learner.steps)
    return checkpoints.from_bytes(checkpoints.to_bytes(saved), recipe.agent).policy


def rehearse(recipe: Recipe) -> None:
    """Plays one episode with whatever is not normpot's own, and raises what that raises."""
    world = registry.get_world(recipe.world)
    if recipe.start and not recipe.stage:  # Weights that do not fit are found here.
        from normpot.agents import training

        training.make_learner([(recipe, 0)]).close()
    if not (recipe.plugins or world.trace_metrics):
        return
    with plugins.blaming():
        if recipe.policy:
            policy = policy_of(recipe)
        elif recipe.agent in registry.without_plugins(world.name).agents:
            policy = world.players.default_script
        else:
            policy = briefly_trained(recipe)
        for recorder, _ in episodes.recorded(world, recipe.config, policy, 0, 1, recipe.engine):
            recorder.result()
