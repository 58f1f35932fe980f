"""Conduct around an event: the windows by hand, and the command on the real engine."""

import csv

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import normpot
from normpot.metrics import events
from normpot.studies.reporting import conduct

YARD = {"ascii_map": "PP1P2\nP3PP1\n2PP3P\nPP1PP", "num_players": 5, "episode_timesteps": 40}
YARD |= {"startup_grey_grace": 3, "immunity_cooldown": 5}


def test_windows_belong_to_the_player_and_leave_out_events_near_an_end():
    values = np.arange(12).reshape(6, 2)
    happened = np.zeros((6, 2), bool)
    happened[[0, 1, 3, 4], [0, 1, 0, 1]] = True
    assert normpot.around(happened, values, 1, 2).tolist() == [[1, 3, 5, 7], [4, 6, 8, 10]]
    assert normpot.around(np.arange(6) == 2, values, 0, 1).tolist() == [[4, 6], [5, 7]]
    assert normpot.around(happened, values, 9, 9).shape == (0, 19)


@given(st.lists(st.booleans(), min_size=1, max_size=12), st.integers(0, 4), st.integers(0, 4))
def test_the_middle_column_is_the_event(happened, before, after):
    rows = normpot.around(happened, np.arange(len(happened)), before, after)
    whole = range(before, len(happened) - after)
    assert rows[:, before].tolist() == [frame for frame in whole if happened[frame]]
    assert (np.diff(rows) == 1).all()


@pytest.mark.parametrize("shape", [(5, 2), (6, 3), (6, 2, 2), ()])
def test_values_of_another_shape_are_refused(shape):
    with pytest.raises(normpot.InputError, match="each must be"):
        normpot.around(np.zeros((6, 2)), np.zeros(shape))


def test_a_unit_pools_its_events_and_units_count_alike():
    def episode(*rewards):
        trace = {"reward": np.array(rewards, float)[:, None], "transfer": 0}
        return trace | {"zapped": np.ones((len(rewards), 1, 1), bool)}, [0]

    units = {"arm": [[episode(1), episode(2, 6)], [episode(9)], []]}
    profile = conduct.profiles(units, before=0, after=0)["zap"]["reward"]["arm"]
    assert (profile.means.tolist(), profile.events) == ([[3], [9]], 4)


def test_an_institutions_change_of_rule_is_marked_in_the_first_frame_under_the_new_one():
    rules = {"rule": ["present", "nothing"], "drawn": True, "shift_interval": 4}
    trace = normpot.trace(
        "grid_trust", "noop", episode_timesteps=12, institutions="fine", fine=rules
    )
    changed = events.events(trace)["change of fine's rule"]
    assert np.flatnonzero(changed.all(axis=1)).tolist() == [4, 8]
    rows = normpot.around(changed, events.conduct(trace)["offences against fine"], 1, 0)
    assert (rows.sum(axis=1) == 1).all()


def test_the_command_shows_a_sanction_and_a_change_of_rule_in_their_frames(normpot_cli, tmp_path):
    settings = [f"--set={key}={value}" for key, value in YARD.items()]
    settings += ["--set=rule_change_interval=15", "--before=2", "--after=4", "--episodes=3"]
    words = "events", "normative_harvest", "--policy=noop", "--policy=resident", *settings
    status, output, errors = normpot_cli(*words, "--out", tmp_path)
    assert status == 0, errors
    rows = list(csv.DictReader((tmp_path / "events.csv").read_text().splitlines()))

    def means(*wanted):
        own = (row for row in rows if (row["event"], row["players"], row["measure"]) == wanted)
        return {int(row["frame"]): float(row["mean"]) for row in own}

    assert means("sanction", "noop", "reward") == dict.fromkeys(range(-2, 5), 0) | {0: -10}
    # The grace after a change lasts three frames.
    assert list(means("change of rule", "noop", "in violation").values()) == [1, 1, 0, 0, 0, 1, 1]
    assert {row["events"] for row in rows if row["event"] == "change of rule"} == {"6"}
    for name in ("around-sanction.png", "around-change-of-rule.png"):
        assert name in output and (tmp_path / name).stat().st_size


def test_a_studys_arms_are_followed_run_by_run(normpot_cli, refusal, tmp_path):
    rules = {"rule": "present", "detection": 0.3}
    document = {"world": "grid_trust", "seeds": 2, "evaluation_episodes": 1, "curve_episodes": 1}
    document["set"] = {"episode_timesteps": 12, "institutions": ["fine"], "fine": rules}
    document["set"] |= {"policy": "noop"}
    document["arms"] = {"light": {"fine": {"amount": 1}}, "heavy": {"fine": {"amount": 3}}}
    document["primary"] = {"a": "light", "b": "heavy", "metric": "net_return"}
    normpot.run_study(document, tmp_path / "study", workers=1)
    words = "events", tmp_path / "study", "--before=0", "--after=1", "--out", tmp_path / "out"
    assert normpot_cli(*words)[0] == 0
    rows = csv.DictReader((tmp_path / "out" / "events.csv").read_text().splitlines())
    found = [row for row in rows if (row["measure"], row["frame"]) == ("reward", "0")]
    assert [(row["players"], float(row["mean"]), row["units"]) for row in found] == [
        ("light", -1, "2"),
        ("heavy", -3, "2"),
    ]
    assert "unknown arm" in refusal(*words, "--arm=ligth")
    assert "choose among them with --arm" in refusal(*words, "--policy=noop")


def test_without_any_event_nothing_is_written(refusal, tmp_path):
    words = "events", "grid_trust", "--out", tmp_path / "out", "--episodes=1"
    assert "takes --policy" in refusal(*words)
    assert "no focal player met" in refusal(*words, "--policy=noop")
    assert not (tmp_path / "out").exists()
