"""Tries what an experiment takes from elsewhere, so that its faults show before any training."""

import contextlib

from normpot.core import plugins, registry
from normpot.core.experiment import Experiment
from normpot.core.policy import PolicyOrScript
from normpot.evaluation import episodes, policies


def policy_of(experiment: Experiment) -> PolicyOrScript:
    """Returns the script's name, or the checkpoint's policy, of one that trains nothing."""
    if experiment.checkpoint is None:
        assert experiment.policy
        return experiment.policy
    from normpot.agents import checkpoints

    saved = checkpoints.from_bytes(experiment.checkpoint, experiment.policy)
    return saved.as_focal(experiment.config)


def briefly_trained(experiment: Experiment, seed: int = 0) -> PolicyOrScript:
    """Returns a learner's policy after one step, as it comes back from a checkpoint."""
    from normpot.agents import checkpoints, training

    with contextlib.closing(training.make_learner([(experiment, seed)])) as learner:
        training.advance(learner)
        saved = training.checkpoint(experiment, seed, learner.policy(), learner.steps)
    return checkpoints.from_bytes(checkpoints.to_bytes(saved), experiment.agent).policy


def smoke_test(experiment: Experiment, engine: str | None = None) -> None:
    """Plays one episode with whatever is not normpot's own, and raises what that raises.

    Args:
      experiment: what a run will train or evaluate.
      engine: where it will play, if that is not where it trains.
    """
    world, config = registry.get_world(experiment.world), experiment.config
    if experiment.start and not experiment.stage:  # Weights that do not fit are found here.
        from normpot.agents import training

        training.make_learner([(experiment, 0)]).close()
    if not (experiment.plugins or world.trace_metrics):
        return
    from normpot.evaluation.external_policies import ExternalPolicy

    engine = engine or experiment.engine
    with plugins.blaming():
        policy: PolicyOrScript = world.players.default_script
        if experiment.policy:
            own = policy_of(experiment)
            if isinstance(policies.made_playable(world, config, own), ExternalPolicy):
                # Each call may be slow or cost money, as with a language model, so it gets one.
                one_frame = config.replaced({"episode_timesteps": 1})
                list(episodes.recorded(world, one_frame, own, 0, 1, engine))
            else:
                policy = own
        elif experiment.agent not in registry.without_plugins(world.name).agents:
            policy = briefly_trained(experiment)
        for recorder, _ in episodes.recorded(world, config, policy, 0, 1, engine):
            recorder.result()
