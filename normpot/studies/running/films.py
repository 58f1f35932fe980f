"""A short film of each arm, for the report: the start of its first seed's first episode on Lua."""

import contextlib
import io

from etils import epy

from normpot.core.config import WorldConfig
from normpot.core.keys import fingerprint
from normpot.core.policy import Policy
from normpot.core.world import World
from normpot.engines.lab2d import meltingpot_import

with epy.lazy_imports():
    from PIL import Image

    from normpot.evaluation import matches

FRAMES, _FRAMES_A_SECOND = 400, 20


def file_name(arm: str, run: str) -> str:
    """Returns where a study's folder keeps the film of an arm's run."""
    return f"films/{fingerprint([arm, run])}.webp"


def can_be_drawn(world: World) -> bool:
    """Returns whether the world has a picture of its whole on this machine."""
    return bool(world.display and world.rules.lua and meltingpot_import.is_installed())


def recorded(world: World, config: WorldConfig, policy: Policy, seed: int) -> bytes:
    """Plays up to `FRAMES` frames, and returns them as an animated WebP file."""
    with contextlib.closing(matches.Match(world, config, policy, seed, (), True, "lua")) as match:
        match.begin()
        pictures = [Image.fromarray(match.level.read("WORLD.RGB").copy())]
        while match.level.running and match.frame < FRAMES:
            match.step({})
            pictures.append(Image.fromarray(match.level.read("WORLD.RGB").copy()))
    first, *others = pictures
    options = {"lossless": True, "method": 1, "quality": 20, "kmin": 0, "kmax": 0}
    duration, buffer = 1000 // _FRAMES_A_SECOND, io.BytesIO()
    first.save(buffer, "webp", save_all=True, append_images=others, duration=duration, **options)
    return buffer.getvalue()
