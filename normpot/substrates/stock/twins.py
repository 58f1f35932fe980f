"""Makes the twin of a stock substrate from Melting Pot's settings for it."""

import functools

from normpot.core.errors import InputError
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError
from normpot.engines.grid.twin import Twin
from normpot.engines.lab2d import probe, stock
from normpot.substrates.stock.twin_config import TwinConfig

# Coins has 20 pairs of colours. So many draws miss one of them once in 1,400 tries, and not here.
_DRAWS = 200
_CHECKED_DRAWS = 10


def _check_is_stock(kind: type[Twin], recipe: stock.Recipe, seed: int) -> None:
    """Refuses, by name, the first thing in a level that the twin does not read or have built in."""
    own, found = Blueprint(recipe.drawn(seed)[0]), []
    own.check_size()
    for name in sorted(kind.STOCK, key=lambda name: name != recipe.name):
        valid = stock.config_of(name).valid_roles
        roles = [role if role in valid else "default" for role in recipe.roles]
        theirs = Blueprint(stock.Recipe(name, roles).drawn(seed)[0])
        found.append(list(own.departures(theirs, kind.CONSTANTS)))
        if not found[-1]:
            return
    raise NotOnJaxError(min(found, key=len)[0])


def _shape(blueprint: Blueprint) -> str:
    return "\n".join(row.rstrip() for row in blueprint.rows).rstrip()


def build(config: TwinConfig, kind: type[Twin]) -> Twin:
    """Returns a twin of this `kind`, or raises `NotOnJaxError`."""
    recipe = config.recipe
    first, is_drawn = recipe.drawn(0)
    for seed in range(_CHECKED_DRAWS if is_drawn else 1):
        _check_is_stock(kind, recipe, seed)
    if not is_drawn:
        return kind([Blueprint(first)], [Blueprint(first)], recipe.config.action_set)
    layouts = [Blueprint(one.recipe.drawn(0)[0]) for one in config.layouts()]
    drawn = [Blueprint(recipe.drawn(seed)[0]) for seed in range(_DRAWS)]
    if not set(map(_shape, drawn)) <= set(map(_shape, layouts)):
        raise NotOnJaxError("a map that is drawn in another way than Melting Pot's")
    palettes = {tuple(kind.codes(one)): one for one in drawn}
    return kind(layouts, list(palettes.values()), recipe.config.action_set)


@functools.lru_cache(maxsize=64)
def _of_rules(config: TwinConfig) -> Twin:
    return build(config, config.twin_class())


def twin_of(config: TwinConfig) -> Twin:
    """Parameters that differ only in their seats or their length share one."""
    changes = config.ungoverned.unseated.changes()
    return _of_rules(config.of({k: v for k, v in changes.items() if k != "episode_timesteps"}))


def refusal(config: TwinConfig) -> str | None:
    try:
        twin_of(config)
    except NotOnJaxError as error:
        return str(error)
    return None


def palette_of(twin: Twin, blueprint: Blueprint) -> int:
    names = [tuple(twin.codes(one)) for one in twin.palettes]
    if (own := tuple(twin.codes(blueprint))) not in names:
        raise InputError("the level has colours that its twin does not know")
    return names.index(own)


def probes(kind: type[Twin], settings: stock.Settings) -> stock.Settings:
    """Returns the settings that ask Lua for the board, in this twin's codes."""
    blueprint = Blueprint(settings)
    width, height, _ = blueprint.geometry
    request = probe.board_request(
        settings["levelName"], width, height, kind.GROWN, kind.codes(blueprint)
    )
    return {"probe": True, "boardProbe": request}
