"""The parameters of Externality Mushrooms."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from etils import epy

from normpot.substrates.stock.twin_config import MapConfig

with epy.lazy_imports():
    from normpot.substrates.externality_mushrooms import twin

if TYPE_CHECKING:
    from normpot.engines.grid.twin import Twin


@dataclasses.dataclass(frozen=True)
class MushroomsConfig(MapConfig):
    DEFECTION = "ate_red"

    @classmethod
    def twin_class(cls) -> type[Twin]:
        return twin.MushroomsTwin
