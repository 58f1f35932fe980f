"""When training episodes end early. Each such end is a cut-off, and evaluation has none.

In a dilemma the first frames decide the rest, and a ruined world teaches nothing. Shapes: W worlds.
"""

import jax.numpy as jnp

from normpot.core.agents import AlgorithmConfig
from normpot.core.environment import Array


def lengths(settings: AlgorithmConfig, full: Array, rollout: int, progress: Array) -> Array:
    """Returns the frames of episodes that start now: int[W], or one number for all.

    They grow from `first_episode_frames` with the `progress` of training and with the world's
    number, so that an update sees short and long ones, and the last world's end at `full` length.
    """
    if not (shortest := settings.first_episode_frames):
        return full
    place = jnp.arange(1, settings.num_worlds + 1) / settings.num_worlds
    frames = shortest * (full / shortest) ** (((place + jnp.minimum(progress, 1)) / 2) ** 2)
    return jnp.minimum(jnp.ceil(frames / rollout).astype(jnp.int32) * rollout, full)


def first_lengths(settings: AlgorithmConfig, full: Array, rollout: int) -> Array:
    """Cuts the first episodes short by different amounts, so that an update sees every stage."""
    count, usual = settings.num_worlds, lengths(settings, full, rollout, 0.0)
    rollouts = -(-usual // rollout)
    share = -(-rollouts * jnp.arange(1, count + 1) // count)
    return jnp.minimum(share * rollout, usual)


def after_rollout(
    settings: AlgorithmConfig, frames_left: Array, idle: Array, rewarded: Array
) -> tuple[Array, Array]:
    """Ends the episodes in which the world itself has paid and charged nobody for too long.

    `idle` is that count of frames before the rollout, and `rewarded` bool[T, W] is for its frames.
    Returns `frames_left` and `idle` as they are afterwards.
    """
    since = jnp.argmax(rewarded[::-1], axis=0)
    idle = jnp.where(rewarded.any(axis=0), since, idle + len(rewarded)).astype(jnp.int32)
    return frames_left * (idle < settings.restart_after), idle
