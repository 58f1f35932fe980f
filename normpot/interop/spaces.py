"""dm_env's specs as Gymnasium's spaces."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium import spaces

from normpot.errors import unknown

METADATA: dict[str, Any] = {"render_modes": ["rgb_array"], "render_fps": 20}
_SHARES = ("SYMBOLIC", "READY_TO_SHOOT", "PERMITTED_COLOR")


def _box(name: str, spec: Any) -> spaces.Box:
    pixels = spec.dtype == np.uint8
    low, high = (0, 1) if name in _SHARES else (0, 255) if pixels else (-np.inf, np.inf)
    return spaces.Box(low, high, spec.shape, spec.dtype.type)


def of_observation(specs: Mapping[str, Any]) -> spaces.Dict:
    return spaces.Dict({name: _box(name, spec) for name, spec in specs.items()})


def checked_render_mode(mode: str | None) -> str | None:
    if mode not in (None, *METADATA["render_modes"]):
        raise unknown("render_mode", mode, METADATA["render_modes"])
    return mode
