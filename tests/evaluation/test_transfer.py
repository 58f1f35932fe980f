"""A checkpoint plays and trains on in any world where its players see and act alike."""

import jax
import numpy as np
import pytest
from dilemmas import COMMONS

import normpot
from normpot.agents import checkpoints

CLOSED = "commons_harvest__closed"
SMALL = {"episode_timesteps": 30, "num_worlds": 1, "hidden_size": 4}


@pytest.fixture(scope="module")
def trained():
    fined = {"institutions": "fine", "fine.amount": 3, "apple_reward": 5}
    return normpot.train(COMMONS, steps=30, **SMALL, **fined)


@pytest.mark.parametrize("engine", ["jax", "lua"])
def test_it_plays_on_the_other_map_under_the_parameters_of_its_training(trained, engine):
    there = normpot.trace(CLOSED, trained, engine=engine)
    plain = normpot.trace(CLOSED, "noop", engine=engine, episode_timesteps=30)
    spawned = (one["position"][0] for one in (there, plain))
    assert abs(next(spawned) - next(spawned)).max() <= 1  # It has taken one step.
    assert len(there["reward"]) == 30 and "fine_offences" in there


def test_its_own_map_stays_behind_and_its_other_parameters_come_along():
    small_map = "WWWWWW\nWPPAAW\nWQQAAW\nWWWWWW"
    config = {"ascii_map": small_map, "num_players": 2, "apple_reward": 5}
    policy = normpot.train(COMMONS, steps=30, **SMALL, **config)
    seated = normpot.evaluation.policies.resolve(normpot.WORLDS[CLOSED], policy, {"num_players": 3})
    assert seated.config.changes() == {"episode_timesteps": 30, "num_players": 3, "apple_reward": 5}


def test_it_trains_on_from_its_weights_there(trained):
    again = normpot.train(CLOSED, steps=30, continue_from=trained, learning_rate=0, **SMALL)
    before, after = (checkpoints.load(one) for one in (trained, again))
    assert after.world == CLOSED
    assert jax.tree.all(jax.tree.map(np.array_equal, before.policy.weights, after.policy.weights))


@pytest.mark.slow
def test_a_study_takes_it_as_a_policy_a_background_and_a_start(trained, tmp_path):
    trained.save(tmp_path / "open")
    path = str(tmp_path / "open")
    study = {"world": CLOSED, "seeds": 1, "steps": 30, "evaluation_engine": "jax", "set": SMALL}
    study |= {"evaluation_episodes": 1, "curve_points": 1, "curve_episodes": 1}
    study["arms"] = {
        "plays": {"policy": path},
        "others": {"policy": "noop", "num_focal": 1, "background": path},
        "trains": {"continue_from": path},
    }
    study["primary"] = {"a": "trains", "b": "plays", "metric": "collective_return"}
    results = normpot.run_study(study, tmp_path / "study", workers=1)
    assert not results["failures"]
    assert [cell["seeds"] for cell in results["cells"].values()] == [[0]] * 3


@pytest.mark.parametrize("world", ["clean_up", "coins", "externality_mushrooms__dense"])
def test_it_is_refused_where_it_would_see_or_do_something_else(trained, world):
    uses = (
        lambda: normpot.evaluate(world, trained, 1),
        lambda: normpot.evaluate(world, "noop", 1, num_focal=1, background=trained),
        lambda: normpot.train(world, continue_from=trained),
    )
    for use in uses:
        with pytest.raises(normpot.InputError, match=f"trained in {COMMONS}, and .*{world}"):
            use()


def test_a_view_of_the_same_shape_must_also_show_the_same_things():
    """One game's last channel is a third resource, and the other's marks the row players."""
    policy = normpot.train("pure_coordination_in_the_matrix__repeated", steps=30, **SMALL)
    with pytest.raises(normpot.InputError, match="channels of SYMBOLIC show other things"):
        normpot.evaluate("bach_or_stravinsky_in_the_matrix__repeated", policy, 1)
