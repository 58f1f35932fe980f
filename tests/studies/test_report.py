"""A report's opening words, and what becomes of results that are old or damaged."""

import dataclasses
import html
import json
import pathlib
import re
import shutil

import commands
import invented_results
import pytest

from normpot.core import files, plugins, registry
from normpot.core.measures import GROUP_METRICS, Measures, Metric
from normpot.evaluation.results import with_metrics_for
from normpot.studies.reporting import answer, figures, report, wording
from normpot.studies.results import analysis
from normpot.studies.results.stored import completed
from normpot.studies.results.world_description import world_of
from normpot.studies.running.folder import StudyFolder

HARVEST = "normative_harvest"


def ahead_by(gap):
    """Arm two has its seed's number, and arm one that plus `gap`, with 1 more or less in turn."""
    return lambda arm, seed, metric, point: seed + (gap + (-1) ** seed if arm == "one" else 0)


def opening(results, manifest):
    """The page's text up to its first figure."""
    page = report.page(results, manifest, {"primary": b"first", "final": b"other"})
    before, _, after = html.unescape(page).partition("<figure>")
    assert after.partition("<img")[2].startswith(
        ' class="lead" src="data:image/svg+xml;base64,Zmly'
    )
    return before.partition("</h1>")[2]


def test_the_report_opens_with_the_answer_its_size_and_its_budget():
    settings = "steps = 1_000_000\n[set]\nepisode_timesteps = 500"
    found = invented_results.of(HARVEST, "r_eval_auc", ahead_by(40), seeds=10, settings=settings)
    # The differences are 40 ± 1, and p is 2 ÷ 2¹⁰.
    sentences = [
        "The one arm learns faster than the two arm, in that its reward is higher on average",
        "The means are 44.5 and 4.50, a difference of +40.0.",
        "The typical difference is +40.0 (95% interval 39.0 to 41.0; p = 0.002)",
        "over 10 paired seeds.",
        "r_eval_auc, the mean height of the learning curve",
        "Each run trained for 1,000,000 steps, in episodes of up to 500 frames.",
        "The arms differ in enable_treatment_condition (true against false).",
    ]
    page, terminal = opening(*found), wording.summary(*found)
    for sentence in sentences:
        assert sentence in page
        assert sentence in " ".join(terminal.split())
    assert "r_eval_auc [95%]" in terminal
    assert max(map(len, terminal.splitlines())) <= 100


@pytest.mark.parametrize(
    ("world", "metric", "gap", "arms", "words"),
    [
        (HARVEST, "r_eval_auc", -9, None, "The one arm learns more slowly than the two arm"),
        (HARVEST, "r_eval_auc", 0, None, "cannot tell whether the one arm or the two arm learns"),
        # A script learns nothing, and a longer training raises the area by itself.
        (HARVEST, "r_eval_auc", 9, ('policy = "resident"', ""), "The reward, averaged over"),
        (HARVEST, "r_eval_auc", 9, ("steps = 5000", ""), "The reward, averaged over training,"),
        (HARVEST, "violation_rate_auc", 9, None, "rule, averaged over training, is higher"),
        (HARVEST, "r_eval_worst_color", 9, None, "The reward (worst color) is higher in the one"),
        ("grid_trust", "destroyed", -9, None, "The stock destroyed is lower in the one arm than"),
        ("mars_colony", "thefts", 0, None, "cannot tell whether the number of thefts differs"),
        ("mars_colony", "recall_auc", 9, None, "distrusts, averaged over the run, is higher"),
        (
            "survival",
            "lifetime_auc",
            9,
            None,
            "learns faster than the two arm, in that its lifetime",
        ),
    ],
)
def test_the_verdict_is_in_plain_words_and_says_no_more_than_its_measure(
    world, metric, gap, arms, words
):
    results, _ = invented_results.of(world, metric, ahead_by(gap), seeds=6, arms=arms)
    assert words in answer.headline(results)
    assert "_" not in answer.headline(results)


def test_steps_to_a_level_come_with_the_runs_that_reached_it():
    def gap(arm, seed, metric, point):
        return -1 if arm == "one" or seed == 0 else 1

    found = invented_results.of(HARVEST, "steps_to_resident", gap)
    assert "whole budget; 3 of 3 and 1 of 3 runs got there" in opening(*found)


def test_the_budget_is_each_arms_own_and_counts_the_steps_really_taken():
    results, manifest = invented_results.of(
        HARVEST, "r_eval", settings="steps = 10", arms=("", 'policy = "noop"')
    )
    results["cells"]["one"]["steps_taken"] = 1280
    assert (
        "Each run of one trained for 1,280 steps, in episodes of up to 2,000 frames. Each run of "
        "two played 6 episodes of up to 2,000 frames, with no training beforehand."
    ) in opening(results, manifest)
    found = invented_results.of("survival", "food", arms=("", 'evaluate = {without = "voice"}'))
    assert "differ in without at evaluation (" in opening(*found)


