"""What a study's figures hold, read from Matplotlib's own objects."""

import math
import types

import invented_results
import numpy as np
import pytest
from matplotlib.figure import Figure

import normpot
from normpot.core.registry import WORLDS
from normpot.studies.design import quantities
from normpot.studies.reporting import figures, wording
from normpot.studies.reporting.figures import curves
from normpot.studies.reporting.figures.sweeps import Scale
from normpot.studies.results.stored import completed

OWN = [name for name, world in WORLDS.items() if world.config.__module__.startswith("normpot.")]
ENGINES = wording.ENGINES.values()
SWEPT = {
    "normative_harvest": ("violation_rate_auc", "enforcement = [1, 0, 0.1]"),
    "grid_trust": ("destroyed", "regrowth = [1, 0, 0.1]"),
    "mars_colony": ("recall_met", "parasite_honesty = [1, 0, 0.1]"),
    "survival": ("survival_rate", "food_reward = [1, 0, 0.1]"),
}


def drawn(results):
    with figures.styled():
        return dict(figures.every(figures.Subject(completed(results))))


def unwrapped(label):
    return " ".join(label.split())


def means(axes):
    """The thick lines of curves, and the diamonds of estimates."""
    return [line for line in axes.lines if line.get_linewidth() > 2 or line.get_marker() == "D"]


@pytest.fixture(scope="module", params=SWEPT)
def swept(request):
    metric, values = SWEPT[request.param]
    results, _ = invented_results.of(request.param, metric, sweeps=f"[[sweeps]]\n{values}")
    return figures.Subject(completed(results)), metric, drawn(results)


@pytest.mark.parametrize("name", OWN)
def test_every_metric_has_words_and_limits(name):
    for metric, declared in WORLDS[name].measures.metrics.items():
        assert declared.words
        assert "_" not in declared.words
        if declared.definition.startswith("Share"):
            assert (declared.least, declared.most) == (0, 1), metric


def test_a_derived_metric_has_the_limits_of_its_source():
    measures = WORLDS["normative_harvest"].measures
    for metric in ("violation_rate_auc", "coverage_red", "coverage_in_sight_worst_color"):
        assert quantities.of(measures, metric)[1:] == (0, 1)
    assert quantities.of(measures, "reached_resident")[1:] == (0, 1)
    assert quantities.of(measures, "steps_to_resident")[1:] == (0, math.inf)
    assert quantities.of(measures, "r_eval_blue") == ("reward (blue)", -math.inf, math.inf)
    assert quantities.of(measures, "coverage").difference[1:] == (-1, 1)
    assert quantities.of(measures, "penalties").difference[1:] == (-math.inf, math.inf)


@pytest.mark.parametrize(
    ("name", "policy"),
    [("grid_trust", "random"), ("mars_colony", "learning"), ("survival", "reflex")],
)
def test_real_episodes_keep_to_the_declared_limits(name, policy):
    measures = WORLDS[name].measures
    metrics = normpot.evaluate(name, policy, episodes=1, episode_timesteps=200).metrics
    measured = {metric: value for metric, value in metrics.items() if value is not None}
    assert len(measured) > 10
    for metric, value in measured.items():
        assert measures.metrics[metric].least <= value <= measures.metrics[metric].most, metric


