"""Decides when training episodes end early. Each such end is a cut-off, and evaluation has none.

In a dilemma the first frames decide the rest, and a ruined world teaches nothing, so short episodes
speed up learning. But players must also meet whatever happens late in an episode. So the worlds are
split: the first ones play short episodes, and the rest play whole ones. Shapes: W worlds.
"""

import math

import jax.numpy as jnp
import numpy as np

from normpot.core.agents import AlgorithmConfig
from normpot.core.environment import Array


def _num_short(settings: AlgorithmConfig) -> int:
    """Returns the number of worlds whose episodes may end early."""
    if not (settings.first_episode_frames or settings.restart_after):
        return 0
    return settings.num_worlds - math.ceil(settings.whole_episode_share * settings.num_worlds)


def lengths(settings: AlgorithmConfig, full: Array, rollout: int, progress: Array) -> Array:
    """Returns the frames of episodes that start now: int[W], or one number for all.

    Short episodes grow from `first_episode_frames` with the `progress` of training and with the
    world's number, so that an update sees many lengths.
    """
    shortest, count = settings.first_episode_frames, _num_short(settings)
    if not (shortest and count):
        return full
    place = jnp.arange(1, settings.num_worlds + 1) / count
    frames = shortest * (full / shortest) ** (((place + jnp.minimum(progress, 1)) / 2) ** 2)
    short = jnp.minimum(jnp.ceil(frames / rollout).astype(jnp.int32) * rollout, full)
    return jnp.where(np.arange(settings.num_worlds) < count, short, full)


def first_lengths(settings: AlgorithmConfig, full: Array, rollout: int) -> Array:
    """Returns the frames of each world's first episode, int[W].

    They are cut short by different amounts, so that later updates see every stage of an episode.
    """
    usual, short = lengths(settings, full, rollout, 0.0), _num_short(settings)
    groups = short, settings.num_worlds - short
    place = np.concatenate([np.arange(1, size + 1) for size in groups])
    rollouts = -(-usual // rollout)
    share = -(-rollouts * place // np.repeat(groups, groups))
    return jnp.minimum(share * rollout, usual)


def after_rollout(
    settings: AlgorithmConfig, frames_left: Array, idle: Array, rewarded: Array
) -> tuple[Array, Array]:
    """Ends the short episodes in which the world itself has paid and charged nobody for too long.

    `idle` is that count of frames before the rollout, and `rewarded` bool[T, W] is for its frames.
    Returns `frames_left` and `idle` as they are afterwards.
    """
    since = jnp.argmax(rewarded[::-1], axis=0)
    idle = jnp.where(rewarded.any(axis=0), since, idle + len(rewarded)).astype(jnp.int32)
    is_whole = np.arange(settings.num_worlds) >= _num_short(settings)
    return frames_left * (is_whole | (idle < settings.restart_after)), idle
