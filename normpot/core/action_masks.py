"""The observation that says which actions are open to each player, where some are not."""

from collections.abc import Sequence

import numpy as np

from normpot.core.environment import Array, Observations

# int8[F, A], with 1 for an open action. It is no input of a network. PettingZoo knows this name.
ACTION_MASK = "action_mask"


def of_open(is_open: Array) -> Array:
    """Turns bool[..., A] into a mask. A player with no open action is left with action 0."""
    is_first = np.arange(is_open.shape[-1]) == 0
    return (is_open | (is_first & ~is_open.any(axis=-1, keepdims=True))).astype(np.int8)


def only(seen: Observations) -> Observations:
    """Returns the mask by its name if it is among the observations, and else nothing."""
    return {name: seen[name] for name in [ACTION_MASK] if name in seen}


def without(seen: Observations) -> Observations:
    """Returns the observations other than the mask."""
    return {name: values for name, values in seen.items() if name != ACTION_MASK}


def renumbered(seen: Observations, numbers: Sequence[int] | np.ndarray | None) -> Observations:
    """Returns the observations for a policy whose actions the world knows by these `numbers`."""
    if ACTION_MASK not in seen or numbers is None:
        return seen
    return {**seen, ACTION_MASK: of_open(seen[ACTION_MASK][..., np.array(numbers)] > 0)}
