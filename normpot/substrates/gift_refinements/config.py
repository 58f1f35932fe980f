"""The parameters of Gift Refinements."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

from etils import epy

from normpot.substrates.stock.config import constant
from normpot.substrates.stock.twin_config import MapConfig

with epy.lazy_imports():
    from normpot.substrates.gift_refinements import twin

if TYPE_CHECKING:
    from normpot.engines.grid.twin import Twin


@dataclasses.dataclass(frozen=True)
class GiftsConfig(MapConfig):
    DEFECTION = "consumed_early"
    SCRIPTS = ("random", "noop", "greedy", "cooperative")

    token_growth: float | None = constant(
        "FixedRateRegrow.regrowRate", "The chance of a token in a cell and frame.", 0, 1
    )
    gift_multiplier: int | None = constant(
        "GiftBeam.giftMultiplier", "The tokens that a gift of one is refined into.", 0, 1000
    )
    capacity: int | None = constant(
        "Inventory.capacityPerType", "The most tokens of each refinement that one holds.", 1, 10**6
    )
    beam_cooldown: int | None = constant("GiftBeam.cooldownTime", "Frames between gifts.", 1, 10**6)

    @classmethod
    def twin_class(cls) -> type[Twin]:
        return twin.GiftsTwin
