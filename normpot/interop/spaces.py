"""dm_env's specs as Gymnasium's spaces."""

from collections.abc import Mapping

import dm_env
import numpy as np
from gymnasium import spaces
from numpy.typing import ArrayLike

from normpot.core.action_masks import ACTION_MASK
from normpot.engines.lab2d.builder import Bounds, Observation


def box(spec: dm_env.specs.Array, bounds: tuple[ArrayLike, ArrayLike] | None = None) -> spaces.Box:
    """Without `bounds`, it holds all that its type can."""
    if bounds is None and np.issubdtype(spec.dtype, np.integer):
        bounds = np.iinfo(spec.dtype).min, np.iinfo(spec.dtype).max
    bounds = bounds or (-np.inf, np.inf)
    low, high = (np.full(spec.shape, bound, spec.dtype) for bound in bounds)
    # Wrappers that normalise divide by the width.
    return spaces.Box(low, np.where(high > low, high, low + 1), dtype=spec.dtype.type)


def of_observation(
    specs: Mapping[str, dm_env.specs.Array], bounds: Bounds, at_least_1d: bool
) -> spaces.Dict:
    """With `at_least_1d`, an observation of shape () gets the shape (1,)."""
    if at_least_1d:
        specs = {name: spec.replace(shape=spec.shape or (1,)) for name, spec in specs.items()}
    bounds = {**bounds, ACTION_MASK: (0, 1)}
    return spaces.Dict({name: box(spec, bounds.get(name)) for name, spec in specs.items()})


def fitted(observation: Observation, space: spaces.Dict) -> Observation:
    """Returns a copy with the shapes of `space`."""
    return {name: np.array(value).reshape(space[name].shape) for name, value in observation.items()}


def idle_settings(specs: Mapping[str, dm_env.specs.Array], at_least_1d: bool) -> list[str]:
    if at_least_1d and all(spec.shape for spec in specs.values()):
        return ["at_least_1d does nothing, since none of these observations has the shape ()."]
    return []