def test_no_axis_line_or_band_leaves_its_metrics_range(swept):
    subject, _, found = swept
    measures = subject.measures
    metrics = {subject.label(metric): metric for metric in measures.study_metrics}
    metrics |= {f"{label} on {engine}": one for label, one in metrics.items() for engine in ENGINES}
    checked = set()
    for name, figure in found.items():
        for axes in figure.axes:
            labels = (axes.get_xlabel(), axes.get_ylabel() or axes.get_title())
            for side, label in enumerate(labels):
                if name == "sweep-1-curves" and side and axes.get_visible():
                    label = figure.axes[0].get_ylabel()
                metric = metrics.get(unwrapped(label))
                if metric is None or (metric, side) == ("frames", 0):
                    continue
                points = [line.get_xydata() for line in axes.lines]
                points += [path.vertices for band in axes.collections for path in band.get_paths()]
                values = np.concatenate([one[:, side] for one in points])
                low, high = (axes.get_xlim(), axes.get_ylim())[side]
                _, least, most = quantities.of(measures, metric)
                assert least <= low < high <= most, (name, metric)
                assert least <= values.min() <= values.max() <= most, (name, metric)
                checked.add(name)
    unlabelled = {"reward-parts", "by-seed-1", "by-seed-2"}
    assert checked >= set(found) - unlabelled - {"primary"}


def test_a_band_and_a_bar_stop_at_a_shares_limits():
    """Seeds 0, 1 and 1 have the t interval 0.67 ± 1.43, or that of two runs in three."""
    (axes,) = drawn(invented_results.of("mars_colony", "recall_auc")[0])["primary"].axes
    heights = axes.collections[0].get_paths()[0].vertices[:, 1]
    assert (heights.min(), heights.max()) == axes.get_ylim() == (0, 1)
    (axes,) = drawn(invented_results.of("normative_harvest", "coverage")[0])["primary"].axes
    seeds, bar, mean = (list(line.get_xdata()) for line in axes.lines[:3])
    assert (seeds, bar, mean) == (
        [0, 1, 1],
        pytest.approx([0.0943, 0.9916], abs=1e-4),
        [pytest.approx(2 / 3)],
    )
    assert axes.get_xlim() == (0, 1)


def test_a_numeric_sweep_is_to_scale_and_every_figure_shows_the_primary_metric(swept):
    subject, metric, found = swept
    for name in ("sweep-1-effect", "sweep-1-lines"):
        for axes in found[name].axes:
            assert axes.get_xscale() == "linear"
            assert {tuple(line.get_xdata()) for line in means(axes)} == {(0, 0.1, 1)}
    label = subject.label(metric)
    assert unwrapped(found["sweep-1-effect"].axes[0].get_ylabel()) == label
    assert unwrapped(found["sweep-1-lines"].axes[0].get_title()) == label
    of_curve = subject.label(metric.removesuffix("_auc"))
    assert unwrapped(found["sweep-1-curves"].axes[0].get_ylabel()) == of_curve
    if metric.endswith("_auc"):  # The first figure has its curves, so this one has its values.
        assert unwrapped(found["final"].axes[0].get_xlabel()) == label
        assert unwrapped(found["groups"].axes[0].get_xlabel()) == f"{of_curve} (red)"
    else:
        assert unwrapped(found["primary"].axes[0].get_xlabel()) == label
        assert label not in {unwrapped(axes.get_xlabel()) for axes in found["final"].axes}


def test_sorting_a_sweep_keeps_each_effect_at_its_value_and_a_difference_may_be_negative():
    def value(arm, seed, metric, point):
        """Arm two has the interval plus the immunity, in thousandths, and arm one has nothing."""
        settings = arm.rstrip(")").split("=")[1:] if arm.startswith("two") else []
        return sum(float(one.split(",")[0]) for one in settings) / 1000

    sweeps = "[[sweeps]]\nrule_change_interval = [400, 50, 100]\n"
    sweeps += f"{sweeps}immunity_cooldown = [30, 10]"
    found = drawn(invented_results.of("normative_harvest", "coverage", value, sweeps=sweeps)[0])
    axes = found["sweep-1-effect"].axes[1]
    np.testing.assert_allclose(means(axes)[0].get_xydata(), [[50, -0.05], [100, -0.1], [400, -0.4]])
    assert axes.get_ylim()[0] < -0.4
    (mesh,) = found["sweep-2-effect-map-1"].axes[0].collections
    np.testing.assert_allclose(mesh.get_array(), [[-0.06, -0.08], [-0.11, -0.13], [-0.41, -0.43]])
    assert list(mesh.get_coordinates()[:, 0, 1]) == [25, 75, 250, 550]


