"""Evaluates a policy in any world, or returns the trace of one of its episodes."""

import dataclasses
import os
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from normpot.core import errors, plugins, registry, tallies
from normpot.core.config import WorldConfig
from normpot.core.environment import Trace
from normpot.core.experiment import Experiment
from normpot.core.measures import GROUP_METRICS, MONEY_METRICS
from normpot.core.numbers import checked_seed, whole_number
from normpot.core.population import Member
from normpot.core.registry import get_world
from normpot.core.tallies import EpisodeResult
from normpot.core.world import World
from normpot.evaluation import governed, policies, purity
from normpot.evaluation.engines import choose_engine
from normpot.evaluation.episodes import MAX_EPISODES, measured, recorded


@dataclasses.dataclass(frozen=True)
class Evaluation:
    """What `evaluate` returns.

    Attributes:
      metrics: each metric's mean over the episodes. A world with groups of episodes also has
        `NAME_GROUP` for each group, and for the worst.
      players: the metrics of each focal player.
      seats: the seats of those players.
      cautions: sentences that say how these settings may mislead.
    """

    world: str
    engine: str
    episodes: int
    metrics: tallies.Metrics
    players: list[tallies.Metrics]
    cautions: list[str]
    episode_timesteps: int = 0
    seats: tuple[int, ...] = ()


def with_metrics_for(world: World, configs: Collection[WorldConfig]) -> World:
    """Adds the metrics that only some settings have, so that no table shows them empty.

    Args:
      world: a world from the registry.
      configs: its parameters in an evaluation, or in all of a study's cells.

    Returns:
      The world with the metrics of money if any of `configs` has an institution, and with
      `background_return` if any has a background seat.
    """
    name, metrics, layout = "background_return", dict(world.measures.metrics), world.measures.layout
    if any(config.governance for config in configs):
        metrics = dict(governed.with_accounts(world, configs).measures.metrics)
    if name not in world.metrics:
        metrics.pop(name, None)
        if any(config.background_seats() for config in configs):
            every = {**metrics, name: MONEY_METRICS[name]}
            metrics = {one: every[one] for one in (*_beside_focal(metrics), *every)}
            layout = dataclasses.replace(layout, headline=_beside_focal(layout.headline))
    measures = dataclasses.replace(world.measures, metrics=metrics, layout=layout)
    return dataclasses.replace(world, measures=measures)


def _beside_focal(names: Collection[str]) -> tuple[str, ...]:
    """Returns the names with `background_return` after `focal_return`, if that is among them."""
    both = "focal_return", "background_return"
    return tuple(one for name in names for one in (both if name == both[0] else (name,)))


def summarize(world: World, episodes: Sequence[EpisodeResult]) -> tallies.Metrics:
    """Returns each metric over the episodes, and over each of the world's groups of them."""
    names, groups = list(world.metrics), world.measures.groups
    metrics = tallies.overall(episodes, names)
    if groups:
        worst = world.measures.groups_and_worst[-1]
        metrics |= tallies.by_group(episodes, names, groups.names, worst, groups.costs)
    return metrics


def of_each_player(
    world: World, config: WorldConfig, episodes: Sequence[EpisodeResult]
) -> list[tallies.Metrics]:
    """Returns each focal player's metrics, with its own `net_return`, transfers and records."""
    names = world.measures.layout.for_each_player or [
        name for name in world.metrics if name not in GROUP_METRICS
    ]
    seats, kept = tallies.by_seat(episodes), ["net_return"]
    kept += ["transfer", *governed.records(world, config)] if config.governance else []
    return [
        own | {name: seats[seat][name] for name in kept}
        for seat, own in zip(config.focal_players, tallies.by_player(episodes, names), strict=False)
    ]


def evaluate(
    world: str,
    policy: object,
    episodes: int | None = None,
    seed: int = 0,
    engine: str | None = None,
    **config: Any,
) -> Evaluation:
    """Plays some episodes with a policy in the focal seats, and returns their metrics.

    Args:
      world: a world's name, as `normpot list` shows it, or a Melting Pot config.
      policy: a script's name, a checkpoint's path, what `train` returned, a `JaxPolicy`, an agent
        of your own, or the `module:factory` that makes one.
      episodes: how many to play. The default is 6, or 16 if chance ends them, or 1 colony.
      seed: chooses the episodes. The same seed gives the same ones to every policy.
      engine: "lua" or "jax". The default is "lua" if Melting Pot is installed.
      **config: the world's parameters, `institutions` with their dotted keys, and the population.
        A checkpoint keeps those of its training, except for the ones given here.

    Returns:
      An `Evaluation`. Its `metrics` are the means by name, and its `players` each seat's own.
    """
    return evaluate_with(get_world(world), policy, episodes, seed, engine, config)


def evaluate_with(
    world: World,
    policy: object,
    episodes: object,
    seed: object,
    engine: str | None,
    overrides: Mapping[str, Any],
) -> Evaluation:
    """Does what `evaluate` does, for a world's record and a dictionary of parameters."""
    registry.refresh()
    playing, config, player, training_seed = policies.resolve(world, policy, overrides)
    episodes = world.measures.default_episodes(config) if episodes is None else episodes
    count, seed = whole_number("episodes", episodes, 1, MAX_EPISODES), checked_seed(seed)
    engine = choose_engine(world, config, engine)
    with plugins.blaming():
        purity.check(Experiment(world.name, config), engine, playing)
        results = measured(world, config, playing, seed, count, engine)
    cautions = policies.idle_settings(world, config, player, overrides)
    cautions += config.cautions(count)
    if training_seed is not None:
        cautions += config.cautions_after(training_seed, seed)
        assert isinstance(policy, str | os.PathLike | Member)
        cautions += policies.blanked(world, policy, config)
    return of_results(world, config, engine, results, cautions)


def of_results(
    world: World,
    config: WorldConfig,
    engine: str,
    results: Sequence[EpisodeResult],
    cautions: list[str],
) -> Evaluation:
    """Returns the `Evaluation` of episodes that have been played."""
    return Evaluation(
        world=world.name,
        engine=engine,
        episodes=len(results),
        metrics=summarize(with_metrics_for(world, [config]), results),
        players=of_each_player(world, config, results),
        cautions=cautions,
        episode_timesteps=config.episode_timesteps,
        seats=config.focal_players,
    )


def trace(
    world: str, policy: object, seed: int = 0, engine: str | None = None, **config: Any
) -> Trace:
    """Returns the facts of the first episode that `evaluate` plays with these arguments.

    Args:
      world: as in `evaluate`.
      policy: as in `evaluate`.
      seed: as in `evaluate`.
      engine: as in `evaluate`.
      **config: as in `evaluate`.

    Returns:
      Arrays by name, each with a row for each step after the reset. `docs/traces.md` lists them.
    """
    registry.refresh()
    record, seed = get_world(world), checked_seed(seed)
    playing, parameters, player, _ = policies.resolve(record, policy, config)
    engine = choose_engine(record, parameters, engine)
    errors.warn(policies.idle_settings(record, parameters, player, config))
    with plugins.blaming():
        purity.check(Experiment(record.name, parameters), engine, playing)
        ((recorder, _),) = recorded(record, parameters, playing, seed, 1, engine, whole_trace=True)
        return recorder.trace()
