"""Checks any twin against frames that Melting Pot has played.

The twin is put into Lua's state before a frame, and given the same actions and the same chance
events. All that follows must be equal. What it would have drawn there is compared in frequency.
"""

import collections
import itertools
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import jax
import numpy as np

from normpot.core import environment
from normpot.core.environment import Array, Facts, Trace
from normpot.engines.parity.agreement import EngineComparison, Frequencies, Outcomes

CHUNK = 100  # Frames that are checked at once.
REPEATS = 4  # JAX's tries at each frame's draws.


class Checked(NamedTuple):
    """What a `Probe` finds in one frame."""

    differs: Mapping[str, Array]  # A bool for each quantity.
    counts: Mapping[str, Array]  # What the frame exercised.
    in_lua: Facts  # What chance did.
    in_jax: Facts  # The same, with a first axis of `REPEATS` tries.
    circumstances: Facts = {}  # For `outcomes` and `differences`.


class Probe:
    """What a twin gives the harness."""

    @property
    def rates(self) -> tuple[str, ...]:
        """The draws whose totals are shown."""
        raise NotImplementedError

    def check_frame(self, frame: Facts) -> Checked:
        """Takes one recorded frame. It is compiled."""
        raise NotImplementedError

    def outcomes(self, drawn: Trace, circumstances: Trace) -> Outcomes:
        """Lists the draws in a chunk of frames, as one engine made them."""
        raise NotImplementedError

    def differences(self, chunk: Trace, circumstances: Trace) -> Mapping[str, int]:
        """Counts the frames that differ by checks which cannot be compiled."""
        return {}


def chunks(frames: Iterable[Facts], count: int) -> Iterator[Trace]:
    """Stacks the first `count` frames."""
    every = itertools.islice(frames, count)
    while chunk := list(itertools.islice(every, CHUNK)):
        yield environment.stacked(chunk)


class Harness:
    """It compiles its probe once, for all plays."""

    def __init__(self, probe: Probe) -> None:
        self._probe, self._check = probe, jax.jit(jax.vmap(probe.check_frame))

    def _checked(self, chunk: Trace, count: int) -> Checked:
        """A short chunk is filled up, so that all compile as one."""
        if count < CHUNK:
            chunk = {name: values[np.arange(CHUNK) % count] for name, values in chunk.items()}
        found: Checked = jax.tree.map(lambda leaf: np.asarray(leaf)[:count], self._check(chunk))
        return found

    def compare(self, play: str, recorded: Iterable[Trace]) -> EngineComparison:
        """Takes the `chunks` of one kind of play."""
        differences, counts = collections.Counter[str](), collections.Counter[str]()
        probe, frequencies, frames = self._probe, Frequencies(REPEATS), 0
        for chunk in recorded:
            frames += (count := len(chunk["action"]))
            found = self._checked(chunk, count)
            differences.update({name: int(own.sum()) for name, own in found.differs.items()})
            counts.update({name: int(own.sum()) for name, own in found.counts.items()})
            at = dict(found.circumstances)
            differences.update(probe.differences(chunk, at))
            tries = [
                {name: own[:, k] for name, own in found.in_jax.items()} for k in range(REPEATS)
            ]
            frequencies.add(*(probe.outcomes(dict(one), at) for one in (found.in_lua, *tries)))
        rates = {name: frequencies.totals(name) for name in probe.rates}
        return EngineComparison(
            play, frames, dict(+differences), rates, dict(counts), frequencies.p_values()
        )


def compare_samples(lua: Outcomes, jax: Outcomes, repeats: float) -> dict[str, float]:
    """Returns each draw's p-value, from starts or episodes that each engine drew for itself."""
    frequencies = Frequencies(repeats)
    frequencies.add(lua, jax)
    return frequencies.p_values()


def events(*columns: np.ndarray) -> list[tuple[int, ...]]:
    """Returns an outcome for each row of these columns."""
    return list(zip(*(column.tolist() for column in columns), strict=True))
