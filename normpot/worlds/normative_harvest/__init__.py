"""The record of Normative Harvest."""

from __future__ import annotations

from collections.abc import Mapping

from etils import epy

from normpot.agents import algorithm_agents
from normpot.core.environment import ADVICE, Array
from normpot.core.policy import Actor as Actor
from normpot.core.policy import Policy as Policy
from normpot.core.world import COMMON_SCRIPTS as COMMON_SCRIPTS
from normpot.core.world import Display, JaxRules, LuaRules, Players, Rules, World
from normpot.substrates.normative_harvest.config import SCRIPTS, HarvestConfig
from normpot.worlds.normative_harvest.measures import MEASURES

with epy.lazy_imports():  # They are slow to import, and a listing needs none of them.
    from normpot.agents import teams
    from normpot.substrates.normative_harvest import prefabs
    from normpot.substrates.normative_harvest.twin import observation
    from normpot.worlds.normative_harvest import builders as _builders
    from normpot.worlds.normative_harvest import jax_scenario as _jax_scenario
    from normpot.worlds.normative_harvest import panel as _panel
    from normpot.worlds.normative_harvest.parity import comparison

# A random action may plant a forbidden colour, so Q-learning explores less here. With PPO's four
# minibatches it takes too few gradient steps to learn the world in half a million frames.
_FOR_PQN = {"final_epsilon": 0.01, "q_lambda": 0.3, "discount": 0.95, "minibatches": 16}
_AGENTS = {
    name: agent._replace(defaults={**agent.defaults, **_FOR_PQN}) if "pqn" in name else agent
    for name, agent in algorithm_agents.AGENTS.items()
}


def _input_scale() -> Mapping[str, Array]:
    return observation.input_scale()


WORLD = World(
    summary="Allelopathic Harvest under a rule that residents enforce.",
    rules=Rules(
        config=HarvestConfig,
        lua=LuaRules(
            definition=lambda *args: prefabs.definition(*args),
            scenario=lambda *args: _builders.scenario(*args),
            substrate=lambda *args: _builders.substrate(*args),
            plays_any_seed=True,
        ),
        jax=JaxRules(
            environment=lambda *args: _jax_scenario.JaxScenario.of(*args),
            compare=lambda *args: comparison.compare(*args),
        ),
    ),
    players=Players(
        scripts=SCRIPTS,
        default_script="resident",
        agents=_AGENTS,
        observations=("SYMBOLIC", "READY_TO_SHOOT", "PERMITTED_COLOR"),
        input_scale=_input_scale,
        script_actor=lambda config, name, seed: teams.Advised(ADVICE + name),
    ),
    measures=MEASURES,
    display=Display(lambda *args: _panel.Panel(*args)),
)
