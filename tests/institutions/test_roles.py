"""Institutions for some players, and networks for players of different roles."""

import numpy as np
import pytest

import normpot
from normpot.agents import seating
from normpot.core.key_baseline import BASELINE
from normpot.core.policy import TrainedPolicy
from normpot.core.registry import get_world
from normpot.studies.design.settings import Cell

COMMONS, HUNT = "commons_harvest__open", "predator_prey__open"
HUNTERS = ["predator", "prey", "prey"]


def cell(world, **values):
    return Cell.of("", get_world(world), values)


def test_an_institution_applies_to_a_role_wherever_it_sits():
    fine = {"institutions": "fine", "fine.rule": "present", "fine.roles": "prey"}
    roles = ["prey", "predator", "prey"]
    trace = normpot.trace(HUNT, "noop", roles=roles, episode_timesteps=2, **fine)
    assert trace["transfer"].tolist() == [[-2, 0, -2]] * 2


def test_parameters_that_came_later_are_stored_only_where_they_are_used():
    plain = cell(COMMONS, institutions="peer_sanction")
    assert plain.experiment.config.governance.as_dict().keys() == {"institutions"} | {
        f"peer_sanction.{name}"
        for name in (
            *("rule", "posted", "drawn", "shift_interval", "detection", "witness"),
            *("false_accusations", "frames", "amount", "bounty", "cost"),
        )
    }
    some = cell(COMMONS, institutions=normpot.institutions.PeerSanction(seats=[2, 0]))
    assert some.experiment.key != plain.experiment.key
    assert some.experiment.config.as_dict()["peer_sanction.seats"] == (0, 2)
    assert some.tried_with({"peer_sanction.seats": "none"}).config == plain.config
    with pytest.raises(normpot.InputError, match="the seats are 0 to 1"):
        some.tried_with({"num_players": 2})
    assert some.experiment.has_a_network_each and not plain.experiment.has_a_network_each


@pytest.mark.parametrize(
    ("agent", "institution", "is_new"),
    [("conv_ppo", "reputation", True), ("ppo", "reputation", False), ("conv_ppo", "fine", False)],
)
def test_only_runs_that_see_marks_in_pictures_have_new_keys(
    agent, institution, is_new, monkeypatch
):
    today = cell(COMMONS, agent=agent, institutions=institution).experiment.key
    monkeypatch.delitem(BASELINE["revisions"], "reputation on pixels")
    assert (cell(COMMONS, agent=agent, institutions=institution).experiment.key != today) == is_new


@pytest.mark.parametrize(
    ("values", "is_shared"),
    [
        ({}, False),
        ({"shared_weights": True}, True),
        ({"num_focal": 2, "ego_index": 1}, True),  # Both are prey.
        ({"policy": "random"}, True),  # It trains nothing, so it keeps its key.
    ],
)
def test_players_of_different_roles_share_no_network_unless_asked(values, is_shared):
    assert cell(HUNT, roles=HUNTERS, **values).experiment.learner.shared_weights == is_shared


class Numbered(TrainedPolicy):
    def __init__(self, numbers):
        self.numbers = list(numbers)

    @property
    def num_seats(self):
        return len(self.numbers)

    def for_seats(self, numbers):
        return Numbered(np.take(self.numbers, numbers, mode="wrap"))


@pytest.mark.parametrize(
    ("changes", "networks"),
    [
        ({}, [0, 1, 2]),
        ({"roles": ["prey", "prey", "predator"]}, [1, 1, 0]),
        ({"roles": ["predator", "predator", "prey", "prey", "prey"]}, [0, 0, 2, 1, 1]),
        ({"num_focal": 1, "ego_index": 2}, [2]),
        ({"networks": [1]}, [1, 1, 1]),
    ],
)
def test_a_seat_gets_a_network_that_was_trained_in_its_role(changes, networks):
    trained = get_world(HUNT).config.of({"roles": HUNTERS})
    seated = seating.as_focal(Numbered(range(3)), trained, trained.replaced(changes))
    assert seated.numbers == networks
