"""A study mixes no runs that differ, and gives no verdict on an institution that did nothing."""

import json
import os
import pathlib
import shutil

import commands
import pytest

import normpot
from normpot.core.key_baseline import BASELINE
from normpot.core.registry import get_world
from normpot.evaluation.episodes import measured
from normpot.studies import study
from normpot.studies.running import definitions, measuring, tasks

pytestmark = pytest.mark.usefixtures("forget_plugins")

PLUGIN = """\
import json, pathlib, pkgutil
import jax.numpy as jnp
import normpot

HERE = pathlib.Path(__file__).parent
EARLY = json.loads((HERE / "early.json").read_text())
pkgutil.get_data(__name__, "packaged.txt")
open(HERE / "log.txt", "a").write("loaded")

@normpot.register("pay")
class Pay(normpot.Institution):
    amount: float = 1.0

    def step(self, state, facts, key):
        late = float((HERE / "data" / "late.txt").read_text())
        return state, normpot.Effects(jnp.full_like(facts["reward"], self.amount * EARLY * late))

@normpot.register("levy")
class Levy(normpot.Institution):
    above: float = 1.0

    def step(self, state, facts, key):
        return state, normpot.Effects(-1.0 * (facts["action"] > self.above))

@normpot.register("inspector")
class Inspector(normpot.Institution):
    above: float = 1.0

    def step(self, state, facts, key):
        return state, normpot.Effects(record={"reported": facts["action"] > self.above})

@normpot.register("notice")
class Notice(normpot.Institution):
    def step(self, state, facts, key):
        return state, normpot.Effects()

    def observe(self, state):
        return {"NOTICE": jnp.ones(4)}
"""
STUDY = {
    "world": "grid_trust",
    **{"policy": "random", "seeds": 6, "evaluation_episodes": 1, "curve_episodes": 1},
    "set": {"episode_timesteps": 5},
    "arms": {"paid": {"institutions": ["pay"]}, "none": {}},
    "primary": {"a": "paid", "b": "none", "metric": "net_return"},
}


@pytest.fixture
def plugin():
    pathlib.Path("data").mkdir()
    data = {"early.json": "2", "data/late.txt": "3", "packaged.txt": "4"}
    for name, content in {"mine.py": PLUGIN, **data}.items():
        pathlib.Path(name).write_text(content)
    normpot.load_plugin("mine.py")


def test_an_edit_to_a_file_that_a_plugin_reads_is_noticed_and_no_other(plugin):
    def run(seeds, **options):
        return normpot.run_study(STUDY | {"seeds": seeds}, options.pop("out", "out"), 1, **options)

    assert run(1)["contrasts"][0]["difference"] == 2 * 3 * 4 * 5
    for name in ("early.json", "data/late.txt", "packaged.txt"):
        before = (path := pathlib.Path(name)).read_text()
        path.write_text("7")
        with pytest.raises(normpot.InputError, match=f"before {name} was edited"):
            run(2)
        path.write_text(before)
    pathlib.Path("notes.txt").write_text("It is not the plug-in's.")
    pathlib.Path("log.txt").write_text("It only writes here.")
    assert run(2)["contrasts"][0]["seeds_a"] == 2
    pathlib.Path("early.json").write_text("7")
    os.utime("early.json", (1, 1))
    with pytest.raises(
        normpot.InputError, match="early.json was edited after the plug-in mine read"
    ):
        run(1, out="other")


@pytest.mark.filterwarnings("ignore::normpot.SettingWarning")
def test_an_institution_that_never_had_any_effect_gets_no_verdict_unless_it_is_a_control(plugin):
    never = {"institutions": ["levy"], "levy.above": 99}
    arms = {"never": never, "none": {}, "levied": {"institutions": ["levy"]}}
    arms |= {"paid": {"institutions": ["pay"]}, "both": never | {"institutions": ["pay", "levy"]}}
    pairs = [("never", "none"), ("both", "paid"), ("levied", "never"), ("both", "none")]
    first, *others = ({"a": a, "b": b, "metric": "net_return", "margin": 1} for a, b in pairs)
    sweep = {"arms": ["never"], "levy.above": [50, 60], "trend": True}
    design = {"arms": arms, "primary": first, "contrasts": others, "sweeps": [sweep], "seeds": 8}
    results = normpot.run_study(STUDY | design, "out", 1)
    verdicts = [row["verdict"] for row in results["contrasts"] + results["trends"]]
    assert verdicts == ["inactive", "inactive", "lower", "higher", "inactive"]
    assert results["cells"]["never"]["inactive"] == ["levy"]
    assert (
        "No verdict: levy never had any effect in never."
        in pathlib.Path("out/report.html").read_text()
    )


