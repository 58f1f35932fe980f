"""Plays and measures episodes of Grid Trust."""

from typing import Any

import acme

from normpot.agents import teams
from normpot.agents.trust.brake import Trusting
from normpot.metrics import grid_trust as metrics
from normpot.metrics.tallies import EpisodeResult
from normpot.residents import grid_trust as scripts
from normpot.substrates.grid_trust.config import Action, CommonsConfig
from normpot.substrates.grid_trust.environment import Commons
from normpot.substrates.tables import Stacked


class _Sustainable(teams.Team):
    def __init__(self, env: Commons) -> None:
        self._env = env

    def act(self, seen: Stacked) -> list[int]:
        return scripts.sustainable(self._env.state(), self._env.config.harvest_threshold)


class _Idle(teams.Team):
    def act(self, seen: Stacked) -> list[int]:
        return [Action.STAY] * len(seen["REWARD"])


def actor_for(env: Commons, policy: Any, seed: int) -> acme.Actor:
    if policy == "random":
        return teams.RandomTeam(env.config.num_agents, len(Action), seed)
    if policy == "sustainable":
        return _Sustainable(env)
    return _Idle() if policy == "noop" else policy.actor(seed)


def play(env: Commons, actor: acme.Actor, episode: int) -> EpisodeResult:
    teams.play(env, actor, episode)
    return metrics.measure(env.ledger(), actor.minds() if isinstance(actor, Trusting) else None)


def evaluate(
    config: CommonsConfig, policy: Any, seed: int, count: int, engine: str
) -> list[EpisodeResult]:
    with Commons(config, seed) as env:
        actor = actor_for(env, policy, seed)
        return [play(env, actor, episode) for episode in range(count)]
