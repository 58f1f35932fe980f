"""Institutions for Melting Pot, and what they do to learning agents."""

from collections.abc import Collection
from typing import Any

from normpot.errors import InputError
from normpot.evaluation import evaluate
from normpot.parameters import checked_seed
from normpot.registry import WORLDS, get_world
from normpot.substrates import grid_trust as _grid_trust

__version__ = "0.1.0"
__all__ = ["WORLDS", "InputError", "build", "build_jax", "build_scenario", "evaluate", "load_actor"]


def build(
    world: str, seed: int = 0, *, observations: Collection[str] | None = None, **config: Any
) -> Any:
    """Returns a Melting Pot `Substrate` in which you act for every player.

    Only the `observations` named are made; the default is all of them.
    """
    record = get_world(world)
    return record.build(record.config.of(config), checked_seed(seed), observations)


def build_scenario(
    world: str, seed: int = 0, *, observations: Collection[str] | None = None, **config: Any
) -> Any:
    """Returns a `dm_env.Environment` with the residents inside. You act for the focal players."""
    record = get_world(world)
    return record.build_scenario(record.config.of(config), checked_seed(seed), observations)


def build_jax(world: str, *, view: str = "SYMBOLIC", **config: Any) -> Any:
    """Returns the scenario as pure `reset` and `step` functions. `view` may also be "RGB"."""
    record = get_world(world)
    if record.build_jax is None:
        raise InputError(f"{world} has no JAX engine; use build_scenario")
    return record.build_jax(record.config.of(config), view)


def load_actor(checkpoint: Any, seed: int = 0) -> Any:
    """Returns a checkpoint's policy as an `acme.Actor` for a scenario's focal players."""
    from normpot.agents import checkpoints

    return checkpoints.load(checkpoint).policy.actor(checked_seed(seed))


def __getattr__(name: str) -> Any:
    """Offers `GridTrustEnv`, `GridTrustAgent` and `GridTrustConfig`, imported on first use."""
    if name not in _grid_trust.CLASSES:
        raise AttributeError(f"module 'normpot' has no attribute {name!r}")
    return getattr(_grid_trust, name)
