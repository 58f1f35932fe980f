"""Search for an institution that helps in a world, and confirm it on fresh seeds."""

import argparse
import pathlib

from etils import epy

from normpot.cli import options, study
from normpot.core.errors import InputError
from normpot.core.registry import get_world
from normpot.training.settings import MAX_STEPS

with epy.lazy_imports():
    from normpot.human_players import deviators
    from normpot.studies import runner
    from normpot.studies.designing import brief as briefs
    from normpot.studies.designing import run as designing


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("world", metavar="WORLD", help="see `normpot list`")
    parser.add_argument("--out", type=pathlib.Path, metavar="DIR")
    parser.add_argument(
        "--institution", default="price_list", metavar="NAME", help="default: %(default)s"
    )
    parser.add_argument(
        "--objective", default="net_return", metavar="METRIC", help="default: %(default)s"
    )
    parser.add_argument(
        "--guide", metavar="METRIC", help="ranks the search's candidates; default: the objective"
    )
    parser.add_argument(
        "--steps",
        type=options.count("steps", 1, MAX_STEPS),
        metavar="N",
        help="frames of learning under each candidate; default: 500,000",
    )
    options.add_set(parser)
    study.add_resources(parser)


def run(args: argparse.Namespace) -> int:
    settings = options.overrides(args)
    brief = briefs.Brief.of(
        args.world, args.institution, args.objective, args.steps, settings, args.guide
    )
    resources = runner.Resources(**study.resources(args))
    options.warn(options.hidden_overrides(args))
    if args.dry_run:
        print(designing.describe(brief, args.out, args.workers))
        return 0
    if not args.out:
        raise InputError("--out is missing; name a folder for the results")
    found = designing.run(brief, args.out, resources, deviators.film_in(get_world(brief.world)))
    print(found.summary(), end="\n\n")
    if found.institution:
        print(f"Study file: {args.out / designing.RULE}")
    return study.finish(args.out / designing.CONFIRMATION, []) if found.study else 0
