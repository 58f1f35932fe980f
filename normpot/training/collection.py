"""Collects an algorithm's trajectories from worlds on JAX, without leaving the device.

Shapes: W worlds, F focal players in each, G networks (1 or F), and B = W F / G players for each.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from normpot.agents.acting import decide, has_masks, log_probability, sample
from normpot.agents.algorithm import Algorithm, Memory, Trajectory, Tree
from normpot.agents.networks import Observations
from normpot.core import action_masks
from normpot.core.action_masks import ACTION_MASK
from normpot.core.activity import ACTIVITY, NO_ACTIVITY
from normpot.core.environment import Array, Environment, State
from normpot.core.governance import NOT_FINITE
from normpot.training import restarts


class Worlds(NamedTuple):
    """A run's training worlds between two rollouts."""

    states: State  # [W]
    frames_left: jax.Array  # [W]
    memory: Memory  # [G, B]
    without_reward: jax.Array | None = None  # [W] Frames, if they are counted.


def to_networks(values: Tree, groups: int) -> Tree:
    """Regroups arrays from [W, F, ...] to [G, B, ...]."""
    if groups == 1:
        return jax.tree.map(
            lambda leaf: leaf.reshape(1, leaf.shape[0] * leaf.shape[1], *leaf.shape[2:]), values
        )
    return jax.tree.map(lambda leaf: leaf.swapaxes(0, 1), values)


def to_worlds(values: Tree, num_worlds: int) -> Tree:
    """Regroups an array from [G, B] to [W, F]."""
    return values.reshape(num_worlds, -1) if len(values) == 1 else values.T


