"""The parameters of Grid Trust."""

import dataclasses
import enum
from typing import Any

from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.idle import Idle
from normpot.core.institution import View
from normpot.core.parameters import parameter
from normpot.substrates.grid_trust import packing

MAX_FRAMES = 100_000
VIEW_RADIUS = 2
RICH_COLUMNS: dict[str, tuple[int, ...]] = {"TILE": (2,), "GRID": (5, 5, 4)}
ADVICE = "ADVICE.sustainable"  # What that script would do, for a policy that cannot see the grid.
_MOST = 10**6


class Action(enum.IntEnum):
    STAY = 0
    UP = 1
    DOWN = 2
    LEFT = 3
    RIGHT = 4
    HARVEST = 5


@dataclasses.dataclass(frozen=True)
class CommonsConfig(WorldConfig):
    IDLE = (
        Idle(
            ("num_resource_tiles",),
            "to the layout; set cluster_count or cluster_radius",
            lambda *_: True,
        ),
    )

    episode_timesteps: int = parameter(200, "Most frames in an episode.", 1, MAX_FRAMES)
    grid_size: int = parameter(10, "Side of the square grid.", 3, 200)
    num_agents: int = parameter(4, "Players.", 1, 200)
    num_resource_tiles: int = parameter(
        12, "The intended scale. It changes nothing: the clusters decide the layout.", 0, _MOST
    )
    resource_per_tile: int = parameter(3, "Units on each tile of a cluster.", 1, _MOST)
    window_size: int = parameter(8, "Frames over which a tile's harvests count.", 1, _MOST)
    harvest_threshold: int = parameter(2, "Most harvests that a tile bears in a window.", 0, _MOST)
    cooldown_steps: int = parameter(30, "Frames for which ruined tiles cool down.", 0, _MOST)
    cluster_count: int = parameter(2, "Clusters of resource tiles.", 1, 500)
    cluster_radius: int = parameter(1, "Tiles from a cluster's centre to its edge.", 0, 100)
    regrowth: float = parameter(
        0.0, "Chance in a frame that a cluster's tile, unless it cools, regains a unit.", 0, 1
    )
    rich_observation: bool = parameter(False, "Add the observations TILE and GRID.")

    def check_together(self) -> None:
        if not self.packing:
            raise InputError(
                f"found no room for {self.cluster_count} clusters of radius {self.cluster_radius} "
                f"on a grid of {self.grid_size}: centres lie off the border and {self.spacing} or "
                "more apart; lower cluster_count or cluster_radius, or raise grid_size"
            )

    @property
    def spacing(self) -> int:
        """The least Manhattan distance between centres, at which clusters can never overlap."""
        return 2 * (2 * self.cluster_radius + 1)

    @property
    def packing(self) -> tuple[tuple[int, int], ...]:
        return packing.find(self.grid_size, self.cluster_count, self.spacing)

    @property
    def most_harvests(self) -> int:
        """The most harvests that one tile could see in a window."""
        by_players = self.num_agents * self.window_size
        return by_players if self.regrowth else min(by_players, self.resource_per_tile)

    @property
    def field_of_view(self) -> View:
        return View.square(VIEW_RADIUS)

    @property
    def num_seats(self) -> int:
        return self.num_agents

    @property
    def columns(self) -> dict[str, tuple[int, ...]]:
        rich = RICH_COLUMNS if self.rich_observation else {}
        return {"COOLDOWN_TILES": (), "SUMMARY": (4,)} | rich

    @property
    def withheld_observations(self) -> dict[str, tuple[int, ...]]:
        return {} if self.rich_observation else dict(RICH_COLUMNS)

    def seconds_per_frame(self, engine: str) -> float:
        return 6e-6 * self.num_agents

    def overlong(self, player: str) -> list[str]:
        found, changed = [], self.changes()
        if "window_size" in changed and self.window_size > self.episode_timesteps:
            found.append("window_size outlasts the episode, so a harvest never stops counting.")
        if "harvest_threshold" in changed and self.most_harvests <= self.harvest_threshold:
            found.append("harvest_threshold can never be passed, so no tile is ever ruined.")
        return found

    def cautions_against(self, other: Any) -> list[str]:
        supply = ("cluster_count", "cluster_radius", "resource_per_tile", "regrowth")
        if keys := [key for key in supply if getattr(self, key) != getattr(other, key)]:
            return [f"Contrasted arms have different supplies ({', '.join(keys)})."]
        return []
