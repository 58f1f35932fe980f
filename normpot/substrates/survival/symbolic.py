"""A player's senses as one vector from −1 to 1, for a network that knows nothing of Survival."""

import math

import numpy as np

from normpot.substrates.survival.vocabulary import COLUMNS, FOODS, STEPS, SYMBOLS, Noise, Tile

NAME = "SYMBOLIC"
SOURCES = ("VISION", "SOUNDS", "INNER", "POSE")
_TILES = np.array([tile for tile in Tile if tile != Tile.GROUND])
_CELLS = math.prod(COLUMNS["VISION"])
SIZE = _CELLS * len(_TILES) + 3 + 2 * len(FOODS) + len(STEPS) + 3 * len(Noise) + len(SYMBOLS)


def encode(
    vision: np.ndarray, sounds: np.ndarray, inner: np.ndarray, pose: np.ndarray
) -> np.ndarray:
    """Takes the `SOURCES`, each as [P, size], and returns float32[P, SIZE]. The dead get zeros.

    It has each cell's tile; health, hunger and pain; the food in hand, and the known poison; the
    direction faced; for each kind of this tick's sounds, how near it is and where; and the symbols.
    """
    count = len(vision)
    kind, distance, direction, _, symbol, age = sounds.reshape(count, *COLUMNS["SOUNDS"]).T
    nearness = (age == 0) / np.maximum(distance, 1)  # [sounds, P]
    angle = np.radians(direction)
    where = np.stack([nearness, nearness * np.sin(angle), nearness * np.cos(angle)], axis=-1)
    heard = (kind[..., None] == np.array(list(Noise)))[..., None] * where[:, :, None]
    said = (symbol * (age == 0))[..., None] == 1 + np.arange(len(SYMBOLS))
    parts = [
        vision[..., None] == _TILES,
        inner[:, :3] / (100, 100, 1),
        inner[:, 3:, None] == np.array(FOODS),
        (pose[:, 2:] == np.arange(len(STEPS))) & (inner[:, :1] > 0),
        heard.sum(axis=0).clip(-1, 1),
        said.any(axis=0),
    ]
    return np.hstack([part.reshape(count, -1) for part in parts], dtype=np.float32)