def test_a_difference_in_training_is_not_hidden_by_a_like_evaluation():
    arms = (
        "enforcement = 0.5\nevaluate = {enforcement = 1}",
        "evaluate = {episode_timesteps = 50}",
    )
    words = opening(*invented_results.of(HARVEST, "r_eval", arms=arms))
    assert "enforcement in training (0.5 against 1)" in words
    assert "enforcement at evaluation" not in words
    assert "episode_timesteps at evaluation (2000 against 50)" in words
    assert "up to 2,000 frames, and was evaluated in episodes of up to 50 frames" in words


def test_a_small_difference_is_not_shown_as_zero():
    def value(*where):
        return ahead_by(4)(*where) / 10_000

    found = invented_results.of("grid_trust", "cooldown_fraction", value, seeds=10)
    assert "+0.00040 (95% interval 0.00030 to 0.00050;" in opening(*found)


def test_means_that_do_not_give_the_difference_are_left_out():
    found = invented_results.of(HARVEST, "r_eval", ahead_by(9), seeds=10, failed=[("one", 0)])
    assert "over 9 paired seeds" in opening(*found)
    assert "The means" not in opening(*found)


def test_a_note_is_shown_but_not_as_a_warning():
    results, manifest = invented_results.of(HARVEST, "r_eval")
    results["notes"] = ["It ran on <JAX> alone."]
    assert "\nIt ran on <JAX> alone.\n" in wording.summary(results, manifest)
    top = report.page(results, manifest, {}).partition("<h2>")[0]
    assert '<p class="aside">It ran on &lt;JAX&gt; alone.</p>' in top


def test_a_study_whose_every_run_failed_still_has_a_report():
    failed = [(arm, seed) for arm in ("one", "two") for seed in range(3)]
    results, manifest = invented_results.of(HARVEST, "r_eval_auc", failed=failed)
    assert "it has 0 and 0 seeds" in opening(results, manifest)
    with figures.styled():
        assert "primary" in dict(figures.every(figures.Subject(completed(results))))


def rows_of(page):
    return re.findall(r'<tr><td class="text" title="[^"]*">[^<]*<small><code>(\w+)<', page)


@pytest.mark.parametrize("name", [HARVEST, "grid_trust", "mars_colony", "survival"])
def test_results_describe_their_world_and_every_report_has_the_groups_metrics(name):
    world = registry.get_world(name)
    world = with_metrics_for(world, [world.config()])  # Harvest has residents by default.
    results, manifest = invented_results.of(name, "peace_auc")
    assert world_of(results).measures == dataclasses.replace(world.measures, scorer=None)
    assert set(results["cells"]["one"]["curves"]) == set(world.metrics)
    assert all(
        results["arms"]["one"][f"{metric}_auc"]["seeds"][0] is not None for metric in world.metrics
    )
    page = report.page(results, manifest, {})
    assert set(rows_of(page)) >= set(GROUP_METRICS)
    areas = {row.removesuffix("_auc") for row in rows_of(page) if row.endswith("_auc")}
    assert areas == {"peace"}  # Only the one that a contrast names.


def reported(folder, results, manifest):
    design = {"design": {"arms": {}, "contrasts": []}, "seeds": {}}
    StudyFolder(folder).write("results.json", results)
    StudyFolder(folder).write("study.json", design | manifest)
    terminal = wording.summary(report.build(StudyFolder(folder)), manifest)
    return html.unescape((folder / "report.html").read_text()), terminal


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("primary", ["collective_return", "equality", "equality_auc"])
def test_a_users_plain_world_is_reported_without_its_plugin(primary, tmp_path, monkeypatch):
    def value(arm, seed, metric, point):
        return None if metric == "equality" else ahead_by(9)(arm, seed, metric, point) / 100

    with invented_results.plain_world():
        results, manifest = invented_results.of("plain", primary, value, seeds=6)
    monkeypatch.setattr(plugins, "load_installed", lambda: pytest.fail("it loaded plug-ins"))
    page, terminal = reported(tmp_path, results, manifest | {"plugins": {"mine": "0123abcd"}})
    assert "The arms differ in fine.amount (2 against 1)." in page
    assert ("group's reward is higher" in terminal) == (primary == "collective_return")
    assert "mine <code>0123abcd</code>" in page
    assert "so there is no curve, for: equality." in page
    assert "Melting Pot" not in page
    drawn = {path.stem for path in tmp_path.glob("figures/*.png")}
    against_the_budget = set() if primary.endswith("_auc") else {"budget"}
    assert drawn == {"primary", "curve-collective_return", "final", *against_the_budget}


def test_a_users_own_names_for_metrics_are_taken_as_they_are(tmp_path):
    metrics = {"roc_auc": Metric("Of a classifier."), "won/lost": Metric("A ratio.")}
    with invented_results.plain_world(measures=Measures(metrics=metrics, score="won/lost")):
        found = invented_results.of("plain", "roc_auc", ahead_by(9), seeds=6)
    page, terminal = reported(tmp_path, *found)
    assert "The roc auc is higher in the one arm" in page
    assert "The measure is roc_auc, at the end of each run." in page
    assert "won/lost" in terminal
    assert (tmp_path / "figures" / "curve-won%2Flost.png").exists()


