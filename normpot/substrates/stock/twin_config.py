"""The parameters that the stock substrates with a twin share. None is Melting Pot's own value."""

from __future__ import annotations

import dataclasses
import textwrap
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from etils import epy

from normpot.core.errors import InputError
from normpot.core.parameters import parameter
from normpot.substrates.stock.config import (
    MOST_REWARD,
    EndingConfig,
    StockConfig,
    ZapConfig,
    constant,
)

with epy.lazy_imports():
    from normpot.engines.lab2d import stock
    from normpot.substrates.stock import twins

if TYPE_CHECKING:
    from normpot.engines.grid.twin import Twin
    from normpot.engines.lab2d.stock import Edits

_MAX_MAP_CHARACTERS = 100_000
_SIZES = ("beamLength", "beamRadius")  # The constants that give an array its shape.


@dataclasses.dataclass(frozen=True)
class TwinConfig(StockConfig):
    SCRIPTS: ClassVar[tuple[str, ...]] = ("random", "noop", "greedy", "cooperative", "aggressive")

    @classmethod
    def twin_class(cls) -> type[Twin]:
        raise NotImplementedError

    def layouts(self) -> list[Self]:
        """Returns parameters that fix each of the maps that these can draw."""
        return [self]

    def number_names(self) -> list[str]:
        """Returns the parameters that reach a compiled twin as data, through `Twin.NUMBERS`."""
        return [name for name, key in self._constants().items() if not key.endswith(_SIZES)]

    @property
    def with_default_numbers(self) -> Self:
        """The same with Melting Pot's own numbers, which is all that a twin compiles in."""
        given = self.changes().keys() & self.number_names()
        return self.replaced(dict.fromkeys(given)) if given else self

    @property
    def fixed_at_compilation(self) -> dict[str, Any]:
        lists = (name for name in self._constants() if isinstance(getattr(self, name), tuple))
        default = self.with_default_numbers
        return default.as_dict() | {
            name: len(own)
            for name in lists
            if np.shape(own := self.value_of(name)) != np.shape(default.value_of(name))
        }

    def why_not_on_jax(self) -> str | None:
        return twins.refusal(self)

    @property
    def symbols(self) -> tuple[str, ...]:
        return twins.twin_of(self).channels

    def seconds_per_frame(self, engine: str) -> float:
        return 7e-4 if engine == "lua" else 6e-6


@dataclasses.dataclass(frozen=True)
class MapConfig(TwinConfig):
    """For the substrates whose map is not drawn in Python."""

    ascii_map: str | None = parameter(None, "Rows of Melting Pot's symbols; default: its own map.")

    @property
    def edits(self) -> Edits:
        return super().edits._replace(ascii_map=self.ascii_map)

    def check_together(self) -> None:
        if self.ascii_map is not None:
            object.__setattr__(self, "ascii_map", self._cleaned(self.ascii_map))
        super().check_together()

    def _cleaned(self, text: str) -> str:
        """Checks a map, and returns it without indentation, blank lines or Windows line ends."""
        if len(text) > _MAX_MAP_CHARACTERS:
            raise InputError(f"ascii_map is over the limit of {_MAX_MAP_CHARACTERS:,} characters")
        lines = "\n".join(line for line in text.removeprefix("\ufeff").splitlines() if line.strip())
        rows = [row.rstrip() for row in textwrap.dedent(lines).split("\n")]
        symbols = {*stock.Recipe(self.SUBSTRATE).drawn(0)[0]["simulation"]["charPrefabMap"], " "}
        if not lines:
            raise InputError("ascii_map is empty; give rows of Melting Pot's symbols")
        if len(rows) == 1 and "." in lines:
            raise InputError('ascii_map takes the rows themselves, as in ascii_map="$(cat FILE)"')
        for number, row in enumerate(rows, start=1):
            if stray := sorted(set(row) - symbols):
                known = "".join(sorted(symbols - {" "}))
                raise InputError(
                    f"ascii_map has {stray[0]!r} in row {number}; use spaces and {known}"
                )
        return "\n".join(row.ljust(max(map(len, rows))) for row in rows)


@dataclasses.dataclass(frozen=True)
class ZapperConfig(ZapConfig, EndingConfig, MapConfig):
    """For the substrates with a plain zapper and apples."""

    CAN_FREEZE = False

    apple_reward: float | None = constant(
        "Edible.rewardForEating", "For an apple.", -MOST_REWARD, MOST_REWARD
    )
