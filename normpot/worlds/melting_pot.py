"""Finds Melting Pot's substrates by name, and makes a world of a user's config."""

import dataclasses
from typing import NoReturn

from etils import epy

from normpot.core.errors import InputError
from normpot.core.registry import Family
from normpot.core.world import JaxRules, World
from normpot.engines.lab2d import meltingpot_import
from normpot.engines.lab2d.own_configs import OwnSubstrate, is_config
from normpot.substrates.stock.config import StockConfig, class_for
from normpot.substrates.stock.twin_config import TwinConfig
from normpot.worlds import dilemmas
from normpot.worlds import stock as stock_worlds
from normpot.worlds.dilemmas import levels
from normpot.worlds.stock import measures

with epy.lazy_imports():
    from normpot.engines.lab2d import stock
    from normpot.substrates.stock import facts


def _names() -> list[str]:
    return stock.names() if meltingpot_import.is_installed() else []


def _identify(given: object) -> str | None:
    if isinstance(given, str):
        return given if isinstance(given, OwnSubstrate) or given in _names() else None
    return OwnSubstrate.of(given) if is_config(given) else None


def _refuse(config: StockConfig, view: str) -> NoReturn:
    raise InputError(config.NOT_ON_JAX)


def _world(name: str) -> World:
    """An edited config keeps its twin for as long as the twin can play it."""
    plain = stock_worlds.world(name)
    assert issubclass(plain.config, StockConfig)
    level = facts.level_of(plain.config())
    if level not in levels.LEVELS:
        return plain
    config = class_for(name, levels.config_for(level, plain.config()))
    assert issubclass(config, TwinConfig) and plain.players.observations
    if not (reason := isinstance(name, OwnSubstrate) and config().why_not_on_jax()):
        measured = measures.of(config(), levels.LEVELS[level].reward_parameters)
        view = config().field_of_view._replace(torus=None)
        return dilemmas.world(level, config, measured, plain.players.observations[1:], view)
    plain.config.NOT_ON_JAX = reason
    return dataclasses.replace(plain, rules=dataclasses.replace(plain.rules, jax=JaxRules(_refuse)))


FAMILY = Family(_names, _identify, _world)
