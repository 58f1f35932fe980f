"""Measure a scripted policy or a checkpoint."""

import argparse
import dataclasses
import itertools
import json

from normpot.cli import options
from normpot.core import text
from normpot.core.registry import get_world
from normpot.evaluation.episodes import MAX_EPISODES
from normpot.evaluation.results import Evaluation, evaluate_with


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_world(parser)
    parser.add_argument("--policy", required=True, metavar=options.POLICY)
    add_episodes(parser)
    parser.add_argument("--engine", metavar="lua|jax", help="default: lua if it is installed")
    options.add_json(parser)


def add_episodes(parser: argparse.ArgumentParser) -> None:
    kind = options.count("episodes", 1, MAX_EPISODES)
    parser.add_argument(
        "--episodes", type=kind, metavar="N", help="default: 6; 16 if chance ends them; 1 colony"
    )


def as_json(result: Evaluation) -> str:
    """One focal player's own metrics would only repeat the means."""
    content = dataclasses.asdict(result)
    del content["cautions"], content["episode_timesteps"], content["seats"]
    if len(result.players) < 2:
        del content["players"]
    return json.dumps(content, indent=1, allow_nan=False)


def as_table(result: Evaluation) -> str:
    world = get_world(result.world)
    groups = world.measures.groups_and_worst
    rows = [["metric", "mean", *groups]]
    by_group = {f"{name}_{group}" for name in result.metrics for group in groups}
    for name in (name for name in result.metrics if name not in by_group):
        columns = [name, *(f"{name}_{group}" for group in groups)]
        rows.append([name, *(text.number(result.metrics[column]) for column in columns)])
    title = f"{result.world}: {result.episodes} episode(s) on {result.engine}"
    parts = [f"{title}, of up to {result.episode_timesteps:,} frames", text.table(rows)]
    if len(result.players) > 1:
        layout = world.measures.layout
        names = [
            name for name in layout.for_each_player or layout.headline if name in result.players[0]
        ]
        names += [name for name in result.players[0] if name not in {*names, *world.metrics}]
        rows = [["focal player", *names]]
        for seat, metrics in zip(result.seats or itertools.count(), result.players, strict=False):
            rows.append([str(seat), *(text.number(metrics[name]) for name in names)])
        parts.append(text.folded_table(rows, 100))
    return "\n\n".join(parts)


def show(result: Evaluation, in_json: bool) -> None:
    print(as_json(result) if in_json else as_table(result))
    options.warn(result.cautions)


def run(args: argparse.Namespace) -> None:
    result = evaluate_with(
        get_world(args.world),
        args.policy,
        args.episodes,
        args.seed,
        args.engine,
        options.overrides(args),
    )
    show(result, args.json)
    options.warn(options.hidden_overrides(args))
