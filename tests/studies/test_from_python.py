"""What `run_study`, `load_study` and `audit` return, with and without a folder."""

import json
import tempfile

import pandas as pd
import pytest
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

import normpot
from normpot.studies import filming

pytestmark = pytest.mark.usefixtures("public_goods")

# pandas would read the one name as a missing value, and a spreadsheet the other as a formula.
FINED, FREE = "+fine", "None"
STUDY = {
    "title": "A <b>fine</b>",
    "world": "public_goods",
    "seeds": 6,
    "steps": 20_000,
    "curve_points": 2,
    "arms": {FINED: {"institutions": ["patrol"]}, FREE: {}},
    "primary": {"a": FINED, "b": FREE, "metric": "collective_return"},
}


@pytest.fixture(scope="module")
def study(public_goods, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home := tmp_path_factory.mktemp("home"))
        patch.setattr(tempfile, "tempdir", str(home))
        found = normpot.run_study(STUDY)
        assert found.audit is None
        assert normpot.audit(found, only="learner") == found.audit
    assert not list(home.iterdir())
    return found


def test_a_study_without_a_folder_is_the_same_as_one_with(study, tmp_path):
    stored = normpot.run_study(STUDY, tmp_path / "out")
    assert study.folder is None and stored.folder == tmp_path / "out"
    assert study == stored == normpot.load_study(tmp_path / "out")
    assert json.loads(json.dumps(study)) == json.loads((tmp_path / "out/results.json").read_text())
    pd.testing.assert_frame_equal(study.runs, normpot.load_study(tmp_path / "out").runs)
    assert normpot.audit(tmp_path / "out", ["learner"])["checks"] == study.audit["checks"]
    assert stored.audit["checks"]["learner"]["change"] == "with pqn in place of ppo"


def test_its_tables_hold_the_very_numbers_and_names(study):
    for arm in FINED, FREE:
        own = study.runs[study.runs.arm == arm]
        seeds = study["arms"][arm]["collective_return"]["seeds"]
        assert own.collective_return.tolist() == pytest.approx(seeds, rel=1e-14)
        assert own.seed.tolist() == list(range(6))
    sizes = [len(table) for table in (study.curves, study.players, study.episodes)]
    assert sizes == [12 * 3, 12 * 4, 12 * 6]
    assert set(study.episodes.arm) == {FINED, FREE}


def test_a_figure_takes_the_users_labels(study):
    figure = study.figure(labels={FINED: "Fine", "collective_return": "Coins kept"})
    assert isinstance(figure, Figure) and figure._repr_png_().startswith(b"\x89PNG")
    (axes,) = figure.axes
    assert [one.get_text() for one in axes.get_yticklabels()] == ["Fine", FREE]
    assert axes.get_xlabel() == "Coins kept"
    assert study.figure().axes[0].get_xlabel() == "Group's reward"
    assert study.figure("curve-burnt", narrow=True).get_figwidth() == 3.25


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda study: study.figure("curve"), "no figure 'curve'; it has primary, budget, curve-"),
        (lambda study: study.figure(labels={"fine": "Fine"}), "to label: 'fine'"),
        (lambda study: study.figure(labels={FREE: 3}), "must be text"),
        (lambda study: normpot.audit(dict(study)), "must be a folder's path"),
        (lambda study: normpot.audit(study, only="lerner"), "unknown check"),
        (lambda study: normpot.audit(study, worker=1), "unknown option"),
        (lambda study: normpot.run_study(STUDY, batch=0), "batch must be"),
        (lambda study: normpot.load_study("nowhere"), "cannot read"),
    ],
)
def test_a_mistake_is_named(study, call, words):
    with pytest.raises(normpot.InputError, match=words):
        call(study)
    assert study.folder is None


def test_jupyter_shows_its_verdict_and_its_figure(study):
    card = study._repr_html_()
    assert "A &lt;b&gt;fine&lt;/b&gt;" in card and "data:image/png;base64" in card
    assert "The group&#39;s reward is higher in the +fine arm than in the None arm" in card
    assert "<td" in study.audit._repr_html_()


def test_it_can_be_saved_later_with_its_audit(study, tmp_path):
    study.save(tmp_path)
    assert normpot.load_study(tmp_path).audit == study.audit
    assert "<h2>Audit</h2>" in (tmp_path / "report.html").read_text()
    with pytest.raises(normpot.InputError, match="holds other files"):
        study.save(tmp_path)


