"""Studies whose arms differ in their institutions."""

import csv
import dataclasses
import pathlib

import jax
import numpy as np
import pytest
from dilemmas import BUSY, COMMONS

import normpot
from normpot import institutions as library
from normpot.agents import checkpoints
from normpot.studies import study
from normpot.studies.design.settings import Cell
from normpot.studies.review import cautions
from normpot.studies.running import batching
from normpot.training import loop, updates
from normpot.training.run import Run

SMALL = BUSY[COMMONS] | {"num_worlds": 2, "minibatches": 1, "hidden_size": 4}
WAGE = """\
import jax.numpy as jnp
import normpot

@normpot.register("wage")
class Wage(normpot.Institution):
    amount: float = 1.0

    def step(self, state, facts, key):
        return state, normpot.Effects(jnp.full_like(facts["reward"], self.amount))
"""


def document(arms, metric="collective_return", **more):
    a, b, *_ = arms
    run = {"seeds": 2, "steps": 100, "curve_points": 1, "evaluation_episodes": 1}
    primary = {"a": a, "b": b, "metric": metric}
    return {"world": COMMONS, "set": SMALL, "arms": arms, "primary": primary, **run, **more}


def test_arms_start_from_the_same_network_and_a_sweep_compiles_once():
    arms = {"none": {}, "voted": {"institutions": ["fine", "vote", "reputation"]}}
    sweep = {"arms": ["voted"], "reputation.half_life": [5, 500]}
    cells = study.load(document(arms, sweeps=[sweep])).cells
    plain, *others = (loop.make_learner([Run(cell.experiment, 0)]) for cell in cells.values())
    assert [one.plan.algorithm.spec.num_actions for one in (plain, others[0])] == [8, 10]
    wider = others[0].policy().weights
    for name, weights in plain.policy().weights.items():
        shared = np.delete(wider[name], [8, 9], -1) if name.startswith("head") else wider[name]
        np.testing.assert_array_equal(shared, weights)
    assert set(others[0].policy().observations) - set(plain.policy().observations) == {
        "MARKS",
        "VOTE",
    }
    before = updates.advance._cache_size()
    for one in others:
        one.step()
    assert updates.advance._cache_size() == before + 1
    assert not np.array_equal(*(one.policy().weights["input_MARKS"] for one in others[1:]))
    assert len({batching.shape(cell.experiment) for cell in cells.values()}) == 2
    assert len({cell.experiment.key for cell in cells.values()}) == 4


def test_a_run_is_the_same_whatever_arms_stand_beside_it_and_is_what_train_makes():
    own = {"institutions": ["fine"]}
    arms = {"none": {}, "fined": own, "voted": {"institutions": ["fine", "vote", "reputation"]}}
    alone = Cell.of("", normpot.WORLDS[COMMONS], SMALL | own | {"steps": 100, "curve_points": 1})
    assert study.load(document(arms)).cells["fined"].experiment == alone.experiment


@pytest.mark.slow
@pytest.mark.parametrize("agent", ["recurrent_ppo"])  # It has all the weights that ppo has.
@pytest.mark.long
def test_an_arm_continues_from_one_with_other_actions_and_observations(agent, tmp_path):
    voted = {"institutions": ["fine", "vote"]}
    arms = {"none": {}, "gains": voted | {"continue_from": "none"}}
    arms["loses"] = {"continue_from": "gains", "learning_rate": 0}
    arms["tried"] = arms["loses"] | {"evaluate": {"institutions": ["reputation"]}}
    settings = {"seeds": 1, "agent": agent, "evaluation_engine": "jax", "curve_episodes": 1}
    results = normpot.run_study(document(arms, **settings), tmp_path, 2)
    assert not results["failures"]
    none, gains, loses, _ = (
        checkpoints.load(tmp_path / cell["folders"][0]).policy for cell in results["cells"].values()
    )
    assert [one.algorithm.spec.num_actions for one in (none, gains, loses)] == [8, 10, 10]
    jax.tree.map(np.testing.assert_array_equal, gains.weights, loses.weights)


def test_objects_names_and_tables_say_the_same():
    spellings = [
        {"institutions": [library.Fine(amount=3, rule="last_apple")]},
        {"institutions": "fine", "fine.amount": "3", "fine.rule": "last_apple"},
        {"institutions": ["fine"], "fine": {"amount": 3.0, "rule": ["last_apple"]}},
    ]
    cells = study.load(document({f"arm{k}": own for k, own in enumerate(spellings)})).cells
    assert len({cell.experiment for cell in cells.values()}) == 1


