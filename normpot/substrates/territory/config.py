"""The parameters of the three Territories."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from etils import epy

from normpot.substrates.stock.config import constant
from normpot.substrates.stock.twin_config import MapConfig

with epy.lazy_imports():
    from normpot.substrates.territory import twin

if TYPE_CHECKING:
    from normpot.engines.grid.twin import Twin


@dataclasses.dataclass(frozen=True)
class TerritoryConfig(MapConfig):
    DEFECTION = "seized"

    payout_chance: float | None = constant(
        "Resource.rewardRate", "That a claimed resource pays in a frame.", 0, 1
    )
    payout_delay: int | None = constant(
        "Resource.rewardDelay", "Frames from its claim until it can.", 0, 10_000
    )

    @classmethod
    def twin_class(cls) -> type[Twin]:
        return twin.TerritoryTwin
