"""Runs colonies, and measures them as they go."""

import collections
from collections.abc import Sequence
from typing import Any

from normpot.agents import teams
from normpot.agents.colonists.team import Colonists
from normpot.metrics import mars_colony as metrics
from normpot.metrics.tallies import EpisodeResult, Tallies
from normpot.substrates.mars_colony.config import ColonyConfig
from normpot.substrates.mars_colony.environment import Colony
from normpot.substrates.mars_colony.vocabulary import ACTION_SET


def measure(env: Colony, team: teams.Team) -> Tallies:
    opinions = team.learner.opinions() if isinstance(team, Colonists) else None
    return metrics.measure(env.roster().colonists, env.totals(), opinions)


def team_for(config: ColonyConfig, policy: Any, seed: int) -> teams.Team:
    if policy == "random":
        return teams.RandomTeam(config.max_colony_size, len(ACTION_SET), seed)
    if isinstance(policy, str):
        return Colonists(config, policy, seed)
    return Colonists(config, policy.kind, seed, policy)


def follow(
    config: ColonyConfig, policy: Any, seed: int, count: int, marks: Sequence[int]
) -> list[EpisodeResult]:
    founders = None if isinstance(policy, str) else policy.roster
    team, results = team_for(config, policy, seed), []
    repeats = collections.Counter(max(mark, 1) for mark in marks)
    with Colony(config, seed, founders=founders) as env:
        for episode in range(count):
            timeline = []
            for cycle in teams.frames(env, team, episode):
                if cycle in repeats:
                    timeline += [measure(env, team)] * repeats[cycle]
            results.append(EpisodeResult("", measure(env, team), [], timeline))
    return results


def evaluate(
    config: ColonyConfig, policy: Any, seed: int, count: int, engine: str
) -> list[EpisodeResult]:
    return follow(config, policy, seed, count, ())
