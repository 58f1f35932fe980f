"""Players who are treated differently get a network each, and so do the arms compared."""

import pytest
from dilemmas import COINS, COMMONS

import normpot
from normpot.studies import study
from normpot.studies.design.settings import Cell

SCOPED = {"institutions": ["fine"], "fine.rule": "action", "fine.seats": [0]}


def split_arms(arms, *pairs, **more):
    first, *others = ({"a": a, "b": b, "metric": "collective_return"} for a, b in pairs)
    document = {"world": COINS, "arms": arms, "primary": first, "contrasts": others, **more}
    cells = study.load(document).cells
    return {name for name, cell in cells.items() if cell.experiment.has_a_network_each}


@pytest.mark.parametrize(
    ("settings", "is_split"),
    [
        ({"fine.seats": [0]}, True),
        ({"fine.seats": [0], "shared_weights": True}, False),
        ({"fine.seats": list(range(7))}, False),
        ({"fine.seats": [0, 1], "num_focal": 2}, False),  # Only the background is exempt.
        ({"fine.seats": [0, 1], "num_focal": 2, "ego_index": 1}, True),
        ({}, False),
    ],
)
def test_a_scope_that_parts_the_learners_splits_their_network(settings, is_split):
    cell = Cell.of("", normpot.WORLDS[COMMONS], {"institutions": "fine", **settings})
    assert cell.experiment.has_a_network_each == is_split


def test_the_split_follows_contrasts_and_no_further():
    arms = {"scoped": SCOPED, "none": {}, "tax": {"institutions": ["tax"]}}
    arms |= {"script": {"policy": "greedy"}, "apart": {"steps": 5}}
    arms |= {"chosen": {"shared_weights": True}, "later": {"continue_from": "none"}}
    pairs = [("scoped", "none"), ("tax", "none"), ("chosen", "none")]
    pairs += [("script", "scoped"), ("script", "apart")]
    assert split_arms(arms, *pairs) == {"scoped", "none", "tax", "later"}


def test_arms_are_split_from_the_start_if_a_tuning_may_choose_a_scope():
    tuned = SCOPED | {"fine.seats": {"choices": [[0, 1], [0]]}}
    assert split_arms({"tuned": tuned, "none": {}}, ("tuned", "none")) == {"tuned", "none"}


def test_all_cells_of_a_sweep_are_split_if_one_is():
    arms = {"fined": {"institutions": ["fine"]}, "none": {}}
    sweeps = [{"arms": ["fined"], "fine.seats": [[0], [0, 1]]}]
    found = split_arms(arms, ("fined", "none"), sweeps=sweeps)
    assert found == {"fined (fine.seats=[0])", "fined (fine.seats=[0, 1])"}


def test_a_network_each_that_is_asked_for_is_compared_with_a_shared_one():
    arms = {"each": {"shared_weights": False}, "shared": {}}
    assert split_arms(arms, ("each", "shared")) == {"each"}


@pytest.mark.long
def test_an_exempt_player_keeps_taking_coins_while_the_fined_one_stands_still():
    config = {"episode_timesteps": 100, "coin_growth": 0.01, **SCOPED}
    trained = normpot.train(COINS, steps=50_000, **config)
    fined, exempt = normpot.evaluate(COINS, trained, 4, engine="jax").players
    assert fined["coins_taken"] < 3 and exempt["coins_taken"] > 10
