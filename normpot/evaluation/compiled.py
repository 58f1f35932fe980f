"""Plays episodes on JAX with the world and its players compiled as one program."""

import functools
from collections.abc import Collection, Iterator
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.acting import action_key
from normpot.core.environment import Array, Environment, Facts, State, Trace
from normpot.core.policy import Policy, PolicyState
from normpot.evaluation.policies import check_actions
from normpot.evaluation.recorder import GROUP_FACTS

_BATCH = 6  # Episodes. With one size for any count, a study compiles once.
_STRETCH = 250  # Frames, after which it stops if every episode has ended.
_MAX_BATCH_BYTES = 2**27


class _Frame(NamedTuple):
    actions: Array
    reward: Array
    terminated: Array
    last: Array
    facts: Facts


_Carry = tuple[State, PolicyState]


def _play_frame(
    env: Environment, policy: Policy, kept: Collection[str] | None, carry: _Carry, key: jax.Array
) -> tuple[_Carry, _Frame]:
    state, memory = carry
    actions, memory = policy.act(memory, env.observe(state), key)
    state, step = env.step(state, actions)
    memory = policy.remember(memory, step.reward.astype(jnp.float32))
    facts = {name: fact for name, fact in step.facts.items() if kept is None or name in kept}
    all_out = jnp.all(jnp.asarray(step.terminated)) & ~jnp.asarray(step.others_play_on)
    last = all_out | jnp.asarray(step.truncated, bool)
    return (state, memory), _Frame(actions, step.reward, all_out, last, facts)


@jax.jit
def _begin_batch(env: Environment, policy: Policy, seed: jax.Array, episodes: jax.Array) -> _Carry:
    def begin(episode: jax.Array) -> _Carry:
        return env.start(seed, episode), policy.init(env.spec.num_focal)

    return jax.vmap(begin)(episodes)


@functools.partial(jax.jit, static_argnames="kept")
def _play_batch(
    env: Environment,
    policy: Policy,
    kept: Collection[str] | None,
    seed: jax.Array,
    episodes: jax.Array,
    frames: jax.Array,
    carries: _Carry,
) -> tuple[_Carry, _Frame]:
    """Plays the numbered `frames` of each of the `episodes`."""

    def play(episode: jax.Array, carry: _Carry) -> tuple[_Carry, _Frame]:
        def one_frame(carry: _Carry, frame: jax.Array) -> tuple[_Carry, _Frame]:
            return _play_frame(env, policy, kept, carry, action_key(seed, episode, frame))

        return jax.lax.scan(one_frame, carry, frames)

    return jax.vmap(play, out_axes=(0, 1))(episodes, carries)


def episodes(
    env: Environment, policy: Policy, seed: int, count: int, kept: Collection[str] | None
) -> Iterator[tuple[np.ndarray, np.ndarray, Trace, bool]]:
    """Plays a seed's first episodes, several at a time.

    Args:
      env: an environment on JAX.
      policy: one that compiles.
      seed: chooses the episodes and the policy's draws.
      count: the number of episodes.
      kept: the facts that are wanted beyond the group's. None is all of them.

    Yields:
      For each episode: the focal actions [T, F], their rewards [T, F], the facts, and whether the
      rules ended it.
    """
    kept, length = None if kept is None else (*GROUP_FACTS, *kept), int(env.episode_length)
    on_device, stretches = jax.device_put(policy), -(-length // _STRETCH)
    frames = np.arange(stretches * -(-length // stretches), dtype=np.int32).reshape(stretches, -1)
    begin = functools.partial(_begin_batch, env, on_device, np.uint32(seed))
    play = functools.partial(_play_batch, env, on_device, kept, np.uint32(seed))
    # Tracing is cached, so this costs nothing unless the batch turns out too large.
    numbers = np.arange(_BATCH, dtype=np.uint32)
    shapes = _play_batch.trace(*play.args, numbers, frames[0], begin(numbers)).out_info[1]
    needed = stretches * sum(leaf.size * leaf.dtype.itemsize for leaf in jax.tree.leaves(shapes))
    size = max(1, min(_BATCH, _BATCH * _MAX_BATCH_BYTES // needed))
    for start in range(0, count, size):
        numbers, wanted = np.arange(start, start + size, dtype=np.uint32), min(size, count - start)
        carries, pieces, ended = begin(numbers), [], np.zeros(size, bool)
        for stretch in frames:
            carries, piece = play(numbers, stretch, carries)
            pieces.append(jax.device_get(piece))
            ended |= pieces[-1].last.any(axis=0)
            if ended[:wanted].all():
                break
        batch = jax.tree.map(lambda *leaves: np.concatenate(leaves)[:length], *pieces)
        for place in range(wanted):
            ends = np.flatnonzero(batch.last[:, place])
            own = np.s_[: ends[0] + 1 if len(ends) else length, place]
            actions = batch.actions[own]
            check_actions(policy, actions, env.num_actions)
            yield (
                actions,
                batch.reward[own],
                {name: fact[own] for name, fact in batch.facts.items()},
                bool(batch.terminated[own][-1]),
            )
