"""The records of the stock substrates that have a twin. Their functions import what is slow."""

from __future__ import annotations

import functools
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from normpot.core.environment import Environment
from normpot.core.measures import Measures
from normpot.core.world import COMMON_SCRIPTS, Display, JaxRules, LuaRules, Players, Rules, World
from normpot.substrates.clean_up.config import CleanUpConfig
from normpot.substrates.coins.config import CoinsConfig
from normpot.substrates.commons_harvest.config import ClosedConfig, OpenConfig, PartnershipConfig
from normpot.substrates.stock.twin_config import TwinConfig, ZapperConfig
from normpot.worlds import stock
from normpot.worlds.dilemmas import measures
from normpot.worlds.stock import tuning

if TYPE_CHECKING:
    import acme
    import dm_env

    from normpot.core.policy import Policy
    from normpot.engines.lab2d.builder import LevelEnvironment
    from normpot.engines.parity.agreement import EngineComparison


def _scenario(
    config: TwinConfig, seed: int, observations: Collection[str] | None
) -> LevelEnvironment:
    from normpot.worlds.dilemmas.lua_scenario import build_scenario

    return build_scenario(config, seed, observations)


def _substrate(
    config: TwinConfig, seed: int, observations: Collection[str] | None
) -> dm_env.Environment:
    from normpot.worlds.dilemmas.lua_scenario import build_substrate

    return build_substrate(config, seed, observations)


def _environment(config: TwinConfig, view: str) -> Environment:
    from normpot.worlds.dilemmas.jax_scenario import JaxScenario

    return JaxScenario(config, view)


def _compare(
    config: type[TwinConfig], overrides: Mapping[str, Any], frames: int, seed: int
) -> list[EngineComparison]:
    from normpot.worlds.dilemmas.plays import compare

    return compare(config.of(overrides), frames, seed)


def _actor(config: TwinConfig, policy: str | Policy, seed: int, episode: int) -> acme.Actor:
    from normpot.agents.teams import Advised

    if isinstance(policy, str) and policy not in COMMON_SCRIPTS:
        return Advised(f"ADVICE.{policy}")
    return stock.actor(config, policy, seed, episode)


def rules(config: type[TwinConfig]) -> Rules:
    return Rules(
        config=config,
        lua=LuaRules(stock.definition, _scenario, _substrate, facts=stock.facts),
        jax=JaxRules(_environment, compare=functools.partial(_compare, config)),
    )


def _world(summary: str, config: type[TwinConfig], measured: Measures, cooperates: str) -> World:
    zaps = issubclass(config, ZapperConfig)
    scripts = {
        "greedy": f"Takes the nearest {'apple' if zaps else 'coin'}.",
        "cooperative": cooperates,
        "aggressive": "Chases the nearest player" + (", and zaps it." if zaps else "."),
    }
    if "cleaner" in config.SCRIPTS:
        scripts["cleaner"] = "Only cleans."
    return World(
        summary=summary,
        rules=rules(config),
        players=Players(
            scripts=COMMON_SCRIPTS | scripts,
            agents=tuning.WITH_A_TWIN,
            observations=("SYMBOLIC", "READY_TO_SHOOT") if zaps else ("SYMBOLIC",),
            input_scale=tuning.input_scale,
            actor=_actor,
        ),
        measures=measured,
        display=Display(stock.make_panel),
    )


_SPARES = "Takes only apples with three or more others near."
WORLDS = {
    world.config.SUBSTRATE: world  # type: ignore[attr-defined]
    for world in (
        _world("Apples that grow back only near others.", OpenConfig, measures.COMMONS, _SPARES),
        _world(
            "Apples in rooms whose doors one player can guard.",
            ClosedConfig,
            measures.COMMONS,
            _SPARES,
        ),
        _world(
            "Apples in rooms that it takes two to guard.",
            PartnershipConfig,
            measures.COMMONS,
            _SPARES,
        ),
        _world(
            "Apples that grow only while somebody cleans the river.",
            CleanUpConfig,
            measures.CLEAN_UP,
            "Cleans in shifts, two players in five at a time, and eats in between.",
        ),
        _world(
            "Two players, who harm each other by taking each other's coins.",
            CoinsConfig,
            measures.COINS,
            "Takes only its own coins.",
        ),
    )
}
