"""The study files that come with normpot, by name."""

import pathlib

PATHS = {path.stem: path for path in sorted(pathlib.Path(__file__).parent.glob("*.toml"))}


def text(name: str) -> str:
    return PATHS[name].read_text("utf-8")
