"""Tries what an experiment takes from a user, so that its faults show before any training."""

import contextlib
import dataclasses

import jax
import jax.numpy as jnp

from normpot.agents import acting, checkpoints
from normpot.agents.algorithm import Algorithm, Trajectory
from normpot.agents.base import Learner
from normpot.core import plugins, random_keys, registry
from normpot.core.environment import Observations
from normpot.core.experiment import Experiment
from normpot.core.policy import Policy
from normpot.evaluation import episodes, policies, purity
from normpot.evaluation.external_policies import ExternalPolicy
from normpot.training import learner as learners
from normpot.training import loop
from normpot.training.run import Run


def smoke_test(experiment: Experiment, engine: str | None = None) -> None:
    """Checks a user's code for purity, plays one episode with it, and raises what that raises.

    Args:
      experiment: what a run will train or evaluate.
      engine: where it will play, if that is not where it trains.
    """
    world, config = registry.get_world(experiment.world), experiment.config
    engine = engine or experiment.engine
    check_purity(experiment, engine)
    if experiment.start and not experiment.stage:  # Weights that do not fit are found here.
        loop.make_learner([Run(experiment, 0)]).close()
    if not (experiment.plugins or world.trace_metrics):
        return
    with plugins.blaming():
        policy = policies.script(world.name, config, world.players.default_script)
        if experiment.policy:
            own = policies.of_experiment(experiment)
            if isinstance(own, ExternalPolicy):
                # Each call may be slow or cost money, as with a language model, so it gets one.
                one_frame = config.replaced({"episode_timesteps": 1})
                list(episodes.recorded(world, one_frame, own, 0, 1, engine))
            else:
                policy = own
        elif _has_a_users_learner(experiment):
            policy = _briefly_trained(experiment)
            purity.check(experiment, engine, policy)
        for recorder, _ in episodes.recorded(world, config, policy, 0, 1, engine):
            recorder.result()


def check_purity(experiment: Experiment, engine: str | None = None) -> None:
    """Raises a `PluginError` if a user's world, institution, script or algorithm is not pure."""
    with plugins.blaming():
        policy = policies.of_experiment(experiment) if experiment.policy else None
        purity.check(experiment, engine or experiment.engine, policy)
        if not policy and _has_a_users_learner(experiment) and experiment.agent_record.algorithm:
            _check_algorithm(experiment)


def _has_a_users_learner(experiment: Experiment) -> bool:
    return experiment.agent not in registry.without_plugins(experiment.world).agents


class _AfterOneUpdate(loop.Callback):
    def should_stop(self, learner: Learner) -> bool:
        return learner.steps > 0


def _briefly_trained(experiment: Experiment) -> Policy:
    """Returns a learner's policy after one update, as it comes back from a checkpoint."""
    saved = loop.train_one(Run(experiment, 0), [_AfterOneUpdate()])
    return checkpoints.from_bytes(checkpoints.to_bytes(saved), experiment.agent).policy


def _check_algorithm(experiment: Experiment) -> None:
    """Traces a user's `init`, `act` and `update`. Training itself checks what they return."""
    # No background is needed for that, and another arm's players may not be trained yet.
    run = Run(dataclasses.replace(experiment, config=experiment.config.all_focal, start=None), 0)
    with contextlib.closing(run.environment()) as env:
        observations = env.spec.observations
    with contextlib.closing(loop.make_learner([run])) as made:
        assert isinstance(made, learners.BaseLearner)
        algorithm = made.plan.algorithm
        trajectory = jax.eval_shape(lambda: _blank_trajectory(made.plan, observations))
    key, progress = random_keys.of(0, 0), jnp.float32(0)
    weights, state = purity.traced_without_stray_draws(algorithm.init, [key], algorithm.init)
    frame = weights, trajectory.memory, trajectory.last_observation
    purity.traced_without_stray_draws(algorithm.act, frame, algorithm.act)
    arguments = weights, state, trajectory, progress, key
    purity.traced_without_stray_draws(algorithm.update, arguments, algorithm.update)


def _blank_trajectory(plan: learners.Plan, observations: Observations) -> Trajectory:
    """Returns a trajectory of zeros for one network, with the shapes that training gives it."""
    algorithm: Algorithm = plan.algorithm
    frames, worlds = plan.rollout_length, algorithm.settings.num_worlds
    count = worlds * plan.num_focal // plan.num_networks
    memory, numbers = algorithm.initial_memory(count), jnp.zeros((frames, count))
    last = {name: jnp.zeros((count, *v.shape[1:]), v.dtype) for name, v in observations.items()}
    weights = learners.initial_train_state(plan, random_keys.of(0, 0)).weights
    alone = jax.tree.map(lambda leaf: leaf[None], (memory, last))
    extras = acting.decide(algorithm, jax.tree.map(lambda leaf: leaf[:1], weights), *alone).extras
    extras = jax.tree.map(lambda leaf: leaf.repeat(frames + 1, axis=0), extras)
    trajectory = Trajectory(
        memory=memory,
        observation={name: one[None].repeat(frames, axis=0) for name, one in last.items()},
        action=numbers.astype(jnp.int32),
        log_probability=numbers,
        reward=numbers,
        valid=numbers.astype(bool),
        in_play=None,
        terminated=jnp.zeros((frames + 1, count), bool),
        extras=extras,
        last_observation=last,
    )
    if not algorithm.is_central:
        return trajectory
    everybody = frames + 1, worlds, plan.num_focal
    return trajectory._replace(
        global_state=jnp.zeros((frames + 1, count, algorithm.spec.global_state_size)),
        all_extras=jax.tree.map(lambda x: jnp.zeros((*everybody, *x.shape[2:]), x.dtype), extras),
    )