def for_players(per_world: jax.Array, memory: Memory) -> jax.Array:
    """Spreads one value for each world over its players: [W] to [G, B]."""
    groups, count = memory.action.shape
    return jnp.broadcast_to(jnp.repeat(per_world, count // len(per_world)), (groups, count))


def for_each_player(per_world: Array, memory: Memory) -> jax.Array:
    """Spreads each world's rows over its players: [T, W, K] to [G, T, B, K]."""
    groups, count = memory.action.shape
    rows = jnp.repeat(per_world, count // per_world.shape[1], axis=1)
    return jnp.broadcast_to(rows, (groups, *rows.shape))


def blank_memory(algorithm: Algorithm, groups: int, players: int) -> Memory:
    """Returns the memory [G, B] of so many `players` at the start of an episode."""
    blank = algorithm.initial_memory(players // groups)
    memory: Memory = jax.tree.map(lambda leaf: jnp.stack([leaf] * groups), blank)
    return memory


def where(chosen: jax.Array, new: Tree, old: Tree) -> Tree:
    """Returns `new` along the leading axes where `chosen` is true, and `old` elsewhere."""

    def pick(new: jax.Array, old: jax.Array) -> jax.Array:
        return jnp.where(jnp.expand_dims(chosen, range(chosen.ndim, old.ndim)), new, old)

    return jax.tree.map(pick, new, old)


def forget(algorithm: Algorithm, memory: Memory, restarted: jax.Array) -> Memory:
    """Clears the memory of the players in the `restarted` worlds (bool[W])."""
    blank = blank_memory(algorithm, len(memory.action), memory.action.size)
    cleared: Memory = where(for_players(restarted, memory), blank, memory)
    return cleared


def choose(
    algorithm: Algorithm, weights: Tree, memory: Memory, seen: Observations, uniform: jax.Array
) -> tuple[Memory, jax.Array, Tree]:
    """Returns the memory with the actions in it, their log probabilities and the extras."""
    logits, extras, hidden = decide(algorithm, weights, memory, seen)
    action = sample(logits, uniform, has_masks(seen))
    return Memory(hidden, action, memory.reward), log_probability(logits, action), extras


def collect(
    env: Environment,
    algorithm: Algorithm,
    weights: Tree,
    worlds: Worlds,
    length: int,
    key: jax.Array,
    progress: Array = 0.0,
) -> tuple[Worlds, Trajectory, dict[str, jax.Array]]:
    """Restarts the worlds whose episodes are over, then plays `length` frames in all.

    Args:
      env: one world with its institutions, from `make_env`. W copies are stepped side by side.
      algorithm: its `act` chooses the actions.
      weights: [G, ...], one set for each network.
      worlds: where the last call left them.
      length: the number of frames, T.
      key: for the restarts and the actions.
      progress: the share of training that is done, with which short episodes grow.

    Returns:
      The worlds afterwards, the trajectory, and two facts of the institutions over its valid
      frames: the sum of `ACTIVITY`, and the highest `NOT_FINITE`.
    """
    (groups, players), count = worlds.memory.action.shape, len(worlds.frames_left)
    restart_key, action_key = jax.random.split(key)
    over = worlds.frames_left <= 0
    states = where(over, jax.vmap(env.reset)(jax.random.split(restart_key, count)), worlds.states)
    lengths = restarts.lengths(algorithm.settings, env.episode_length, length, progress)
    frames_left = jnp.where(over, lengths, worlds.frames_left)
    first_memory = forget(algorithm, worlds.memory, over)

    def observe(states: State) -> Tree:
        return to_networks(jax.vmap(env.observe)(states), groups)

    def whole(states: State) -> Tree:
        return jax.vmap(env.global_state)(states) if algorithm.is_central else None

    def step(state: State, actions: jax.Array) -> Tree:
        state, transition = env.step(state, actions)
        reward = transition.reward.astype(jnp.float32)  # With the institutions' transfers.
        acted = (
            None if transition.acted is True else jnp.broadcast_to(transition.acted, reward.shape)
        )
        rewarded = (transition.facts.get("reward", reward) != 0).any()
        watched = transition.facts.get(ACTIVITY, NO_ACTIVITY), transition.facts.get(NOT_FINITE, 0)
        if transition.terminated is False and transition.truncated is False:
            # Only the clock ends it, which compiles to less.
            return state, (reward, acted, None, None, rewarded, watched)
        terminated = jnp.broadcast_to(transition.terminated, reward.shape).astype(bool)
        ended = terminated.all() | jnp.asarray(transition.truncated, bool)
        return state, (reward, acted, terminated, ended, rewarded, watched)

    def one_frame(carry: tuple[Tree, Memory], uniform: jax.Array) -> Tree:
        states, memory = carry
        seen, overall = observe(states), whole(states)
        memory, log_prob, extras = choose(algorithm, weights, memory, seen, uniform)
        states, (reward, acted, *ends) = jax.vmap(step)(states, to_worlds(memory.action, count))
        memory = memory._replace(reward=to_networks(reward, groups))
        flat = jax.tree.map(lambda leaf: leaf.reshape(groups, players, -1), seen)
        frame = flat, memory.action, log_prob, memory.reward, extras, to_networks(acted, groups)
        return (states, memory), (frame, overall, *ends)

    uniforms = jax.random.uniform(action_key, (length, groups, players))
    (states, memory), (frames, overall, terminated, ended, rewarded, watched) = jax.lax.scan(
        one_frame, (states, first_memory), uniforms
    )
    flat, action, log_prob, reward, extras, acted = jax.tree.map(
        lambda leaf: leaf.swapaxes(0, 1), frames
    )
    last = observe(states)
    valid = jnp.arange(length)[:, None] < for_players(frames_left, memory)[:, None]
    trajectory = Trajectory(
        memory=first_memory,
        observation={
            name: flat[name].reshape(*valid.shape, *last[name].shape[2:]) for name in last
        },
        action=action,
        log_probability=log_prob,
        reward=reward,
        valid=valid,
        in_play=acted,
        terminated=jnp.zeros((groups, length + 1, players), bool),
        extras=appended(extras, decide(algorithm, weights, memory, last).extras),
        last_observation=last,
    )
    trajectory = with_mask_apart(trajectory)
    if algorithm.is_central:
        overall = jnp.concatenate([overall, whole(states)[None]])
        trajectory = trajectory._replace(global_state=for_each_player(overall, memory))
    frames_left, idle = frames_left - length, worlds.without_reward
    if idle is not None:
        settings = algorithm.settings
        frames_left, idle = restarts.after_rollout(settings, frames_left, idle * ~over, rewarded)
    if ended is not None:
        frames_left = jnp.where(ended.any(axis=0), 0, frames_left)
        trajectory = cut_at_ends(trajectory, terminated, ended)
    (activity, fault), is_played = watched, trajectory.valid[0, :, :: players // count]
    of_institutions = {
        ACTIVITY: activity.sum(axis=(0, 1), where=is_played[..., None, None]),
        NOT_FINITE: fault.max(initial=0, where=is_played),
    }
    return Worlds(states, frames_left, memory, idle), trajectory, of_institutions


def with_mask_apart(trajectory: Trajectory) -> Trajectory:
    """Moves the action mask, if there is one, from the observations into its own field."""
    if ACTION_MASK not in trajectory.observation:
        return trajectory
    return trajectory._replace(
        observation=action_masks.without(trajectory.observation),
        last_observation=action_masks.without(trajectory.last_observation),
        action_mask=trajectory.observation[ACTION_MASK] > 0,
    )


def appended(frames: Tree, last: Tree) -> Tree:
    """Adds [G, B, ...] to the end of [G, T, B, ...]."""
    return jax.tree.map(lambda some, one: jnp.concatenate([some, one[:, None]], 1), frames, last)


def cut_at_ends(trajectory: Trajectory, terminated: jax.Array, ended: jax.Array) -> Trajectory:
    """Drops the frames after an early end. Nothing more is earned after termination.

    Args:
      terminated: bool[T, W, F] after each frame.
      ended: bool[T, W], by the termination of all players or by truncation.
    """
    groups = len(trajectory.valid)

    def so_far(flags: jax.Array) -> jax.Array:
        """Returns bool[G, T + 1, B]: whether it had happened before each state."""
        happened = jnp.pad(jnp.cumsum(flags, axis=0) > 0, ((1, 0), (0, 0), (0, 0)))
        return jnp.asarray(jax.vmap(lambda frame: to_networks(frame, groups), out_axes=1)(happened))

    over = so_far(jnp.broadcast_to(ended[..., None], terminated.shape))
    valid = trajectory.valid & ~over[:, :-1]

    def without_nan(kept: jax.Array, values: Tree) -> Tree:
        """A world that is stepped past its end may return anything."""

        def cleaned(leaf: jax.Array) -> jax.Array:
            is_float = jnp.issubdtype(leaf.dtype, jnp.floating)
            return jnp.asarray(where(kept, leaf, jnp.zeros_like(leaf))) if is_float else leaf

        return jax.tree.map(cleaned, values)

    # The state at a cut-off is kept, since it is worth what play from there would be.
    follows_valid = jnp.pad(valid[:, :-1], ((0, 0), (1, 0), (0, 0)))
    is_real = valid | (follows_valid & ~so_far(terminated)[:, :-1])
    return trajectory._replace(
        observation=without_nan(is_real, trajectory.observation),
        log_probability=jnp.where(valid, trajectory.log_probability, 0),
        reward=jnp.where(valid & ~so_far(terminated)[:, :-1], trajectory.reward, 0),
        valid=valid,
        terminated=so_far(terminated),
        last_observation=without_nan(valid[:, -1], trajectory.last_observation),
    )
