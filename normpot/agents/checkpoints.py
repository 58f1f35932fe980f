"""A trained policy as one file: a NumPy archive of weights, with a description in JSON."""

import dataclasses
import hashlib
import io
import os
import pathlib
import weakref
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np

from normpot.agents import seating
from normpot.agents.base import as_policy
from normpot.core import archives, catalogue, files, governance, older_formats, plugins
from normpot.core.agents import Agent
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.policy import TrainedPolicy
from normpot.core.population import Member
from normpot.core.registry import get_agent, get_world

FILE_NAME = "policy.npz"
FORMAT_VERSION = 1
MAX_BYTES = archives.MAX_BYTES


class Checkpoint(NamedTuple):
    policy: TrainedPolicy
    world: str
    config: dict[str, Any]  # The world's parameters in training.
    training: dict[str, Any]  # The agent, its settings, the seed and the steps.
    background: Mapping[str, bytes] = {}  # The checkpoints that it was trained among, by name.

    @property
    def trained_under(self) -> WorldConfig:
        """The parameters of its training, in its own world."""
        return get_world(self.world).config.of(self.config)

    def as_focal(self, config: WorldConfig) -> TrainedPolicy:
        """Returns its policy as it plays in the focal seats of `config`."""
        return seating.as_focal(self.policy, self.trained_under, config)


def to_bytes(checkpoint: Checkpoint) -> bytes:
    notes, weights = checkpoint.policy.stored()
    description = checkpoint._asdict() | {"format_version": FORMAT_VERSION, "policy": notes}
    about: dict[str, Any] = archives.with_files(description, checkpoint.background)
    np.savez(buffer := io.BytesIO(), **about, **weights)
    return buffer.getvalue()


def save(checkpoint: Checkpoint, folder: pathlib.Path) -> None:
    files.write_atomically(folder / FILE_NAME, to_bytes(checkpoint))


def _agent_of(description: dict[str, Any], name: object) -> Agent:
    """The file names its world and agent; only the registry says which code reads it."""
    training = description["training"]
    try:
        return get_agent(get_world(description["world"]), training["agent"])
    except InputError:
        if needed := list(training.get("plugins", ())):
            called = " and ".join(map(plugins.described, needed))
            raise InputError(f"{name} needs {called}; {plugins.how_to_load(needed[0])}") from None
        raise


def _check_institutions(description: dict[str, Any], name: object) -> None:
    """A class that merely has the right name does not stand in for a plug-in's."""
    needed = description["training"].get("plugins", ())
    for institution in description["config"].get(governance.KEY, ()):
        missing = [plugin for plugin in needed if plugin not in plugins.LOADED]
        if institution not in catalogue.institutions() and (
            missing or not catalogue.find(institution)
        ):
            if any(map(plugins.is_in_script, missing)):
                raise InputError(f"{name} was trained under {institution}; register it first")
            plugin = ", ".join(missing) or "that registers it"
            raise InputError(
                f"{name} was trained under {institution}; load the plug-in {plugin} with --plugin"
            )


def from_bytes(
    source: pathlib.Path | bytes, name: object, remedy: str = "restore it or train again"
) -> Checkpoint:
    """`name` stands for the source in errors, and `remedy` is the advice if it is damaged."""
    with archives.opened(source, name, "checkpoint", FORMAT_VERSION, remedy) as (about, arrays):
        about = older_formats.checkpoint(about)
        _check_institutions(about, name)
        if background := archives.files_in(about, arrays):
            arrays = {k: arrays[k] for k in arrays if not k.startswith(archives.BACKGROUND_FILE)}
        return Checkpoint(
            policy=as_policy(_agent_of(about, name).restore(about["policy"], arrays)),
            world=str(about["world"]),
            config=dict(about["config"]),
            training=dict(about["training"]),
            background=background,
        )


@dataclasses.dataclass(frozen=True)
class InMemory(Member):
    """What `normpot.train` returns. While it lives, its name stands for it as a path would."""

    def __post_init__(self) -> None:
        _in_memory[id(self)] = self

    @classmethod
    def of(cls, checkpoint: Checkpoint) -> Self:
        """The name follows from the weights and settings, so it is the same in every process."""
        content = to_bytes(checkpoint)
        digest = hashlib.sha256(content).hexdigest()[:16]
        return cls(f"<trained {checkpoint.training['agent']} {digest}>", content)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.name, self.checkpoint)

    def save(self, folder: str | os.PathLike[str]) -> None:
        """Writes it as `policy.npz` in `folder`, which must not hold one yet."""
        if os.path.lexists(path := pathlib.Path(folder, FILE_NAME)):
            raise InputError(f"{path} exists; move it away, or choose another folder")
        files.write_atomically(path, read(self))


Location = str | os.PathLike[str] | Member  # A checkpoint's file or folder, or one in memory.
_in_memory: weakref.WeakValueDictionary[int, InMemory] = weakref.WeakValueDictionary()


def name_of(location: Location) -> str:
    return location.name if isinstance(location, Member) else os.fspath(location)


def _source(location: Location) -> pathlib.Path | bytes:
    name = name_of(location)
    for one in (location, *_in_memory.values()):
        if isinstance(one, Member) and one.checkpoint and one.name == name:
            return one.checkpoint
    path = pathlib.Path(name, FILE_NAME) if os.path.isdir(name) else pathlib.Path(name)
    if not path.is_file():
        raise InputError(
            f"there is no checkpoint at {path}; give a folder that `normpot train` wrote"
        )
    return path


def exists(location: Location) -> bool:
    """Says whether there is anything at all, be it only a folder without a checkpoint."""
    name = name_of(location)
    return os.path.exists(name) or any(one.name == name for one in _in_memory.values())


def load(location: Location) -> Checkpoint:
    source = _source(location)
    return from_bytes(source, name_of(location) if isinstance(source, bytes) else source)


def read(location: Location) -> bytes:
    source = _source(location)
    return source if isinstance(source, bytes) else source.read_bytes()
