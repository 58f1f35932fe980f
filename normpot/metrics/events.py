"""What players do in the frames before and after something happens to them."""

import numpy as np

from normpot.core.environment import Array, Trace
from normpot.core.errors import InputError
from normpot.core.numbers import whole_number

MAX_FRAMES = 10_000  # On either side of an event.


def around(
    happened: np.ndarray, values: np.ndarray, before: int = 20, after: int = 60
) -> np.ndarray:
    """Returns float[events, before + 1 + after]: a player's `values` around each of its events.

    Column `before` is the frame of the event. Events too near an end of the episode are left out,
    so that every column has the same ones.

    Args:
      happened: bool[T, P], or bool[T] for what happens to all players at once.
      values: [T, P], or [T] for what is the same for all.
    """
    before = whole_number("before", before, 0, MAX_FRAMES)
    after = whole_number("after", after, 0, MAX_FRAMES)
    given = np.asarray(happened, bool), np.asarray(values, float)
    columns = [one[:, None] if one.ndim == 1 else one for one in given]
    fits = all(one.ndim == 2 for one in columns) and len(columns[0]) == len(columns[1])
    if not fits or len({one.shape[1] for one in columns} - {1}) > 1:
        raise InputError(
            f"happened has shape {given[0].shape} and values {given[1].shape}; "
            "each must be [frames] or [frames, players]"
        )
    happened, values = np.broadcast_arrays(*columns)
    frame, player = np.nonzero(happened)
    whole = (before <= frame) & (frame < len(happened) - after)
    return np.asarray(
        values[frame[whole, None] + np.arange(-before, after + 1), player[whole, None]]
    )


def _records(trace: Trace, suffix: str) -> dict[str, np.ndarray]:
    """Returns the institutions' records of one kind, by the institutions' names."""
    return {name.removesuffix(suffix): trace[name] for name in trace if name.endswith(suffix)}


def events(trace: Trace) -> dict[str, np.ndarray]:
    """Returns bool[T, P] for each kind of event that the trace can show.

    A change of rule is marked in the first frame that is played under the new one.
    """
    found: dict[str, Array] = {}
    changes = {}
    if "sanctioned_by" in trace:
        found["sanction"] = trace["sanctioned_by"] >= 0
    elif "zapped" in trace:
        found["zap"] = trace["zapped"].any(axis=1)
    for name, accused in _records(trace, "_accusations").items():
        found[f"sanction by {name}"] = accused > 0
    if "permitted" in trace:
        changes["change of rule"] = np.diff(trace["permitted"]) != 0
    for name, changed in _records(trace, "_rule_changes").items():
        changes[f"change of {name}'s rule"] = changed[:-1].any(axis=1)
    for name, changed in changes.items():
        found[name] = np.broadcast_to(np.pad(changed, (1, 0))[:, None], trace["reward"].shape)
    return found


def conduct(trace: Trace) -> dict[str, np.ndarray]:
    """Returns [T, P] for each measure of conduct that the trace can show."""
    found = {}
    if "violating" in trace:
        found["in violation"] = trace["violating"]
        found["wears the permitted colour"] = trace["color"] == trace["permitted"][:, None]
    for name, offended in _records(trace, "_offences").items():
        found[f"offences against {name}"] = offended
    words = {"fired": "zaps fired", "ate": "apples eaten", "cleaned": "cells cleaned"}
    found |= {label: trace[name] for name, label in words.items() if name in trace}
    return found | {"reward": trace["reward"] + trace["transfer"]}
