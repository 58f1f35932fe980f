"""Try to break a finished study's verdict."""

import argparse
import contextlib
import functools
import pathlib
import sys
from collections.abc import Callable

from etils import epy

from normpot.cli import options, study
from normpot.core.errors import InputError
from normpot.core.population import MAX_SEATS
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.engines.lab2d import meltingpot_import
from normpot.training.settings import MAX_STEPS

with epy.lazy_imports():
    from normpot.human_players import films
    from normpot.human_players import session as sessions
    from normpot.studies import runner
    from normpot.studies.audit import run as audit_run
    from normpot.studies.reporting import audit as in_words
    from normpot.studies.results import stored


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


def _film(world: str, checkpoint: pathlib.Path, seed: int, target: pathlib.Path) -> None:
    print("Filming a deviator", file=sys.stderr)
    session = sessions.Session.start(get_world(world), str(checkpoint), seed, {}, by_hand=False)
    with contextlib.closing(session):
        films.write(session, target, None)


def film_in(world: World) -> Callable[[pathlib.Path, int, pathlib.Path], None] | None:
    """Returns the function that films a deviator, or None if the world cannot be drawn."""
    has_pictures = world.display and world.rules.lua and meltingpot_import.is_installed()
    return functools.partial(_film, world.name) if has_pictures else None


def run(args: argparse.Namespace) -> int:
    only = ",".join(args.only or stored.CHECKS).replace(",", " ").split()
    if not only:
        raise InputError(f"--only takes one or more of {', '.join(stored.CHECKS)}")
    resources = runner.Resources(**study.resources(args))
    audit = audit_run.Audit.of(args.folder, only, args.seat, args.max_steps)
    if args.seat is not None and "deviation" not in only:
        options.warn(["--seat does nothing without the check deviation."])
    if args.dry_run:
        print(audit.describe(args.workers))
        return 0
    found = audit.run(resources, film_in(audit.study.world))
    print(in_words.summary(audit.results, found), end="\n\n")
    return study.finish(args.folder, found["failures"])
