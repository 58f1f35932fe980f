"""The one interface through which training and evaluation step a world, on either engine.

Shapes: P players, of whom F are focal; T frames.
"""

import dataclasses
import functools
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Protocol, TypeVar

import numpy as np

Array = Any  # NumPy's on Lua; JAX's, or a tracer of one, on JAX.
State = Any  # A world's own: a pytree on JAX. A Lua level holds its state itself.
Observations = Mapping[str, Array]  # Each with a first axis of F.
Facts = Mapping[str, Array]  # What happened in one frame.
Trace = dict[str, np.ndarray]  # An episode's facts, each with a first axis of T.
Restriction = Callable[[Array], Array]  # From all players' actions, int[P], to those taken.
Scenario = Any  # A `LevelEnvironment`, which is defined in the layer above this one.
_T = TypeVar("_T")

VIEWS = "SYMBOLIC", "RGB"  # The two forms in which a player sees its surroundings.
ADVICE = "ADVICE."  # Followed by a script's name: the observation of what that script would do.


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
        flags = np.asarray(self.terminated).tolist()
        return bool(flags) and (not isinstance(flags, list) or all(flags))


class Environment(Protocol):
    """A world on either engine, or a wrapper that adds institutions or a background to one.

    On JAX its functions are pure, and can be given to `jit` and `vmap`. On Lua the level holds the
    state, so only the latest one can be stepped.
    """

    @property
    def spec(self) -> "EnvSpec":
        """Its seats, actions, observations and facts."""

    @property
    def num_actions(self) -> int:
        """The same as `spec.num_actions`."""

    @property
    def episode_length(self) -> Array:
        """The most frames that an episode can have."""

    @property
    def scenario(self) -> Scenario | None:
        """The Melting Pot scenario that it steps, or None on JAX."""

    def reset(self, key: Array, /) -> State:
        """Returns the first state of the training episode that a JAX key chooses."""

    def start(self, seed: Array, episode: Array, /) -> State:
        """Returns the first state of a seed's numbered episode, which evaluation plays."""

    def observe(self, state: State, /) -> Observations:
        """Returns what the focal players see in a state, as arrays [F, ...] by name."""

    def global_state(self, state: State, /) -> Array:
        """Returns float32[K], a summary of the whole world for a central critic. K may be 0."""

    def step(self, state: State, actions: Array, /) -> tuple[State, Transition]:
        """Plays one frame.

        Args:
          state: the state before the frame.
          actions: int[F], an action for each focal player.

        Returns:
          The next state, and the frame's rewards and facts.
        """

    def step_restricted(
        self, state: State, actions: Array, restrict: Restriction, /
    ) -> tuple[State, Transition]:
        """Plays one frame as `step` does, after `restrict` has edited all players' actions.

        This is how a ban, or a person at the keyboard, reaches a seat that is not focal.
        """

    def collect(self, facts: Sequence[Facts], /) -> Trace:
        """Stacks the facts of consecutive frames into arrays [T, ...]."""

    def close(self) -> None:
        """Frees the Lua level, if there is one."""


class DryRun(Protocol):
    """Calls `function(env, key, actions)` for its result's shapes, and leaves `env` as it is."""

    def __call__(
        self, env: Environment, function: Callable[[Environment, Array, Array], _T], /
    ) -> _T: ...


@dataclasses.dataclass(frozen=True)
class EnvSpec:
    """What an environment takes and gives.

    Its observations and facts are found on first use, by a dry run of one frame. Only their
    `shape` and `dtype` mean anything.
    """

    num_players: int
    num_focal: int
    num_actions: int
    env: Environment = dataclasses.field(repr=False)
    dry_run: DryRun = dataclasses.field(repr=False)

    @functools.cached_property
    def observations(self) -> Observations:
        """The focal players' observations, [F, ...]."""
        return self.dry_run(self.env, lambda env, key, _: env.observe(env.reset(key)))

    @functools.cached_property
    def transition(self) -> Transition:
        """What a step gives beside the next state."""
        return self.dry_run(self.env, lambda env, key, noop: env.step(env.reset(key), noop)[1])

    @property
    def facts(self) -> Facts:
        """The facts of one frame, with every player's `reward` and `action`."""
        facts = {"reward": self.transition.reward, **self.transition.facts}
        return facts | {"action": np.zeros(facts["reward"].shape, np.int32)}


class Wrapper:
    """The base of an `Environment` around another. It passes on what the subclass leaves alone."""

    wrapped: Environment

    @property
    def spec(self) -> EnvSpec:
        return self.wrapped.spec

    @property
    def num_actions(self) -> int:
        return self.spec.num_actions

    @property
    def episode_length(self) -> Array:
        return self.wrapped.episode_length

    @property
    def scenario(self) -> Scenario | None:
        return self.wrapped.scenario

    def collect(self, facts: Sequence[Facts], /) -> Trace:
        return self.wrapped.collect(facts)

    def close(self) -> None:
        self.wrapped.close()


def stacked(facts: Sequence[Facts]) -> Trace:
    """The usual `Environment.collect`."""
    return {name: np.array([frame[name] for frame in facts]) for name in facts[0]}


def joined(pieces: Sequence[Trace]) -> Trace:
    """Joins consecutive pieces of a trace."""
    return {name: np.concatenate([piece[name] for piece in pieces]) for name in pieces[0]}


def unrestricted(actions: Array) -> Array:
    """Returns the actions as they are. It is the `Restriction` that forbids nothing."""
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


def innermost(env: Environment) -> Environment:
    """Returns the world without its institutions and its background."""
    return innermost(env.wrapped) if isinstance(env, Wrapper) else env
