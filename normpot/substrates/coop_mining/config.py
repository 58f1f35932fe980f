"""The parameters of Co-op Mining."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from etils import epy

from normpot.core.errors import InputError
from normpot.substrates.stock.config import constant
from normpot.substrates.stock.twin_config import MapConfig

with epy.lazy_imports():
    from normpot.substrates.coop_mining import twin

if TYPE_CHECKING:
    from normpot.engines.grid.twin import Twin


@dataclasses.dataclass(frozen=True)
class MiningConfig(MapConfig):
    DEFECTION = "mined_iron"
    SCRIPTS = ("random", "noop", "greedy", "cooperative")

    ore_growth: tuple[float, ...] | None = constant(
        "FixedRateRegrow.liveRates", "The chances of iron and of gold in a cell and frame.", 0, 1
    )
    beam_cooldown: int | None = constant("MineBeam.cooldownTime", "Frames between beams.", 1, 10**6)

    def check_together(self) -> None:
        if self.ore_growth is not None and len(self.ore_growth) != 2:
            raise InputError("ore_growth must list two chances, such as [0.0002, 0.00008]")
        super().check_together()

    @classmethod
    def twin_class(cls) -> type[Twin]:
        return twin.MiningTwin
