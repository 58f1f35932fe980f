"""Gathers one episode's facts, and turns them into its metrics and its trace."""

import math
import numbers
from typing import Any

import numpy as np

from normpot.core import environment, plugins
from normpot.core.activity import ACTIVITY
from normpot.core.config import WorldConfig
from normpot.core.environment import Array, Environment, Facts, Trace, Transition
from normpot.core.errors import InputError, brief
from normpot.core.governance import ACCOUNTS, NOT_FINITE
from normpot.core.measures import Played
from normpot.core.tallies import EpisodeResult, Tally
from normpot.core.world import TraceMetric, World
from normpot.evaluation import governed
from normpot.metrics import conduct
from normpot.metrics.group import GroupTotals

# Always read.
GROUP_FACTS = (
    *("reward", "present", "frozen", "excused", "transfer", "timed_out"),
    *(ACCOUNTS, ACTIVITY, NOT_FINITE),
)
MAX_TRACE_BYTES = 4 * 2**30
_PIECE = 250  # Frames that are stacked at once.


def kept_facts(world: World, whole_trace: bool) -> tuple[str, ...] | None:
    """Returns the facts that must be kept to an episode's end; None for all of them."""
    if whole_trace or world.trace_metrics:
        return None
    return world.measures.scorer.reads if world.measures.scorer else ()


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
    """Takes an episode frame by frame, or in pieces. It keeps only the facts that will be read.

    Args:
      env: what plays the frames; None if they come in pieces from a world in Lua.
      actor: whatever plays, for a world whose metrics read its players' minds.
      whole_trace: keep every fact, for `trace` and for each seat's conduct.
    """

    def __init__(
        self,
        world: World,
        config: WorldConfig,
        env: Environment | None,
        actor: object = None,
        whole_trace: bool = False,
    ) -> None:
        self._world, self._config, self._env, self._actor = world, config, env, actor
        self._scenario = env and env.scenario  # On Lua.
        self._kept, self._whole_trace = kept_facts(world, whole_trace), whole_trace
        self._waiting: list[tuple[Array, Array, Facts]] = []
        self._pieces: list[Trace] = []
        self._totals: GroupTotals | None = None
        self._stacked = self._bytes = 0
        self.shaped_returns: Array = 0.0  # Of the focal players, as they learn from them.
        self.terminated: Array = False  # As in the latest `Transition`.

    @property
    def frames(self) -> int:
        return self._stacked + len(self._waiting)

    def add(self, actions: Array, transition: Transition) -> None:
        """Takes the next frame: the focal players' actions, and what came of them."""
        self._waiting.append((actions, transition.reward, transition.facts))
        self.terminated = transition.terminated
        if len(self._waiting) == _PIECE:
            self._stack_waiting()

    def _stack_waiting(self) -> None:
        if self._waiting:
            assert self._env
            actions, rewards, facts = zip(*self._waiting, strict=True)
            self._waiting = []
            # Stacking the actions would slow the fastest worlds, so it is done only for a trace.
            taken = np.array(actions, np.int32) if self._kept is None else None
            self.add_piece(taken, np.array(rewards), self._env.collect(facts))

    def add_piece(self, actions: np.ndarray | None, rewards: np.ndarray, facts: Trace) -> None:
        """Takes the next frames at once, and fills in the common facts that the world left out."""
        piece = {"reward": rewards} | ({} if actions is None else {"action": actions}) | facts
        count, players = piece["reward"].shape
        piece["frame"] = self._stacked + np.arange(1, count + 1)
        piece.setdefault("present", np.ones((count, players), bool))
        piece.setdefault("transfer", np.zeros((count, players), np.float32))
        self._config.governance.check_finite(piece.pop(NOT_FINITE, 0))
        if not all(np.isfinite(values).all() for values in (rewards, piece["reward"])):
            raise plugins.fault(
                self._world_code(), f"{self._world.name} paid a reward of NaN or infinity"
            )
        self._totals = self._totals or GroupTotals(
            players,
            governed.records(self._world, self._config),
            self._config.governance.labelled,
            self._world.measures.seats_may_be_empty,
        )
        self._totals.add(piece)
        piece.pop(ACCOUNTS, None)
        piece.pop(ACTIVITY, None)
        self._stacked += count
        self.shaped_returns = self.shaped_returns + rewards.sum(axis=0, dtype=np.float64)
        if self._kept is None or self._kept:
            self._pieces.append({name: piece[name] for name in self._kept or piece})
            self._bytes += sum(values.nbytes for values in self._pieces[-1].values())
        if self._bytes > MAX_TRACE_BYTES:
            raise InputError(
                "an episode's trace is over the limit of 4 GB; lower episode_timesteps"
            )

    def _world_code(self) -> object:
        """Returns the function to blame for a reward that is not finite."""
        if self._env and not self._scenario:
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
        assert self._totals
        own = EpisodeResult("", {}, [{} for _ in config.focal_players])
        if scorer:
            own = scorer.measure(Played(config, trace, self._scenario, self._actor))
        if len(own.players) > len(config.focal_players):  # The scorer may not know of a background.
            own = own._replace(players=[own.players[seat] for seat in config.focal_players])
        by_the_rules = over and np.size(self.terminated) and np.all(self.terminated)
        horizon = config.episode_timesteps if by_the_rules else None
        shared = self._totals.tallies(horizon) | own.shared
        for metric in self._world.trace_metrics:
            try:
                # Copies, so that a metric which writes into its trace changes no other.
                shared[metric.name] = _tally_of(metric, {k: v.copy() for k, v in trace.items()})
            except Exception:
                if over:
                    raise
        others = set(range(len(self._totals.net_returns))) - set(config.focal_players)
        if not any("focal_return" in player for player in own.players):
            shared["focal_return"] = self._totals.mean_return(config.focal_players)
        if not any("background_return" in part for part in (shared, *own.players)):
            shared["background_return"] = self._totals.mean_return(others)
        seats = self._totals.by_seat()
        if self._whole_trace:
            means = conduct.by_seat(trace, self._world.facts(self._config))
            seats = [one | more for one, more in zip(seats, means, strict=True)]
        return own._replace(shared=shared, seats=seats)
