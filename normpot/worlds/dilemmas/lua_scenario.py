"""A stock substrate on Melting Pot, with its twin's symbolic view, facts and scripts."""

import dataclasses
import functools
from collections.abc import Collection
from typing import Any

import dm_env
import jax
import numpy as np

from normpot.core import random_keys, runtime
from normpot.core.environment import ADVICE, Facts
from normpot.core.errors import InputError
from normpot.engines.grid import chance, views
from normpot.engines.grid.blueprint import Blueprint, NotOnJaxError
from normpot.engines.grid.twin import Twin
from normpot.engines.lab2d import builder
from normpot.engines.pure import per_frame
from normpot.engines.pure.packing import Packed
from normpot.residents import twins as scripts
from normpot.substrates.stock import lua_state, scenario, twins
from normpot.substrates.stock.twin_config import TwinConfig
from normpot.worlds.dilemmas.jax_scenario import JaxScenario, background_actions

_BACKGROUND, _BOARD_FACTS, _TOTALS = "background", "census", "totals"


def _from_jax(config: TwinConfig) -> tuple[str, ...]:
    return "SYMBOLIC", *(ADVICE + name for name in config.SCRIPTS)


@jax.jit
def _stream(seed: jax.Array, episode: jax.Array) -> jax.Array:
    """The scripts draw as they do in that episode on JAX."""
    return chance.stream(random_keys.of(seed, episode))


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class _Reader:
    """Derives what is `wanted` from a packed frame, with the twin's own views and scripts."""

    scenario: JaxScenario
    wanted: tuple[str, ...] = dataclasses.field(metadata={"static": True})

    def __call__(self, words: jax.Array) -> builder.Derived:
        twin, config = self.scenario.twin, self.scenario.config
        state, stood = lua_state.read(twin, words, twin.SHOWN)
        focal, seen, own = np.array(config.focal_players), {}, {}
        for name in self.wanted:
            if name == "SYMBOLIC":
                seen[name] = views.symbolic(twin, state, focal)
            elif name.startswith(ADVICE):
                seen[name] = scripts.play(name.removeprefix(ADVICE), twin, state)[focal]
            elif name == _BACKGROUND:
                own[name] = background_actions(twin, config, state)
            elif name == _TOTALS:
                own[name] = twin.totals(state)
        facts = twin.board_facts(state.board, stood) if _BOARD_FACTS in self.wanted else {}
        return builder.Derived(seen, facts, own)


def _read(reader: Packed, words: jax.Array) -> tuple[None, Packed]:
    return None, Packed.of(reader.unpacked()(words))


class LuaScenario(scenario.StockScenario):
    """JAX is started only for the symbolic view, the scripts and the facts.

    Without those it also runs in a forked worker.
    """

    config: TwinConfig

    def __init__(self, config: TwinConfig, seed: int, observations: Collection[str]) -> None:
        runtime.dispatch_inline()
        probes = functools.partial(twins.probes, config.twin_class())
        own = [name for name in observations if name not in _from_jax(config)]
        super().__init__(config, seed, own, probes)
        self._from_jax = tuple(name for name in observations if name in _from_jax(config))
        self._has_background = len(self._seats) < self.level.num_players
        self._wanted = self._from_jax + (_BACKGROUND,) * self._has_background
        self._derived: builder.Derived | None = None
        self._is_handed_over = False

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

    def _twin_reader(self) -> _Reader:
        assert self.twin
        return _Reader(JaxScenario.of(self.config.ungoverned), self._wanted)

    @functools.cached_property
    def _compiled(self) -> per_frame.Program:
        """Takes what `packed` returns, and reads it."""
        reader = jax.device_put(Packed.on_host(self._twin_reader()))
        return functools.partial(per_frame.compiled(_read, reader, self.packed()), reader)

    def _want(self, name: str) -> None:
        if name not in self._wanted:
            self._wanted, self._derived = (*self._wanted, name), None
            self.__dict__.pop("_compiled", None)

    @property
    def _has_board_facts(self) -> bool:
        return self.config.twin_class().board_facts is not Twin.board_facts

    def hand_over_reading(self) -> _Reader | None:
        if self._has_board_facts:
            self._want(_BOARD_FACTS)
        self._is_handed_over = bool(self._wanted)
        return self._twin_reader() if self._wanted else None

    def take_reading(self, own: Facts) -> None:
        self._derived = builder.Derived({}, {}, own)

    def begin(self) -> None:
        super().begin()
        self._frame, self._was_present = 0, self.players.present
        self._opening: np.ndarray | None = None
        self._derived = None

    def packed(self, whole: bool = False) -> np.ndarray:
        """Returns the latest frame for `lua_state.read`: as far as it shows, or else `whole`."""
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
        frame = self._frame, self._opening, self._was_present, self.players
        return lua_state.pack(self.twin, self.level, *frame, None if whole else self.twin.SHOWN)

    def _from_twin(self) -> builder.Derived:
        if self._derived is None:
            words = self.packed()
            self._derived = self._compiled(words)[1].to_host()
        assert self._derived
        return self._derived

    def global_state(self) -> np.ndarray:
        if self._is_beyond_the_twin:
            return super().global_state()
        self._want(_TOTALS)
        if self._derived and _TOTALS not in self._derived.own:  # A caller's reader lacks them.
            self._derived = None
        return np.asarray(self._from_twin().own[_TOTALS])

    def intended_actions(self) -> np.ndarray:
        if self._has_background:
            return np.array(self._from_twin().own[_BACKGROUND], np.intp)
        return super().intended_actions()

    def advance(self, actions: np.ndarray) -> None:
        self._was_present = self.players.present
        super().advance(actions)
        self._frame, self._derived = self._frame + 1, None

    def details(self, happened: list[tuple[str, dict[str, Any]]]) -> dict[str, Any]:
        """What players did is counted from Melting Pot's own events, and not by the twin."""
        if self._is_handed_over or not self._has_board_facts:
            return super().details(happened)
        self._want(_BOARD_FACTS)
        return super().details(happened) | dict(self._from_twin().facts)

    def stacked(self) -> builder.Stacked:
        if self._is_handed_over or not self._from_jax:
            return super().stacked()
        return super().stacked() | dict(self._from_twin().observations)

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
