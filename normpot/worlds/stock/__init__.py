"""Makes the record of any of Melting Pot's substrates."""

from __future__ import annotations

from etils import epy

from normpot.core.policy import Actor
from normpot.core.policy import Policy as Policy
from normpot.core.world import COMMON_SCRIPTS as COMMON_SCRIPTS
from normpot.core.world import Display, LuaRules, Players, Rules, World
from normpot.core.world import JaxRules as JaxRules
from normpot.substrates.stock.config import StockConfig, class_for
from normpot.worlds.stock import learner_defaults, measures

with epy.lazy_imports():  # They are slow to import, and a listing needs none of them.
    from normpot.agents import teams
    from normpot.substrates.stock import facts, scenario
    from normpot.worlds.stock import panel as _panel

# Melting Pot's scenarios show a focal player no others. The rest are for its own bots.
_FOR_FOCAL_PLAYERS = (
    *("READY_TO_SHOOT", "INVENTORY", "HUNGER", "STAMINA"),
    *("MY_OFFER", "OFFERS", "VOTING"),
)
LUA_RULES = LuaRules(
    definition=lambda *args: scenario.definition(*args),
    scenario=lambda *args: scenario.scenario(*args),
    substrate=lambda *args: scenario.substrate(*args),
    facts=lambda config: facts.of(config),
)
DISPLAY = Display(lambda *args: _panel.Panel(*args))


def script_actor(config: StockConfig, name: str, seed: int) -> Actor:
    """Returns an actor for `random` or `noop`."""
    if name == "random":
        return teams.RandomTeam(len(config.recipe.config.action_set), seed)
    return teams.Idle()


def world(substrate: str) -> World:
    """Returns a substrate as a world on Lua alone, whose learners see pixels."""
    config = class_for(substrate)
    own = config().recipe.config.individual_observation_names
    return World(
        summary="One of Melting Pot's substrates, on Lua alone.",
        rules=Rules(config, lua=LUA_RULES),
        players=Players(
            agents=learner_defaults.WITHOUT_A_TWIN,
            observations=("RGB", *(name for name in own if name in _FOR_FOCAL_PLAYERS)),
            script_actor=script_actor,
        ),
        measures=measures.of(config()),
        display=DISPLAY,
    )