def test_a_suite_joins_the_tables_of_its_studies(tmp_path):
    arms = {"noop": {"policy": "noop"}, "random": {"policy": "random"}}
    arms["taxed"] = {"policy": "random", "institutions": ["tax"]}
    studies = {"low": {}, "high": {"set": {"multiplier": 3}}}
    document = STUDY | {"arms": arms, "studies": studies, "yardstick": "random"}
    suite = normpot.run_study(
        document | {"primary": STUDY["primary"] | {"a": "taxed", "b": "noop"}}
    )
    assert suite.runs.groupby("study").size().to_dict() == {"high": 18, "low": 18}
    assert isinstance(suite.figure(), Figure)
    suite.write_paper(tmp_path / "paper", {"taxed": "Tax"})
    assert (tmp_path / "paper/gaps.pdf").exists()
    assert "{Tax}" in (tmp_path / "paper/low/arms.tex").read_text()
    suite.save(tmp_path / "saved")
    assert normpot.load_study(tmp_path / "saved") == suite
    with pytest.raises(normpot.InputError, match="audit one of its `studies`"):
        normpot.audit(suite)


def test_a_suite_that_is_run_in_parts_ends_as_the_whole_one(tmp_path):
    arms = {"noop": {"policy": "noop"}, "random": {"policy": "random"}}
    studies = {"low": {}, "middle": {"set": {"multiplier": 2}}, "high": {"set": {"multiplier": 3}}}
    document = STUDY | {"arms": arms, "studies": studies, "seeds": 2}
    document["primary"] = STUDY["primary"] | {"a": "random", "b": "noop"}
    out = tmp_path / "out"
    for only, said in ("hihg", "did you mean"), (",", "one or more of low, middle, high"):
        with pytest.raises(normpot.InputError, match=f"(?i){said}"):
            normpot.run_study(document, out, only=only)
    with pytest.raises(normpot.InputError, match="this is one study"):
        normpot.run_study(STUDY, out, only="low")
    assert not out.exists()
    assert list(normpot.run_study(document, out, only="high")["studies"]) == ["high"]
    assert not (out / "low").exists()
    parts = normpot.run_study(document, out, only="middle, low")
    assert list(parts["studies"]) == ["low", "middle", "high"]
    assert parts == normpot.run_study(document)


def test_each_arm_is_filmed_for_the_report(tmp_path, monkeypatch):
    monkeypatch.setattr(filming, "MOST_ARMS", 8)
    arms = {"learns": {"steps": 20, "num_worlds": 4}, "roams": {"policy": "random"}}
    document = {"world": "coins", "seeds": 1, "arms": arms, "set": {"episode_timesteps": 30}}
    document |= {"primary": {"a": "learns", "b": "roams", "metric": "collective_return"}}
    document |= {"evaluation_engine": "jax", "curve_points": 1}
    normpot.run_study(document, tmp_path, films=False)
    assert not (tmp_path / "films").exists()
    normpot.run_study(document, tmp_path)
    films = [Image.open(path) for path in (tmp_path / "films").iterdir()]
    assert len(films) == 2 and all(20 < film.n_frames <= 31 for film in films)
    assert (tmp_path / "report.html").read_text().count("data:image/webp;base64") == 2


@pytest.mark.parametrize(
    ("world", "seating"),
    [("normative_harvest", {}), ("commons_harvest__open", {"num_focal": 1, "background": "noop"})],
)
def test_the_white_frame_in_a_film_follows_the_focal_player(world, seating, tmp_path, monkeypatch):
    monkeypatch.setattr(filming, "MOST_ARMS", 8)
    corners = []
    monkeypatch.setattr(ImageDraw.ImageDraw, "rectangle", lambda _, xy, **__: corners.append(xy))
    settings = {"episode_timesteps": 30, **seating}
    document = {"world": world, "seeds": 1, "set": settings, "evaluation_episodes": 1}
    document["arms"] = {"roams": {"policy": "random"}, "stands": {"policy": "noop"}}
    document["primary"] = {"a": "roams", "b": "stands", "metric": "collective_return"}
    normpot.run_study(document, tmp_path, workers=1)
    cells = [[(x + 2) // 8, (y + 2) // 8] for x, y, _, _ in corners]  # A sprite has 8 pixels.
    walked = normpot.trace(world, "random", 0, "lua", **settings)["position"][:, 0].tolist()
    assert len(set(map(tuple, walked))) > 3
    assert walked in (cells[1:31], cells[32:])


def test_a_plan_warns_before_anything_is_trained(tmp_path):
    plan = normpot.plan_study(STUDY | {"seeds": 3}, tmp_path / "out")
    assert "6 distinct runs" in plan and "too few seeds" in plan
    assert not list(tmp_path.iterdir())
