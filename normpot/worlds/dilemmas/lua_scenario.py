"""A stock substrate on Melting Pot, with its twin's symbolic view, facts and scripts."""

import functools
from collections.abc import Callable, Collection
from typing import Any

import dm_env
import jax
import numpy as np

from normpot.core import random_keys, runtime
from normpot.core.environment import ADVICE
from normpot.core.errors import InputError
from normpot.engines.grid import chance, views
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError
from normpot.engines.grid.twin import Twin
from normpot.engines.lab2d import builder
from normpot.residents import twins as scripts
from normpot.substrates.stock import lua_state, scenario, twins
from normpot.substrates.stock.twin_config import TwinConfig
from normpot.worlds.dilemmas.jax_scenario import background_actions

_BACKGROUND, _BOARD_FACTS, _TOTALS = "background", "census", "totals"


def _from_jax(config: TwinConfig) -> tuple[str, ...]:
    return "SYMBOLIC", *(ADVICE + name for name in config.SCRIPTS)


@jax.jit
def _stream(seed: jax.Array, episode: jax.Array) -> jax.Array:
    """The scripts draw as they do in that episode on JAX."""
    return chance.stream(random_keys.of(seed, episode))


@functools.lru_cache(maxsize=64)
def _program(
    twin: Twin, config: TwinConfig, wanted: tuple[str, ...]
) -> Callable[..., dict[str, Any]]:
    """Returns the compiled function from a packed frame to what is `wanted` of it."""
    focal = np.array(config.focal_players)

    def work_out(words: jax.Array) -> dict[str, Any]:
        reading = lua_state.read(twin, words)
        state, found = reading.state, {}
        for name in wanted:
            if name == "SYMBOLIC":
                found[name] = views.symbolic(twin, state, focal)
            elif name == _BACKGROUND:
                found[name] = background_actions(twin, config, state)
            elif name == _TOTALS:
                found[name] = twin.totals(state)
            elif name != _BOARD_FACTS:
                found[name] = scripts.play(name.removeprefix(ADVICE), twin, state)[focal]
        return (
            found | dict(twin.board_facts(state.board, reading.stood))
            if _BOARD_FACTS in wanted
            else found
        )

    return jax.jit(work_out)


