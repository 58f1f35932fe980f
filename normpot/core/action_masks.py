"""The observation that says which actions are open to each player, where some are not."""

from collections.abc import Sequence

import numpy as np

from normpot.core.environment import Array, Observations

# int8[F, A], with 1 for an open action. It is no input of a network. PettingZoo knows this name.
ACTION_MASK = "action_mask"
MASKED = -1  # In place of a world's number for an action that a policy must never take there.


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


def renumbered(
    seen: Observations, numbers: Sequence[int] | np.ndarray | None, players: tuple[int, ...] = ()
) -> Observations:
    """Returns the observations for a policy whose actions the world knows by these `numbers`.

    Args:
      seen: the observations, with or without a mask.
      numbers: one for each of the policy's actions, or `MASKED`. None leaves them as they are.
      players: the leading axes of each observation, for a mask that the world does not have.

    Returns:
      The observations, with a mask if they had one or if any action is `MASKED`.
    """
    if numbers is None or not (ACTION_MASK in seen or MASKED in numbers):
        return seen
    own = np.array(numbers)
    is_open = np.broadcast_to(own != MASKED, (*players, len(own)))
    if ACTION_MASK in seen:
        is_open = (seen[ACTION_MASK][..., own] > 0) & is_open
    return {**seen, ACTION_MASK: of_open(is_open)}
