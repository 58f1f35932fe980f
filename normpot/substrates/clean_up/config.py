"""The parameters of Clean Up."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from etils import epy

from normpot.core.errors import InputError
from normpot.substrates.stock.config import constant
from normpot.substrates.stock.twin_config import ZapperConfig

with epy.lazy_imports():
    from normpot.substrates.clean_up import twin

if TYPE_CHECKING:
    from normpot.engines.grid.twin import Twin


@dataclasses.dataclass(frozen=True)
class CleanUpConfig(ZapperConfig):
    SUBSTRATE = "clean_up"
    DEFECTION = "free_riding"
    SCRIPTS = (*ZapperConfig.SCRIPTS, "cleaner")

    apple_growth: float | None = constant(
        "AppleGrow.maxAppleGrowthRate", "An apple's chance in a frame, by a clean river.", 0, 1
    )
    depletion_threshold: float | None = constant(
        "AppleGrow.thresholdDepletion", "The share of dirt at which apples stop.", 0, 1
    )
    restoration_threshold: float | None = constant(
        "AppleGrow.thresholdRestoration", "The share below which they grow fastest.", 0, 1
    )
    dirt_chance: float | None = constant(
        "DirtSpawner.dirtSpawnProbability", "That one more cell gets dirty in a frame.", 0, 1
    )
    dirt_delay: int | None = constant(
        "DirtSpawner.delayStartOfDirtSpawning",
        "Frames before that starts.",
        0,
        10**6,
        needs="dirt_chance",
    )
    clean_cooldown: int | None = constant("Cleaner.cooldownTime", "Frames between beams.", 1, 10**6)
    clean_length: int | None = constant("Cleaner.beamLength", "Cells ahead.", 1, 30)
    clean_radius: int | None = constant("Cleaner.beamRadius", "Cells to each side.", 1, 4)

    def check_together(self) -> None:
        super().check_together()
        names = "depletion_threshold", "restoration_threshold"
        if any(getattr(self, name) is not None for name in names):
            depletion, restoration = map(self.value_of, names)
            if depletion == restoration:
                raise InputError(f"{' and '.join(names)} are both {depletion:g}; they must differ")

    @classmethod
    def twin_class(cls) -> type[Twin]:
        return twin.CleanUpTwin
