"""Finds the policies that a population names, and gives each of them its seats."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from etils import epy

from normpot.agents import seating
from normpot.core.config import WorldConfig
from normpot.core.errors import InputError, brief
from normpot.core.policy import Policy
from normpot.core.population import Member
from normpot.core.registry import get_world
from normpot.core.world import World
from normpot.evaluation import governed, members, policies, transfer

with epy.lazy_imports():
    from normpot.agents import checkpoints


class Group(NamedTuple):
    """One policy in some of the background's seats."""

    name: str
    seats: tuple[int, ...]
    policy: Policy
    # This world's number for each of its actions, if it was trained under other institutions.
    actions: tuple[int, ...] | None = None


def _renumbering(
    world: World, saved: checkpoints.Checkpoint, config: WorldConfig
) -> tuple[int, ...] | None:
    """An institution's action that is missing here does nothing, or is masked."""
    before = governed.extra_actions(get_world(saved.world), saved.trained_under)
    now = governed.extra_actions(world, config)
    if before == now[: len(before)]:
        return None
    return governed.chain_of(saved.world, saved.trained_under).static.numbered_among(now)


def _trained_group(
    world: World, config: WorldConfig, member: Member, seats: tuple[int, ...]
) -> Group:
    """Returns a checkpoint's players in some of the background's seats."""
    saved = members.checkpoint_of(member)
    transfer.check_fits(saved, "it", world, config)
    policy = seating.in_seats(
        saved.policy, saved.trained_under, config, seats, seating.Use.BACKGROUND
    )
    policy = seating.fitted(policy, config.with_focal(len(seats)))
    trained_with = governed.observations(get_world(saved.world), saved.trained_under)
    absent = set(trained_with) - set(governed.observations(world, config))
    return Group(member.name, seats, policy.without(absent), _renumbering(world, saved, config))


def _seats_of_members(world: World, config: WorldConfig) -> dict[Member, tuple[int, ...]]:
    seats: dict[Member, tuple[int, ...]] = {}
    for seat, member in config.background_seats(world.players.default_script).items():
        seats[member] = (*seats.get(member, ()), seat)
    return seats


def groups(world: World, config: WorldConfig, skip_arms: bool = False) -> list[Group]:
    """Returns the background's policies, ready to play. It raises `InputError` if one cannot.

    An arm's run is known only once a study has trained it; `skip_arms` leaves those out.
    """
    found, theirs = [], config.all_focal.for_background
    for member, seats in _seats_of_members(world, members.loaded(world, config)).items():
        try:
            if member.checkpoint:
                found.append(_trained_group(world, theirs, member, seats))
            elif not member.is_arm:
                policy = policies.script(world.name, config.for_background, member.name)
                found.append(Group(member.name, seats, policy))
            elif not skip_arms:
                raise InputError("only a study has arms; give the path of a checkpoint")
        except InputError as error:
            raise type(error)(f"background: {brief(member.name)}: {error}") from None
    return found


def why_not_on_jax(world: World, config: WorldConfig) -> str | None:
    """Names a policy of the background that cannot be compiled together with the world."""
    for group in groups(world, config, skip_arms=True) if config.seats_background else ():
        if not group.policy.compiles:
            return (
                f"{group.name} is stepped from Python, so it cannot sit in the background on JAX; "
                "write it as a JaxPolicy, or use the lua engine"
            )
    return None


def scenario_options(every: list[Group], focal: Mapping[str, object]) -> dict[str, object]:
    """Joins what checkpoints bring to a world, such as their colonists. They must agree."""
    options = dict(focal)
    for group in every:
        for key, value in group.policy.scenario_options.items():
            if options.setdefault(key, value) != value:
                raise InputError(
                    f"background: {group.name} brings other {key} than another checkpoint; "
                    "seat one such checkpoint, beside scripts"
                )
    return options
