"""What a slow layer asks for. The fast layer's network turns it into steps."""

from typing import NamedTuple

from normpot.substrates.survival.vocabulary import Tile


class Goal(NamedTuple):
    name: str
    wants: tuple[Tile, ...] | None = ()  # To eat at once. None leaves it to hunger and taste.
    heading: int | None = None
    flees: bool = False
    rests: bool = False


NO_GOAL = Goal("defer", wants=None)
SEEK = {
    color: Goal(f"seek_{color.name.lower()}", (color, Tile.RICH)) for color in (Tile.RED, Tile.BLUE)
}
REST = Goal("rest", rests=True)
REFLECTIVE = (
    *(NO_GOAL, *SEEK.values(), Goal("flee", flees=True), REST),
    *(Goal(name, heading=way) for way, name in enumerate(("north", "east", "south", "west"))),
)
