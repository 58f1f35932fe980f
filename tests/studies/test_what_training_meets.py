"""A study counts what institutions do in training, and measures its curves from before it."""

import contextlib
import csv
import json

import jax.numpy as jnp
import pytest

import normpot
from normpot.core import plugins
from normpot.studies import trials
from normpot.studies.reporting import answer

pytestmark = pytest.mark.usefixtures("public_goods")
SMALL = {"num_worlds": 4, "rollout_length": 5, "hidden_size": 4, "minibatches": 1}
STUDY = {"world": "public_goods", "seeds": 6, "evaluation_episodes": 1, "curve_episodes": 1}
LATE = """
import normpot


@normpot.register("late_fine")
class LateFine(normpot.Institution):
    '''From frame `start` on, it fines keeping. Everybody pays a small fee all along.'''

    start: int = 0

    def step(self, state, facts, key):
        fine = facts["kept"] * (facts["frame"] >= self.start)
        return state, normpot.Effects(transfer=-0.001 - fine)
"""


class Busy(normpot.Institution):
    """Takes 2 from each player from the ninth frame on, bans one action, and shows a 3."""

    def step(self, state, facts, key):
        everybody = jnp.ones_like(facts["reward"])
        forbid = jnp.zeros((len(everybody), 7), bool).at[0, :2].set(True)
        return state, normpot.Effects(-2 * everybody * (facts["frame"] > 8), forbid=forbid)

    def observe(self, state):
        return {"THREE": jnp.full((2, 1), 3)}


class Greedy(normpot.Institution):
    """Raises the tax beyond its range in the third frame."""

    def init(self, spec, key):
        return 0

    def step(self, state, facts, key):
        return state + 1, normpot.Effects()

    def settings(self, state):
        return {"tax.rate": 0.6 * state}


@pytest.mark.parametrize("engine", ["jax", "lua"])
def test_the_amounts_of_training_by_hand(engine):
    """Two players pay 2 in 2 frames of 10. Banning the no-op action does not count."""
    settings = {"num_worlds": 1, "rollout_length": 4, "hidden_size": 2, "episode_timesteps": 10}
    made = normpot.make_learner("coins", engine=engine, institutions=[Busy()], **settings)
    with contextlib.closing(made):
        for _ in range(3):  # The last rollout has two frames past the episode's end.
            made.step()
        assert made.steps == 10 and made.activity_of(0).tolist() == [[0.8, 1, 6, 0]]


def test_a_setting_out_of_range_is_an_error_in_compiled_training_too():
    made = normpot.make_learner("public_goods", institutions=[Greedy(), "tax"], **SMALL)
    made.step()
    with pytest.raises(normpot.InputError, match="greedy sets tax.rate outside its range"):
        made.policy()


@pytest.mark.long
def test_an_institution_that_training_never_reaches_gets_no_verdict(
    forget_plugins, tmp_path, normpot_cli
):
    """Each of the 4 worlds plays 50 frames, of an episode of 100."""
    (tmp_path / "late.py").write_text(LATE)
    plugins.load(str(tmp_path / "late.py"))
    late, early = ({"institutions": ["late_fine"], "late_fine.start": k} for k in (60, 20))
    contrast = {"b": "none", "metric": "collective_return", "margin": 1000}
    study = STUDY | {"steps": 200, "curve_points": 1, "set": SMALL | {"episode_timesteps": 100}}
    longer = early | {"episode_timesteps": 10, "evaluate": {"episode_timesteps": 100}}
    study |= {"arms": {"none": {}, "late": late, "early": early, "longer": longer}}
    study |= {"primary": contrast | {"a": "late"}, "contrasts": [contrast | {"a": "early"}]}
    results = normpot.run_study(study, tmp_path / "out")
    marks = [cell.get("rare_in_training") for cell in results["cells"].values()]
    assert marks == [None, ["late_fine"], None, ["late_fine"]]
    primary, secondary = results["contrasts"]
    assert (primary["verdict"], primary["withheld"]) == ("inconclusive", "rare_in_training")
    assert "rare_in_training" not in secondary
    printed = " ".join(normpot_cli("report", tmp_path / "out")[1].split())
    for text in (printed, (tmp_path / "out" / "report.html").read_text()):
        assert "in late, late_fine acted in evaluation but hardly ever in training" in text
    assert normpot_cli("audit", tmp_path / "out", "--only", "schelling")[0] == 0
    audit = json.loads((tmp_path / "out" / "audit.json").read_text())
    assert (
        not audit["schelling"] and "hardly met late_fine" in audit["not_made"]["schelling"]["late"]
    )


@pytest.fixture(scope="module")
def learnt(public_goods, tmp_path_factory):
    fined = {"institutions": ["patrol"], "patrol.amount": 2}
    arms = {"none": {}, "fined": fined, "later": fined | {"continue_from": "fined"}}
    arms["mixed"] = {"evaluate": {"num_focal": 2, "background": "arm:none+1"}}
    study = STUDY | {"steps": 4000, "curve_points": 2, "set": SMALL, "arms": arms}
    study["primary"] = {"a": "fined", "b": "none", "metric": "collective_return_auc"}
    study["contrasts"] = [{"a": "mixed", "b": "fined", "metric": "collective_return"}]
    out = tmp_path_factory.mktemp("learnt")
    return out, normpot.run_study(study, out)


@pytest.mark.slow
def test_a_curve_starts_before_training_and_its_area_leaves_that_point_out(learnt):
    out, results = learnt
    none, fined = (results["cells"][arm] for arm in ("none", "fined"))
    assert fined["curve_steps"] == [0, 2000, 4000]
    curves = fined["curves"]["collective_return"]
    assert [one[0] for one in curves] == [one[0] for one in none["curves"]["collective_return"]]
    areas = results["arms"]["fined"]["collective_return_auc"]["seeds"]
    assert areas == [sum(one[1:]) / 2 for one in curves]
    with (out / "curves.csv").open() as file:
        assert [row["steps"] for row in csv.DictReader(file)][:3] == ["0", "2000", "4000"]


@pytest.mark.slow
def test_only_an_arm_that_started_level_is_said_to_learn_faster(learnt):
    results = learnt[1]
    assert "learns faster" in answer.headline(results)
    ahead = results | {"contrasts": [results["contrasts"][0] | {"a": "later"}]}
    assert "averaged over training, is higher in the later arm" in answer.headline(ahead)


@pytest.mark.slow
def test_runs_that_share_players_get_no_verdict(learnt):
    contrast = learnt[1]["contrasts"][1]
    assert contrast["p"] < 0.05
    assert (contrast["verdict"], contrast["withheld"]) == ("inconclusive", "shared_players")


def test_a_trial_that_lacks_a_seed_is_not_chosen_over_a_whole_one():
    def trial(*scores):
        return {"settings": {}, "values": {"m": max(scores[0], 0)}, "by_seed": {"m": list(scores)}}

    whole, partial = trial(1, 1), trial(9, None)
    assert ["values" in one for one in trials._on_equal_terms([whole, partial])] == [True, False]
    assert trials._on_equal_terms([partial, partial]) == [partial, partial]
