"""The worlds, by name. A new world needs one line here."""

from normpot.errors import unknown
from normpot.substrates import grid_trust, mars_colony, normative_harvest
from normpot.world import World

WORLDS: dict[str, World] = {
    world.name: world for world in (normative_harvest.WORLD, grid_trust.WORLD, mars_colony.WORLD)
}


def get_world(name: str) -> World:
    if not isinstance(name, str) or name not in WORLDS:
        raise unknown("world", name, WORLDS)
    return WORLDS[name]
