"""Grid Trust as a `dm_env.Environment`, with its whole state and its accounts to hand."""

from collections.abc import Collection
from typing import Any, NamedTuple

import numpy as np

from normpot.errors import InputError
from normpot.metrics.grid_trust import Ledger
from normpot.substrates import builder, tables
from normpot.substrates.grid_trust import level
from normpot.substrates.grid_trust.config import RICH_COLUMNS, CommonsConfig

_COLUMNS: dict[str, tuple[int, ...]] = {"COOLDOWN_TILES": (), "SUMMARY": (4,)}


class State(NamedTuple):
    """The first four are indexed [y, x]."""

    stock: np.ndarray
    cooldown: np.ndarray  # Frames left.
    recent: np.ndarray  # Harvests that one in the coming frame would join in the window.
    cluster: np.ndarray  # From 0, or -1 for bare ground.
    positions: np.ndarray  # [players, 2] x and y.


def _columns(config: CommonsConfig) -> dict[str, tuple[int, ...]]:
    return _COLUMNS | RICH_COLUMNS if config.rich_observation else _COLUMNS


class Commons(tables.TableEnvironment):
    """By default it makes every observation but the pictures."""

    def __init__(
        self, config: CommonsConfig, seed: int, observations: Collection[str] | None = None
    ) -> None:
        columns = _columns(config)
        for name in config.withheld_observations:
            if name in (observations or ()):
                raise InputError(f"{name} exists only with rich_observation=true")
        names = tables.chosen(observations, (*columns, *tables.PICTURES), columns)
        super().__init__(level.build(config, seed), columns, names)
        self.config = config

    def state(self) -> State:
        values, side = self.level.read("STATE.MAP").astype(int), self.config.grid_size
        stock, cooldown, recent, cluster = values[: 4 * side**2].reshape(4, side, side)
        return State(stock, cooldown, recent, cluster - 1, values[4 * side**2 :].reshape(-1, 2))

    def ledger(self) -> Ledger:
        values, config = self.level.read("STATE.LEDGER").astype(int).tolist(), self.config
        frames, cooling_frames, remaining, destroyed, regrown, conflicts, *rest = values
        return Ledger(
            *(frames, cooling_frames, remaining, destroyed, regrown, conflicts),
            returns=rest[: config.num_agents],
            depleted_at=[frame or None for frame in rest[config.num_agents :]],
            tiles=config.grid_size**2,
            longest=config.episode_timesteps,
        )


def substrate(config: CommonsConfig, seed: int, observations: Collection[str] | None) -> Any:
    if observations is None:
        observations = (*_columns(config), *tables.PICTURES)
    return builder.as_substrate(Commons(config, seed, observations))
