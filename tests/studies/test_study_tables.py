"""A study's CSV files, as pandas reads them."""

import io

import invented_results
import pandas as pd
import pytest

from normpot.studies.results import analysis, tables
from normpot.studies.running.records import evaluation_of

HARVEST = "normative_harvest"


def counting(arm, seed, metric, point):
    """A curve has 10 × the seed + the point's number, and the end has the seed's negative."""
    return -seed - 1.0 if point is None else 10.0 * seed + point


def read(study, records, _):
    written = tables.every(study, records).items()
    return {name.removesuffix(".csv"): pd.read_csv(io.StringIO(text)) for name, text in written}


def test_runs_and_curves_hold_what_the_results_do_and_leave_out_what_failed():
    found = invented_results.runs(
        HARVEST, "r_eval", counting, settings="steps = 400", failed=[("one", 1)]
    )
    frames, results = read(*found), analysis.analyse(*found)
    runs, curves = frames["runs"], frames["curves"]
    assert list(runs) == ["arm", "cell", "seed", *results["arms"]["one"]]
    one = runs[runs.arm == "one"]
    assert one[["seed", "r_eval", "berries_auc"]].values.tolist() == [[0, -1, 1.5], [2, -3, 21.5]]
    for metric, estimate in results["arms"]["one"].items():
        assert one[metric].tolist() == estimate["seeds"]
    last = curves[(curves.arm == "two") & (curves.seed == 2)]
    assert last[["steps", "peace"]].values.tolist() == [[100, 20], [200, 21], [300, 22], [400, 23]]
    assert len(curves) == 5 * 4


def test_a_swept_parameter_is_a_typed_column_with_each_cells_real_value():
    sweeps = """
        [[sweeps]]
        enforcement = [0, 0.5]
        alpha_in_reward = [false]
        [[sweeps]]
        arms = ["one"]
        hidden_size = [8]
        immunity_cooldown = ["25"]
        steps = [4e3]
    """
    frames = read(*invented_results.runs(HARVEST, "r_eval", seeds=1, sweeps=sweeps))
    swept = ["enforcement", "alpha_in_reward", "hidden_size", "immunity_cooldown", "set.steps"]
    runs = frames["runs"]
    assert [runs[name].dtype.kind for name in swept] == list("fbiii")
    assert runs[["arm", *swept]].values.tolist() == [
        ["one", 1, True, 64, 200, 2_000_000],
        ["two", 1, True, 64, 200, 2_000_000],
        ["one", 0, False, 64, 200, 2_000_000],
        ["one", 0.5, False, 64, 200, 2_000_000],
        ["two", 0, False, 64, 200, 2_000_000],
        ["two", 0.5, False, 64, 200, 2_000_000],
        ["one", 1, True, 8, 25, 4000],
    ]
    assert runs.cell[3] == "one (enforcement=0.5, alpha_in_reward=false)"
    assert list(frames["curves"])[:9] == ["arm", "cell", "seed", *swept, "steps"]
    assert list(frames["players"])[:9] == ["arm", "cell", "seed", *swept, "player"]


def test_a_script_has_no_learners_settings_and_a_trial_no_curve():
    arms = 'policy = "noop"', "evaluate = {enforcement = 0}"
    sweeps = '[[sweeps]]\narms = ["two"]\nhidden_size = [8]'
    frames = read(*invented_results.runs(HARVEST, "r_eval", seeds=1, arms=arms, sweeps=sweeps))
    assert frames["runs"].hidden_size.fillna(0).tolist() == [0, 64, 8]
    assert frames["runs"].r_eval_auc.isna().tolist() == [False, True, True]
    assert set(frames["curves"].arm) == {"one"}


def test_a_users_parameters_may_be_nested_lists_text_or_named_like_a_metric():
    sweeps = """
        [[sweeps]]
        arms = ["two"]
        fine.amount = [-3]
        ladder = [[4, 5, 6]]
        peace = [false]
        motto = ["=1+1"]
    """
    with invented_results.plain_world():
        runs = read(*invented_results.runs("plain", "peace", counting, 1, sweeps=sweeps))["runs"]
    assert runs[["fine.amount", "ladder", "set.peace", "motto", "peace"]].values.tolist() == [
        [2, "[1, 2]", True, "share", -1],
        [1, "[1, 2]", True, "share", -1],
        [-3, "[4, 5, 6]", False, "'=1+1", -1],
    ]


def test_players_and_episodes_have_rows_where_a_run_kept_them():
    study, records, failures = invented_results.runs(HARVEST, "r_eval", seeds=2)
    cell = study.cells["two"]
    evaluation = evaluation_of(cell, records[cell.experiment.run_name(1)])
    evaluation["players"] = [
        {"seat": 3, "metrics": {"net_return": -2.5, "r_eval": 7.0}},
        {"seat": 4, "metrics": {"net_return": 1.0, "r_eval": None}},
    ]
    evaluation["episodes"] = [{"group": "red", "metrics": {"r_eval": 7.0}}]
    written = tables.every(study, records)
    assert written["players.csv"].splitlines() == [
        "arm,cell,seed,player,r_eval,net_return",
        "two,two,1,3,7.0,-2.5",
        "two,two,1,4,,1.0",
    ]
    header, row = written["episodes.csv"].splitlines()
    assert header.startswith("arm,seed,engine,episode,color,r_eval,r_total,")
    assert ",settled_on_blue,collective_return," in header
    assert row.rstrip(",") == f"two,1,{cell.engine},0,red,7.0"


@pytest.mark.parametrize("name", ["episodes", "runs", "curves", "players"])
def test_a_study_without_a_finished_run_has_headers_alone(name):
    study, _, _ = invented_results.runs(HARVEST, "r_eval", seeds=1)
    frame = read(study, {}, {})[name]
    assert frame.empty
    assert {"arm", "seed", "net_return"} <= set(frame)
