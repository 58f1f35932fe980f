"""The records of the stock substrates that have a twin."""

from __future__ import annotations

import dataclasses

from etils import epy

from normpot.core.environment import ADVICE
from normpot.core.institution import View
from normpot.core.measures import Measures
from normpot.core.policy import Actor
from normpot.core.policy import Policy as Policy
from normpot.core.world import COMMON_SCRIPTS, JaxRules, Players, Rules, World
from normpot.core.world import Display as Display
from normpot.core.world import LuaRules as LuaRules
from normpot.substrates.clean_up.config import CleanUpConfig
from normpot.substrates.coins.config import CoinsConfig
from normpot.substrates.commons_harvest.config import ClosedConfig, OpenConfig, PartnershipConfig
from normpot.substrates.stock.twin_config import TwinConfig, ZapperConfig
from normpot.worlds import stock
from normpot.worlds.dilemmas.levels import LEVELS
from normpot.worlds.stock import learner_defaults
from normpot.worlds.stock.measures import of_level

with epy.lazy_imports():  # They are slow to import, and a listing needs none of them.
    from normpot.agents import teams
    from normpot.worlds.dilemmas import jax_scenario as _jax_scenario
    from normpot.worlds.dilemmas import lua_scenario as _lua_scenario
    from normpot.worlds.dilemmas import plays as _plays

_LUA_RULES = dataclasses.replace(
    stock.LUA_RULES,
    scenario=lambda *args: _lua_scenario.build_scenario(*args),
    substrate=lambda *args: _lua_scenario.build_substrate(*args),
    plays_any_seed=True,
)


def _script_actor(config: TwinConfig, name: str, seed: int) -> Actor:
    if name in COMMON_SCRIPTS:
        return stock.script_actor(config, name, seed)
    return teams.Advised(ADVICE + name)


def world(
    level: str,
    config: type[TwinConfig],
    measures: Measures,
    observations: tuple[str, ...],
    view: View = learner_defaults.USUAL_VIEW,
) -> World:
    """`observations` are those that a learner gets beside its view."""
    own = {name: line for name, line in LEVELS[level].scripts.items() if name in config.SCRIPTS}
    return World(
        summary=LEVELS[level].summary,
        rules=Rules(
            config=config,
            lua=_LUA_RULES,
            jax=JaxRules(
                environment=lambda *args: _jax_scenario.JaxScenario.of(*args),
                compare=lambda overrides, *args: _plays.compare(config.of(overrides), *args),
            ),
        ),
        players=Players(
            scripts=COMMON_SCRIPTS | own,
            agents={
                name: agent._replace(defaults={**agent.defaults, **LEVELS[level].learner})
                for name, agent in learner_defaults.WITH_A_TWIN.items()
            },
            observations=("SYMBOLIC", *observations),
            input_scale=learner_defaults.input_scale(view),
            script_actor=_script_actor,
        ),
        measures=measures,
        display=stock.DISPLAY,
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
