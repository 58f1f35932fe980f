"""Films an audit's deviator, with the panel of `play`."""

import contextlib
import functools
import pathlib
import sys
from collections.abc import Callable

from etils import epy

from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    from normpot.human_players import films
    from normpot.human_players import session as sessions


def _film(world: str, checkpoint: pathlib.Path, seed: int, target: pathlib.Path) -> None:
    print("Filming a deviator", file=sys.stderr)
    session = sessions.Session.start(get_world(world), str(checkpoint), seed, {}, by_hand=False)
    with contextlib.closing(session):
        films.write(session, target, None)


def film_in(world: World) -> Callable[[pathlib.Path, int, pathlib.Path], None] | None:
    """Returns the function that films a deviator, or None if the world cannot be drawn."""
    has_pictures = world.display and world.rules.lua and meltingpot_import.is_installed()
    return functools.partial(_film, world.name) if has_pictures else None
