"""The parameters of Allelopathic Harvest."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from etils import epy

from normpot.substrates.stock.config import constant
from normpot.substrates.stock.twin_config import MapConfig

with epy.lazy_imports():
    from normpot.substrates.allelopathic_harvest import twin

if TYPE_CHECKING:
    from normpot.engines.grid.twin import Twin


@dataclasses.dataclass(frozen=True)
class AllelopathicConfig(MapConfig):
    DEFECTION = "never_planting"

    ripening: float | None = constant(
        "Regrowth.baseRate", "A berry's chance in a frame, for each berry of its colour.", 0, 1
    )

    @classmethod
    def twin_class(cls) -> type[Twin]:
        return twin.AllelopathicTwin