def test_a_setting_for_all_arms_is_idle_only_if_no_arm_has_its_institution():
    own = document({"none": {}, "fined": {"institutions": ["fine"]}}, seeds=6)
    loaded = study.load(own, {"fine.amount": 3, "tax.rate": 1})
    assert loaded.cells["fined"].config.as_dict()["fine.amount"] == 3
    assert [one for one in cautions.about(loaded) if "does nothing" in one] == [
        "tax.rate does nothing since tax is not among the institutions."
    ]
    with pytest.raises(normpot.InputError, match="tax: rate must be"):
        study.load(own, {"tax.rate": 2})


def test_an_institution_that_is_added_for_evaluation_has_the_studys_settings():
    arms = {"late": {"evaluate": {"institutions": ["fine", "reputation"]}}, "none": {}}
    loaded = study.load(document(arms, seeds=6), {"fine.amount": 9})
    assert loaded.cells["late"].config.as_dict()["fine.amount"] == 9
    assert cautions.about(loaded) == [
        "late: The players were trained without MARKS, and have not learnt its use."
    ]
    with pytest.raises(normpot.InputError, match="none has no fine_offences"):
        study.load(document(arms, "fine_offences"))


def test_a_checkpoint_that_has_kept_a_lost_institutions_actions_plays_in_the_plain_world(tmp_path):
    arms = {"none": {"continue_from": "b"}, "b": {"institutions": "fine, vote"}}
    experiment = dataclasses.replace(
        study.load(document(arms)).cells["none"].experiment, start=None
    )
    policy = loop.make_learner([Run(experiment, 0)]).policy()
    checkpoints.save(loop.checkpoint(Run(experiment, 0), policy, 0), tmp_path)
    actor, seated = normpot.load_actor(tmp_path), normpot.load_policy(COMMONS, tmp_path)
    with normpot.build_scenario(COMMONS, observations=actor.needs, **BUSY[COMMONS]) as env:
        actor.observe_first(timestep := env.reset())
    assert {*np.ravel([actor.select_action(timestep.observation) for _ in range(30)])} == {
        *range(8)
    }
    own, state, actions = (
        timestep._replace(observation=timestep.observation[0], reward=0),
        None,
        set(),
    )
    for _ in range(100):
        action, state = seated.step(own._replace(step_type=own.step_type.MID), state)
        actions.add(action)
    assert actions == {*range(8)}


@pytest.mark.long
def test_a_study_follows_the_money_warns_of_minting_and_knows_its_plugin(forget_plugins):
    pathlib.Path("wage.py").write_text(WAGE)
    normpot.load_plugin("wage.py")
    peers = {"institutions": ["peer_sanction"]}
    arms = {"paid": {"institutions": ["wage"]}, "none": {}, "peers": peers}
    arms["repealed"] = peers | {"evaluate": {"institutions": []}}
    contrast = {"a": "peers", "b": "none", "metric": "burnt_auc"}
    results = normpot.run_study(document(arms, "net_return", contrasts=[contrast]), "out", 2)
    assert not results["failures"] and not results["notes"]
    paid, none, peers, repealed = (results["arms"][arm] for arm in arms)
    assert paid["minted"]["seeds"] == [4 * frames for frames in paid["frames"]["seeds"]]
    assert none["minted"]["seeds"] == repealed["burnt"]["seeds"] == [0, 0]
    assert peers["burnt"]["mean"] > 0 and none["peer_sanction_offences"]["mean"] is None
    assert [one for one in results["cautions"] if "mint" in one][0].startswith("paid mints")
    assert "Where the money went" in pathlib.Path("out/report.html").read_text()
    rows = list(csv.DictReader(pathlib.Path("out/runs.csv").read_text().splitlines()))
    assert {bool(row["peer_sanction_offences"]) for row in rows} == {True, False}

    run = pathlib.Path("out", results["cells"]["paid"]["folders"][0])
    assert checkpoints.load(run).training["plugins"].keys() == {"wage"}
    normpot.core.registry.remove_plugin("wage")
    with pytest.raises(normpot.InputError, match="load the plug-in wage"):
        normpot.evaluate(COMMONS, run)
