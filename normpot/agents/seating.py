"""Which of a trained group's networks takes which seat."""

import enum
import itertools
from collections.abc import Sequence

from normpot.core.config import WorldConfig
from normpot.core.errors import InputError
from normpot.core.policy import TrainedPolicy


class Use(enum.Enum):
    """What a trained group is seated for."""

    FOCAL = enum.auto()  # To be evaluated.
    BACKGROUND = enum.auto()  # To play beside the focal players.
    CONTINUED = enum.auto()  # To train on.


def in_seats(
    policy: TrainedPolicy,
    trained: WorldConfig,
    config: WorldConfig,
    seats: Sequence[int],
    use: Use,
) -> TrainedPolicy:
    """Picks a network for each seat.

    A seat keeps the network that was trained in it when only a part of the group is seated.
    Otherwise the networks take the seats in turn. A network that was trained in another role gives
    way to the next one of the right role.

    Args:
      policy: the trained group.
      trained: the world's parameters in its training.
      config: the world's parameters now. For focal players, `networks` overrides these rules.
      seats: the seats to fill.
      use: what they are filled for.

    Returns:
      The policy with a player for each of `seats`, or as it was if there is nothing to choose.
    """
    count, players = len(seats), policy.num_seats
    if use is Use.FOCAL and config.seating.networks:
        return policy.for_seats(_listed(config.seating.networks, count, players))
    if use is Use.FOCAL:
        is_a_part = 0 < count < min(players, config.num_seats)
        keeps_seats = players == config.num_seats
    else:
        is_a_part = keeps_seats = use is Use.BACKGROUND or set(seats) < set(trained.focal_players)
    if not (is_a_part or has_every_role(trained, config)):
        return policy

    roles, wanted = trained.focal_roles, dict(enumerate(config.seat_roles))
    places = {seat: place for place, seat in enumerate(trained.focal_players)}
    of_role = {
        role: itertools.cycle([place for place, own in enumerate(roles) if own == role])
        for role in set(roles)
    }
    chosen = []
    for turn, seat in enumerate(seats):
        number, role = places.get(seat, seat) if keeps_seats else turn, wanted.get(seat, "")
        has_other_role = role in of_role and roles[number % len(roles)] != role
        chosen.append(next(of_role[role]) if has_other_role else number)
    return policy.for_seats(chosen)


def _listed(networks: Sequence[int], count: int, players: int) -> list[int]:
    """Returns the networks that the user listed, repeated to fill `count` seats."""
    if max(networks) >= players:
        raise InputError(
            f"networks has {max(networks)}, but the checkpoint's are 0 to {players - 1}"
        )
    if len(networks) > count:
        raise InputError(f"networks lists {len(networks)} for {count} focal seat(s); list fewer")
    return [networks[place % len(networks)] for place in range(count)]


def has_every_role(trained: WorldConfig, config: WorldConfig) -> bool:
    """Returns whether players of several roles were trained, so that they can be seated by role."""
    roles = set(trained.focal_roles)
    return len(roles) > 1 and roles >= set(config.focal_roles)


def as_focal(policy: TrainedPolicy, trained: WorldConfig, config: WorldConfig) -> TrainedPolicy:
    """Returns a trained policy as it plays under `config`, or raises `InputError` if it cannot."""
    return fitted(in_seats(policy, trained, config, config.focal_players, Use.FOCAL), config)


def fitted(policy: TrainedPolicy, config: WorldConfig) -> TrainedPolicy:
    """Checks that a seated policy fits `config`, and blanks the observations that it withholds."""
    policy.check_fits(config)
    return policy.without(config.withheld_observations)
