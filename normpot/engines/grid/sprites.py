"""Melting Pot's sprites as arrays, scaled, turned and blended as dmlab2d does it."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError
from normpot.engines.grid.kernels import rows, rows_of_both, stored

SIZE = 8


class Layer(NamedTuple):
    """Sprites that are drawn over the cells of a board."""

    images: np.ndarray  # uint8[S, 8, 8, 4]; with a `facing`, [S, 4, 8, 8, 4] after each turn.
    shown: jax.Array  # int32[N + 1] Each cell's image, from 1; 0 for none.
    facing: jax.Array | None = None  # int32[N + 1]
    # The few cells in which it can show. One with a `facing` or with many images must give them.
    cells: jax.Array | None = None


def _rgba(color: Sequence[int]) -> tuple[int, ...]:
    return (*color, 255)[:4]


def solid(color: Sequence[int]) -> np.ndarray:
    """Returns uint8[8, 8, 4]."""
    return np.full((SIZE, SIZE, 4), _rgba(color), np.uint8)


CLEAR = solid((0, 0, 0, 0))


def drawn(text: str, palette: Mapping[str, Sequence[int]]) -> np.ndarray:
    """Returns uint8[8, 8, 4] from rows of symbols. A larger one is scaled down by averaging."""
    rows = [row.replace(" ", "") for row in text.strip("\n").rstrip().split("\n")]
    image = np.zeros((len(rows), max(map(len, rows)), 4), np.uint8)
    for y, row in enumerate(rows):
        image[y, : len(row)] = np.reshape([_rgba(palette[symbol]) for symbol in row], (-1, 4))
    height, width, _ = image.shape
    if height % SIZE or width % SIZE:
        raise NotOnJaxError(f"a sprite of {width} x {height} pixels, which is no multiple of 8")
    blocks = image.reshape(SIZE, height // SIZE, SIZE, width // SIZE, 4)
    scaled: np.ndarray = blocks.mean(axis=(1, 3)).astype(np.uint8)
    return scaled


def over(below: np.ndarray, above: np.ndarray) -> np.ndarray:
    """Returns RGB: the RGBA `above`, blended onto `below`."""
    alpha = above[..., 3:].astype(np.int32)
    blended: np.ndarray = ((255 - alpha) * below[..., :3] + alpha * above[..., :3] + 127) // 255
    return blended.astype(np.uint8)


def _listed(look: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, np.ndarray]]:
    def entry(key: str, place: int) -> Any:
        values = look.get(prefix + key if prefix else key[0].lower() + key[1:], ())
        return values[place] if place < len(values) else None

    for place, name in enumerate(look.get("customSpriteNames" if prefix else "spriteNames", ())):
        shape, palette = entry("SpriteShapes", place), entry("Palettes", place)
        mode = look.get("renderMode", "colored_square")
        if mode == "invisible":
            turns = [CLEAR] * 4
        elif mode == "colored_square":
            turns = [solid(entry("SpriteRGBColors", place))] * 4
        elif not isinstance(shape, str):
            turns = [drawn(text, palette) for text in shape]
        else:
            image, fixed = drawn(shape, palette), entry("NoRotates", place)
            turns = [image if fixed else np.rot90(image, -turn) for turn in range(4)]
        yield name, np.stack(turns)


def of_prefab(prefab: Mapping[str, Any]) -> dict[str, np.ndarray]:
    """Returns uint8[4, 8, 8, 4] by name: each sprite, after 0 to 3 turns to the right."""
    prefixes = {"Appearance": "", "AdditionalSprites": "custom"}
    return {
        name: turns
        for one in prefab["components"]
        if one["component"] in prefixes
        for name, turns in _listed(one["kwargs"], prefixes[one["component"]])
    }


def of_level(blueprint: Blueprint) -> dict[str, np.ndarray]:
    prefabs = (*blueprint.objects, *blueprint.prefabs.values())
    return {name: turns for prefab in prefabs for name, turns in of_prefab(prefab).items()}


def picture(atlas: np.ndarray, tiles: jax.Array, more: jax.Array | None = None) -> jax.Array:
    """Returns uint8[F, 8 R, 8 C, 3] from an atlas [T, 8, 8, 3] and tiles int32[F, R, C].

    Tiles from T on are those of `more`, which a frame has made for itself.
    """
    count, height, width = tiles.shape
    lines = stored(tiles)[:, :, None] * SIZE + jnp.arange(SIZE)[:, None]
    table = atlas.reshape(-1, SIZE * 3)
    if more is None:
        found = rows(jnp.asarray(table), lines)
    else:
        found = rows_of_both(table, more.reshape(-1, SIZE * 3), lines)
    return found.reshape(count, height * SIZE, width * SIZE, 3)
