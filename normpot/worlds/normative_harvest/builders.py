"""Builds Normative Harvest on Melting Pot, with or without its residents."""

from collections.abc import Collection
from typing import Any

from etils import epy

from normpot.core.environment import ADVICE
from normpot.core.errors import InputError, unknown
from normpot.engines.lab2d import builder, meltingpot_import, tables
from normpot.substrates.normative_harvest import prefabs
from normpot.substrates.normative_harvest.config import SCRIPTS, HarvestConfig

with epy.lazy_imports():
    from normpot.worlds.normative_harvest import lua_scenario

_SIGNAL = "PERMITTED_COLOR"
_FROM_JAX = ("SYMBOLIC", *(ADVICE + name for name in SCRIPTS))


def _chosen(
    config: HarvestConfig, wanted: Collection[str] | None, offered: tuple[str, ...]
) -> tuple[str, ...]:
    """Returns the observations to make: those `wanted`, or else those `offered` unasked."""
    if config.signal_observed:
        offered += (_SIGNAL,)
    if (names := tables.as_names(wanted)) is None:
        return offered
    for name in names:
        if name == _SIGNAL and name not in offered:
            switch = "observe_permitted_color"
            if not config.enable_treatment_condition:
                switch = "enable_treatment_condition"
            raise InputError(f"{_SIGNAL} exists only with {switch}=true")
        if name not in (known := dict.fromkeys((*offered, *_FROM_JAX, "WORLD.RGB"))):
            raise unknown("observation", name, known)
    return names


def substrate(config: HarvestConfig, seed: int, observations: Collection[str] | None) -> Any:
    names = _chosen(config, observations, ("RGB", "READY_TO_SHOOT", "WORLD.RGB"))
    if not set(names) & set(_FROM_JAX):
        return builder.substrate(prefabs.level(config, seed), names)
    meltingpot_import.require()

    return builder.as_substrate(lua_scenario.LuaScenario(config.without_residents(()), seed, names))


def scenario(
    config: HarvestConfig, seed: int, observations: Collection[str] | None
) -> builder.LevelEnvironment:
    names = _chosen(config, observations, ("RGB", "SYMBOLIC", "READY_TO_SHOOT"))
    meltingpot_import.require()

    return lua_scenario.LuaScenario(config, seed, names)
