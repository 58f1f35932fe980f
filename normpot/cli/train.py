"""Train one agent, save it with its logs, and evaluate it."""

import argparse
import dataclasses
import functools
import pathlib
import sys

from etils import epy

from normpot.cli import evaluate, options
from normpot.core import runtime
from normpot.core.experiment import Experiment
from normpot.core.registry import get_world
from normpot.evaluation.results import evaluate_with
from normpot.training import settings

with epy.lazy_imports():
    from normpot.agents import checkpoints
    from normpot.training import single_run


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_world(parser)
    parser.add_argument("--agent", metavar="NAME", help="default: the world's first")
    steps = options.count("steps", 1, settings.MAX_STEPS)
    parser.add_argument(
        "--steps", type=steps, metavar="N", help="default: 2e6, or the agent's own budget"
    )
    parser.add_argument("--out", type=pathlib.Path, metavar="DIR", help="default: runs/WORLD")
    parser.add_argument("--engine", metavar="lua|jax", help="default: jax if the world has it")
    options.add_workers(parser, "processes that step Lua worlds; default: one for each core")
    parser.add_argument("--continue-from", metavar="CHECKPOINT", help="start from its weights")
    evaluate.add_episodes(parser)
    options.add_json(parser)


def _idle_workers(workers: int | None, experiment: Experiment) -> list[str]:
    on_lua = experiment.engine == "lua"
    if (workers or 1) == 1 or (on_lua and experiment.agent_record.algorithm):
        return []
    reason = (
        f"for {experiment.agent}, which trains in one process" if on_lua else "on the jax engine"
    )
    return [f"--workers does nothing {reason}."]


def run(args: argparse.Namespace) -> None:
    world = get_world(args.world)
    out = args.out or pathlib.Path("runs", world.name)
    flags = args.agent, args.steps, args.engine, args.continue_from
    made, warned = single_run.make_run(world.name, options.overrides(args), args.seed, *flags, out)
    warned += _idle_workers(args.workers, made.experiment)
    warn = functools.partial(options.warn, warned + options.hidden_overrides(args))
    made = dataclasses.replace(made, workers=args.workers or runtime.num_cores())
    single_run.train_and_save(made, out, warn)
    print(f"Saved {out / checkpoints.FILE_NAME}", file=sys.stderr)
    result = evaluate_with(world, out, args.episodes, args.seed, made.experiment.engine, {})
    unsaid = [caution for caution in result.cautions if caution not in warned]
    evaluate.show(dataclasses.replace(result, cautions=unsaid), args.json)
