"""The parameters of the matrix games."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from etils import epy

from normpot.core.errors import InputError
from normpot.core.parameters import parameter
from normpot.substrates.stock.config import MOST_REWARD, constant
from normpot.substrates.stock.twin_config import MapConfig

with epy.lazy_imports():
    from normpot.substrates.the_matrix import twin

if TYPE_CHECKING:
    from normpot.engines.grid.twin import Twin
    from normpot.engines.lab2d.stock import Edits

_BEAM, _COLORS = "GameInteractionZapper", "resultIndicatorColorIntervals"


@dataclasses.dataclass(frozen=True)
class MatrixConfig(MapConfig):
    SCRIPTS: ClassVar[tuple[str, ...]] = ("random", "noop", "first", "second", "aggressive")

    payoffs: tuple[float, ...] | None = parameter(
        None,
        "The row player's, row by row, as in [3, 0, 5, 1]; then, if they differ, the column's.",
        -MOST_REWARD,
        MOST_REWARD,
    )
    resource_growth: float | None = constant(
        "Resource.regenerationRate", "The chance in a frame that a resource comes back.", 0, 1
    )
    resource_delay: int | None = constant(
        "Resource.regenerationDelay", "Frames before it can.", 1, 10_000
    )
    beam_cooldown: int | None = constant(f"{_BEAM}.cooldownTime", "Frames between beams.", 1, 10**6)
    frames_frozen: int | None = constant(
        f"{_BEAM}.freezeOnInteraction", "A game is paid after these, and one more.", 0, 10**6
    )
    frames_out: int | None = constant(
        f"{_BEAM}.framesTillRespawn", "Its players then leave for these, and one more.", 0, 10**6
    )

    @property
    def edits(self) -> Edits:
        edits = super().edits
        if self.payoffs is None:
            return edits
        return edits._replace(constants={**edits.constants, **self._game(self.payoffs)})

    def number_names(self) -> list[str]:
        return [*super().number_names(), "payoffs"]

    def _game(self, payoffs: tuple[float, ...]) -> dict[str, Any]:
        """The caps' colours keep their places between the least payoff and the most."""
        stock = type(self)().arguments_of("TheMatrix")
        own = np.array(stock["matrix"])
        count, symmetric = len(own), np.array_equal(own.T, stock.get("columnPlayerMatrix", own.T))
        if len(payoffs) != 2 * own.size and not (symmetric and len(payoffs) == own.size):
            both = 2 * own.size
            short = f"{own.size} numbers, or {both}" if symmetric else f"{both} numbers"
            raise InputError(
                f"payoffs must be {short} with the column player's; there are {len(payoffs)}"
            )
        rows, *others = np.reshape(payoffs, (-1, count, count)).astype(float)
        edges, low, high = np.array(stock[_COLORS]), min(payoffs), max(payoffs)
        if (low, high) != (edges[0, 0], edges[-1, 1]):
            edges = np.interp(edges, (edges[0, 0], edges[-1, 1]), (low, high))
        edges[0, 0], edges[-1, 1] = low - 1, high + 1  # Lua stops at a payoff without a colour.
        return {
            "TheMatrix.matrix": rows.tolist(),
            "TheMatrix.columnPlayerMatrix": (others[0] if others else rows.T).tolist(),
            f"TheMatrix.{_COLORS}": edges.tolist(),
        }

    def idle_reasons(self, player: str) -> dict[str, str]:
        found = super().idle_reasons(player)
        if self.arguments_of(_BEAM)["endEpisodeOnFirstInteraction"]:
            found["frames_out"] = "where the first game ends the episode"
        return found

    @classmethod
    def twin_class(cls) -> type[Twin]:
        return twin.MatrixTwin


@dataclasses.dataclass(frozen=True)
class ThreeStrategyConfig(MatrixConfig):
    SCRIPTS = (*MatrixConfig.SCRIPTS, "third")


@dataclasses.dataclass(frozen=True)
class DilemmaConfig(MatrixConfig):
    """The first resource is to cooperate, and the second to defect."""

    DEFECTION = "played_defect"
    SCRIPTS = ("random", "noop", "greedy", "cooperative", "aggressive")
