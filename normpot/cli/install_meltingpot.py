"""Install Melting Pot without TensorFlow, OpenCV and its saved bots."""

import argparse
import importlib.util
import os
import pathlib
import shutil
import subprocess
import sys
import tarfile
import tempfile

from normpot.errors import InputError

_PACKAGE = "dm-meltingpot==2.4.1"
_ASSETS = "meltingpot-assets-2.3.0.tar.gz"
# What its substrates import, and PyAV for `record`. Its own list adds TensorFlow and OpenCV.
_NEEDS = (
    *("dmlab2d==1.0.2", "absl-py", "chex", "dm-tree", "immutabledict", "ml-collections"),
    *("networkx", "pandas", "reactivex", "av>=14"),
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def _install(*words: str, **environment: str) -> None:
    if uv := shutil.which(
        "uv", path=os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()])
    ):
        command = [uv, "pip", "install", "--python", sys.executable]
    else:
        command = [sys.executable, "-m", "pip", "install"]
    if subprocess.run(
        [*command, *words], stdout=sys.stderr, env=os.environ | environment
    ).returncode:
        raise InputError(
            "the installer failed, as shown above; where dmlab2d has no wheel, use --engine jax"
        )


def run(args: argparse.Namespace) -> None:
    _install(*_NEEDS, *(() if importlib.util.find_spec("pygame") else ("pygame-ce",)))
    if not importlib.util.find_spec("meltingpot"):
        # The build skips its download of the bots if their archive is in the temporary folder.
        # That folder is private and nothing is cached, or a later full install would lack them too.
        with tempfile.TemporaryDirectory() as private:
            (assets := pathlib.Path(private, "assets")).mkdir()
            with tarfile.open(pathlib.Path(private, _ASSETS), "w:gz") as archive:
                archive.add(assets, assets.name)
            _install("--no-deps", "--no-cache-dir", _PACKAGE, TMPDIR=private)
    print("Melting Pot is installed.")
