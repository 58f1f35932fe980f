"""Finds Melting Pot's substrates by name, and makes a world of a user's config."""

import dataclasses
from typing import NoReturn

from normpot.core.errors import InputError
from normpot.core.registry import Family
from normpot.core.world import JaxRules, World
from normpot.engines.lab2d import meltingpot_import
from normpot.engines.lab2d.own_configs import OwnSubstrate, is_config
from normpot.evaluation.wrappers import with_wrappers
from normpot.substrates.stock.config import StockConfig, class_for
from normpot.substrates.stock.twin_config import TwinConfig
from normpot.worlds import dilemmas
from normpot.worlds import stock as stock_worlds

_TWINS = {"commons_harvest": "commons_harvest__open", "clean_up": "clean_up", "coins": "coins"}


def _names() -> list[str]:
    from normpot.engines.lab2d import stock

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
    level = plain.config().recipe.drawn(0)[0]["levelName"]
    if level not in _TWINS:
        return plain
    twinned = dilemmas.WORLDS[_TWINS[level]]
    assert issubclass(twinned.config, TwinConfig)
    config = class_for(name, twinned.config)
    assert issubclass(config, TwinConfig)
    if not (reason := config().why_not_on_jax()):
        return dataclasses.replace(twinned, rules=dilemmas.rules(config))
    plain.config.NOT_ON_JAX = reason
    return dataclasses.replace(plain, rules=dataclasses.replace(plain.rules, jax=JaxRules(_refuse)))


FAMILY = Family(_names, _identify, lambda name: with_wrappers(_world(name), name))