class LuaScenario(scenario.StockScenario):
    """JAX is started only for the symbolic view, the scripts and the facts.

    Without those it also runs in a forked worker.
    """

    config: TwinConfig

    def __init__(self, config: TwinConfig, seed: int, observations: Collection[str]) -> None:
        probes = functools.partial(twins.probes, config.twin_class())
        own = [name for name in observations if name not in _from_jax(config)]
        super().__init__(config, seed, own, probes)
        self._from_jax = tuple(name for name in observations if name in _from_jax(config))
        self._has_background = len(self._seats) < self.level.num_players
        self._wanted = self._from_jax + (_BACKGROUND,) * self._has_background
        self._worked_out: dict[str, np.ndarray] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return {key: value for key, value in vars(self).items() if key not in ("twin", "_compiled")}

    @functools.cached_property
    def twin(self) -> Twin:
        try:
            return twins.twin_of(self.config)
        except NotOnJaxError as error:
            raise InputError(
                f"scripts, metrics and SYMBOLIC cannot read {error.what}; normpot.build can run it"
            ) from None

    @functools.cached_property
    def _is_beyond_the_twin(self) -> bool:
        return bool(self.config.why_not_on_jax())

    @functools.cached_property
    def _compiled(self) -> Callable[..., dict[str, Any]]:
        return _program(self.twin, self.config, self._wanted)

    def _want(self, name: str) -> None:
        if name not in self._wanted:
            self._wanted, self._worked_out = (*self._wanted, name), None
            self.__dict__.pop("_compiled", None)

    def begin(self) -> None:
        super().begin()
        self._frame, self._was_present = 0, self.players.present
        self._opening: np.ndarray | None = None
        self._packed: np.ndarray | None = None
        self._worked_out = None

    def packed(self) -> np.ndarray:
        """Returns the latest frame, for `lua_state.read`."""
        if self._opening is None:
            if runtime.jax_would_hang():
                raise InputError(
                    "SYMBOLIC and scripts need JAX, which hangs after a fork; use spawn"
                )
            blueprint, level = Blueprint(self.level.settings), self.level
            stream = np.asarray(_stream(np.uint32(level.seed), np.uint32(level.episode)))
            palette = [twins.palette_of(self.twin, blueprint)]
            self._opening = np.concatenate(
                [stream.view(np.int32), palette, self.twin.kinds(blueprint)]
            )
        if self._packed is None:
            frame = self._frame, self._opening, self._was_present, self.players
            self._packed = lua_state.pack(self.twin, self.level, *frame)
        return self._packed

    def _from_twin(self) -> dict[str, np.ndarray]:
        if self._worked_out is None:
            found = self._compiled(self.packed()) if self._wanted else {}
            self._worked_out = {name: np.array(value) for name, value in found.items()}
        return self._worked_out

    def global_state(self) -> np.ndarray:
        if self._is_beyond_the_twin:
            return super().global_state()
        self._want(_TOTALS)
        return self._from_twin()[_TOTALS]

    def intended_actions(self) -> np.ndarray:
        if self._has_background:
            return self._from_twin()[_BACKGROUND].astype(np.intp)
        return super().intended_actions()

    def advance(self, actions: np.ndarray) -> None:
        self._was_present = self.players.present
        super().advance(actions)
        self._frame, self._packed, self._worked_out = self._frame + 1, None, None

    def details(self, happened: list[tuple[str, dict[str, Any]]]) -> dict[str, Any]:
        """What players did is counted from Melting Pot's own events, and not by the twin."""
        if self.config.twin_class().board_facts is Twin.board_facts:
            return super().details(happened)
        self._want(_BOARD_FACTS)
        board_facts = {k: v for k, v in self._from_twin().items() if k not in self._wanted}
        return super().details(happened) | board_facts

    def stacked(self) -> builder.Stacked:
        return super().stacked() | {name: self._from_twin()[name] for name in self._from_jax}

    def observation_spec(self) -> list[dict[str, dm_env.specs.Array]]:
        kinds: dict[str, tuple[tuple[int, ...], type]] = dict.fromkeys(
            self._from_jax, ((), np.int32)
        )
        if "SYMBOLIC" in kinds:
            kinds["SYMBOLIC"] = (*self.twin.view.shape, len(self.twin.channels)), np.uint8
        own = {name: dm_env.specs.Array(*kinds[name], name) for name in self._from_jax}
        return [specs | own for specs in super().observation_spec()]

    def observation_bounds(self) -> builder.Bounds:
        bounds: builder.Bounds = dict.fromkeys(self._from_jax, (0, self.level.num_actions - 1))
        bounds["NUM_OTHERS_WHO_CLEANED_THIS_STEP"] = 0, self.level.num_players - 1
        ones = dict.fromkeys(("SYMBOLIC", "MISMATCHED_COIN_COLLECTED_BY_PARTNER"), (0, 1))
        return super().observation_bounds() | bounds | ones


def build_scenario(config: TwinConfig, seed: int, wanted: Collection[str] | None) -> LuaScenario:
    usual = config.recipe.config.individual_observation_names
    return LuaScenario(config, seed, scenario.chosen(config, wanted, usual, _from_jax(config)))


def build_substrate(config: TwinConfig, seed: int, wanted: Collection[str] | None) -> Any:
    config = config.without_residents(())
    names = scenario.chosen(config, wanted, config.recipe.offered(), _from_jax(config))
    if set(names).isdisjoint(_from_jax(config)):
        return scenario.substrate(config, seed, names)
    return builder.as_substrate(LuaScenario(config, seed, names))
