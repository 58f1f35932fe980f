"""The parameters of the three Commons Harvests."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from etils import epy

from normpot.core.errors import InputError
from normpot.substrates.stock.config import constant
from normpot.substrates.stock.twin_config import ZapperConfig

with epy.lazy_imports():
    from normpot.substrates.commons_harvest import twin

if TYPE_CHECKING:
    from normpot.engines.grid.twin import Twin


@dataclasses.dataclass(frozen=True)
class CommonsConfig(ZapperConfig):
    DEFECTION = "scarce_apple"

    regrowth: tuple[float, ...] | None = constant(
        "DensityRegrow.regrowthProbabilities",
        "An apple's chance in a frame, with 0, 1, ... others near; the last holds for more.",
        0,
        1,
    )

    def check_together(self) -> None:
        if self.regrowth is not None and not 1 <= len(self.regrowth) <= 13:
            raise InputError("regrowth must list 1 to 13 chances, such as [0, 0.001, 0.005, 0.025]")
        super().check_together()

    @classmethod
    def twin_class(cls) -> type[Twin]:
        return twin.CommonsTwin


class OpenConfig(CommonsConfig):
    SUBSTRATE = "commons_harvest__open"


class ClosedConfig(CommonsConfig):
    SUBSTRATE = "commons_harvest__closed"


class PartnershipConfig(CommonsConfig):
    SUBSTRATE = "commons_harvest__partnership"
