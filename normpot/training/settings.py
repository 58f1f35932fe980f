"""The settings of a run itself, and how a user's keys are sorted among run, learner and world."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from normpot.core import governance
from normpot.core.errors import InputError, unknown
from normpot.core.numbers import MAX_SEED
from normpot.core.parameters import Parameters, parameter
from normpot.core.registry import get_agent
from normpot.core.world import World
from normpot.evaluation.episodes import MAX_EPISODES

MAX_RUNS = 100_000
MAX_STEPS = 10**12
_ENGINES = ("lua", "jax")


@dataclasses.dataclass(frozen=True)
class RunSettings(Parameters):
    """What a study may set about its runs, beside the learner's and the world's settings."""

    agent: str = parameter("ppo", "The learner; the default is the world's first.")
    policy: str | None = parameter(None, "A script or a checkpoint's path, in place of a learner.")
    seeds: int = parameter(10, "Runs in each arm, up to 10,000.", 1, MAX_RUNS)
    first_seed: int = parameter(0, "Seeds count up from here.", 0, MAX_SEED - MAX_RUNS)
    steps: int = parameter(2_000_000, "Frames that each run trains on.", 1, MAX_STEPS)
    training_engine: str | None = parameter(None, "Default: jax if possible.", choices=_ENGINES)
    evaluation_engine: str | None = parameter(None, "Default: lua if installed.", choices=_ENGINES)
    evaluation_episodes: int = parameter(
        6, "Episodes after training; 16 if chance ends them.", 1, MAX_EPISODES
    )
    curve_points: int = parameter(10, "Evaluations during training.", 1, 1000)
    curve_episodes: int = parameter(6, "Episodes in each of those.", 1, MAX_EPISODES)
    continue_from: str | None = parameter(
        None, "An arm, or a checkpoint's path, whose players train on under these settings."
    )


def run_defaults(world: World) -> dict[str, Any]:
    """Returns the defaults of `RunSettings` that depend on the world."""
    episodes = dict.fromkeys(("evaluation_episodes", "curve_episodes"), world.measures.episodes)
    return {"agent": world.agents[0]} | episodes


def split(world: World, values: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Returns three dictionaries: the run's keys, the learner's and the world's."""
    learners = [key for name in world.agents for key in get_agent(world, name).config.names()]
    groups = [RunSettings.names(), list(dict.fromkeys(learners)), world.config.names()]
    groups[2] += world.config.seating_keys()
    governance.check_names(values)
    for key in values:
        if any(key in names for names in groups):
            continue
        if governance.owns(key):
            groups[2].append(key)
        else:
            others = governance.known_keys() if "." in key else [governance.KEY]
            problem = unknown("key", key, [name for names in (*groups, others) for name in names])
            raise InputError(f"{problem} (see `normpot list {world.name}`)")
    return [{key: values[key] for key in names if key in values} for names in groups]


def run_settings(world: World, values: Mapping[str, Any]) -> RunSettings:
    """Returns the run's own settings among `values`, checked and with their defaults."""
    run = RunSettings.of(run_defaults(world) | split(world, values)[0])
    budget = get_agent(world, run.agent).steps
    return run.replaced({"steps": budget}) if budget and "steps" not in values else run
