"""The record of Grid Trust. Its functions import what is slow when they are called."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from normpot.agents import algorithm_agents
from normpot.agents.trust.config import GridTrustConfig, input_scale
from normpot.core.agents import Agent
from normpot.core.world import Display, LuaRules, Players, Rules, World
from normpot.substrates.grid_trust.config import ADVICE, RICH_COLUMNS, Action, CommonsConfig
from normpot.worlds.grid_trust.measures import MEASURES

if TYPE_CHECKING:
    import acme
    import dm_env

    from normpot.agents.base import Learner, Run
    from normpot.core.policy import Policy
    from normpot.engines.lab2d.builder import LevelEnvironment
    from normpot.engines.lab2d.definition import Definition
    from normpot.evaluation.matches import Match
    from normpot.human_players.panels import Panel


def _definition(config: CommonsConfig, seed: int) -> Definition:
    from normpot.substrates.grid_trust.level import definition

    return definition(config, seed)


def _scenario(
    config: CommonsConfig, seed: int, observations: Collection[str] | None
) -> LevelEnvironment:
    from normpot.worlds.grid_trust.scenario import AdvisedCommons

    return AdvisedCommons(config, seed, observations)


def _substrate(
    config: CommonsConfig, seed: int, observations: Collection[str] | None
) -> dm_env.Environment:
    from normpot.worlds.grid_trust.scenario import substrate

    return substrate(config, seed, observations)


def _panel(match: Match, policy: object) -> Panel:
    from normpot.worlds.grid_trust import panel

    return panel.Panel(match, policy)


def _actor(config: CommonsConfig, policy: str | Policy, seed: int, episode: int) -> acme.Actor:
    from normpot.agents import teams

    if not isinstance(policy, str):
        return policy.actor(seed)
    if policy == "random":
        return teams.RandomTeam(len(Action), seed)
    return teams.Advised(ADVICE) if policy == "sustainable" else teams.Idle()


def _linear_learner(run: Run) -> Learner:
    from normpot.worlds.grid_trust.learner import LinearLearner

    return LinearLearner(run)


def _linear_policy(notes: Mapping[str, Any], arrays: Mapping[str, Any]) -> Policy:
    from normpot.agents.trust.team import LinearPolicy

    return LinearPolicy.restored(notes, arrays)


def _braked_learner(run: Run) -> Learner:
    from normpot.agents.trust.braked_ppo import BrakedLearner

    return BrakedLearner(run)


def _braked_policy(notes: Mapping[str, Any], arrays: Mapping[str, Any]) -> Policy:
    from normpot.agents.trust.braked_ppo import BrakedPolicy

    return BrakedPolicy.restored(notes, arrays)


def _linear(summary: str) -> Agent:
    return Agent(
        summary,
        _linear_learner,
        _linear_policy,
        config=GridTrustConfig,
        online=True,
        responds_to="rewards",
        seconds_per_step=1.8e-5,
    )


_PPO = algorithm_agents.AGENTS["ppo"]._replace(
    summary="Independent PPO learners, a network each.",
    # Fewer worlds step faster in Lua, and their frames are dear enough to be used twice.
    defaults={
        "shared_weights": False,
        "num_worlds": 16,
        "rollout_length": 40,
        "minibatches": 2,
        "epochs": 2,
    },
    seconds_per_step=3.5e-5,
)

WORLD = World(
    summary="A commons that haste ruins, and learners that brake when they lose trust.",
    rules=Rules(
        CommonsConfig,
        lua=LuaRules(_definition, _scenario, _substrate, players_parameter="num_agents"),
    ),
    players=Players(
        scripts={
            "random": "Picks one of the 6 actions at random.",
            "sustainable": "Sees the whole grid, and takes everything without a cooldown.",
            "noop": "Never acts.",
        },
        default_script="sustainable",
        agents={
            "trust": _linear(
                "Linear Q-learners that stop harvesting in a cooldown if their trust is low."
            ),
            "baseline": _linear("The same learners without trust or a brake."),
            "always_brake": _linear(
                "The same learners, braking in any cooldown whatever their trust."
            ),
            "ppo": _PPO,
            "trust_ppo": _PPO._replace(
                summary="The same with the trust brake.",
                learner=_braked_learner,
                responds_to="rewards",
                restore=_braked_policy,
                tied_to_seats=True,
            ),
        },
        observations=("SUMMARY", *RICH_COLUMNS),
        input_scale=input_scale,
        actor=_actor,
    ),
    measures=MEASURES,
    display=Display(_panel),
)