def test_a_checkpoint_is_not_called_untrained():
    results, manifest = invented_results.of(HARVEST, "r_eval", arms=('policy = "noop"',) * 2)
    results["cells"]["one"]["recipe"] |= {"policy": "runs/one", "checkpoint": "0123"}
    page = report.page(results, manifest, {})
    assert (
        "2,000 frames, with a policy that was trained beforehand, elsewhere. Each run of two"
        in page
    )
    assert "holds for that policy, and not for the way that it was trained" in page
    assert (
        "Checkpoints, trained beforehand and elsewhere: one. The unit of analysis is the seed."
        in page
    )


def test_what_stored_runs_lack_is_blank_and_said_to_be():
    study, records, failures = invented_results.runs(HARVEST, "berries_auc", ahead_by(0))
    old = records[study.cells["two"].experiment.run_name(0)]
    del old["curve"][0]["berries"]  # The other points alone would give an area that is too high.
    for evaluation in old["evaluations"].values():
        del evaluation["metrics"]["peace"]
    results = analysis.analyse(study, records, failures)
    for metric in ("berries_auc", "peace"):
        assert results["arms"]["two"][metric]["seeds"] == [None, 1, 2]
    assert results["notes"][-1].endswith("before it was measured: peace, berries_auc.")
    assert "2 of 3 seeds" in report.page(results, invented_results.of(HARVEST, "r_eval")[1], {})


@pytest.mark.parametrize("name", ["grid", "mars", "survival", "harvest"])
def test_results_that_do_not_describe_their_world_are_still_read(name, tmp_path):
    shutil.unpack_archive(pathlib.Path(__file__).parents[1] / "stored" / "studies-1.zip", tmp_path)
    results, manifest = report.read(StudyFolder(tmp_path / name))
    assert "about_world" not in results
    page = report.page(results, manifest, {})
    assert re.search("did not yet measure it: .*collective_return", page)
    assert ("last episodes of their training" in page) == (name == "grid")


@pytest.fixture
def stored(tmp_path):
    folder = tmp_path / "my study"
    shutil.unpack_archive(pathlib.Path(__file__).parents[1] / "stored" / "study-1.zip", folder)
    return folder


def test_results_from_before_a_metric_get_a_whole_report_beside_a_users_files(stored, normpot_cli):
    assert "coverage_in_sight" not in commands.results(stored)["arms"]["control"]
    for name in ("figures/mine.png", "figures/sweep-1-effect.svg"):
        files.write_atomically(stored / name, "mine")
    before = commands.contents(stored)
    status, output, _ = normpot_cli("report", stored)
    assert status == 0
    page = (stored / "report.html").read_text()
    for words in (page, output):
        assert "did not yet measure it: coverage_in_sight" in words
    assert page.count("<img") == len(list(stored.glob("figures/*.png"))) - 1 >= 6
    assert (stored / "figures" / "primary.svg").exists()
    before.pop(stored / "report.html", None)
    assert before.items() <= commands.contents(stored).items()


def test_nothing_is_written_unless_all_could_be_drawn(stored, monkeypatch):
    before = commands.contents(stored)
    monkeypatch.setattr(wording, "cautions", lambda *_: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        report.build(StudyFolder(stored))
    assert commands.contents(stored) == before


def test_a_failure_to_write_is_not_called_damage(stored):
    (stored / "figures").write_text("a file, where a folder should be")
    with pytest.raises(OSError, match="figures"):
        report.build(StudyFolder(stored))


def test_the_advice_for_damaged_results_rebuilds_them_without_retraining(
    stored, refusal, normpot_cli
):
    results = commands.results(stored)
    weights = {path: path.stat().st_mtime_ns for path in stored.glob("runs/*/policy.npz")}
    (stored / "results.json").write_text(json.dumps(results | {"arms": []}))
    assert "run the study again" in refusal("report", stored)
    assert normpot_cli("study", stored / "study.toml", "--out", stored)[0] == 0
    rebuilt = commands.results(stored)["arms"]["control"]["r_eval"]
    assert rebuilt["seeds"] == results["arms"]["control"]["r_eval"]["seeds"]
    assert weights
    assert weights == {path: path.stat().st_mtime_ns for path in weights}


@pytest.mark.parametrize("name", ["results.json", "study.json"])
def test_a_file_that_has_lost_a_part_is_called_damaged_or_does_without(
    stored, name, normpot_cli, monkeypatch
):
    monkeypatch.setattr(figures, "every", lambda subject: [])
    whole, refused = json.loads((stored / name).read_text()), 0
    for key in whole:
        (stored / name).write_text(json.dumps(whole | {key: None}))
        status, _, errors = normpot_cli("report", stored)
        assert status == 0 or (status, errors.count("\n"), "is damaged" in errors) == (2, 1, True)
        refused += status == 2
    assert refused > len(whole) / 2
