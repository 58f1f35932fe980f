"""Try to break a finished study's verdict."""

import argparse
import pathlib

from etils import epy

from normpot.cli import options, study
from normpot.core.population import MAX_SEATS
from normpot.training.settings import MAX_STEPS

with epy.lazy_imports():
    from normpot.human_players import deviators
    from normpot.studies import runner
    from normpot.studies.audit import run as audit_run
    from normpot.studies.reporting import audit as in_words


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("folder", type=pathlib.Path, metavar="DIR")
    parser.add_argument(
        "--only",
        action="append",
        metavar="CHECK,...",
        help="of learner, networks, budget, withdrawal, deviation and schelling",
    )
    parser.add_argument(
        "--seat",
        type=options.count("seat", 0, MAX_SEATS),
        metavar="N",
        help="the deviator's, from 0; default: the next one on each seed",
    )
    parser.add_argument(
        "--max-steps",
        type=options.count("max-steps", 1, MAX_STEPS),
        metavar="N",
        help="raise each check's budget up to this, until it has settled; default: the study's",
    )
    study.add_resources(parser)


def run(args: argparse.Namespace) -> int:
    resources = runner.Resources(**study.resources(args))
    audit = audit_run.Audit.of(args.folder, args.only, args.seat, args.max_steps)
    if args.seat is not None and all(name != "deviation" for name, _ in audit.parts):
        options.warn(["--seat does nothing without the check deviation."])
    if args.dry_run:
        print(audit.describe(args.workers))
        return 0
    found = audit.run(resources, deviators.film_in(audit.study.world))
    print(in_words.summary(audit.results, found), end="\n\n")
    return study.finish(args.folder, found["failures"])
