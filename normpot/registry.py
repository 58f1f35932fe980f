"""The worlds, by name. A new world needs one line here."""

from normpot.errors import unknown
from normpot.substrates import grid_trust, mars_colony, normative_harvest, survival
from normpot.world import World

WORLDS: dict[str, World] = {
    module.WORLD.name: module.WORLD
    for module in (normative_harvest, grid_trust, mars_colony, survival)
}


def get_world(name: str) -> World:
    if not isinstance(name, str) or name not in WORLDS:
        raise unknown("world", name, WORLDS)
    return WORLDS[name]