@pytest.mark.parametrize(
    ("values", "places", "name"),
    [
        (["0.01", "1e-05", "0.001"], [1e-5, 0.001, 0.01], "p (log scale)"),
        (["0", "1000", "1"], [0, 1, 1000], "p"),
        (["true", "false"], [0, 1], "p"),
        (["5", "none", "nan"], [0, 1, 2], "p"),
    ],
)
def test_only_numbers_are_spaced_to_scale(values, places, name):
    assert (list(Scale("p", values).places), Scale("p", values).name) == (places, name)


@pytest.mark.parametrize("metric", ["r_eval_auc", "steps_to_resident"])
def test_a_primary_metric_of_speed_gets_both_curves_at_the_steps_really_taken(metric):
    def value(arm, seed, name, point):
        return (10 if arm == "one" else 1) * (point or 0) + seed

    results, _ = invented_results.of("normative_harvest", metric, value)
    for cell in results["cells"].values():
        cell["curve_steps"] = [1280, 1280, 2560, 10240]
    (axes,) = drawn(results)["primary"].axes
    one, two = means(axes)
    assert one.get_xydata().tolist() == [[1280, 1], [1280, 11], [2560, 21], [10240, 31]]
    assert list(two.get_ydata()) == [1, 2, 3, 4]
    assert axes.get_ylabel() == "Reward"


def test_a_metric_that_a_contrast_names_gets_its_curve_and_no_other_does():
    def value(arm, seed, metric, point):
        return (point or 0) + seed if metric == "berries" else 0

    contrast = '[[contrasts]]\na = "one"\nb = "two"\nmetric = "mis_zaps_red"'
    results, _ = invented_results.of("normative_harvest", "berries_auc", value, sweeps=contrast)
    assert results["arms"]["one"]["berries_auc"]["seeds"] == [1.5, 2.5, 3.5]
    found = drawn(results)
    curves = [name.removeprefix("curve-") for name in found if name.startswith("curve")]
    assert curves == ["r_eval", "violation_rate", "berries", "mis_zaps"]
    for name in ("primary", "curve-berries"):
        assert list(means(found[name].axes[0])[0].get_ydata()) == [1, 2, 3, 4]


def test_the_engines_are_compared_on_the_primary_metric_where_the_results_hold_it():
    results, _ = invented_results.of("normative_harvest", "coverage")
    for cell in results["cells"].values():
        cell["primary_by_engine"] = {"jax": [0.5, None, 1], "lua": [0.25, 0, 1]}
    (axes,) = drawn(results)["engine-gap"].axes
    assert axes.get_xlabel().startswith("Share of violations sanctioned")
    assert axes.get_xlabel().endswith(" on JAX")
    assert axes.lines[0].get_xydata().tolist() == [[0.5, 0.25], [1, 1]]
    assert axes.get_xlim()[1] == axes.get_ylim()[1] == 1


@pytest.mark.parametrize(("start", "limits"), [(-1000, (-15, 115)), (-100, None)])
def test_a_start_that_would_squash_the_curves_lies_outside_the_panel(start, limits):
    axes = Figure().subplots()
    axes.plot([0, 1, 2], [start, 0, 100])
    before = axes.get_ylim()
    curves._zoom_past_the_start(axes, types.SimpleNamespace(least=-np.inf, most=np.inf))
    assert axes.get_ylim() == pytest.approx(limits or before)


def test_curves_of_two_points_are_shown_whole():
    axes = Figure().subplots()
    axes.plot([0, 1], [-1000, 0], [0, 1], [-1000, 100])
    curves._zoom_past_the_start(axes, types.SimpleNamespace(least=-np.inf, most=np.inf))
    assert axes.get_ylim()[0] < -1000
