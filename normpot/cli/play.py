"""Play or watch one episode in a window."""

import argparse
import contextlib
import pathlib
import sys

from normpot import files
from normpot.cli import evaluate, options
from normpot.errors import InputError
from normpot.registry import get_world
from normpot.substrates import door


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


def run(args: argparse.Namespace) -> None:
    world, overrides = get_world(args.world), options.overrides(args)
    if args.save and args.save.exists():
        raise InputError(f"{args.save} exists; choose another name for the recording")
    if args.save:
        files.check_writable(args.save)
    door.require()
    from normpot.human_players import recordings, window
    from normpot.human_players.session import Session

    window.require_display()
    session = Session.start(world, args.policy, args.seed, overrides, by_hand=not args.watch)
    with contextlib.closing(session):
        default = None if args.watch else session.panel.player_view
        session.look(args.observation or default, args.player)
        session.prints_events, session.prints_rewards = args.print_events, args.verbose
        shown = window.Window(session, not args.watch, args.paused, args.fps)
        try:
            shown.run()
        finally:
            shown.close()
            if args.save and session.match.frame:
                recordings.save(session.recording(), args.save)
                print(f"Saved {args.save}", file=sys.stderr)
        if session.match.frame:
            evaluate.show(session.evaluation(), args.json)
        else:
            print("No frame was played, so there is nothing to score or save.", file=sys.stderr)
