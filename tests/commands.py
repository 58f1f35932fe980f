"""Runs `normpot` in processes of its own."""

import json
import os
import pathlib
import subprocess
import sys

HERE = pathlib.Path(__file__).parent
TOY_WORLD = HERE / "toy_world.py"
PUBLIC_GOODS = HERE / "public_goods.py"
TOY_STUDY = """\
world = "cue"
seeds = 6
steps = 8000
evaluation_engine = "jax"
evaluation_episodes = 30
curve_points = 2
curve_episodes = 30

[arms.shown]

[arms.hidden]
cue_frames = 0

[primary]
a = "shown"
b = "hidden"
metric = "score"
"""


def environment():
    return os.environ | {"PYTHONPATH": str(HERE.parent)}


def start(*words):
    return subprocess.Popen(
        [sys.executable, "-m", "normpot", *map(str, words)],
        env=environment(),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def run(*words, status=0):
    process = start(*words)
    output, errors = process.communicate(timeout=600)
    assert process.returncode == status, errors
    return output, errors


def run_toy(*words, status=0):
    return run(*words, "--plugin", TOY_WORLD, status=status)


def results(folder):
    return json.loads((folder / "results.json").read_text())


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
