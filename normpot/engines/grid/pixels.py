"""The RGB views of a twin's players, equal pixel for pixel to Melting Pot's.

Every look that a cell can have is composed once from the level's sprites. A view is then one lookup
for each cell. A layer that would make too many looks shows in a few cells only, and those are
composed anew in each frame.
"""

import functools
import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.core.environment import Array
from normpot.engines.grid import sprites, views
from normpot.engines.grid.blueprint import Blueprint, states
from normpot.engines.grid.kernels import lookup, rows, stored
from normpot.engines.grid.sprites import CLEAR, Layer
from normpot.engines.grid.state import KIND_SHIFT, State
from normpot.engines.grid.twin import Twin

# Melting Pot's order of drawing. An object on any other layer is left to `Twin.layers`.
_LAYERS = (
    *("logic", "alternateLogic", "background", "lowerPhysical"),
    *("upperPhysical", "overlay", "superOverlay"),
)
_NOBODY = -2  # A viewer who stands nowhere. An empty cell's occupant is -1.

Look = tuple[tuple[int, str], ...]  # The layers and sprites of a cell's objects, from below.


class _Atlas(NamedTuple):
    tiles: np.ndarray  # uint8[T, 8, 8, 3] All different.
    tile_of: np.ndarray  # int32[variant, figure, look, viewer's facing] At first, one a palette.
    look_of: np.ndarray  # int32 For each value that a cell of the board can have.

    @classmethod
    def of(cls, tiles: np.ndarray, tile_of: np.ndarray, look_of: np.ndarray) -> "_Atlas":
        """Returns the atlas without its repeated tiles."""
        flat = np.ascontiguousarray(tiles).reshape(len(tiles), -1)
        as_bytes = flat.view(f"V{flat.shape[1]}").ravel()
        _, first, places = np.unique(as_bytes, return_index=True, return_inverse=True)
        return cls(tiles[first], places[tile_of].astype(np.int32), look_of)

    def under(self, images: np.ndarray) -> "_Atlas":
        """Returns it with all its variants again, under each of the images."""
        tiles = np.concatenate([self.tiles, *(sprites.over(self.tiles, one) for one in images)])
        each = [self.tile_of + place * len(self.tiles) for place in range(len(images) + 1)]
        return self.of(tiles, np.concatenate(each), self.look_of)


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
        has_room = own_layer not in dict(layers)  # A layer holds one object in each cell.
        for _, image in sorted(layers + [(own_layer, figures)] * has_room, key=lambda one: one[0]):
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
    every_tile = np.stack(tiles)
    numbers = np.arange(math.prod(every_tile.shape[:4])).reshape(every_tile.shape[:4])
    return _Atlas.of(every_tile.reshape(-1, *every_tile.shape[4:]), numbers, look_of)


class _Scene(NamedTuple):
    """A frame's board, ready to be looked at."""

    atlas: _Atlas
    ground: jax.Array  # int32[N + 1] Each cell's place in `tile_of`, without its figure.
    standing: jax.Array  # int32[N + 1] 4 × (its player + 1) + that one's facing, or 0.

    def under(self, layer: Layer) -> "_Scene":
        ground = self.ground + layer.shown * self.atlas.tile_of[..., 0].size
        return _Scene(self.atlas.under(layer.images), ground, self.standing)

    def tiles(self, cells: jax.Array, viewer: Array, facing: Array) -> jax.Array:
        """Returns the atlas's tile for each cell, as a `viewer` with that `facing` sees it."""
        _, figures, looks, _ = self.atlas.tile_of.shape
        seen = lookup(self.ground << 8 | self.standing, cells)
        occupant, count = (seen >> 2 & 63) - 1, (figures - 1) // 5
        figure = jnp.where(occupant < 0, 0, 1 + 4 * occupant + (seen - facing & 3))
        figure = jnp.where(occupant == viewer, 1 + 4 * count + viewer, figure)
        places = stored(4 * ((seen >> 8) + figure * looks) + facing)
        return rows(jnp.asarray(self.atlas.tile_of.reshape(-1, 1)), places)[..., 0]


def _blended(below: jax.Array, layer: Layer, cells: jax.Array, facing: Array) -> jax.Array:
    """Does what `sprites.over` does for the tiles of some cells, which are uint8[cells, 192]."""
    shown, images = lookup(layer.shown, cells), layer.images
    if layer.facing is not None:
        turned = 4 * shown - 3 + (lookup(layer.facing, cells) - facing & 3)
        shown, images = jnp.maximum(turned, 0), np.concatenate(images)
    images = np.stack([CLEAR, *images])
    alpha, color = (
        rows(jnp.asarray(part.reshape(len(images), -1)), shown).astype(jnp.uint16)
        for part in (images[..., [3, 3, 3]], images[..., :3])
    )
    return stored((((255 - alpha) * below + alpha * color + 127) // 255).astype(jnp.uint8))


def _composed(
    scene: _Scene, layers: Sequence[Layer], cells: jax.Array, viewer: Array, facing: Array
) -> jax.Array:
    """Returns uint8[cells, 8, 8, 3]: the tiles of the `scene` with these layers over them."""
    atlas = jnp.asarray(scene.atlas.tiles.reshape(len(scene.atlas.tiles), -1))
    tiles = rows(atlas, scene.tiles(cells, viewer, facing))
    for layer in layers:
        tiles = _blended(tiles, layer, cells, facing)
    return tiles.reshape(len(cells), *scene.atlas.tiles.shape[1:])


def render(twin: Twin, state: State, players: np.ndarray) -> jax.Array:
    """Returns uint8[F, 8 rows, 8 columns, 3]."""
    atlas, layers, (cell, facing, _) = _atlas(twin.original), twin.layers(state), state.avatars
    ground = state.palette * atlas.tile_of[0, ..., 0].size + lookup(
        jnp.asarray(atlas.look_of), state.board
    )
    scene = _Scene(atlas, ground, twin.on_board(cell, 4 * jnp.arange(1, len(cell) + 1) + facing))
    while layers and layers[0].cells is None:
        scene = scene.under(layers.pop(0))
    elsewhere = functools.reduce(_Scene.under, (one for one in layers if one.cells is None), scene)

    in_view, viewer = views.cells_in_view(twin, state, players), players[:, None]
    tile = elsewhere.tiles(in_view, viewer, facing[viewer])
    shape = len(players), *twin.view.shape
    if not layers:
        return sprites.picture(elsewhere.atlas.tiles, tile.reshape(shape))
    # Each of the few cells is composed for every facing, and each viewer's own cell for it alone.
    few = jnp.concatenate([one.cells.ravel() for one in layers if one.cells is not None])
    cells = jnp.concatenate([jnp.repeat(few, 4), cell[players]])
    viewers = np.concatenate([np.full(4 * len(few), _NOBODY), players])
    facings = jnp.concatenate([np.tile(np.arange(4), len(few)), facing[players]])
    place = lookup(twin.on_board(few, jnp.arange(1, len(few) + 1)), in_view)
    own = 4 * len(few) + np.arange(len(players))[:, None]
    composed = jnp.where(in_view == cell[viewer], own, 4 * place - 4 + facing[viewer])
    tile = jnp.where(place > 0, len(elsewhere.atlas.tiles) + composed, tile)
    more = _composed(scene, layers, cells, viewers, facings)
    return sprites.picture(elsewhere.atlas.tiles, tile.reshape(shape), more)
