"""Train one agent, save it with its logs, and evaluate it."""

import argparse
import contextlib
import dataclasses
import os
import pathlib
import sys
from typing import Any

from normpot.cli import evaluate, options
from normpot.core import files, runtime
from normpot.core.errors import InputError
from normpot.core.recipes import Recipe
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.evaluation import rehearsal
from normpot.evaluation.results import evaluate_with
from normpot.studies import idle, settings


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


def _refuse_foreign_files(folder: pathlib.Path, progress: Any) -> None:
    """Training writes to fixed names. Whatever else the folder holds is left alone."""
    taken: list[str] = []
    if hasattr(progress, "foreign_files"):
        taken += progress.foreign_files()
    elif not (progress and progress.begun):
        names = "policy.npz", "log.csv", "tensorboard"
        taken += [name for name in names if os.path.lexists(folder / name)]
    if taken:
        raise InputError(
            f"{folder} already holds {taken[0]}; move that away, or choose another folder"
        )


def _agent_in_progress(folder: pathlib.Path, world: World) -> str | None:
    """Returns the agent whose training the folder can resume, which need not be the default."""
    for path in folder.glob("phase-1/policy.npz"):
        from normpot.agents import checkpoints

        if (agent := checkpoints.load(path).training.get("agent")) in world.agents:
            return str(agent)
    return None


def _idle_workers(workers: int | None, recipe: Recipe) -> list[str]:
    on_lua = recipe.engine == "lua"
    if (workers or 1) == 1 or (on_lua and recipe.agent_record.is_algorithm):
        return []
    reason = f"for {recipe.agent}, which trains in one process" if on_lua else "on the jax engine"
    return [f"--workers does nothing {reason}."]


def run(args: argparse.Namespace) -> None:
    world, values = get_world(args.world), options.overrides(args)
    args.out = args.out or pathlib.Path("runs", world.name)
    for key in settings.split(world, values)[0]:
        raise InputError(f"{key} is a setting of studies; see `normpot train --help`")
    flags = {
        "agent": args.agent or _agent_in_progress(args.out, world),
        "steps": args.steps,
        "training_engine": args.engine,
    }
    flags["continue_from"] = args.continue_from
    values |= {key: value for key, value in flags.items() if value is not None}
    cell = settings.Cell.of("", world, values)
    recipe = cell.recipe
    for member in (one for one in recipe.members if one.is_arm):
        raise InputError(f"{member.name}: only a study has arms; give the path of a checkpoint")
    reader = recipe.agent_record.progress
    progress = reader(recipe, args.seed, args.out) if reader else None
    _refuse_foreign_files(args.out, progress)

    rehearsal.rehearse(recipe)

    import tqdm

    from normpot.agents import checkpoints, logs, training

    with files.sole_use(args.out), contextlib.ExitStack() as stack:
        warned = idle.in_training(cell) + _idle_workers(args.workers, recipe)
        options.warn(warned + options.hidden_overrides(args))
        if progress:
            progress.trim_log()
        logger = logs.make_logger(
            args.out, world.measures.layout.headline if recipe.learns_online else ()
        )
        stack.callback(logger.close)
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
                training.advance(learner)
                if progress:
                    progress.save(learner)
                bar.update(min(learner.steps, recipe.steps) - bar.n)
        trained = training.checkpoint(recipe, args.seed, learner.policy(), learner.steps)
        checkpoints.save(trained, args.out)
    print(f"Saved {args.out / checkpoints.FILE_NAME}", file=sys.stderr)
    result = evaluate_with(world, args.out, args.episodes, args.seed, recipe.engine, {})
    unsaid = [caution for caution in result.cautions if caution not in warned]
    evaluate.show(dataclasses.replace(result, cautions=unsaid), args.json)