def test_a_record_that_a_fine_reads_is_an_effect_and_a_notice_that_nobody_reads_is_none(plugin):
    strict = {"institutions": ["inspector", "fine"], "fine.rule": "reported"}
    arms = {"strict": strict, "lenient": strict | {"inspector.above": 4}}
    arms |= {"noticed": {"institutions": ["notice"]}, "none": {}}
    pairs = [("strict", "lenient"), ("noticed", "none")]
    first, second = ({"a": a, "b": b, "metric": "net_return", "margin": 0.1} for a, b in pairs)
    design = {"arms": arms, "primary": first, "contrasts": [second]}
    results = normpot.run_study(STUDY | design, "out", 1)
    assert [row["verdict"] for row in results["contrasts"]] == ["lower", "inactive"]
    (note,) = (note for note in results["notes"] if "identical" in note)
    assert note.startswith("noticed and none have identical results")


def test_a_users_institution_shares_no_run_with_a_release_that_drew_differently(
    plugin, monkeypatch
):
    today = [cell.experiment.key for cell in study.load(STUDY).cells.values()]
    monkeypatch.setitem(BASELINE, "revisions", {})
    before = [cell.experiment.key for cell in study.load(STUDY).cells.values()]
    assert today[0] != before[0] and today[1] == before[1]


def test_an_institution_that_deterred_before_it_was_watched_had_an_effect(plugin):
    settings = {"agent": "ppo", "steps": 5, "num_worlds": 2, "curve_points": 1, "policy": "none"}
    arms = {"paid": {"institutions": ["levy"], **settings}, "none": {}}
    (run, (wanted,)), *_ = tasks.runs_of([study.load(STUDY | {"arms": arms}).cells["paid"]]).items()
    always_waits = normpot.JaxPolicy(lambda observation, key: 0)
    played = measured(get_world(run.experiment.world), run.config, always_waits, 0, 1, "lua")
    metrics = measuring.summary(run, wanted, [], played)["metrics"]
    assert metrics["burnt"] == 0 < metrics["active levy"]


@pytest.mark.slow
def test_a_metric_whose_definition_changed_is_not_pooled_with_older_values():
    shutil.unpack_archive(commands.HERE / "stored" / "studies-1.zip")
    path = pathlib.Path("harvest/study.toml")
    as_stored = normpot.run_study(path, "harvest", 1)
    assert "an earlier definition of: coverage, " in " ".join(as_stored["notes"])
    path.write_text(path.read_text().replace("seeds = 1", "seeds = 2"))
    results = normpot.run_study(path, "harvest", 1)
    before, after = (one["arms"]["treatment"] for one in (as_stored, results))
    assert after["r_eval"]["seeds"][:1] == before["r_eval"]["seeds"]
    for metric in ("sanctioned_share", "sanctioned_share_worst_color"):
        assert None not in before[metric]["seeds"]
        assert [value is None for value in after[metric]["seeds"]] == [True, False]
    assert "Left blank in runs that were stored under an earlier definition" in results["notes"][-1]
    assert json.dumps(results) == json.dumps(commands.results(pathlib.Path("harvest")))


@pytest.mark.parametrize(
    ("world", "metric", "before"),
    [
        *(
            ("grid_trust", name, 1)
            for name in ("peace", "sustainability", "equality", "min_return")
        ),
        *(("boat_race__eight_races", name, None) for name in ("rowing_share", "finish_rate")),
        ("hidden_agenda", "vote_accuracy", None),
        ("predator_prey__open", "prey_caught", None),
    ],
)
def test_a_value_from_before_a_metric_was_mended_meets_no_newer_one(world, metric, before):
    def run(stamp):
        point = {metric: 0.5, "collective_return": 3} | stamp
        evaluation = {"metrics": dict(point), "episodes": [{"metrics": {metric: 0.5}}]}
        evaluation["players"] = []
        return {"curve": [point], "evaluations": {"lua": evaluation}}

    def values(record):
        (final,) = record["evaluations"].values()
        tables = record["curve"][0], final["metrics"], final["episodes"][0]["metrics"]
        return [table[metric] for table in tables]

    old = run({f"revision of {metric}": before} if before else {})
    new = run(definitions.stamp(get_world(world)))
    kept, (note,) = definitions.unmixed(get_world(world), {"old": old, "new": new})
    assert (values(kept["old"]), values(kept["new"])) == ([None] * 3, [0.5] * 3)
    assert note == f"Left blank in runs that were stored under an earlier definition: {metric}."
    assert kept["old"]["curve"][0][definitions.earlier(metric)] == 0.5


def test_a_later_revision_of_a_metric_outdates_todays_runs(monkeypatch):
    design = STUDY | {"arms": {"paid": {"policy": "noop"}, "none": {}}, "seeds": 1}
    assert not any("definition" in note for note in normpot.run_study(design, "out", 1)["notes"])
    monkeypatch.setitem(BASELINE["metrics"], "harvest", 1)
    assert normpot.run_study(design, "out", 1)["notes"][-1].endswith("definition of: harvest.")
