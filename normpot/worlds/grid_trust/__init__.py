"""The record of Grid Trust."""

from __future__ import annotations

from etils import epy

from normpot.agents import algorithm_agents
from normpot.agents.trust.config import GridTrustConfig, input_scale
from normpot.core.agents import Agent
from normpot.core.policy import Actor
from normpot.core.policy import Policy as Policy
from normpot.core.world import COMMON_SCRIPTS as COMMON_SCRIPTS
from normpot.core.world import Display, LuaRules, Players, Rules, World
from normpot.core.world import JaxRules as JaxRules
from normpot.substrates.grid_trust.config import ADVICE, RICH_COLUMNS, Action, CommonsConfig
from normpot.worlds.grid_trust.measures import MEASURES

with epy.lazy_imports():  # They are slow to import, and a listing needs none of them.
    from normpot.agents import teams
    from normpot.agents.trust import braked_ppo, team
    from normpot.substrates.grid_trust import level
    from normpot.worlds.grid_trust import braked_learner as _braked_learner
    from normpot.worlds.grid_trust import learner as _learner
    from normpot.worlds.grid_trust import panel as _panel
    from normpot.worlds.grid_trust import scenario as _scenario


def _script_actor(config: CommonsConfig, name: str, seed: int) -> Actor:
    if name == "random":
        return teams.RandomTeam(len(Action), seed)
    return teams.Advised(ADVICE) if name == "sustainable" else teams.Idle()


def _linear(summary: str) -> Agent:
    return Agent(
        summary,
        learner=lambda run: _learner.LinearLearner(run),
        restore=lambda *stored: team.LinearPolicy.restored(*stored),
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
        lua=LuaRules(
            definition=lambda *args: level.definition(*args),
            scenario=lambda *args: _scenario.AdvisedCommons(*args),
            substrate=lambda *args: _scenario.substrate(*args),
            players_parameter="num_agents",
        ),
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
                learner=lambda run: _braked_learner.BrakedLearner(run),
                responds_to="rewards",
                restore=lambda *stored: braked_ppo.BrakedPolicy.restored(*stored),
                tied_to_seats=True,
            ),
        },
        observations=("SUMMARY", *RICH_COLUMNS),
        input_scale=input_scale,
        script_actor=_script_actor,
    ),
    measures=MEASURES,
    display=Display(lambda *args: _panel.Panel(*args)),
)
