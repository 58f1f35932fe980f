"""What the adapters share: a world that can be seeded anew, and pickled as its arguments."""

import math
import os
import secrets
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.numbers import MAX_SEED, whole_number


def idle_options(options: Mapping[str, Any] | None) -> list[str]:
    if not options:
        return []
    return ["reset's options do nothing; give the world's parameters when you build it."]


def _in_32_bits(seed: int) -> int:
    """Gymnasium's seeds have any size, and those that it draws itself have 128 bits."""
    return seed if seed <= MAX_SEED else int(np.random.SeedSequence(seed).generate_state(1)[0])


class Seeded:
    """Holds what `build(seed)` returns, which has a `level` and a `close`.

    A pickle has the seed and the number of the next episode, but no episode in progress. A seed
    that was drawn, since none was given, is not passed on: each copy draws its own.
    """

    def __init__(self, build: Callable[[int], Any], config: WorldConfig, seed: int | None) -> None:
        self._build, self._config = build, config
        self.given_seed = None if seed is None else whole_number("seed", seed, 0, math.inf)
        self._seed = _in_32_bits(self.given_seed or 0)
        self._drawn_in: int | None = None  # The process, since a fork copies without a pickle.
        self._built: Any = None
        self._episode = 0

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_built": None, "_drawn_in": None}

    @property
    def built(self) -> Any:
        if self._built is None:
            self._built = self._build(self._seed)
        return self._built

    def next_episode(self, seed: int | None = None) -> int:
        """A seed starts its episodes again. If none was ever given, one is drawn."""
        if seed is not None:
            self.given_seed = whole_number("seed", seed, 0, math.inf)
            self._seed, self._episode = _in_32_bits(self.given_seed), 0
        elif self.given_seed is None and self._drawn_in != os.getpid():
            self._seed, self._episode, self._drawn_in = secrets.randbits(32), 0, os.getpid()
        if self._config.seed_draws_the_map and self.built.level.seed != self._seed:
            self.close()
        self.built.level.seed, self._episode = self._seed, self._episode + 1
        return self._episode - 1

    def picture(self) -> np.ndarray:
        if self._built is None or self._built.level.episode < 0:
            raise InputError("there is nothing to show yet; call reset")
        return np.array(self._built.level.read("WORLD.RGB"))

    def close(self) -> None:
        if self._built is not None:
            self._built.close()
        self._built = None
