"""The one interface through which training and evaluation step a world, on either engine.

Shapes: P players, of whom F are focal; T frames.
"""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol

import numpy as np

Array = Any  # NumPy's on Lua; JAX's, or a tracer of one, on JAX.
State = Any  # A world's own: a pytree on JAX. A Lua level holds its state itself.
Observations = Mapping[str, Array]  # Each with a first axis of F.
Facts = Mapping[str, Array]  # What happened in one frame.
Trace = dict[str, np.ndarray]  # An episode's facts, each with a first axis of T.
# From all players' actions, int[P], to those that are taken. A world that plays some seats itself
# takes one in `step_restricted(state, actions, restrict)`, so that a ban or a person reaches those.
Restriction = Callable[[Array], Array]


class Transition(NamedTuple):
    """What a step gives, beside the next state.

    An episode is over when every focal player has `terminated`, when it is `truncated`, or after
    `episode_length` frames. Only after termination is there nothing more to be earned.
    """

    reward: Array  # float[F] What the focal players learn from.
    terminated: Array = False  # bool[F], or one bool for all: the rules have ended their episode.
    truncated: Array = False  # bool: it was cut off.
    facts: Facts = {}  # Beyond the common ones, which are filled in where they are missing.
    acted: Array = True  # bool[F], or one for all: false for a player who was out of play.
    others_play_on: Array = False  # bool: the background is not done, so an evaluation goes on.

    @property
    def is_last(self) -> bool:
        """Says whether it ends the episode, apart from the clock. Not for use under `jit`."""
        if self.truncated:
            return True
        return (
            self.terminated is not False
            and np.size(self.terminated) > 0
            and bool(np.all(self.terminated))
        )


class Environment(Protocol):
    """On JAX the three steps are pure functions. On Lua only the latest state can be stepped."""

    @property
    def num_actions(self) -> int: ...

    @property
    def episode_length(self) -> Array: ...

    def reset(self, key: Array, /) -> State:
        """Returns the first state of the episode that a JAX key chooses."""

    def observe(self, state: State, /) -> Observations:
        """Returns what the focal players see."""

    def step(self, state: State, actions: Array, /) -> tuple[State, Transition]:
        """Plays a frame with the focal players' actions, int[F]."""

    def start(self, seed: Array, episode: Array, /) -> State:
        """Returns the first state of a seed's numbered episode, which evaluation plays."""

    def collect(self, facts: Sequence[Facts], /) -> Trace:
        """Stacks the facts of consecutive frames."""

    def close(self) -> None: ...


class Wrapper:
    """One of normpot's own, around the `Environment` that it has `wrapped`."""

    wrapped: Any


def stacked(facts: Sequence[Facts]) -> Trace:
    """The usual `Environment.collect`."""
    return {name: np.array([frame[name] for frame in facts]) for name in facts[0]}


def joined(pieces: Sequence[Trace]) -> Trace:
    """Joins consecutive pieces of a trace."""
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def unrestricted(actions: Array) -> Array:
    return actions


def _namespace(arrays: Sequence[Array]) -> Any:
    """Returns NumPy, unless one of them is JAX's."""
    traced = [one for one in arrays if not isinstance(one, np.ndarray | list | tuple)]
    return traced[0].__array_namespace__() if traced else np


def rows(values: Array, seats: Array) -> Array:
    """Picks players from an array with a row for each. One value for all stays as it is."""
    xp = _namespace([seats])
    if not np.ndim(values):
        return values
    return (values if xp is np else xp.asarray(values))[xp.asarray(seats, np.int32)]


def seated(actions: Sequence[Array], seats: Sequence[Array]) -> Array:
    """Joins groups' actions, each for its own `seats`, into int32[P] of NumPy or JAX."""
    xp = _namespace([*actions, *seats])
    joined, places = (
        xp.concatenate([xp.asarray(one, np.int32) for one in part]) for part in (actions, seats)
    )
    return joined[(places[:, None] == np.arange(len(places))).argmax(axis=0)]


def innermost(env: Any) -> Any:
    """Returns the world without its wrappers."""
    return innermost(env.wrapped) if isinstance(env, Wrapper) else env


def global_state(env: Any, state: State) -> Array:
    """Returns float32[K] for a central critic: what the world's optional `global_state` does."""
    if isinstance(env, Wrapper):
        return global_state(env.wrapped, state.world)
    return env.global_state(state) if hasattr(env, "global_state") else np.zeros(0, np.float32)
