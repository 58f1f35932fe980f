"""An episode as one file: a NumPy archive of everybody's actions, with a description in JSON."""

import io
import pathlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from normpot.core import archives, files
from normpot.core.errors import InputError
from normpot.core.numbers import checked_seed

FORMAT_VERSION = 2
NOBODY = -1


class Recording(NamedTuple):
    world: str
    seed: int
    config: dict[str, Any]  # Every parameter, so that a later default changes nothing.
    policy: str | bytes | None  # A script's name or a checkpoint, for the minds in the panel.
    actions: np.ndarray  # [frames, players]
    by_hand: np.ndarray  # [frames] The seat that a person played, or NOBODY.
    checksum: int  # Of the players' state in every frame.
    background: Mapping[str, bytes] = {}  # The checkpoints in the other seats, by name.
    format_version: int = FORMAT_VERSION

    def check_fits(self, num_players: int, num_actions: int) -> None:
        if not (
            self.actions.shape[1] == num_players
            and 0 <= self.actions.min() <= self.actions.max() < num_actions
            and NOBODY <= self.by_hand.min() <= self.by_hand.max() < num_players
        ):
            raise InputError("the recording's actions do not fit its world; restore it")


def save(recording: Recording, path: pathlib.Path) -> None:
    description = recording._asdict() | {"kind": "recording"}
    arrays: dict[str, Any] = {name: description.pop(name) for name in ("actions", "by_hand")}
    if isinstance(recording.policy, bytes):
        arrays["checkpoint"], description["policy"] = (
            np.frombuffer(recording.policy, np.uint8),
            None,
        )
    arrays |= archives.with_files(description, recording.background)
    np.savez_compressed(buffer := io.BytesIO(), **arrays)
    files.write_atomically(path, buffer.getvalue())


def load(path: pathlib.Path) -> Recording:
    if not path.is_file():
        raise InputError(f"there is no recording at {path}; give a file that `play --save` wrote")
    with archives.opened(path, path, "recording", FORMAT_VERSION, "restore it") as (about, arrays):
        if about.get("kind") != "recording":
            raise ValueError("it is another kind of file")
        actions, by_hand = arrays["actions"], arrays["by_hand"]
        whole = actions.dtype.kind == by_hand.dtype.kind == "i"
        if not (whole and actions.ndim == 2 and actions.size and by_hand.shape == (len(actions),)):
            raise ValueError("its actions are malformed")
        script = None if about["policy"] is None else str(about["policy"])
        return Recording(
            world=str(about["world"]),
            seed=checked_seed(about["seed"]),
            config=dict(about["config"]),
            policy=arrays["checkpoint"].tobytes() if "checkpoint" in arrays else script,
            actions=actions,
            by_hand=by_hand,
            checksum=int(about["checksum"]),
            background=archives.files_in(about, arrays),
            format_version=int(about["format_version"]),
        )
