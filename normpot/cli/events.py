"""Draw what players do before and after a sanction, and a change of rule."""

import argparse
import pathlib
from collections.abc import Iterable, Mapping
from typing import Any

from etils import epy

from normpot.cli import options
from normpot.core import text
from normpot.core.errors import InputError, unknown
from normpot.core.numbers import MAX_SEED
from normpot.core.registry import get_world
from normpot.evaluation.engines import choose_engine
from normpot.evaluation.episodes import MAX_EPISODES
from normpot.metrics.events import MAX_FRAMES

with epy.lazy_imports():
    from normpot.evaluation import policies
    from normpot.studies.reporting import conduct
    from normpot.studies.running import folder as study_folder

Units = Mapping[str, Iterable[Iterable[Any]]]  # As `conduct.profiles` takes them.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="WORLD|DIR", help="a world, or a study's folder")
    parser.add_argument("--out", type=pathlib.Path, required=True, metavar="DIR")
    for flag, metavar, what in (
        ("--policy", options.POLICY, "for a world; repeatable"),
        ("--arm", "NAME", "of a study; repeatable; default: the primary contrast's"),
    ):
        parser.add_argument(flag, action="append", default=[], metavar=metavar, help=what)
    options.add_set(parser)
    parser.add_argument("--seed", type=options.count("seed", 0, MAX_SEED), metavar="S")
    parser.add_argument("--engine", metavar="lua|jax", help="default: as in evaluation")
    for name, default, low, high, what in (
        ("episodes", 6, 1, MAX_EPISODES, "of each policy or run"),
        ("before", 20, 0, MAX_FRAMES, "frames"),
        ("after", 60, 1, MAX_FRAMES, "frames"),
    ):
        kind, said = options.count(name, low, high), f"{what}; default: {default}"
        parser.add_argument(f"--{name}", type=kind, default=default, metavar="N", help=said)


def _of_policies(args: argparse.Namespace) -> Units:
    world, overrides = get_world(args.source), options.overrides(args)
    if args.arm or not args.policy:
        raise InputError("a world takes --policy, and a study's folder --arm")
    units = {}
    for name in args.policy:
        policy, config, *_ = policies.resolve(world, name, overrides)
        engine = choose_engine(world, config, args.engine)
        source = conduct.Source(policy, config, args.seed or 0, engine)
        units[name] = ([episode] for episode in conduct.traces(world, source, args.episodes))
    return units


def _of_arms(args: argparse.Namespace, path: pathlib.Path) -> Units:
    if args.policy or args.seed is not None:
        raise InputError("a study has its own policies and seeds; choose among them with --arm")
    folder = study_folder.StudyFolder(path)
    results = folder.read("results.json")
    if "studies" in results:
        raise InputError(f"{path} holds several studies; give the folder of one")
    study, overrides, units = folder.study(), options.overrides(args), {}
    # An earlier release may have stored a run under another name than it would get today.
    with folder.blaming_damage():
        stored = {
            study.cells[name].experiment.run_name(seed): pathlib.PurePath(run).name
            for name, cell in results["cells"].items()
            for seed, run in zip(cell["seeds"], cell["folders"], strict=True)
        }

    def policy_of(run: str) -> bytes:
        return folder.policy(stored.get(run, run))

    for arm in args.arm or study.primary[:2]:
        if arm not in study.cells:
            raise unknown("arm", arm, study.cells)
        runs = [
            conduct.of_run(policy_of, study.cells[arm], seed, overrides, args.engine)
            for seed in results["cells"][arm]["seeds"]
        ]
        units[arm] = [
            conduct.traces(get_world(study.world.name), run, args.episodes) for run in runs
        ]
    return units


def run(args: argparse.Namespace) -> None:
    path = pathlib.Path(args.source)
    is_study = (path / "results.json").exists() or (path.is_dir() and not args.policy)
    units, unit = (_of_arms(args, path), "run") if is_study else (_of_policies(args), "episode")
    found = conduct.profiles(units, args.before, args.after)
    if not found:
        raise InputError(
            f"no focal player met a sanction or a change of rule with {args.before} frames before "
            f"it and {args.after} after; try other players, or a shorter --before and --after"
        )
    conduct.write(found, list(units), args.before, unit, args.out)
    rows = [["event", "players", "events", "figure"]]
    for event, by_measure in found.items():
        met, figure = by_measure["reward"], str(args.out / f"{conduct.file_name(event)}.png")
        rows += [[event, one, f"{met[one].events if one in met else 0:,}", figure] for one in units]
    print(f"{text.table(rows, left=2)}\nTable: {args.out / conduct.TABLE}")
    options.warn(options.hidden_overrides(args))
