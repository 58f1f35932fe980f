"""The records of the stock substrates that have a twin. Their functions import what is slow."""

from __future__ import annotations

import dataclasses
import functools
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from normpot.core.environment import Environment
from normpot.core.institution import View
from normpot.core.measures import Measures
from normpot.core.world import COMMON_SCRIPTS, Display, JaxRules, LuaRules, Players, Rules, World
from normpot.substrates.clean_up.config import CleanUpConfig
from normpot.substrates.coins.config import CoinsConfig
from normpot.substrates.commons_harvest.config import ClosedConfig, OpenConfig, PartnershipConfig
from normpot.substrates.stock.twin_config import TwinConfig, ZapperConfig
from normpot.worlds import stock
from normpot.worlds.dilemmas.levels import LEVELS
from normpot.worlds.stock import tuning
from normpot.worlds.stock.measures import of_level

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


def world(
    level: str,
    config: type[TwinConfig],
    measures: Measures,
    observations: tuple[str, ...],
    view: View = tuning.USUAL_VIEW,
) -> World:
    """`observations` are those that a learner gets beside its view."""
    own = {name: line for name, line in LEVELS[level].scripts.items() if name in config.SCRIPTS}
    return World(
        summary=LEVELS[level].summary,
        rules=Rules(
            config=config,
            lua=LuaRules(stock.definition, _scenario, _substrate, facts=stock.facts),
            jax=JaxRules(_environment, compare=functools.partial(_compare, config)),
        ),
        players=Players(
            scripts=COMMON_SCRIPTS | own,
            agents={
                name: agent._replace(defaults={**agent.defaults, **LEVELS[level].learner})
                for name, agent in tuning.WITH_A_TWIN.items()
            },
            observations=("SYMBOLIC", *observations),
            input_scale=tuning.input_scale(view),
            actor=_actor,
        ),
        measures=measures,
        display=Display(stock.make_panel),
    )


def _listed(level: str, config: type[TwinConfig], summary: str = "") -> World:
    measures = of_level(level, LEVELS[level].reward_parameters)
    made = world(level, config, measures, ("READY_TO_SHOOT",) * issubclass(config, ZapperConfig))
    return dataclasses.replace(made, summary=summary or made.summary)


# These are registered without Melting Pot. `worlds/melting_pot.py` makes the rest on demand.
WORLDS = {
    one.config.SUBSTRATE: one  # type: ignore[attr-defined]
    for one in (
        _listed("commons_harvest", OpenConfig),
        _listed(
            "commons_harvest", ClosedConfig, "Apples in rooms whose doors one player can guard."
        ),
        _listed(
            "commons_harvest", PartnershipConfig, "Apples in rooms that it takes two to guard."
        ),
        _listed("clean_up", CleanUpConfig),
        _listed("coins", CoinsConfig),
    )
}
