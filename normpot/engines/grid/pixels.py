"""The RGB views of a twin's players, equal pixel for pixel to Melting Pot's.

Every look that a cell can have is composed once from the level's sprites. A view is then one lookup
for each cell. Layers that would make too many looks are blended in as it is drawn.
"""

import functools
import itertools
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid import sprites, views
from normpot.engines.grid.blueprint import Blueprint, states
from normpot.engines.grid.kernels import lookup
from normpot.engines.grid.sprites import CLEAR, Layer
from normpot.engines.grid.state import KIND_SHIFT, State
from normpot.engines.grid.twin import Twin

# Melting Pot's order of drawing. An object on any other layer is left to `Twin.layers`.
_LAYERS = (
    *("logic", "alternateLogic", "background", "lowerPhysical"),
    *("upperPhysical", "overlay", "superOverlay"),
)
_MOST_BYTES = 8 << 20  # Of an atlas, which is compiled in.

Look = tuple[tuple[int, str], ...]  # The layers and sprites of a cell's objects, from below.


class _Atlas(NamedTuple):
    tiles: np.ndarray  # uint8[palette, figure, look, viewer's facing, 8, 8, 3]
    look_of: np.ndarray  # int32 For each value that a cell of the board can have.


def _looks(twin: Twin, blueprint: Blueprint) -> dict[int, Look]:
    """Returns the look of each value that a cell of the board can have."""
    codes, found = twin.codes(blueprint), {}
    for kind, alternatives in enumerate(blueprint.kinds):
        for names in alternatives:
            each = (states(blueprint.prefabs[name]).values() for name in names)
            for chosen in itertools.product(*each):
                own = zip(names, chosen, strict=True)
                value = sum(blueprint.code(codes, name, one["state"]) for name, one in own)
                shown = [one for one in chosen if "sprite" in one and one.get("layer") in _LAYERS]
                look = sorted((_LAYERS.index(one["layer"]), one["sprite"]) for one in shown)
                found[(kind << KIND_SHIFT) + value] = tuple(look)
    return found


def _figures(twin: Twin, blueprint: Blueprint, images: dict[str, np.ndarray]) -> np.ndarray:
    """Returns nobody; each player after each turn, as others see it; each as it sees itself."""
    names = [next(iter(states(avatar).values()))["sprite"] for avatar in blueprint.avatars]
    maps = [body.get("spriteMap", {}) for body in twin.each_avatar("Avatar")]
    by_others = [images[maps[k - 1].get(name, name)] for k, name in enumerate(names)]
    own = [images[maps[k].get(name, name)][0] for k, name in enumerate(names)]
    return np.stack([CLEAR, *itertools.chain(*by_others), *own])


def _tiles(twin: Twin, blueprint: Blueprint, looks: list[Look]) -> np.ndarray:
    images = sprites.of_level(blueprint)
    figures = _figures(twin, blueprint, images)[:, None]
    own_layer = _LAYERS.index(next(iter(states(blueprint.avatars[0]).values()))["layer"])
    composed = []
    for look in looks:
        # Objects face north, so each turn of the viewer to the right is one of theirs to the left.
        layers = [(layer, images[name][[0, 3, 2, 1]]) for layer, name in look]
        tile = np.zeros((len(figures), 4, sprites.SIZE, sprites.SIZE, 3), np.uint8)
        for _, image in sorted([*layers, (own_layer, figures)], key=lambda one: one[0]):
            tile = sprites.over(tile, image)
        composed.append(tile)
    return np.stack(composed, axis=1)


@functools.lru_cache(maxsize=8)
def _atlas(twin: Twin) -> _Atlas:
    """Palettes name their sprites differently, but have the same values on the board."""
    every = [_looks(twin, blueprint) for blueprint in twin.palettes]
    looks = list(dict.fromkeys(every[0].values()))
    look_of = np.zeros(max(every[0]) + 2, np.int32)  # The outside has the look of an empty cell.
    look_of[list(every[0])] = [looks.index(look) for look in every[0].values()]
    examples = [int(np.flatnonzero(look_of == place)[0]) for place in range(len(looks))]
    tiles = [
        _tiles(twin, blueprint, [own[value] for value in examples])
        for blueprint, own in zip(twin.palettes, every, strict=True)
    ]
    return _Atlas(np.stack(tiles), look_of)


def _in_view(layer: Layer, cells: jax.Array, facing: jax.Array) -> tuple[np.ndarray, jax.Array]:
    """Returns a layer's images with a clear one first, and which is in each of the `cells`."""
    shown, images = lookup(layer.shown, cells), layer.images
    if layer.facing is not None:
        turned = 4 * shown - 3 + (lookup(layer.facing, cells) - facing & 3)
        shown, images = jnp.maximum(turned, 0), np.concatenate(images)
    return np.stack([CLEAR, *images]), shown


def _blended(below: jax.Array, images: np.ndarray, shown: jax.Array) -> jax.Array:
    """Does what `sprites.over` does, in arrays of one shape, which is several times faster."""
    alpha, color = (
        sprites.picture(part, shown).astype(jnp.uint16)
        for part in (images[..., [3, 3, 3]], images[..., :3])
    )
    return (((255 - alpha) * below + alpha * color + 127) // 255).astype(jnp.uint8)


def render(twin: Twin, state: State, players: np.ndarray) -> jax.Array:
    """Returns uint8[F, 8 rows, 8 columns, 3]."""
    (tiles, look_of), count, layers = _atlas(twin.original), twin.num_players, twin.layers(state)
    variant, (_, figures, looks) = state.palette, tiles.shape[:3]
    while layers and layers[0].facing is None:
        if tiles.nbytes * (len(layers[0].images) + 1) > _MOST_BYTES:
            break
        images, shown, _ = layers.pop(0)
        variant += len(tiles) * shown
        tiles = np.concatenate([tiles, *(sprites.over(tiles, image) for image in images)])
    ground = variant * figures * looks + lookup(jnp.asarray(look_of), state.board)
    standing = twin.on_board(
        state.avatars.cell, 4 * jnp.arange(1, count + 1) + state.avatars.facing
    )
    cells = views.cells_in_view(twin, state, players)
    seen = lookup(ground << 8 | standing, cells)

    facing, viewer = state.avatars.facing[players][:, None], players[:, None]
    occupant = (seen >> 2 & 63) - 1
    figure = jnp.where(occupant < 0, 0, 1 + 4 * occupant + (seen - facing & 3))
    figure = jnp.where(occupant == viewer, 1 + 4 * count + viewer, figure)
    tile, tiles = 4 * ((seen >> 8) + figure * looks) + facing, tiles.reshape(-1, *tiles.shape[4:])
    blends: list[tuple[np.ndarray, jax.Array]] = []
    for images, shown in (_in_view(layer, cells, facing) for layer in layers):
        if (images[1:, ..., 3] == 255).all():  # Nothing below it shows, so it is a tile itself.
            tile = jnp.where(shown > 0, len(tiles) + shown, tile)
            tiles = np.concatenate([tiles, images[..., :3]])
            blends = [(lower, there * (shown == 0)) for lower, there in blends]
        else:
            blends.append((images, shown))
    shape = len(players), *twin.view.shape
    picture = sprites.picture(tiles, tile.reshape(shape))
    for images, shown in blends:
        picture = _blended(picture, images, shown.reshape(shape))
    return picture
