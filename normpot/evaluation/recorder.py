"""Gathers one episode's facts, and turns them into its metrics and its trace."""

import functools
import math
import numbers
from typing import Any

import numpy as np

from normpot.core import environment, plugins
from normpot.core.config import WorldConfig
from normpot.core.environment import Array, Environment, Facts, Trace, Transition
from normpot.core.errors import InputError, brief
from normpot.core.governance import NOT_FINITE
from normpot.core.measures import Played
from normpot.core.tallies import EpisodeResult, Tally
from normpot.core.world import TraceMetric, World
from normpot.evaluation import governed
from normpot.evaluation.digests import SHAPED_RETURNS, Digest, Piece
from normpot.metrics import conduct
from normpot.metrics.group import GroupTotals

MAX_TRACE_BYTES = 4 * 2**30
_PIECE = 250  # Frames that are stacked at once.


def _tally_of(metric: TraceMetric, trace: Trace) -> Tally:
    value: Any = metric.function(trace)
    if value is None:
        return Tally(0, 0)
    if np.shape(value):
        found = f"an array of shape {np.shape(value)}"
        raise plugins.fault(metric.function, f"{metric.name} must be one number, not {found}")
    number = value.item() if hasattr(value, "item") else value
    if not (isinstance(number, numbers.Real) and math.isfinite(number)):
        raise plugins.fault(
            metric.function,
            f"{metric.name} is {brief(number)}; return a finite number, or None for no value",
        )
    return Tally(float(number))


class Recorder:
    """Takes an episode frame by frame, or in pieces. It keeps only what its metrics will read.

    Args:
      env: what plays the frames.
      actor: whatever plays, for a world whose metrics read its players' minds.
      whole_trace: keep every fact, for `trace` and for each seat's conduct.
    """

    def __init__(
        self,
        world: World,
        config: WorldConfig,
        env: Environment,
        actor: object = None,
        whole_trace: bool = False,
    ) -> None:
        self._world, self._config, self._env, self._actor = world, config, env, actor
        self._scenario = env.scenario  # On Lua.
        self._whole_trace = whole_trace
        self._waiting: list[tuple[Array, Array, Facts]] = []
        self._pieces: list[Trace] = []
        self._sums: dict[str, np.ndarray] = {}
        self._stacked = self._bytes = 0
        self.terminated: Array = False  # As in the latest `Transition`.

    @functools.cached_property
    def _digest(self) -> Digest:
        return Digest.of(self._world, [self._config], self._whole_trace)

    @property
    def frames(self) -> int:
        return self._stacked + len(self._waiting)

    @property
    def shaped_returns(self) -> np.ndarray:
        """The focal players' returns so far, as they learn from them."""
        self._stack_waiting()
        return self._sums[SHAPED_RETURNS]

    def add(self, actions: Array, transition: Transition) -> None:
        """Takes the next frame: the focal players' actions, and what came of them."""
        self._waiting.append((actions, transition.reward, transition.facts))
        self.terminated = transition.terminated
        if len(self._waiting) == _PIECE:
            self._stack_waiting()

    def _stack_waiting(self) -> None:
        if self._waiting:
            actions, rewards, facts = zip(*self._waiting, strict=True)
            self._waiting, frames = [], self._stacked + np.arange(1, len(rewards) + 1)
            # Stacking the actions would slow the fastest worlds, so it is done only for a trace.
            taken = np.array(actions, np.int32) if self._digest.kept is None else None
            trace = self._env.collect(facts)
            self.add_piece(self._digest.on_host(taken, np.array(rewards), trace, frames))

    def add_piece(self, piece: Piece) -> None:
        """Takes the next frames at once."""
        kept = dict(piece.kept)
        self._config.governance.check_finite(kept.pop(NOT_FINITE, 0))
        if not all(np.isfinite(piece.sums[name]).all() for name in ("reward", SHAPED_RETURNS)):
            raise plugins.fault(
                self._world_code(), f"{self._world.name} paid a reward of NaN or infinity"
            )
        self._sums = {name: self._sums.get(name, 0.0) + one for name, one in piece.sums.items()}
        self._stacked = int(self._sums["all frames"])
        self._pieces += [kept] if kept else []
        self._bytes += sum(values.nbytes for values in kept.values())
        if self._bytes > MAX_TRACE_BYTES:
            raise InputError(
                "an episode's trace is over the limit of 4 GB; lower episode_timesteps"
            )

    def _world_code(self) -> object:
        """Returns the function to blame for a reward that is not finite."""
        if not self._scenario:
            return environment.innermost(self._env).physics.step  # type: ignore[attr-defined]
        return self._world.lua.definition

    def trace(self) -> Trace:
        """Returns the facts that were kept, each with a first axis of frames."""
        self._stack_waiting()
        self._pieces = [environment.joined(self._pieces)] if len(self._pieces) > 1 else self._pieces
        return dict(self._pieces[0]) if self._pieces else {}

    def result(self, over: bool = True, config: WorldConfig | None = None) -> EpisodeResult:
        """Returns the metrics of the frames so far.

        Until the episode is `over`, a user's metric that fails has no value: it may need frames
        that are yet to come. `config` stands in for the parameters that the world was built with.
        """
        trace, scorer, config = self.trace(), self._world.measures.scorer, config or self._config
        totals = GroupTotals(
            self._sums,
            governed.records(self._world, self._config),
            self._config.governance.labelled,
            self._world.measures.seats_may_be_empty,
        )
        own = EpisodeResult("", {}, [{} for _ in config.focal_players])
        if scorer:
            own = scorer.measure(Played(config, trace, self._scenario, self._actor, self._sums))
        if len(own.players) > len(config.focal_players):  # The scorer may not know of a background.
            own = own._replace(players=[own.players[seat] for seat in config.focal_players])
        by_the_rules = over and np.size(self.terminated) and np.all(self.terminated)
        horizon = config.episode_timesteps if by_the_rules else None
        shared = totals.tallies(horizon) | own.shared
        for metric in self._world.trace_metrics:
            try:
                # Copies, so that a metric which writes into its trace changes no other.
                shared[metric.name] = _tally_of(metric, {k: v.copy() for k, v in trace.items()})
            except Exception:
                if over:
                    raise
        others = set(range(len(totals.net_returns))) - set(config.focal_players)
        if not any("focal_return" in player for player in own.players):
            shared["focal_return"] = totals.mean_return(config.focal_players)
        if not any("background_return" in part for part in (shared, *own.players)):
            shared["background_return"] = totals.mean_return(others)
        seats = totals.by_seat()
        if self._whole_trace:
            means = conduct.by_seat(trace, self._world.facts(self._config))
            seats = [one | more for one, more in zip(seats, means, strict=True)]
        return own._replace(shared=shared, seats=seats)
