"""Run or resume a study, and write its report."""

import argparse
import pathlib
import sys
from typing import Any

from etils import epy

from normpot.cli import options
from normpot.core.errors import InputError
from normpot.studies.design.settings import SNAPSHOT_SECONDS
from normpot.training.settings import MAX_RUNS

with epy.lazy_imports():
    from normpot.studies import plan, runner, suite
    from normpot.studies.reporting import report, wording
    from normpot.studies.running import folder as study_folder


def add_resources(parser: argparse.ArgumentParser) -> None:
    """Adds the flags that say where runs go, and `--dry-run`."""
    options.add_workers(parser, "processes on the cores; default: one for each")
    parser.add_argument(
        "--batch",
        type=options.count("batch", 1, MAX_RUNS),
        metavar="N",
        help="runs that one worker trains together; default: 1, or as many as fit a GPU",
    )
    parser.add_argument(
        "--ray", metavar="ADDRESS", help="a Ray cluster: auto, HOST:PORT or ray://HOST:PORT"
    )
    parser.add_argument(
        "--ray-gpus",
        type=float,
        metavar="SHARE",
        help="of a GPU for each batch of training; default: 1 if the cluster's JAX has one",
    )
    parser.add_argument(
        "--snapshot-seconds",
        type=options.count("snapshot-seconds", 0, 10**9),
        default=SNAPSHOT_SECONDS,
        metavar="N",
        help="how often a run in progress is saved; default: %(default)s",
    )
    parser.add_argument(
        "--no-films", dest="films", action="store_false", help="leave the films out of the report"
    )
    parser.add_argument(
        "--dry-run", action="store_true", help="show the runs and estimate the time"
    )


def resources(args: argparse.Namespace) -> dict[str, Any]:
    names = "workers", "batch", "ray", "snapshot_seconds", "ray_gpus", "films"
    return {name: getattr(args, name) for name in names}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("study", metavar="PRESET|FILE.toml")
    parser.add_argument("--out", type=pathlib.Path, metavar="DIR")
    options.add_set(parser)
    parser.add_argument(
        "--reuse",
        type=pathlib.Path,
        metavar="DIR",
        help="another study's folder; runs that it has trained are only evaluated",
    )
    parser.add_argument(
        "--only",
        action="append",
        metavar="STUDY,...",
        help="of a suite, run these studies and those that the folder has already",
    )
    add_resources(parser)


def finish(out: pathlib.Path, failures: list[dict[str, Any]]) -> int:
    """Prints where the report is and which runs failed, and returns the exit status."""
    print(f"Report: {out / 'report.html'}")
    for failure in failures:
        print("normpot: {arm}, seed {seed}, failed: {error}".format(**failure), file=sys.stderr)
    return 1 if failures else 0


def _report(folders: list[pathlib.Path], out: pathlib.Path) -> int:
    """Prints each study's summary and failures, and returns the exit status."""
    failures = []
    for folder in map(study_folder.StudyFolder, folders):
        results, manifest = report.read(folder)
        print(wording.summary(results, manifest), end="\n\n")
        failures += results["failures"]
    return finish(out, failures)


def run(args: argparse.Namespace) -> int:
    if args.out:
        is_suite = (args.out / suite.MANIFEST).exists()
        for folder in (
            suite.folders(args.out).values() if is_suite else [study_folder.StudyFolder(args.out)]
        ):
            # Without its plug-in, the study would only fail on the first unknown name.
            if (folder.path / "study.json").exists():
                folder.check_plugins(folder.read("study.json"))
    found = suite.restricted(suite.load(args.study, options.overrides(args)), args.only, args.out)
    if not (args.out or args.dry_run):
        raise InputError("--out is missing; name a folder for the results")

    studies = found.studies if isinstance(found, suite.Suite) else {"": found}
    idle = [
        set(plan.idle_flags(one, args.workers, args.batch, args.ray)) for one in studies.values()
    ]
    options.warn([*options.hidden_overrides(args), *sorted(set.intersection(*idle))])
    if args.dry_run:
        print(suite.describe(found, args.out, args.workers, args.reuse))
        return 0
    suite.run_either(found, args.out, runner.Resources(**resources(args)), args.reuse)
    return _report([args.out / key for key in studies], args.out)
