"""What one player senses in one tick."""

import itertools
import operator
from collections.abc import Collection
from typing import NamedTuple

from normpot.engines.lab2d.builder import Stacked
from normpot.substrates.survival.vocabulary import REWARD_PARTS, SIGHT, STEPS, Sound, Tile

Cell = tuple[int, int]
_REACH = range(-SIGHT, SIGHT + 1)
_FARTHEST_FIRST = sorted(itertools.product(_REACH, _REACH), key=lambda at: -abs(at[0]) - abs(at[1]))
_FROM_AFAR = operator.itemgetter(
    *((SIGHT + y) * len(_REACH) + SIGHT + x for x, y in _FARTHEST_FIRST)
)
_SURVIVAL, _NOVELTY = REWARD_PARTS.index("survival"), REWARD_PARTS.index("novelty")


def steps(offset: Cell) -> int:
    return abs(offset[0]) + abs(offset[1])


class Inner(NamedTuple):
    health: float
    hunger: float
    pain: float
    carried: float  # A `Tile`, or 0.
    poisonous: float  # A `Tile` if it can tell, or else 0.


class Perception:
    """`vision_patch` has north at the top. `sounds` are this tick's, the last first."""

    def __init__(
        self,
        vision_patch: list[list[int]],
        sounds: list[Sound],
        internal: Inner,
        time: int,
        position: Cell = (0, 0),
        facing: int = 0,
    ) -> None:
        self.vision_patch, self.sounds, self.internal = vision_patch, sounds, internal
        self.time, self.position, self.facing = time, position, facing
        self.here = vision_patch[SIGHT][SIGHT]
        self.beside = [vision_patch[SIGHT + y][SIGHT + x] for x, y in STEPS]
        # The offset of the nearest tile of each kind.
        tiles = _FROM_AFAR(list(itertools.chain(*vision_patch)))
        self.nearest: dict[int, Cell] = dict(zip(tiles, _FARTHEST_FIRST, strict=True))
        x, y = position
        self.neighbours = [(x + across, y + down) for across, down in STEPS]
        self.alive = internal.health > 0

    def closest(self, kinds: Collection[Tile]) -> Cell | None:
        found = [self.nearest[kind] for kind in kinds if kind in self.nearest]
        return min(found, key=steps) if found else None

    def closeness(self, kinds: Collection[Tile]) -> float:
        """1 beside such a tile, and 0 if there is none in sight."""
        offset = self.closest(kinds)
        return 1 / max(steps(offset), 1) if offset else 0.0


class Payoff(NamedTuple):
    """A tick's reward."""

    total: float
    gains: float  # All but the pay for being alive, which no choice changes until death.
    novel: bool

    @classmethod
    def of(cls, parts: list[float]) -> "Payoff":
        return cls(total := sum(parts), total - parts[_SURVIVAL], parts[_NOVELTY] > 0)


def sense(seen: Stacked, time: int) -> list[Perception]:
    patches, poses = seen["VISION"].astype(int).tolist(), seen["POSE"].astype(int).tolist()
    rows = zip(patches, seen["SOUNDS"].tolist(), seen["INNER"].tolist(), poses, strict=True)
    return [
        Perception(
            patch,
            [Sound._make(row) for row in sounds if row[0] and not row[-1]],
            *(Inner._make(inner), time, (x, y), facing),
        )
        for patch, sounds, inner, (x, y, facing) in rows
    ]
