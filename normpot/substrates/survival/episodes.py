"""Plays Survival's episodes, and measures them."""

import functools
from collections.abc import Collection
from typing import Any

from normpot import matches
from normpot.agents import guests, teams
from normpot.agents.brain import config as brain
from normpot.agents.brain.team import Brains
from normpot.errors import InputError
from normpot.metrics import survival as metrics
from normpot.metrics.tallies import EpisodeResult
from normpot.residents.survival import Oracle
from normpot.substrates.survival.config import WildsConfig
from normpot.substrates.survival.environment import Wilds
from normpot.substrates.survival.vocabulary import COLUMNS

_PHASES = {"random": 0, "reflex": 1, "heuristic": 2}


def result(env: Wilds, team: Any, ticks: int | None = None) -> EpisodeResult:
    """`ticks` is for an episode that was broken off."""
    totals, ticks = env.totals(), ticks or env.config.episode_timesteps
    layers = team.layers if isinstance(team, Brains) else [None] * len(totals)
    players = [metrics.measure(own, ticks, by) for own, by in zip(totals, layers, strict=True)]
    return EpisodeResult("", {}, players)


def bot(config: WildsConfig, policy: Any, run_seed: int, episode: int = 0) -> Any:
    seed = run_seed, episode
    if isinstance(policy, guests.Guest):
        return policy.actor()
    if not isinstance(policy, str):
        return policy.actor(seed, config.phase, config.without)
    if config.phase:
        raise InputError(f"phase is for a trained brain, not for {policy}")
    if policy == "oracle":
        return Oracle(seed, config.signals, config.without)
    return Brains(brain.BrainConfig(), brain.parts(_PHASES[policy], config.without), seed)


def evaluate(
    config: WildsConfig, policy: Any, seed: int, count: int, engine: str
) -> list[EpisodeResult]:
    """Every episode starts from the checkpoint's memories, so none depends on another."""
    results = []
    with Wilds(config, seed, guests.observations_for(policy)) as env:
        for episode in range(count):
            teams.play(env, team := bot(config, policy, seed, episode), episode)
            results.append(result(env, team))
    return results


def match(
    config: WildsConfig, policy: Any, seed: int, observations: Collection[str], measured: bool
) -> matches.Match:
    return matches.Match(
        Wilds(config, seed, [*observations, *COLUMNS, *(guests.observations_for(policy) or ())]),
        functools.partial(bot, config, policy),
        lambda played: result(played.env, played.actor, played.frame),
    )
