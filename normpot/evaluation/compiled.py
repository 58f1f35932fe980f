"""Plays episodes on JAX with the world and its players compiled as one program."""

import functools
from collections.abc import Collection, Iterator
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.agents.acting import action_key
from normpot.agents.jax_policy import JaxPolicy
from normpot.core.environment import Array, Environment, Facts, Trace
from normpot.core.policy import Policy, PolicyOrScript
from normpot.evaluation import policies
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


def _play_frame(
    env: Any,
    policy: Policy | None,
    script: str | None,
    kept: Collection[str] | None,
    carry: Any,
    key: jax.Array,
) -> tuple[Any, _Frame]:
    state, memory = carry
    if policy is None:
        actions = env.scripted(script, state)
    else:
        actions, memory = policy.act(memory, env.observe(state), key)
    state, step = env.step(state, actions)
    if policy is not None:
        memory = policy.remember(memory, step.reward.astype(jnp.float32))
    facts = {name: fact for name, fact in step.facts.items() if kept is None or name in kept}
    all_out = jnp.all(jnp.asarray(step.terminated)) & ~jnp.asarray(step.others_play_on)
    last = all_out | jnp.asarray(step.truncated, bool)
    return (state, memory), _Frame(actions, step.reward, all_out, last, facts)


def _begin(env: Environment, policy: Policy | None, seed: jax.Array, episode: jax.Array) -> Any:
    state, memory = env.start(seed, episode), None
    if policy is not None:
        seats = jax.tree.leaves(jax.eval_shape(env.observe, state))[0].shape[0]
        memory = policy.initial_memory(seats)
    return state, memory


@jax.jit
def _begin_batch(
    env: Environment, policy: Policy | None, seed: jax.Array, episodes: jax.Array
) -> Any:
    return jax.vmap(functools.partial(_begin, env, policy, seed))(episodes)


@functools.partial(jax.jit, static_argnames=("script", "kept"))
def _play_batch(
    env: Environment,
    policy: Policy | None,
    script: str | None,
    kept: Collection[str] | None,
    seed: jax.Array,
    episodes: jax.Array,
    frames: jax.Array,
    carries: Any,
) -> tuple[Any, _Frame]:
    """Plays the numbered `frames` of each of the `episodes`."""

    def play(episode: jax.Array, carry: Any) -> tuple[Any, _Frame]:
        def one_frame(carry: Any, frame: jax.Array) -> tuple[Any, _Frame]:
            return _play_frame(env, policy, script, kept, carry, action_key(seed, episode, frame))

        return jax.lax.scan(one_frame, carry, frames)

    return jax.vmap(play, out_axes=(0, 1))(episodes, carries)


def check_offered(env: Environment, policy: PolicyOrScript) -> None:
    """A network is spared the tracing: it sees zeros for what is missing."""
    if isinstance(policy, JaxPolicy):
        policies.check_offered(env, policy)


def episodes(
    env: Environment, policy: PolicyOrScript, seed: int, count: int, kept: Collection[str] | None
) -> Iterator[tuple[np.ndarray, np.ndarray, Trace, bool]]:
    """Yields the focal actions and rewards, the facts and `terminated` of a seed's first episodes.

    `policy` is pure, or the name of one of the environment's scripts. `kept` names the facts that
    are wanted beyond the group's; None is all of them.
    """
    script, pure = (policy, None) if isinstance(policy, str) else (None, policy)
    kept, length = None if kept is None else (*GROUP_FACTS, *kept), int(env.episode_length)
    pure, stretches = jax.device_put(pure), -(-length // _STRETCH)
    frames = np.arange(stretches * -(-length // stretches), dtype=np.int32).reshape(stretches, -1)
    begin = functools.partial(_begin_batch, env, pure, np.uint32(seed))
    play = functools.partial(_play_batch, env, pure, script, kept, np.uint32(seed))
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
