"""The record of Normative Harvest. Its functions import what is slow when they are called."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping
from typing import TYPE_CHECKING, Any

from normpot.agents import algorithm_agents
from normpot.core.environment import Environment
from normpot.core.world import Display, JaxRules, LuaRules, Players, Rules, World
from normpot.substrates.normative_harvest.config import ADVICE, SCRIPTS, HarvestConfig
from normpot.worlds.normative_harvest.measures import MEASURES

if TYPE_CHECKING:
    import acme
    import dm_env

    from normpot.core.policy import Policy
    from normpot.engines.lab2d.builder import LevelEnvironment
    from normpot.engines.lab2d.definition import Definition
    from normpot.engines.parity.agreement import EngineComparison
    from normpot.evaluation.matches import Match
    from normpot.evaluation.recorder import Recorder
    from normpot.human_players.panels import Panel


def _definition(config: HarvestConfig, seed: int) -> Definition:
    from normpot.substrates.normative_harvest.prefabs import definition

    return definition(config, seed)


def _scenario(
    config: HarvestConfig, seed: int, observations: Collection[str] | None
) -> LevelEnvironment:
    from normpot.worlds.normative_harvest.builders import scenario

    return scenario(config, seed, observations)


def _substrate(
    config: HarvestConfig, seed: int, observations: Collection[str] | None
) -> dm_env.Environment:
    from normpot.worlds.normative_harvest.builders import substrate

    return substrate(config, seed, observations)


def _side_by_side(
    config: HarvestConfig, policy: str | Policy, seed: int, count: int, new: Callable[[], Recorder]
) -> Iterator[Recorder] | None:
    from normpot.worlds.normative_harvest import side_by_side

    if not side_by_side.pays_off(config, policy, count):
        return None
    return side_by_side.recorded(config, policy, seed, count, new)


def _panel(match: Match, policy: object) -> Panel:
    from normpot.worlds.normative_harvest import panel

    return panel.Panel(match, policy)


def _environment(config: HarvestConfig, view: str) -> Environment:
    from normpot.worlds.normative_harvest.jax_scenario import JaxScenario

    return JaxScenario.of(config, view)


def _compare(overrides: Mapping[str, Any], frames: int, seed: int) -> list[EngineComparison]:
    from normpot.worlds.normative_harvest.parity.comparison import compare

    return compare(overrides, frames, seed)


# A random action may plant a forbidden colour, so Q-learning explores less here.
_FOR_PQN = {"final_epsilon": 0.01, "q_lambda": 0.3, "discount": 0.95}
_AGENTS = {
    name: agent._replace(defaults={**agent.defaults, **_FOR_PQN}) if "pqn" in name else agent
    for name, agent in algorithm_agents.AGENTS.items()
}


def _input_scale() -> Mapping[str, Any]:
    from normpot.substrates.normative_harvest.twin.observation import input_scale

    return input_scale()


def _actor(config: HarvestConfig, policy: str | Policy, seed: int, episode: int) -> acme.Actor:
    from normpot.agents.teams import Advised

    return Advised(ADVICE + policy) if isinstance(policy, str) else policy.actor(seed)


WORLD = World(
    summary="Allelopathic Harvest under a rule that residents enforce.",
    rules=Rules(
        config=HarvestConfig,
        lua=LuaRules(_definition, _scenario, _substrate, side_by_side=_side_by_side),
        jax=JaxRules(_environment, compare=_compare),
    ),
    players=Players(
        scripts=SCRIPTS,
        default_script="resident",
        agents=_AGENTS,
        observations=("SYMBOLIC", "READY_TO_SHOOT", "PERMITTED_COLOR"),
        input_scale=_input_scale,
        actor=_actor,
    ),
    measures=MEASURES,
    display=Display(_panel),
)
