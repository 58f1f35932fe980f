"""The record of Mars Colony. Its functions import what is slow when they are called."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from normpot.agents.colonists.config import MINDS, LifeConfig
from normpot.core.agents import Agent
from normpot.core.world import Display, LuaRules, Players, Rules, World
from normpot.substrates.mars_colony.config import ColonyConfig
from normpot.substrates.mars_colony.vocabulary import ACTION_SET, Roster
from normpot.worlds.mars_colony.measures import MEASURES

if TYPE_CHECKING:
    import acme
    import dm_env

    from normpot.agents.base import Learner, Run
    from normpot.core.policy import Policy
    from normpot.engines.lab2d.builder import LevelEnvironment
    from normpot.engines.lab2d.definition import Definition
    from normpot.evaluation.matches import Match
    from normpot.human_players.panels import Panel


def _definition(config: ColonyConfig, seed: int) -> Definition:
    from normpot.substrates.mars_colony.environment import definition

    return definition(config, seed)


def _scenario(
    config: ColonyConfig,
    seed: int,
    observations: Collection[str] | None,
    founders: Roster | None = None,
) -> LevelEnvironment:
    from normpot.substrates.mars_colony.environment import Colony

    return Colony(config, seed, observations, founders)


def _substrate(
    config: ColonyConfig, seed: int, observations: Collection[str] | None
) -> dm_env.Environment:
    from normpot.substrates.mars_colony.environment import substrate

    return substrate(config, seed, observations)


def _panel(match: Match, policy: object) -> Panel:
    from normpot.worlds.mars_colony import panel

    return panel.Panel(match, policy)


def _actor(config: ColonyConfig, policy: str | Policy, seed: int, episode: int) -> acme.Actor:
    from normpot.agents.colonists.survivors import Survivors
    from normpot.agents.colonists.team import Colonists
    from normpot.agents.teams import RandomTeam

    if isinstance(policy, Survivors):
        return Colonists(config, policy.kind, seed, policy)
    if not isinstance(policy, str):
        return policy.actor(seed)
    if policy == "random":
        return RandomTeam(len(ACTION_SET), seed)
    return Colonists(config, policy, seed)


def _learner(run: Run) -> Learner:
    from normpot.worlds.mars_colony.learner import ColonyLearner

    return ColonyLearner(run)


def _survivors(notes: Mapping[str, Any], arrays: Mapping[str, Any]) -> Policy:
    from normpot.agents.colonists.survivors import Survivors

    return Survivors.restored(notes, arrays)


WORLD = World(
    summary="Colonists who survive, trade, and learn who among them is a thief.",
    rules=Rules(
        ColonyConfig,
        lua=LuaRules(_definition, _scenario, _substrate, players_parameter="max_colony_size"),
    ),
    players=Players(
        scripts=MINDS | {"random": "No minds: every colonist acts at random."},
        default_script="learning",
        agents={
            name: Agent(
                summary,
                _learner,
                _survivors,
                config=LifeConfig,
                responds_to="rewards",
                seconds_per_step=0,
                continues=False,
            )
            for name, summary in MINDS.items()
            if name != "no_learning"
        },
        actor=_actor,
    ),
    measures=MEASURES,
    display=Display(_panel, observations=("PARTNER",)),
)
