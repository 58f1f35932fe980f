"""Reads the checkpoints that a population names."""

from __future__ import annotations

import dataclasses

from etils import epy

from normpot.core import registry
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, unknown
from normpot.core.population import ARM, Member
from normpot.core.world import World

with epy.lazy_imports():
    from normpot.agents import checkpoints


def checkpoint_of(member: Member) -> checkpoints.Checkpoint:
    """Returns the checkpoint whose bytes a member holds."""
    assert member.checkpoint
    return checkpoints.from_bytes(member.checkpoint, member.name)


def with_file(world: World, member: Member) -> Member:
    """Returns the member with its checkpoint read. A script or an arm has none to read."""
    if member.checkpoint or member.is_arm or member.name in world.policies:
        return member
    if not checkpoints.exists(member):
        problem = unknown("script", member.name, world.policies)
        raise InputError(
            f"{problem} (there is no checkpoint at that path either; a study's arm is {ARM}NAME)"
        )
    read = dataclasses.replace(member, checkpoint=checkpoints.read(member))
    checkpoint_of(read)
    return read


def loaded(world: World, config: WorldConfig) -> WorldConfig:
    """Returns `config` with its background's files read, so that nothing later depends on them."""
    try:
        return config.seating_as(config.seating.with_each(lambda one: with_file(world, one)))
    except InputError as error:
        raise type(error)(f"background: {error}") from None


def plugins_of(world: World, members: tuple[Member, ...]) -> dict[str, str]:
    """Returns the digests of the plug-ins that these scripts and checkpoints need, by name."""
    found: dict[str, str] = {}
    for member in members:
        if member.checkpoint:
            saved = checkpoint_of(member)
            found |= registry.plugins_of(saved.world, saved.training["agent"])
        elif not member.is_arm:
            found |= registry.plugins_of(world.name, policy=member.name)
    return found
