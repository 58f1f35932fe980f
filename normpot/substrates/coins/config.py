"""The parameters of Coins."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, Self

from etils import epy

from normpot.core.errors import InputError
from normpot.core.parameters import parameter
from normpot.substrates.stock.config import MOST_REWARD, EndingConfig, constant
from normpot.substrates.stock.twin_config import TwinConfig

with epy.lazy_imports():
    from normpot.substrates.coins import twin

if TYPE_CHECKING:
    from normpot.engines.grid.twin import Twin

_MOST_SIDE = 30


def _reward(name: str, doc: str) -> Any:
    return constant(f"Coin.reward{name}", doc, -MOST_REWARD, MOST_REWARD)


@dataclasses.dataclass(frozen=True)
class CoinsConfig(EndingConfig, TwinConfig):
    SUBSTRATE = "coins"
    CAN_FREEZE = False
    DEFECTION = "others_coin"
    PLAIN = ("min_width", "max_width", "min_height", "max_height")

    min_width: int | None = parameter(None, "Of the room, whose size is random.", 4, _MOST_SIDE)
    max_width: int | None = parameter(None, "", 4, _MOST_SIDE)
    min_height: int | None = parameter(None, "", 4, _MOST_SIDE)
    max_height: int | None = parameter(None, "", 4, _MOST_SIDE)
    coin_growth: float | None = constant(
        "ChoiceCoinRegrow.regrowRate", "The chance of a coin in a cell and frame.", 0, 1
    )
    own_coin_reward: float | None = _reward("SelfForMatch", "For taking a coin of one's own.")
    other_coin_reward: float | None = _reward("SelfForMismatch", "For taking the other's.")
    own_coin_gift: float | None = _reward("OtherForMatch", "What the other gets for the first.")
    other_coin_harm: float | None = _reward("OtherForMismatch", "And for the second.")

    def _sizes(self, side: str) -> range:
        config = self.recipe.config
        return range(config[f"min_{side}"], config[f"max_{side}"] + 1)

    def check_together(self) -> None:
        for side in ("width", "height") if self.edits.plain else ():
            if not (sizes := self._sizes(side)):
                raise InputError(
                    f"min_{side} ({sizes.start}) is above max_{side} ({sizes.stop - 1}); give both"
                )
        super().check_together()

    def layouts(self) -> list[Self]:
        return [
            self.replaced(dict(zip(self.PLAIN, (width, width, height, height), strict=True)))
            for width in self._sizes("width")
            for height in self._sizes("height")
        ]

    @classmethod
    def twin_class(cls) -> type[Twin]:
        return twin.CoinsTwin
