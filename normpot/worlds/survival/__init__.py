"""The record of Survival. Its functions import what is slow when they are called."""

from __future__ import annotations

import pathlib
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

from normpot.agents import algorithm_agents
from normpot.agents.brain.config import BrainConfig
from normpot.agents.brain.integrated.config import IntegratedConfig
from normpot.core.agents import Agent
from normpot.core.errors import InputError
from normpot.core.experiment import Experiment
from normpot.core.world import Display, LuaRules, Players, Rules, World
from normpot.substrates.survival import brain_parts
from normpot.substrates.survival.config import WildsConfig
from normpot.substrates.survival.vocabulary import COLUMNS
from normpot.worlds.survival.measures import MEASURES

if TYPE_CHECKING:
    import acme
    import dm_env

    from normpot.agents.base import Learner, Run
    from normpot.core.policy import Policy
    from normpot.engines.lab2d.builder import LevelEnvironment
    from normpot.engines.lab2d.definition import Definition
    from normpot.evaluation.matches import Match
    from normpot.human_players.panels import Panel


def _definition(config: WildsConfig, seed: int) -> Definition:
    from normpot.substrates.survival.environment import definition

    return definition(config, seed)


def _scenario(
    config: WildsConfig, seed: int, observations: Collection[str] | None
) -> LevelEnvironment:
    from normpot.substrates.survival.environment import Wilds

    return Wilds(config, seed, observations)


def _substrate(
    config: WildsConfig, seed: int, observations: Collection[str] | None
) -> dm_env.Environment:
    from normpot.substrates.survival.environment import substrate

    return substrate(config, seed, observations)


def _panel(match: Match, policy: object) -> Panel:
    from normpot.worlds.survival import panel

    return panel.Panel(match, policy)


def _actor(config: WildsConfig, policy: Any, seed: int, episode: int) -> acme.Actor:
    import numpy as np

    from normpot.agents.brain.oracle import Oracle
    from normpot.agents.brain.team import Brains

    if hasattr(policy, "stages"):
        return policy.actor((seed, episode), config.phase, config.without)
    if config.phase:
        name = policy if isinstance(policy, str) else "a plain network"
        raise InputError(f"phase is for a trained brain, not for {name}")
    if not isinstance(policy, str):  # Each episode has an actor, which must draw its own actions.
        return policy.actor(int(np.random.SeedSequence([seed, episode]).generate_state(1)[0]))
    if policy == "oracle":
        return Oracle((seed, episode), config.signals, config.without)
    parts = brain_parts.parts(brain_parts.SCRIPT_PHASES[policy], config.without)
    return Brains(BrainConfig(), parts, (seed, episode))


def _learner(run: Run) -> Learner:
    from normpot.worlds.survival.learner import BrainLearner

    return BrainLearner(run)


def _brain(notes: Mapping[str, Any], arrays: Mapping[str, Any]) -> Policy:
    from normpot.agents.brain.policy import TrainedBrain

    return TrainedBrain.restored(notes, arrays)


def _integrated_learner(run: Run) -> Learner:
    from normpot.worlds.survival.learner import IntegratedLearner

    return IntegratedLearner(run)


def _integrated_brain(notes: Mapping[str, Any], arrays: Mapping[str, Any]) -> Policy:
    from normpot.agents.brain.integrated.policy import TrainedIntegratedBrain

    return TrainedIntegratedBrain.restored(notes, arrays)


def _recurrent_learner(run: Run) -> Learner:
    from normpot.worlds.survival.plain_ppo import learner

    return learner(run)


def _progress(experiment: Experiment, seed: int, folder: pathlib.Path) -> object:
    from normpot.worlds.survival.progress import Progress

    return Progress(experiment, seed, folder)


_BRAIN = Agent(
    "The same parts, wired more simply.",
    _learner,
    _brain,
    config=BrainConfig,
    steps=BrainConfig.STEPS,
    seconds_per_step=5e-5,
    responds_to="nothing",
    progress=_progress,
    continues=False,
)
WORLD = World(
    summary="Hunger, hazards and mobs, for a layered brain with memories and five symbols.",
    rules=Rules(
        WildsConfig,
        lua=LuaRules(_definition, _scenario, _substrate, players_parameter="num_agents"),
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
                learner=_integrated_learner,
                restore=_integrated_brain,
                config=IntegratedConfig,
                steps=IntegratedConfig.STEPS,
            ),
            "brain": _BRAIN,
            "recurrent_ppo": algorithm_agents.ON_SYMBOLS["recurrent_ppo"]._replace(
                learner=_recurrent_learner,
                defaults={"num_worlds": 8},
                steps=BrainConfig.STEPS,
                engines=("lua",),
                batch_learner=None,
            ),
        },
        actor=_actor,
        renewed_each_episode=True,  # Each starts from the checkpoint's memories.
    ),
    measures=MEASURES,
    display=Display(_panel, observations=tuple(COLUMNS)),
)
