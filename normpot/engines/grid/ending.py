"""Melting Pot's ending by chance."""

from typing import NamedTuple, Self

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core import endings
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
    first: int
    interval: int
    probability: float

    @classmethod
    def of(cls, blueprint: Blueprint) -> Self | None:
        """Returns None for a level that only the clock or its rules end."""
        if part(blueprint.scene, _KIND) is None:
            return None
        first, interval = (blueprint.whole(name, 1, 10**9) for name in CONSTANTS[:2])
        return cls(first, interval, blueprint.constant(CONSTANTS[2]))

    def last_frame(self, quantile: jax.Array, most_frames: int) -> jax.Array:
        """Takes an `endings.quantile`, and does what `lua/engine/endings.lua` does with it."""
        first = -(-(self.first + 1) // self.interval) * self.interval - 1
        tries = len(range(first, most_frames + 1, self.interval))
        still_running = np.cumprod(np.full(tries, 1 - self.probability))
        highest = np.ceil(still_running[still_running > 0] * endings.RANGE) - 1
        return first + self.interval * jnp.sum(quantile <= highest.astype(np.uint32))

    def comes(self, state: State) -> jax.Array:
        """Says whether the next frame is the last.

        Melting Pot counts the intervals from frame -1, so an episode may end at frame 1,099.
        """
        frame = state.frame
        if state.last_frame is not None:
            return frame + 1 == state.last_frame
        due = (frame + 1 >= self.first) & ((frame + 2) % self.interval == 0)
        ending = chance.draw(state.stream, frame, Purpose.ENDING, 1)[0]
        return due & (ending < chance.fixed_threshold(self.probability))
