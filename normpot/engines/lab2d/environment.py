"""A scenario on Melting Pot behind the `Environment` protocol."""

import contextlib
import copy
import numbers
from collections.abc import Callable, Mapping, Sequence
from typing import TypeVar

import numpy as np
from etils import epy

from normpot.core.environment import (
    Array,
    Environment,
    EnvSpec,
    Facts,
    Observations,
    Restriction,
    Trace,
    Transition,
)
from normpot.core.errors import InputError
from normpot.engines.lab2d.builder import LevelEnvironment, Stacked

with epy.lazy_imports():
    import jax

_T = TypeVar("_T")


def _episode_of(key: Array) -> int:
    if isinstance(key, numbers.Integral):
        return int(key)
    return int(jax.random.key_data(key)[-1]) >> 1  # dmlab2d's episodes have 31 bits.


def _played_in_a_copy(
    env: Environment, function: Callable[[Environment, Array, Array], _T], /
) -> _T:
    """Returns the function's result in a new level, so that an episode in progress goes on."""
    with contextlib.closing(copy.deepcopy(env)) as scratch:
        return function(scratch, 0, np.zeros(env.spec.num_focal, np.int32))


class LuaEnvironment:
    """Its seed is its scenario's. The state is the latest observations; the level holds the rest.

    Args:
      zeros: the shapes of observations that the scenario withholds, and that are shown as zeros.
      detailed: give all facts, and not only those that every metric needs.
      frame_by_frame: give them as a trace has them, and not in a form that only `collect` reads.
    """

    def __init__(
        self,
        scenario: LevelEnvironment,
        zeros: Mapping[str, tuple[int, ...]] | None = None,
        detailed: bool = False,
        frame_by_frame: bool = False,
    ) -> None:
        self.scenario, self._level = scenario, scenario.level
        has_raw_facts = type(scenario).collect is not LevelEnvironment.collect
        self._detailed, self._frame_by_frame = detailed, frame_by_frame and has_raw_facts
        self._level.redraws = True  # Or no number of episodes would give the mean over rooms.
        self.num_actions: int = scenario.num_actions
        self.episode_length: int = scenario.config.episode_timesteps
        seats = len(scenario.config.focal_players)
        self._zeros = {
            name: np.zeros((seats, *shape), np.float32) for name, shape in (zeros or {}).items()
        }

    @property
    def spec(self) -> EnvSpec:
        seats = self._level.num_players, len(self.scenario.config.focal_players)
        return EnvSpec(*seats, self.num_actions, self, _played_in_a_copy)

    def reset(self, key: Array) -> Stacked:
        """`key` may also be the number of an episode."""
        self._level.episode = _episode_of(key) - 1
        self.scenario.begin()
        seen = self.scenario.stacked()
        del seen["REWARD"]
        return seen

    def start(self, seed: int, episode: int) -> Stacked:
        assert seed == self._level.seed, "another seed may need another build"
        self.scenario.hold_out(episode)
        return self.reset(episode)

    def observe(self, state: Stacked) -> Observations:
        return state | self._zeros

    def global_state(self, state: Stacked) -> np.ndarray:
        return self.scenario.global_state()

    def step(self, state: Stacked, actions: Array) -> tuple[Stacked, Transition]:
        return self.step_restricted(state, actions, None)

    def step_restricted(
        self, state: Stacked, actions: Array, restrict: Restriction | None
    ) -> tuple[Stacked, Transition]:
        scenario = self.scenario
        if not self._level.running:
            raise InputError("no episode is in progress; call reset")
        acted = scenario.in_play()
        scenario.advance_focal(np.asarray(actions, np.intp), restrict)
        seen = scenario.stacked()
        reward, facts = seen.pop("REWARD"), scenario.facts(self._detailed)
        if self._frame_by_frame:
            facts = {name: one[0] for name, one in scenario.collect([facts]).items()}
        if self._level.running:
            terminated = np.array(scenario.finished()) if scenario.players_leave else False
            return seen, Transition(reward, terminated, False, facts, acted)
        finished = scenario.finished()
        cut_off = not (finished and all(finished))
        return seen, Transition(reward, np.array(finished, bool), cut_off, facts, acted)

    def collect(self, facts: Sequence[Facts]) -> Trace:
        return self.scenario.collect(facts)

    def close(self) -> None:
        self.scenario.close()
