"""Play a saved episode again, check that it is the same, and score it."""

import argparse
import contextlib
import pathlib
import sys

from etils import epy

from normpot.cli import evaluate, options
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    from normpot.engines.lab2d import display
    from normpot.human_players import films, recordings, window
    from normpot.human_players import session as sessions


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("recording", type=pathlib.Path, metavar="FILE", help="from `play --save`")
    shown = parser.add_mutually_exclusive_group()
    shown.add_argument("--watch", action="store_true", help="show it in a window")
    shown.add_argument("--out", type=pathlib.Path, metavar="FILM", help=options.FILM_HELP)
    options.add_view(parser)
    options.add_switch(parser, "print_events", "print the world's events")
    options.add_json(parser)


def run(args: argparse.Namespace) -> int:
    recording = recordings.load(args.recording)
    meltingpot_import.require()

    if args.out:
        films.check(args.out, args.fps)
    elif args.watch:
        display.require_display()
    with contextlib.closing(sessions.Session.replay(recording)) as session:
        session.look(args.observation, args.player)
        options.warn(options.idle_view(args, shown=args.watch))
        session.prints_events = args.print_events
        if args.out:
            films.write(session, args.out, args.fps)
        elif args.watch:
            with contextlib.closing(window.Window(session, False, False, args.fps)) as shown:
                shown.run()
        while session.running:  # A window that is closed early does not change the score.
            session.step()
        if session.recording().checksum != recording.checksum:
            print(
                f"normpot: {args.recording} now plays out differently, so it gets no score; "
                "it was changed, or made by another release",
                file=sys.stderr,
            )
            return 1
        evaluate.show(session.evaluation(), args.json)
    return 0
