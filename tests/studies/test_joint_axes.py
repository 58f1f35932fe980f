"""A flat fine against a ladder under noisy monitoring: joint axes, and who was fined."""

import csv

import jax
import numpy as np
import pytest

import normpot
from normpot.studies import study

pytestmark = pytest.mark.usefixtures("public_goods")
FINE = {"institutions": ["fine"], "fine.rule": "kept"}
LADDER = {"institutions": ["fine", "fine"], "fine.amount": 0, "fine.rule": "kept"}
LADDER |= {"fine_2.rule": "kept", "fine_2.graduated": True, "fine_2.amount": 1}
NOISE = {"fine.detection": [0, 1], "fine_2.detection": [0, 1]}


def design(sweep):
    return {
        "world": "public_goods",
        "seeds": 2,
        "set": {"policy": "noop", "num_focal": 3, "evaluation_episodes": 2},
        "arms": {"flat": FINE, "ladder": LADDER},
        "sweeps": [sweep],
        "primary": {"a": "flat", "b": "ladder", "metric": "focal_return"},
    }


def test_both_arms_meet_the_same_noise_and_each_player_has_its_own_figures(tmp_path):
    """Ten offences cost 20 flat, and 1 + 2 + 3 + 4 + 6 × 5 on the ladder."""
    sweep = NOISE | {"together": list(NOISE), "trend": "fine_2.detection"}
    results = normpot.run_study(design(sweep), tmp_path)
    (swept,) = results["sweeps"]
    assert swept["parameters"] == {"fine.detection & fine_2.detection": ["0", "1"]}
    assert [point["effect"]["difference"] for point in swept["points"]] == [0, 20]
    assert results["trends"][0]["slope"] == 20 and len(results["cells"]) == 2 + 4
    with (tmp_path / "players.csv").open() as file:
        rows = {row["cell"]: row for row in csv.DictReader(file)}
    names = "fine_offences", "fine_accusations", "transfer"
    assert [float(rows["ladder"][name]) for name in names] == [10, 10, -40]
    unnoticed = rows["flat (fine.detection=0, fine_2.detection=0)"]
    assert [float(unnoticed[name]) for name in names] == [10, 0, 0]


def test_the_players_figures_in_python_add_up_to_the_groups():
    found = normpot.evaluate("public_goods", "random", **FINE)
    offences = np.array([player["fine_offences"] for player in found.players])
    assert offences.sum() == pytest.approx(found.metrics["fine_offences"]) and np.ptp(offences)
    assert [player["transfer"] for player in found.players] == pytest.approx(-2 * offences)


def test_a_joint_axis_is_crossed_with_the_others_and_its_values_may_repeat():
    joint = {"fine.detection": [1, 1, 0.5], "fine.most_steps": [2, 3, 3]}
    (sweep,) = study.load(design(joint | {"num_players": [4, 5], "together": [list(joint)]})).sweeps
    assert list(sweep.labels.values()) == [["1 & 2", "1 & 3", "0.5 & 3"], ["4", "5"]]
    assert len(sweep.points) == sweep.size == 6


@pytest.mark.parametrize(
    ("sweep", "said"),
    [
        (NOISE | {"together": ["fine.detection", "fine.detecton"]}, "did you mean"),
        (NOISE | {"together": "fine.detection"}, "true or a list"),
        (NOISE | {"together": True, "num_players": [4, 5, 6]}, "give them as many values"),
        ({key: [1, 1] for key in NOISE} | {"together": True}, "different values"),
    ],
)
def test_a_faulty_axis_is_refused(sweep, said):
    with pytest.raises(normpot.InputError, match=said):
        study.load(design(sweep))


def test_an_enforcement_describes_its_own_state_after_its_rules():
    class Ladder(normpot.institutions.Fine):
        def describe(self, state):
            return f"steps {state.tolist()}"

    ladder = Ladder(rule="kept", posted=True)
    state = ladder.init(normpot.Spec(2, 2, ("kept",)), jax.random.key(0))
    assert ladder.panel_text(state) == "kept, posted, steps [1, 1]"
