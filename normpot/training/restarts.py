"""Decides when training episodes end early. Each such end is a cut-off, and evaluation has none.

In a dilemma the first frames decide the rest, and a ruined world teaches nothing, so short episodes
speed up learning. But players must also meet whatever happens late in an episode. So the worlds are
split: the first ones play short episodes, and the rest play whole ones. Shapes: W worlds.
"""

import jax.numpy as jnp
import numpy as np

from normpot.core.agents import AlgorithmConfig
from normpot.core.environment import Array


def is_on(frames: Array) -> bool:
    """Returns whether a restart's setting is on. It is then traced, and only 0 is compiled in."""
    return not isinstance(frames, int) or frames > 0


def lengths(settings: AlgorithmConfig, full: Array, rollout: int, progress: Array) -> Array:
    """Returns the frames of episodes that start now: int[W], or one number for all.

    Short episodes grow from `first_episode_frames` with the `progress` of training and with the
    world's number, so that an update sees many lengths.
    """
    shortest, count = settings.first_episode_frames, settings.num_short_worlds
    if not is_on(shortest):
        return full
    place = jnp.arange(1, settings.num_worlds + 1) / jnp.maximum(count, 1)
    frames = shortest * (full / shortest) ** (((place + jnp.minimum(progress, 1)) / 2) ** 2)
    short = jnp.minimum(jnp.ceil(frames / rollout).astype(jnp.int32) * rollout, full)
    return jnp.where(np.arange(settings.num_worlds) < count, short, full)


def first_lengths(settings: AlgorithmConfig, full: Array, rollout: int) -> Array:
    """Returns the frames of each world's first episode, int[W].

    They are cut short by different amounts, so that later updates see every stage of an episode.
    """
    usual, short = lengths(settings, full, rollout, 0.0), settings.num_short_worlds
    number = np.arange(1, settings.num_worlds + 1)
    place = jnp.where(number <= short, number, number - short)  # Among the worlds of its kind.
    of_its_kind = jnp.where(number <= short, short, settings.num_worlds - short)
    rollouts = -(-usual // rollout)
    share = -(-rollouts * place // of_its_kind)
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
    is_whole = np.arange(settings.num_worlds) >= settings.num_short_worlds
    return frames_left * (is_whole | (idle < settings.restart_after)), idle
