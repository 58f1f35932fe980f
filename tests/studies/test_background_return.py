"""A study has `background_return` only if one of its arms has a background."""

import pathlib

import pytest

import normpot

STUDY = {
    "world": "grid_trust",
    **{"policy": "noop", "seeds": 1, "evaluation_episodes": 1, "curve_episodes": 1},
    "set": {"episode_timesteps": 20},
}


@pytest.mark.usefixtures("forget_plugins")
def test_it_is_blank_in_an_arm_without_one_and_absent_from_a_study_without_one():
    arms = {"among": {"num_focal": 1}, "alone": {}}
    primary = {"a": "among", "b": "alone", "metric": "background_return"}
    found = normpot.run_study(STUDY | {"arms": arms, "primary": primary}, "one", 1)["arms"]
    assert found["among"]["background_return"]["mean"] == found["among"]["harvest"]["mean"] / 3 > 0
    assert found["alone"]["background_return"]["mean"] is None
    arms["among"], primary["metric"] = {"institutions": ["tax"]}, "net_return"
    normpot.run_study(STUDY | {"arms": arms, "primary": primary}, "two", 1)
    for name in ("report.html", "runs.csv", "results.json"):
        assert "background_return" in pathlib.Path("one", name).read_text()
        assert "background_return" not in pathlib.Path("two", name).read_text()
