"""The Lua level of Grid Trust, and how it looks."""

from normpot.substrates import boards, builder, door, sprites
from normpot.substrates.grid_trust.config import VIEW_RADIUS, Action, CommonsConfig
from normpot.substrates.sprites import Sprite

_SIZE = 16
_LEVELS = 4  # Most pips for stock, and the lengths of a cooldown's bar.
_LINE = (30, 32, 38)
_COLORS = ((70, 150, 255), (255, 200, 40), (230, 110, 230), (60, 220, 220))


def _tiles() -> dict[str, Sprite]:
    """Stock and cooldown show in a tile's lower half, where no player stands."""
    tiles = {"ground": sprites.filled(_SIZE, (44, 47, 54), _LINE)}
    for level in range(_LEVELS + 1):
        soil = (30, 60 + 18 * level, 40) if level else (88, 70, 48)
        tiles[f"stock{level}"] = tile = sprites.filled(_SIZE, soil, _LINE)
        for pip in range(level):
            sprites.box(tile, 8 - 2 * level + 4 * pip, 10, 3, 4, (190, 255, 130))
    for level in range(1, _LEVELS + 1):
        tiles[f"cooling{level}"] = tile = sprites.filled(_SIZE, (150, 36, 36), _LINE)
        sprites.box(tile, 1, 11, 3 * level, 2, (255, 205, 190))
    return tiles


def _player(seat: int) -> dict[str, Sprite]:
    """Players stand a little apart, so that those on one tile all show."""
    colors = (*_COLORS, *door.load("meltingpot.utils.substrates.colors").palette)
    x = (0, 8, 3, 5)[seat % 4]
    return {
        f"player{seat}": sprites.figure(sprites.filled(_SIZE), x, 1, colors[seat % len(colors)])
    }


def build(config: CommonsConfig, seed: int) -> builder.Level:
    looks = [_player(seat) for seat in config.focal_players]
    board = boards.Board(config.grid_size, {"background": _tiles()}, looks, VIEW_RADIUS)
    rules = [
        boards.component(
            "Commons",
            size=config.grid_size,
            capacity=config.resource_per_tile,
            window=config.window_size,
            threshold=config.harvest_threshold,
            cooldownSteps=config.cooldown_steps,
            radius=config.cluster_radius,
            spacing=config.spacing,
            packing=config.packing,
            regrowth=config.regrowth,
            levels=_LEVELS,
        ),
        boards.component("Harvesters"),
        boards.component("CommonsObserver", rich=config.rich_observation),
    ]
    actions = [{"act": int(action)} for action in Action]
    return boards.level("grid_trust", board, rules, actions, config.episode_timesteps, seed)
