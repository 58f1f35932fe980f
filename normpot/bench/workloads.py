"""The work that is timed. Each function prepares it and returns a `Work` to call."""

import functools
import itertools
from collections.abc import Callable
from typing import Any

import jax
import numpy as np

import normpot
from normpot.agents.base import Learner
from normpot.engines.lab2d import meltingpot_import
from normpot.training import collection, learner, loop, updates
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

WORLD = "normative_harvest"
STOCK = "allelopathic_harvest__open"
Work = Callable[[], int]  # Does a little of the work, to its end, and returns how much.

_FRAMES = 50


@functools.cache
def stock_substrate() -> Any:
    substrate = meltingpot_import.load("meltingpot.substrate")
    env = substrate.build(STOCK, roles=substrate.get_config(STOCK).default_player_roles)
    env.reset()  # The first is quick, since the build has done its work.
    return env


def stepping(env: Any) -> Work:
    """Plays random actions. An episode's start is left to `resetting`."""
    rng, specs = np.random.default_rng(0), env.action_spec()

    def work() -> int:
        for actions in rng.integers(specs[0].num_values, size=(_FRAMES, len(specs))):
            if env.step(actions).last():
                raise RuntimeError("an episode ended inside a measurement")
        return _FRAMES

    return work


def resetting(env: Any) -> Work:
    def work() -> int:
        env.reset()
        return 1

    return work


def jax_world(view: str, worlds: int, world: str = WORLD, recycle: bool = False) -> Work:
    """The public `build_jax` under `vmap` and `scan`. Every observation is kept, so is made.

    With `recycle` they are written over the last call's, as in a learner's buffer. Otherwise the
    system has to find new memory for each call, which takes longer than rendering a picture.
    """
    env = normpot.build_jax(world, view=view)
    spec, frames = env.action_spec(), 20 if view == "SYMBOLIC" else 5

    @functools.partial(jax.jit, donate_argnums=2, keep_unused=True)
    def play(states: Any, actions: jax.Array, earlier: Any) -> Any:
        return jax.lax.scan(jax.vmap(env.step), states, actions)

    states, _ = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.key(0), worlds))
    draws = np.random.default_rng(0).integers(
        spec.maximum + 1, size=(64, frames, worlds, *spec.shape), dtype=np.int32
    )
    actions = itertools.cycle(jax.device_put(list(draws)))
    kept = None
    if recycle:
        shapes = jax.eval_shape(play, states, next(actions), None)[1]
        kept = jax.tree.map(lambda like: jax.numpy.zeros(like.shape, like.dtype), shapes)

    def work() -> int:
        nonlocal states, kept
        states, timesteps = jax.block_until_ready(play(states, next(actions), kept))
        kept = timesteps if recycle else None
        return frames * worlds

    return work


def jax_world_summed(world: str, worlds: int) -> Work:
    """The public `build_jax` under a fine, with every observation summed in its own frame."""
    env, frames = normpot.build_jax(world, institutions="fine"), 100
    spec = env.action_spec()

    def frame(states: Any, actions: jax.Array) -> Any:
        states, timesteps = jax.vmap(env.step)(states, actions)
        return states, jax.tree.map(jax.numpy.sum, (timesteps.observation, timesteps.reward))

    @jax.jit
    def play(states: Any, actions: jax.Array) -> Any:
        return jax.lax.scan(frame, states, actions)

    states, _ = jax.jit(jax.vmap(env.reset))(jax.random.split(jax.random.key(0), worlds))
    size = 8, frames, worlds, *spec.shape
    draws = np.random.default_rng(0).integers(spec.maximum + 1, size=size, dtype=np.int32)
    actions = itertools.cycle(jax.device_put(list(draws)))

    def work() -> int:
        nonlocal states
        states, _ = jax.block_until_ready(play(states, next(actions)))
        return frames * worlds

    return work


def _learner(runs: int = 1, **settings: Any) -> learner.JaxLearner:
    values = {"resample_permitted_color": True, "enable_treatment_condition": True, "steps": 10**9}
    experiment = make_experiment(WORLD, values | settings)
    made = loop.make_learner([Run(experiment, seed) for seed in range(runs)])
    assert isinstance(made, learner.JaxLearner)
    return made


def learning(made: Learner, runs: int = 1) -> Work:
    def work() -> int:
        before = made.steps
        made.advance()
        return (made.steps - before) * runs

    return work


def ppo(runs: int = 1, **settings: Any) -> Work:
    """The learner as `train` and `study` run it, with its default settings."""
    return learning(_learner(runs, **settings), runs)


def ppo_halves() -> tuple[Work, Work]:
    """Collection and learning, compiled apart. Training compiles them as one."""
    made = _learner()
    plan, key = made.plan, jax.random.key(0)
    task, (train_state, worlds) = jax.tree.map(lambda leaf: leaf[0], (made.batch.envs, made.states))
    collect = jax.jit(collection.collect, static_argnums=4)
    update_networks = jax.jit(updates.update_networks)
    size: int = plan.rollout_length * plan.algorithm.settings.num_worlds
    rollout = None

    def collecting() -> int:
        nonlocal worlds, rollout
        played = collect(
            task, plan.algorithm, train_state.weights, worlds, plan.rollout_length, key
        )
        worlds, rollout, _ = jax.block_until_ready(played)
        return size

    def updating() -> int:
        jax.block_until_ready(update_networks(plan, train_state, rollout, 0.0, key))
        return size

    return collecting, updating
