"""Warnings about settings that cannot have their effect in an experiment."""

from collections.abc import Collection

from normpot.core import idle
from normpot.core.agents import Training
from normpot.core.experiment import Experiment


def player_of(experiment: Experiment) -> str:
    """Returns what messages call whatever plays the experiment's focal seats."""
    return idle.CHECKPOINT if experiment.checkpoint else experiment.policy or experiment.agent


def idle_reasons(experiment: Experiment, given: Collection[str]) -> dict[str, str]:
    """Returns the settings that do nothing, each with the reason. The user set the keys `given`."""
    config = experiment.config
    found = config.idle_reasons(player_of(experiment))
    if not experiment.policy:
        found |= idle.reasons(experiment.learner, Training(config, given))
    if not experiment.checkpoint:
        known = {*config.as_dict(), *config.governance.unstored(), *experiment.learner.names()}
        for key in (key for key in given if "." in key and key not in known):
            found[key] = f"since {key.partition('.')[0]} is not among the institutions"
    return found


def never_reached(experiment: Experiment, given: Collection[str]) -> list[str]:
    """Returns a warning for each period or limit that is too large for the episode."""
    found = experiment.config.never_reached(player_of(experiment))
    if not experiment.policy:
        found += experiment.learner.overlong(Training(experiment.config, given))
    return found


def about(experiment: Experiment, given: Collection[str]) -> list[str]:
    """Returns both kinds of warning for a single run."""
    return idle.sentences(idle_reasons(experiment, given), given) + never_reached(experiment, given)
