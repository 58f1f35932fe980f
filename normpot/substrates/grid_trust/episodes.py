"""Plays and measures episodes of Grid Trust."""

import functools
from collections.abc import Collection
from typing import Any

import acme

from normpot import matches
from normpot.agents import guests, teams
from normpot.agents.trust.brake import Trusting
from normpot.metrics import grid_trust as metrics
from normpot.metrics.tallies import EpisodeResult
from normpot.substrates.grid_trust.config import Action, CommonsConfig
from normpot.substrates.grid_trust.environment import ADVICE, Commons


def bot(config: CommonsConfig, policy: Any, seed: int) -> acme.Actor:
    if policy == "random":
        return teams.RandomTeam(len(Action), seed)
    if policy == "sustainable":
        return teams.Advised(ADVICE)
    return teams.Idle() if policy == "noop" else policy.actor(seed)


def _needs(config: CommonsConfig, policy: Any) -> Collection[str]:
    return (
        [ADVICE] if policy == "sustainable" else guests.observations_for(policy) or config.columns
    )


def _measure(env: Commons, actor: acme.Actor) -> EpisodeResult:
    return metrics.measure(env.ledger(), actor.minds() if isinstance(actor, Trusting) else None)


def play(env: Commons, actor: acme.Actor, episode: int) -> EpisodeResult:
    teams.play(env, actor, episode)
    return _measure(env, actor)


def evaluate(
    config: CommonsConfig, policy: Any, seed: int, count: int, engine: str
) -> list[EpisodeResult]:
    with Commons(config, seed, _needs(config, policy)) as env:
        actor = bot(config, policy, seed)
        return [play(env, actor, episode) for episode in range(count)]


def match(
    config: CommonsConfig, policy: Any, seed: int, observations: Collection[str], measured: bool
) -> matches.Match:
    env = Commons(config, seed, [*observations, *_needs(config, policy)])
    actor_for = functools.partial(bot, config, policy)
    return matches.Match(env, actor_for, lambda played: _measure(env, played.actor))
