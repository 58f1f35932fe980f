"""Plays Survival's episodes, and measures them."""

from typing import Any

from normpot.agents import teams
from normpot.agents.brain import config as brain
from normpot.agents.brain.team import Brains
from normpot.errors import InputError
from normpot.metrics import survival as metrics
from normpot.metrics.tallies import EpisodeResult
from normpot.residents.survival import Oracle
from normpot.substrates.survival.config import WildsConfig
from normpot.substrates.survival.environment import Wilds

_PHASES = {"random": 0, "reflex": 1, "heuristic": 2}


def result(env: Wilds, team: Any) -> EpisodeResult:
    totals, ticks = env.totals(), env.config.episode_timesteps
    layers = team.layers if isinstance(team, Brains) else [None] * len(totals)
    players = [metrics.measure(own, ticks, by) for own, by in zip(totals, layers, strict=True)]
    return EpisodeResult("", {}, players)


def team_for(config: WildsConfig, policy: Any, seed: Any) -> teams.Team:
    if not isinstance(policy, str):
        team: Brains = policy.actor(seed, config.phase, config.without)
        return team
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
    with Wilds(config, seed) as env:
        for episode in range(count):
            teams.play(env, team := team_for(config, policy, (seed, episode)), episode)
            results.append(result(env, team))
    return results
