"""Melting Pot's ending by chance."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import endings
from normpot.core.config import MAX_EPISODE_FRAMES
from normpot.engines.grid import chance
from normpot.engines.grid.blueprint import Blueprint, part
from normpot.engines.grid.chance import Purpose
from normpot.engines.grid.state import State

_KIND = "StochasticIntervalEpisodeEnding"
CONSTANTS = tuple(
    f"{_KIND}.{name}"
    for name in ("minimumFramesPerEpisode", "intervalLength", "probabilityTerminationPerInterval")
)


class Ending(NamedTuple):
    """From frame `first` on, chance tries to end the episode after every `interval` frames."""

    first: int
    interval: int
    threshold: int  # A draw below it ends the episode.
    # uint32[K]: for each try, the highest `endings.quantile` that outlasts it, plus 1.
    survivors: np.ndarray

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self | None:
        """Returns None for a level that only the clock or its rules end."""
        if part(blueprint.scene, _KIND) is None:
            return None
        first, interval = (blueprint.whole(name, 1, 10**9) for name in CONSTANTS[:2])
        probability = blueprint.constant(CONSTANTS[2])
        still_running = np.cumprod(np.full(MAX_EPISODE_FRAMES, 1 - probability))
        survivors = np.ceil(still_running * endings.RANGE)
        return cls(
            first, interval, chance.fixed_threshold(probability), survivors.astype(np.uint32)
        )

    def within(self, frames: int) -> Self:
        """Returns it without the tries that an episode of so many frames cannot reach."""
        return self._replace(survivors=self.survivors[:frames])

    def last_frame(self, quantile: jax.Array) -> jax.Array:
        """Takes an `endings.quantile`, and does what `lua/engine/endings.lua` does with it."""
        first = -(-(self.first + 1) // self.interval) * self.interval - 1
        tries = jnp.sum(quantile < self.survivors)
        return first + self.interval * jnp.minimum(tries, MAX_EPISODE_FRAMES // self.interval + 1)

    def comes(self, state: State) -> jax.Array:
        """Says whether the next frame is the last.

        Melting Pot counts the intervals from frame -1, so an episode may end at frame 1,099.
        """
        frame = state.frame
        if state.last_frame is not None:
            return frame + 1 == state.last_frame
        due = (frame + 1 >= self.first) & ((frame + 2) % self.interval == 0)
        ending = chance.draw(state.stream, frame, Purpose.ENDING, 1)[0]
        return due & (ending < self.threshold)
