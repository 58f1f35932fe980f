"""Play or watch one episode in a window."""

import argparse
import contextlib
import itertools
import os
import pathlib
import sys

from etils import epy

from normpot.cli import evaluate, options
from normpot.core import files
from normpot.core.errors import InputError
from normpot.core.registry import get_world
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    from normpot.engines.lab2d import display
    from normpot.human_players import recordings, window
    from normpot.human_players import session as sessions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    options.add_world(parser)
    parser.add_argument("--policy", metavar=options.POLICY, help="drives the other players")
    parser.add_argument("--watch", action="store_true", help="let it drive everybody")
    parser.add_argument("--paused", action="store_true", help="start paused")
    parser.add_argument("--save", type=pathlib.Path, metavar="FILE", help="for `normpot replay`")
    options.add_view(parser)
    options.add_switch(parser, "print_events", "print the world's events")
    options.add_switch(parser, "verbose", "print the chosen player's rewards")
    options.add_json(parser)


def _free_name(path: pathlib.Path) -> pathlib.Path:
    """Returns `path`, or a numbered name beside it if a file has appeared there during play."""
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in itertools.count(2))
    return next(name for name in itertools.chain([path], numbered) if not os.path.lexists(name))


def run(args: argparse.Namespace) -> None:
    world, overrides = get_world(args.world), options.overrides(args)
    if args.save and os.path.lexists(args.save):
        raise InputError(f"{args.save} exists; choose another name for the recording")
    if args.save:
        files.check_writable(args.save)
    meltingpot_import.require()

    display.require_display()
    session = sessions.Session.start(
        world, args.policy, args.seed, overrides, by_hand=not args.watch
    )
    with contextlib.closing(session):
        default = None if args.watch else session.panel.player_view
        session.look(args.observation or default, args.player)
        options.warn(session.idle_settings + options.hidden_overrides(args))
        session.prints_events, session.prints_rewards = args.print_events, args.verbose
        shown = window.Window(session, not args.watch, args.paused, args.fps)
        try:
            shown.run()
        finally:
            shown.close()
            if args.save and session.match.frame:
                recordings.save(session.recording(), path := _free_name(args.save))
                print(f"Saved {path}", file=sys.stderr)
        if session.match.frame:
            evaluate.show(session.evaluation(), args.json)
        else:
            print("No frame was played, so there is nothing to score or save.", file=sys.stderr)
