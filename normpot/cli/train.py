"""Train one agent, save it with its logs, and evaluate it."""

import argparse
import contextlib
import pathlib
import sys
from typing import Any

from normpot import evaluation, files, runtime
from normpot.agents.config import get_agent
from normpot.cli import evaluate, options
from normpot.errors import InputError
from normpot.registry import get_world
from normpot.studies import settings


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_world(parser)
    parser.add_argument("--agent", metavar="NAME", help="default: the world's first")
    steps = options.count("steps", 1, settings.MAX_STEPS)
    parser.add_argument(
        "--steps", type=steps, metavar="N", help="default: 2e6, or the agent's own budget"
    )
    parser.add_argument("--out", type=pathlib.Path, required=True, metavar="DIR")
    parser.add_argument("--engine", metavar="lua|jax", help="default: jax if the world has it")
    options.add_workers(parser, "processes that step Lua worlds; default: one for each core")
    evaluate.add_episodes(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    world, values = get_world(args.world), options.overrides(args)
    for key in settings.split(world, values)[0]:
        raise InputError(f"{key} is a setting of studies; see `normpot train --help`")
    flags = {"agent": args.agent, "steps": args.steps, "training_engine": args.engine}
    values |= {key: value for key, value in flags.items() if value is not None}
    recipe = settings.Cell.of("", world, values).recipe
    reader = get_agent(world, recipe.agent).progress
    progress = reader(recipe, args.seed, args.out) if reader else None
    for name in ("policy.npz", "log.csv", "tensorboard"):
        if (args.out / name).exists() and not (progress and progress.begun):
            raise InputError(f"{args.out} already holds {name}; choose another folder")

    import tqdm

    from normpot.agents import checkpoints, logs, training

    with files.sole_use(args.out):
        if progress:
            progress.trim_log()
        logger = logs.make_logger(args.out, world.headline if recipe.learns_online else ())
        learner = training.make_learner(
            [(recipe, args.seed)], args.workers or runtime.num_cores(), logger
        )
        if progress:
            progress.resume(learner)
        pause = 0.5 if sys.stderr.isatty() else 20
        look: Any = {"unit": " steps", "unit_scale": True, "mininterval": pause}
        bar = tqdm.tqdm(total=recipe.steps, initial=learner.steps, **look)
        with contextlib.closing(learner), bar:
            while learner.steps < recipe.steps:
                learner.step()
                if progress:
                    progress.save(learner)
                bar.update(min(learner.steps, recipe.steps) - bar.n)
        trained = training.checkpoint(recipe, args.seed, learner.policy(), learner.steps)
        checkpoints.save(trained, args.out)
    print(f"Saved {args.out / checkpoints.FILE_NAME}", file=sys.stderr)
    result = evaluation.evaluate_with(world, args.out, args.episodes, args.seed, recipe.engine, {})
    evaluate.show(result, args.json)
