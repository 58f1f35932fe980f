"""Runs colonies, and measures them as they go."""

import collections
import functools
from collections.abc import Collection, Sequence
from typing import Any

from normpot import matches
from normpot.agents import guests, teams
from normpot.agents.colonists.team import Colonists
from normpot.metrics import mars_colony as metrics
from normpot.metrics.tallies import EpisodeResult, Tallies
from normpot.substrates.mars_colony.config import ColonyConfig
from normpot.substrates.mars_colony.environment import FIELDS, Colony
from normpot.substrates.mars_colony.vocabulary import ACTION_SET


def measure(env: Colony, team: teams.Team) -> Tallies:
    opinions = team.learner.opinions() if isinstance(team, Colonists) else None
    return metrics.measure(env.roster().colonists, env.totals(), opinions)


def bot(config: ColonyConfig, policy: Any, seed: int) -> Any:
    if policy == "random":
        return teams.RandomTeam(len(ACTION_SET), seed)
    if isinstance(policy, str):
        return Colonists(config, policy, seed)
    if isinstance(policy, guests.Guest):
        return policy.actor()
    return Colonists(config, policy.kind, seed, policy)


def _colony(config: ColonyConfig, policy: Any, seed: int, more: Collection[str] = ()) -> Colony:
    names = [*more, *FIELDS, *(guests.observations_for(policy) or ())]
    return Colony(config, seed, names, founders=getattr(policy, "roster", None))


def match(
    config: ColonyConfig, policy: Any, seed: int, observations: Collection[str], measured: bool
) -> matches.Match:
    return matches.Match(
        _colony(config, policy, seed, observations),
        functools.partial(bot, config, policy),
        lambda played: EpisodeResult("", measure(played.env, played.actor), []),
    )


def follow(
    config: ColonyConfig, policy: Any, seed: int, count: int, marks: Sequence[int]
) -> list[EpisodeResult]:
    team, results = bot(config, policy, seed), []
    repeats = collections.Counter(max(mark, 1) for mark in marks)
    with _colony(config, policy, seed) as env:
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
