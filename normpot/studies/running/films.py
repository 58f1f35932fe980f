"""A short film of each arm, for the report: the start of its first seed's first episode on Lua."""

from __future__ import annotations

import contextlib
import io
from typing import Any

from etils import epy

from normpot.core.config import WorldConfig
from normpot.core.keys import fingerprint
from normpot.core.policy import Policy
from normpot.core.world import World
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    from PIL import Image, ImageDraw

    from normpot.evaluation import matches

FRAMES, _FRAMES_A_SECOND = 400, 20


def file_name(arm: str, run: str) -> str:
    """Returns where a study's folder keeps the film of an arm's run."""
    return f"films/{fingerprint([arm, run])}.webp"


def can_be_drawn(world: World) -> bool:
    """Returns whether the world has a picture of its whole on this machine."""
    return bool(world.display and world.rules.lua and meltingpot_import.is_installed())


def _picture(match: matches.Match, panel: Any) -> Image.Image:
    """Returns the whole world, with a frame round each focal player unless all players are."""
    picture = Image.fromarray(match.level.read("WORLD.RGB").copy())
    if len(match.focal) < match.level.num_players:
        side, places = picture.width // panel.size()[0], panel.positions()
        for x, y in (places[seat] for seat in match.focal if seat in places):
            corners = side * x - 2, side * y - 2, side * (x + 1) + 1, side * (y + 1) + 1
            ImageDraw.Draw(picture).rectangle(corners, outline="white")
    return picture


def recorded(world: World, config: WorldConfig, policy: Policy, seed: int) -> bytes:
    """Plays up to `FRAMES` frames, and returns them as an animated WebP file."""
    assert world.display
    match = matches.Match(world, config, policy, seed, world.display.observations, True, "lua")
    with contextlib.closing(match):
        match.begin()
        panel = world.display.panel(match, policy)
        pictures = [_picture(match, panel)]
        while match.level.running and match.frame < FRAMES:
            match.step({})
            panel.note(None)
            pictures.append(_picture(match, panel))
    first, *others = pictures
    options = {"lossless": True, "method": 1, "quality": 20, "kmin": 0, "kmax": 0}
    duration, buffer = 1000 // _FRAMES_A_SECOND, io.BytesIO()
    first.save(buffer, "webp", save_all=True, append_images=others, duration=duration, **options)
    return buffer.getvalue()
