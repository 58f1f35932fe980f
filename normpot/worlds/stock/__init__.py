"""Makes the record of any of Melting Pot's substrates. Its functions import what is slow."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING

from normpot.core.world import Display, LuaRules, Players, Rules, World
from normpot.substrates.stock.config import StockConfig, class_for
from normpot.worlds.stock import measures, tuning

if TYPE_CHECKING:
    import acme
    import dm_env

    from normpot.core.facts import Fact
    from normpot.core.policy import Policy
    from normpot.engines.lab2d.builder import LevelEnvironment
    from normpot.engines.lab2d.definition import Definition
    from normpot.evaluation.matches import Match
    from normpot.human_players.panels import Panel

# Melting Pot's scenarios show a focal player no others. The rest are for its own bots.
_FOR_FOCAL_PLAYERS = (
    *("READY_TO_SHOOT", "INVENTORY", "HUNGER", "STAMINA"),
    *("MY_OFFER", "OFFERS", "VOTING"),
)


def definition(config: StockConfig, seed: int) -> Definition:
    from normpot.substrates.stock import scenario

    return scenario.definition(config, seed)


def facts(config: StockConfig) -> dict[str, Fact]:
    from normpot.substrates.stock import facts

    return facts.of(config)


def _scenario(
    config: StockConfig, seed: int, observations: Collection[str] | None
) -> LevelEnvironment:
    from normpot.substrates.stock import scenario

    return scenario.scenario(config, seed, observations)


def _substrate(
    config: StockConfig, seed: int, observations: Collection[str] | None
) -> dm_env.Environment:
    from normpot.substrates.stock import scenario

    return scenario.substrate(config, seed, observations)


def actor(config: StockConfig, policy: str | Policy, seed: int, episode: int) -> acme.Actor:
    from normpot.agents import teams

    if policy == "random":
        return teams.RandomTeam(len(config.recipe.config.action_set), seed)
    return teams.Idle() if isinstance(policy, str) else policy.actor(seed)


def make_panel(match: Match, policy: object) -> Panel:
    from normpot.worlds.stock.panel import Panel

    return Panel(match, policy)


def world(substrate: str) -> World:
    """Returns a substrate as a world on Lua alone, whose learners see pixels."""
    config = class_for(substrate)
    own = config().recipe.config.individual_observation_names
    return World(
        summary="One of Melting Pot's substrates, on Lua alone.",
        rules=Rules(config, lua=LuaRules(definition, _scenario, _substrate, facts=facts)),
        players=Players(
            agents=tuning.WITHOUT_A_TWIN,
            observations=("RGB", *(name for name in own if name in _FOR_FOCAL_PLAYERS)),
            actor=actor,
        ),
        measures=measures.of(config()),
        display=Display(make_panel),
    )
