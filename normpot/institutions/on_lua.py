"""A scenario on Melting Pot under its institutions. It is a scenario like the one inside it."""

import dataclasses
from collections.abc import Collection, Sequence
from typing import Any

import dm_env
import jax
import numpy as np

from normpot.core import environment, random_keys, runtime
from normpot.core.config import WorldConfig
from normpot.core.environment import Facts, Trace
from normpot.core.errors import InputError
from normpot.core.governance import NOT_FINITE
from normpot.engines.lab2d import builder
from normpot.institutions.chain import ChainState, InstitutionChain


@jax.jit
def _reset(chain: InstitutionChain, seed: jax.Array, episode: jax.Array) -> Any:
    state = chain.reset(random_keys.of(seed, episode))
    return state, chain.observe(state)


@jax.jit
def _step(chain: InstitutionChain, state: ChainState, facts: Facts) -> Any:
    state, pay, added = chain.step(state, facts)
    return state, chain.observe(state), pay, added


def latest_facts(scenario: builder.LevelEnvironment, actions: np.ndarray) -> dict[str, np.ndarray]:
    """Returns the facts of the frame that `advance_all` has just played with these actions."""
    facts = {name: one[0] for name, one in scenario.collect([scenario.facts(True)]).items()}
    if "reward" not in facts:
        facts["reward"] = np.array([scenario.paid(seat) for seat in range(len(actions))])
    return facts | {"action": actions.astype(np.int32)}


class GovernedScenario(builder.LevelEnvironment):
    """`shown` are the institutions' observations that its time steps have. `stacked` has all."""

    def __init__(
        self,
        scenario: builder.LevelEnvironment,
        config: WorldConfig,
        chain: InstitutionChain,
        shown: Collection[str],
    ) -> None:
        super().__init__(scenario.level, config.focal_players)
        self.scenario, self.config, self.chain = scenario, config, chain
        self.players_leave, self._shown = scenario.players_leave, tuple(shown)
        self.state: Any = None
        self._on_device: InstitutionChain | None = None

    def __getattr__(self, name: str) -> Any:
        """Panels and metrics read what a world's own scenario keeps, such as its ledger."""
        if name.startswith("_") or "scenario" not in vars(self):
            raise AttributeError(name)
        return getattr(self.scenario, name)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"state": None, "_on_device": None}

    @property
    def num_actions(self) -> int:
        return self.chain.static.common.num_actions

    def hold_out(self, episode: int) -> None:
        self.scenario.hold_out(episode)

    def begin(self) -> None:
        if runtime.jax_would_hang():
            raise InputError("institutions need JAX, which hangs after a fork; use spawn")
        self.scenario.begin()
        if not self._on_device:
            static = self.chain.static
            static = dataclasses.replace(static, draws_by_place=self.level.shares_one_stream)
            self._on_device = jax.device_put(InstitutionChain(static, self.chain.numbers))
        seed, episode = np.uint32(self.level.seed), np.uint32(self.level.episode)
        self.state, seen = _reset(self._on_device, seed, episode)
        count = self.level.num_players
        self._seen, self._pay = jax.device_get(seen), np.zeros(count)
        self.added = dict.fromkeys(("transfer", "shaping"), np.zeros(count, np.float32))

    def intended_actions(self) -> np.ndarray:
        return self.scenario.intended_actions()

    def advance(self, actions: np.ndarray) -> None:
        everybody = np.array(self.intended_actions())
        everybody[self._seats] = actions
        self.advance_all(everybody)

    def advance_all(self, actions: np.ndarray, /) -> None:
        if self.state.forbid is not None:
            actions = actions * ~np.asarray(self.state.forbid)[np.arange(len(actions)), actions]
        self.scenario.advance_all(self.chain.for_the_world(actions))
        facts = latest_facts(self.scenario, actions)
        self.state, seen, pay, added = _step(self._on_device, self.state, facts)
        self._seen = {name: np.asarray(value) for name, value in seen.items()}
        self.added = {name: np.asarray(value) for name, value in added.items()}
        self._pay, self._facts = np.asarray(pay), facts | self.added
        self.config.governance.check_finite(self._facts.pop(NOT_FINITE))

    def step_everybody(self, actions: np.ndarray) -> dm_env.TimeStep:
        self.advance_all(actions)
        return self._timestep(first=False)

    def facts(self, detailed: bool) -> Facts:
        return self._facts

    def collect(self, facts: Sequence[Facts]) -> Trace:
        return environment.stacked(facts)

    def paid(self, seat: int) -> float:
        return self.scenario.paid(seat) + float(self._pay[seat])

    def earned(self, rewards: Sequence[np.ndarray]) -> Sequence[np.ndarray]:
        transfers = self.added["transfer"].tolist()
        return [np.array(self.scenario.paid(seat) + transfers[seat]) for seat in self._seats]

    def finished(self) -> list[bool]:
        return self.scenario.finished()

    def in_play(self) -> np.ndarray | bool:
        in_play = self.scenario.in_play()
        if self.state.forbid is None:
            return in_play
        timed_out = np.asarray(self.state.forbid)[self._seats, 1:].all(axis=1)
        return np.asarray(in_play & ~timed_out)

    def stacked(self) -> builder.Stacked:
        seen = self.scenario.stacked()
        return {**seen, **self._seen, "REWARD": seen["REWARD"] + self._pay[self._seats]}

    def _timestep(self, first: bool) -> dm_env.TimeStep:
        rewards = [np.array(self.paid(seat)) for seat in self._seats]
        return self.level.timestep(first, rewards, self.observation())

    def observation(self) -> list[builder.Observation]:
        return [
            own | {name: np.array(self._seen[name][place]) for name in self._shown}
            for place, own in enumerate(self.scenario.observation())
        ]

    def observation_spec(self) -> list[dict[str, dm_env.specs.Array]]:
        static = self.chain.static
        shapes = dict(static.blanks + static.observations)
        added = {name: dm_env.specs.Array(shapes[name], np.float32, name) for name in self._shown}
        return [own | added for own in self.scenario.observation_spec()]

    def observation_bounds(self) -> builder.Bounds:
        return self.scenario.observation_bounds()

    def action_spec(self) -> tuple[dm_env.specs.DiscreteArray, ...]:
        return (dm_env.specs.DiscreteArray(self.num_actions, np.int64, "action"),) * len(
            self._seats
        )

    def reward_parts(self) -> list[dict[str, float]]:
        return [
            own | {name: float(self.added[name][seat]) for name in ("transfer", "shaping")}
            for seat, own in zip(self._seats, self.scenario.reward_parts(), strict=True)
        ]

    def close(self) -> None:
        self.scenario.close()
