"""The record of Survival."""

from __future__ import annotations

from etils import epy

from normpot.agents import algorithm_agents
from normpot.agents.brain.config import BrainConfig
from normpot.agents.brain.integrated.config import IntegratedConfig
from normpot.core.agents import Agent
from normpot.core.policy import Actor as Actor
from normpot.core.policy import Policy as Policy
from normpot.core.world import COMMON_SCRIPTS as COMMON_SCRIPTS
from normpot.core.world import Display, LuaRules, Players, Rules, World
from normpot.core.world import JaxRules as JaxRules
from normpot.substrates.survival.config import WildsConfig
from normpot.substrates.survival.vocabulary import COLUMNS
from normpot.worlds.survival.measures import MEASURES

with epy.lazy_imports():  # They are slow to import, and a listing needs none of them.
    from normpot.agents.brain import policy
    from normpot.agents.brain.integrated import policy as integrated_policy
    from normpot.substrates.survival import environment
    from normpot.worlds.survival import actors as _actors
    from normpot.worlds.survival import learner as _learner
    from normpot.worlds.survival import panel as _panel
    from normpot.worlds.survival import plain_ppo as _plain_ppo
    from normpot.worlds.survival import progress as _progress

_BRAIN = Agent(
    "The same parts, wired more simply.",
    learner=lambda run: _learner.BrainLearner(run),
    restore=lambda *stored: policy.TrainedBrain.restored(*stored),
    config=BrainConfig,
    steps=BrainConfig.STEPS,
    seconds_per_step=5e-5,
    responds_to="nothing",
    folder=lambda run, path: _progress.Progress(run, path),
    continues=False,
)
WORLD = World(
    summary="Hunger, hazards and mobs, for a layered brain with memories and five symbols.",
    rules=Rules(
        WildsConfig,
        lua=LuaRules(
            definition=lambda *args: environment.definition(*args),
            scenario=lambda *args: environment.Wilds(*args),
            substrate=lambda *args: environment.substrate(*args),
            players_parameter="num_agents",
        ),
    ),
    players=Players(
        scripts={
            "random": "Picks one of the 16 actions at random.",
            "reflex": "The same, unless a reflex fires.",
            "heuristic": "Reflexes and the fast layer, with emotions and short-term memory.",
            "oracle": "The heuristic, eating only what a scripted code says is wholesome.",
        },
        default_script="heuristic",
        agents={
            "integrated_brain": _BRAIN._replace(
                summary="A layered brain, raised in six phases and wired so that each part counts.",
                learner=lambda run: _learner.IntegratedLearner(run),
                restore=lambda *stored: integrated_policy.TrainedIntegratedBrain.restored(*stored),
                config=IntegratedConfig,
                steps=IntegratedConfig.STEPS,
            ),
            "brain": _BRAIN,
            "recurrent_ppo": algorithm_agents.ON_SYMBOLS["recurrent_ppo"]._replace(
                learner=lambda run: _plain_ppo.learner(run),
                defaults={"num_worlds": 8},
                steps=BrainConfig.STEPS,
                engines=("lua",),
            ),
        },
        script_actor=lambda *args: _actors.of_script(*args),
        actor=lambda *args: _actors.for_episode(*args),
        renewed_each_episode=True,  # Each starts from the checkpoint's memories.
    ),
    measures=MEASURES,
    display=Display(lambda *args: _panel.Panel(*args), observations=tuple(COLUMNS)),
)
