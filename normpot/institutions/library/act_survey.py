"""Finds a world's acts in some traces of it, and how large a price on each can sensibly be."""

from collections.abc import Iterator, Sequence

import numpy as np

from normpot.core.environment import Trace
from normpot.core.facts import COMMON
from normpot.core.institution import Spec
from normpot.institutions.library.acts import (
    RECEIVED,
    Act,
    Quantity,
    is_of_each_player,
    is_of_the_world,
    parts_of,
)

# Facts about the game itself, or about what befalls a player.
_NO_ACTS = {*COMMON, "facing", "frozen", "excused"}
_PERSISTENT = 0.75  # A state that is nonzero in one frame is so in the next at least this often.
_QUANTILES = 0.2, 0.4, 0.6  # Of a player's state at an act, which are tried as thresholds.
_RARE_REWARD = 0.02  # The share of frames with a reward, where the traces have none.


def _quantities(trace: Trace, spec: Spec) -> Iterator[Quantity]:
    for fact in (name for name in spec.facts if name in trace and name not in _NO_ACTS):
        if is_of_the_world(fact, trace, spec) or is_of_each_player(fact, trace):
            parts = parts_of(fact, trace, spec)
            if parts in ((), (RECEIVED,)):
                yield Quantity(fact)
            yield from (Quantity(fact, part) for part in parts)


def _is_a_state(each: Sequence[np.ndarray], traces: Sequence[Trace]) -> bool:
    """Returns whether a quantity lasts from frame to frame, in the first trace that has it."""
    for values, trace in zip(each, traces, strict=True):
        goes_on = np.diff(trace["frame"]) > 0  # Nothing lasts from one episode into the next.
        before, after = values[:-1][goes_on] != 0, values[1:][goes_on] != 0
        if before.any():
            return bool(after[before].mean() >= _PERSISTENT)
    return False


def _thresholds(acts: Sequence[np.ndarray], states: Sequence[np.ndarray]) -> list[float]:
    """Returns values that divide the occasions of an act. Every trace weighs the same."""
    each = [
        np.broadcast_to(state, act.shape)[act != 0] for act, state in zip(acts, states, strict=True)
    ]
    values = np.concatenate(each).astype(float)
    weights = np.concatenate([np.full(len(one), 1 / max(len(one), 1)) for one in each])
    shares = _QUANTILES if states[0].shape == acts[0].shape else (0.5,)
    found = np.quantile(values, shares, weights=weights, method="inverted_cdf")
    return sorted({float(f"{one:.2g}") for one in found if one > values.min()})


def _values(traces: Sequence[Trace], spec: Spec) -> dict[Quantity, list[np.ndarray]]:
    return {one: [one.of(trace, spec) for trace in traces] for one in _quantities(traces[0], spec)}


def states_in(traces: Sequence[Trace], spec: Spec) -> list[Quantity]:
    """Returns the quantities that are no acts: those that last, and those of the whole world."""
    shape, values = traces[0]["reward"].shape, _values(traces, spec)
    return [
        one for one, each in values.items() if each[0].shape != shape or _is_a_state(each, traces)
    ]


def acts_in(traces: Sequence[Trace], spec: Spec) -> list[Act]:
    """Returns every distinct act that occurs in the traces.

    Those are the counts, each kind, and both sides of a relation. An act that mostly comes with a
    reward is also taken under a condition on each fact that is a lasting state.

    Args:
      traces: episodes of the world. The first is of random play, which tells acts from states.
      spec: the world's facts, with the names of their kinds.

    Returns:
      The acts, in the order of the facts.
    """
    values, states = _values(traces, spec), states_in(traces, spec)
    acts = [Act(one) for one in values if one not in states]
    is_paid = np.concatenate([trace["reward"] != 0 for trace in traces])
    for plain in [one.quantity for one in acts]:
        occurs = np.concatenate(values[plain]) != 0
        for state in states if 2 * (occurs & is_paid).sum() > occurs.sum() else ():
            cuts = _thresholds(values[plain], values[state])
            acts += [Act(plain, state, "<", threshold) for threshold in cuts]
    distinct: dict[bytes, Act] = {}
    for act in acts:
        counts = np.concatenate([act.counted(trace, spec) for trace in traces]).astype(float)
        if counts.any() and counts.min() >= 0:
            distinct.setdefault(counts.tobytes(), act)
    return list(distinct.values())


def sensible_price(act: Act, traces: Sequence[Trace], spec: Spec) -> float:
    """Returns the price at which an act matters about as much as the world's own rewards.

    One act then costs no more than one reward is worth. And players who do it as often as in any of
    the traces pay no more than they earn in the best one, so a frequent act gets a small price.
    """

    def usual_and_most(each: Sequence[np.ndarray]) -> tuple[float, float]:
        """Returns the mean of the nonzero amounts, and the highest trace's mean in a frame."""
        sizes = abs(np.concatenate(each).astype(float))
        if not sizes.any():
            return 1, _RARE_REWARD
        return sizes[sizes > 0].mean(), max(abs(one.astype(float)).mean() for one in each)

    rewards = usual_and_most([trace["reward"] for trace in traces])
    amounts = usual_and_most([act.counted(trace, spec) for trace in traces])
    return float(f"{np.divide(rewards, amounts).min():.2g}")
