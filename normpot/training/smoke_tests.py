"""Tries what an experiment takes from a user, so that its faults show before any training."""

import contextlib
import dataclasses
import functools

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents import acting, checkpoints
from normpot.agents.algorithm import Trajectory, Tree
from normpot.agents.base import Learner
from normpot.core import plugins, random_keys, registry
from normpot.core.environment import Observations
from normpot.core.experiment import Experiment
from normpot.core.policy import Policy
from normpot.evaluation import episodes, policies, purity
from normpot.evaluation.external_policies import ExternalPolicy
from normpot.training import collection, loop, updates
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
        view = () if policy else (experiment.agent_record.view,)
        purity.check(experiment, engine or experiment.engine, policy, view)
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
    """Traces a user's `init`, `act` and `update`. Training itself checks what they return.

    Each is traced here for the first time, since JAX would not run a jitted helper of theirs again.
    """
    if experiment.stage:  # Another arm's players are not trained yet, so scripts stand in.
        config = experiment.config.with_focal(len(experiment.config.focal_players))
        experiment = dataclasses.replace(experiment, config=config, start=None)
    run, kind = Run(experiment, 0), experiment.agent_record.algorithm
    assert kind
    with contextlib.closing(run.environment()) as env:
        spec = env.spec
        summary = spec.dry_run(spec.env, lambda env, key, _: env.global_state(env.reset(key)))
        shapes = {name: value.shape for name, value in spec.observations.items()}
    plan = updates.make_plan(kind(), run, shapes, spec.num_actions, summary.size)
    algorithm, key = plan.algorithm, random_keys.of(0, 0)
    purity.traced_without_stray_draws(algorithm.init, [key], algorithm.init)
    stacked = jax.eval_shape(functools.partial(updates.initial_train_state, plan), key)

    def act(weights: Tree) -> Trajectory:
        return _blank_trajectory(plan, weights, spec.observations)

    def update(stacked: updates.TrainState, trajectory: Trajectory) -> object:
        weights, state = jax.tree.map(lambda leaf: leaf[0], stacked)
        return algorithm.update(weights, state, trajectory, jnp.float32(0), key)

    trajectory = purity.traced_without_stray_draws(act, [stacked.weights], algorithm.act)
    purity.traced_without_stray_draws(update, [stacked, trajectory], algorithm.update)


def _blank_trajectory(plan: updates.Plan, weights: Tree, observations: Observations) -> Trajectory:
    """Returns a trajectory of zeros for one network, with the shapes that training gives it."""
    algorithm = plan.algorithm
    frames, worlds = plan.rollout_length, algorithm.settings.num_worlds
    count = worlds * plan.num_focal // plan.num_networks
    memory, numbers = algorithm.initial_memory(count), jnp.zeros((frames, count))
    last = {
        k: jnp.asarray(np.zeros((count, *v.shape[1:]), v.dtype)) for k, v in observations.items()
    }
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
        in_play=numbers.astype(bool),
        terminated=jnp.zeros((frames + 1, count), bool),
        extras=extras,
        last_observation=last,
    )
    trajectory = collection.with_mask_apart(trajectory)
    if not algorithm.is_central:
        return trajectory
    everybody = frames + 1, worlds, plan.num_focal
    return trajectory._replace(
        global_state=jnp.zeros((frames + 1, count, algorithm.spec.global_state_size)),
        all_extras=jax.tree.map(lambda x: jnp.zeros((*everybody, *x.shape[2:]), x.dtype), extras),
    )
