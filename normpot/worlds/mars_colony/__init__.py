"""The record of Mars Colony."""

from __future__ import annotations

from etils import epy

from normpot.agents.colonists.config import MINDS, LifeConfig
from normpot.core.agents import Agent
from normpot.core.policy import Actor, Policy
from normpot.core.world import COMMON_SCRIPTS as COMMON_SCRIPTS
from normpot.core.world import Display, LuaRules, Players, Rules, World
from normpot.core.world import JaxRules as JaxRules
from normpot.substrates.mars_colony.config import ColonyConfig
from normpot.substrates.mars_colony.vocabulary import ACTION_SET
from normpot.worlds.mars_colony.measures import MEASURES

with epy.lazy_imports():  # They are slow to import, and a listing needs none of them.
    from normpot.agents import teams
    from normpot.agents.colonists import survivors, team
    from normpot.substrates.mars_colony import environment
    from normpot.worlds.mars_colony import learner as _learner
    from normpot.worlds.mars_colony import panel as _panel


def _script_actor(config: ColonyConfig, name: str, seed: int) -> Actor:
    if name == "random":
        return teams.RandomTeam(len(ACTION_SET), seed)
    return team.Colonists(config, name, seed)


def _actor(config: ColonyConfig, policy: Policy, seed: int, episode: int) -> Actor | None:
    """Lets a colony's survivors think with today's parameters, and not those of their training."""
    if isinstance(policy, survivors.Survivors):
        return team.Colonists(config, policy.kind, seed, policy)
    return None


WORLD = World(
    summary="Colonists who survive, trade, and learn who among them is a thief.",
    rules=Rules(
        ColonyConfig,
        lua=LuaRules(
            definition=lambda *args: environment.definition(*args),
            scenario=lambda *args, **options: environment.Colony(*args, **options),
            substrate=lambda *args: environment.substrate(*args),
            players_parameter="max_colony_size",
        ),
    ),
    players=Players(
        scripts=MINDS | {"random": "No minds: every colonist acts at random."},
        default_script="learning",
        agents={
            name: Agent(
                summary,
                learner=lambda run: _learner.ColonyLearner(run),
                restore=lambda *stored: survivors.Survivors.restored(*stored),
                config=LifeConfig,
                responds_to="rewards",
                seconds_per_step=0,
                continues=False,
            )
            for name, summary in MINDS.items()
            if name != "no_learning"
        },
        script_actor=_script_actor,
        actor=_actor,
    ),
    measures=MEASURES,
    display=Display(lambda *args: _panel.Panel(*args), observations=("PARTNER",)),
)
