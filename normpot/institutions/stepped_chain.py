"""An `InstitutionChain` beside a Lua level: one compiled call a frame, with results in NumPy."""

import dataclasses
from typing import Any

import jax
import numpy as np

from normpot.core import runtime
from normpot.core.environment import Array, Facts, Observations
from normpot.core.errors import InputError
from normpot.core.governance import NOT_FINITE, Governance
from normpot.engines.lab2d.builder import Level
from normpot.institutions import pictures
from normpot.institutions.chain import ChainState, InstitutionChain


@jax.jit
def _start(chain: InstitutionChain, seed: jax.Array, episode: jax.Array) -> Any:
    state = chain.start(seed, episode)
    return state, chain.observe(state)


@jax.jit
def _step(chain: InstitutionChain, state: ChainState, facts: Facts) -> Any:
    state, pay, added = chain.step(state, facts)
    return state, chain.observe(state), pay, added


class SteppedChain:
    """Like the level, it can step only its latest state. Building it leaves JAX unstarted."""

    def __init__(self, chain: InstitutionChain, governance: Governance, level: Level) -> None:
        self.static, self._chain = chain.static, chain
        self._governance, self._level = governance, level
        self._on_device: InstitutionChain | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_on_device": None}

    def reset(self, key: Array) -> ChainState:
        """Its draws go by the episode that the level has just begun."""
        return self.start(self._level.seed, self._level.episode)

    def start(self, seed: int, episode: int) -> ChainState:
        if runtime.jax_would_hang():
            raise InputError("institutions need JAX, which hangs after a fork; use spawn")
        if not self._on_device:
            static = dataclasses.replace(self.static, draws_by_place=self._level.shares_one_stream)
            self._on_device = jax.device_put(dataclasses.replace(self._chain, static=static))
        return self._kept(*_start(self._on_device, np.uint32(seed), np.uint32(episode)))

    def _kept(self, state: ChainState, seen: Observations) -> ChainState:
        self._seen = {name: np.array(value) for name, value in seen.items()}
        return state if state.forbid is None else state._replace(forbid=np.asarray(state.forbid))

    def observe(self, state: ChainState) -> Observations:
        return self._seen

    def marked(self, views: Array, marks: Array) -> Array:
        count = self.static.common.num_players
        return np.array(pictures.marked(views, marks, count)) if marks.any() else views

    def step(self, state: ChainState, facts: Facts) -> tuple[ChainState, Array, dict[str, Array]]:
        state, seen, pay, added = _step(self._on_device, state, facts)
        added = {name: np.asarray(value) for name, value in added.items()}
        self._governance.check_finite(added.pop(NOT_FINITE))
        return self._kept(state, seen), np.asarray(pay), added
