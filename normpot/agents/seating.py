"""Which of a trained group's players takes a seat: as focal, in the background, or to train on."""

import itertools
from collections.abc import Sequence

from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.policy import Policy


def in_seats(
    policy: Policy, trained: WorldConfig, config: WorldConfig, seats: Sequence[int], by_seat: bool
) -> Policy:
    """Gives each of `config`'s `seats` the player who was trained in it, if `by_seat`, or else
    the next in turn. One that was trained in another role gives way to the next of the right one.
    """
    roles, wanted = trained.focal_roles, dict(enumerate(config.seat_roles))
    places = {seat: place for place, seat in enumerate(trained.focal_players)}
    of_role = {
        role: itertools.cycle([place for place, own in enumerate(roles) if own == role])
        for role in set(roles)
    }
    chosen = []
    for turn, seat in enumerate(seats):
        number, role = places.get(seat, seat) if by_seat else turn, wanted.get(seat, "")
        is_miscast = role in of_role and roles[number % len(roles)] != role
        chosen.append(next(of_role[role]) if is_miscast else number)
    return policy.for_seats(chosen)


def has_every_role(trained: WorldConfig, config: WorldConfig) -> bool:
    """Says whether players of several roles were trained, so that they can be recast by role."""
    roles = set(trained.focal_roles)
    return len(roles) > 1 and roles >= set(config.focal_roles)


def as_focal(policy: Policy, trained: WorldConfig, config: WorldConfig) -> Policy:
    """Returns a trained policy as it plays under `config`, or raises `InputError` if it cannot."""
    seats, chosen, players = config.focal_players, config.seating.networks, policy.num_seats
    count = len(seats)
    if chosen and max(chosen) >= players:
        raise InputError(f"networks has {max(chosen)}, but the checkpoint's are 0 to {players - 1}")
    if len(chosen) > count:
        raise InputError(f"networks lists {len(chosen)} for {count} focal seat(s); list fewer")
    if chosen:
        policy = policy.for_seats([chosen[k % len(chosen)] for k in range(count)])
    elif 0 < count < min(players, config.num_seats) or has_every_role(trained, config):
        policy = in_seats(policy, trained, config, seats, by_seat=players == config.num_seats)
    return fitted(policy, config)


def fitted(policy: Policy, config: WorldConfig) -> Policy:
    """A network sees zeros for the observations that `config` withholds, as in a control."""
    policy.check_fits(config)
    return policy.without(config.withheld_observations)
