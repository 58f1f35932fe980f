"""Film one episode with its panel, without a display."""

import argparse
import contextlib
import pathlib
import sys

from etils import epy

from normpot.cli import evaluate, options
from normpot.core.registry import get_world
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    from normpot.human_players import films
    from normpot.human_players import session as sessions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_world(parser)
    parser.add_argument("--policy", metavar=options.POLICY, help="default: the world's residents")
    parser.add_argument(
        "--out", type=pathlib.Path, required=True, metavar="FILE", help=options.FILM_HELP
    )
    options.add_view(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> None:
    world, overrides = get_world(args.world), options.overrides(args)
    meltingpot_import.require()

    films.check(args.out, args.fps)
    session = sessions.Session.start(world, args.policy, args.seed, overrides, by_hand=False)
    with contextlib.closing(session):
        session.look(args.observation, args.player)
        options.warn(session.idle_settings)
        options.warn(options.hidden_overrides(args) + options.idle_view(args, shown=False))
        films.write(session, args.out, args.fps)
        print(f"Saved {args.out}", file=sys.stderr)
        evaluate.show(session.evaluation(), args.json)
