"""The search of lists and tables, and `normpot design`, on games whose best rule is known."""

import json
import tomllib

import numpy as np
import pytest

import normpot
from normpot.core import plugins
from normpot.core.registry import get_world
from normpot.evaluation import governed
from normpot.institutions.library import act_survey
from normpot.institutions.library.acts import Act
from normpot.metrics import group
from normpot.studies import evolution, study
from normpot.studies.designing import simplifying
from normpot.studies.designing.brief import Brief
from normpot.studies.reporting import report
from normpot.studies.running import batching
from normpot.training import loop

pytestmark = pytest.mark.usefixtures("public_goods")
SMALL = {"seeds": 6, "curve_points": 1, "tune": {"generations": 3, "population": 8}}


@pytest.fixture
def undrawn(monkeypatch):
    monkeypatch.setattr(report.figures, "every", lambda *_: ())


def spec_of(world):
    config = get_world(world).config.of({"institutions": "price_list"})
    return governed.chain_of(world, config).static.specs[0]


def wages(**arm):
    """The score is −(w₀ − 3)² − (w₁ + 1)² − (bonus − 0.25)² in each of 40 player-frames."""
    return {
        "world": "public_goods",
        "seeds": 2,
        "policy": "noop",
        "evaluation_episodes": 1,
        "tune": {"generations": 12, "population": 10, "seeds": 1},
        "arms": {"a": {"institutions": ["wages"], **arm}, "b": {}},
        "primary": {"a": "a", "b": "b", "metric": "net_return"},
    }


def test_a_search_finds_a_list_and_a_number_and_resumes(tmp_path, normpot_cli):
    document = wages(wages={"rates": {"low": -5, "high": 5}, "bonus": {"low": 0, "high": 1}})
    results = normpot.run_study(document, tmp_path)
    found = results["tuning"]["a"]
    assert found["best"]["wages.rates"] == pytest.approx([3, -1], abs=0.3)
    assert found["best"]["wages.bonus"] == pytest.approx(0.25, abs=0.2)
    assert np.shape(found["generations"]) == (12, 10) and not found["ended_early"]
    assert results["cells"]["a"]["recipe"]["config"]["wages.rates"] == found["best"]["wages.rates"]
    assert "12 generations of 10" in (tmp_path / "report.html").read_text()

    manifest = json.loads((tmp_path / "study.json").read_text())
    del manifest["tuning"]  # As if it had been interrupted.
    (tmp_path / "study.json").write_text(json.dumps(manifest))
    runs = set((tmp_path / "tuning" / "runs").iterdir())
    assert normpot.run_study(document, tmp_path) == results
    assert set((tmp_path / "tuning" / "runs").iterdir()) == runs


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (wages(wages={"rates": {"low": 1, "high": 5, "log": True}}), "no log scale"),
        (wages(wages={"rates": {"low": -500, "high": 5}}), "each entry of wages.rates"),
        (wages(wages={"bonus": {"low": 0, "high": 1}}), "for a list or a table"),
        (wages(wages={"rates": {"low": 0, "high": 1}}) | {"tune": {"trials": 5}}, "no trials"),
        (wages(wages={"rates": {"low": 0, "high": 1}, "bonus": {"choices": [0, 1]}}), "no choices"),
    ],
)
def test_a_search_that_cannot_work_is_refused(changes, words):
    with pytest.raises(normpot.InputError, match=words):
        study.load(changes)


def test_terms_restrict_a_search_a_given_price_stays_and_all_candidates_compile_once():
    prices = {"low": -9, "high": 9, "gave": 0.25}
    own = {"price_list": {"terms": ["gave", "kept", "kept if frame < 5"], "prices": prices}}
    loaded = Brief.of("public_goods", "price_list", "net_return", 100, own).search()
    space = evolution.numbers(loaded, "designed")
    assert [one.entry for one in space] == ["kept", "kept if frame < 5"]
    cells = [
        loaded.specs["designed"]
        .fixed(evolution._settings(space, np.array(point)))
        .cell("", loaded.world)
        for point in ([0.0, 1.0], [-2.0, 99.0])
    ]
    assert len({batching.shape(cell.experiment) for cell in cells}) == 1
    (institution,) = cells[1].config.governance.institutions
    assert (institution.prices["gave"], institution.prices["kept if frame < 5"]) == (0.25, 9)


@pytest.mark.parametrize("rounds", [1, 2, 10])
def test_the_acts_of_a_short_game_do_not_depend_on_the_seed(rounds):
    for seed in range(900, 920):  # In its first ten rounds, seed 900 mostly repeats its choices.
        config = {"first_seed": seed, "episode_timesteps": rounds}
        search = Brief.of("public_goods", "price_list", "net_return", 100, config).search()
        assert [one.entry for one in evolution.numbers(search, "designed")] == ["gave", "kept"]


def test_a_state_lasts_within_an_episode_and_not_into_the_next():
    gave, kept = np.tile([[1, 1, 0, 0], [0, 1, 1, 0]], 5)[..., None].repeat(4, axis=2)
    trace = {"frame": np.tile([1, 2], 10), "reward": kept, "gave": gave, "kept": kept}
    assert list(map(str, act_survey.states_in([trace], spec_of("public_goods")))) == ["gave"]


def test_a_design_finds_the_one_term_that_a_public_good_needs(tmp_path, normpot_cli, monkeypatch):
    """Giving must gain over 0.5 on keeping, and the group then has 80 in place of 40."""
    found = normpot.design("public_goods", steps=20_000, out=tmp_path, **SMALL)
    ((term, price),) = found.institution.prices.items()
    assert price * {"gave": 1, "kept": -1}[term] > 0.5 and f'for each "{term}"' in found.text
    assert found.study["arms"]["designed"]["net_return"]["mean"] == pytest.approx(80, abs=1)
    assert found.study["cells"]["designed"]["seeds"] == list(range(6))
    assert list(found.study["arms"]) == ["designed", "no institution", "common reward"]
    assert (
        list(found.audit["deviation"]) == ["designed"]
        and found.audit["deviation"]["designed"]["gain"] < 0.3
    )
    paid = normpot.trace("public_goods", "random", institutions=[found.institution])["transfer"]
    assert paid.any() and not paid.sum(axis=1).round(4).any()

    monkeypatch.setattr(loop, "make_learner", None)  # From here on nothing is trained.
    written = tomllib.loads((tmp_path / "study.toml").read_text())
    assert written["arms"]["designed"]["price_list"]["prices"] == {term: price}
    assert normpot.run_study(tmp_path / "study.toml", tmp_path / "confirmation") == found.study
    settings = "seeds=6", "curve_points=1", "tune.generations=3", "tune.population=8"
    words = "design", "public_goods", "--steps", 20_000, *(f"--set={one}" for one in settings)
    status, output, errors = normpot_cli(*words, "--out", tmp_path)
    assert status == 0 and found.text.splitlines()[0] in output, errors
    assert "3 generations of 8 candidates" in normpot_cli(*words, "--dry-run")[1]


def test_without_a_dilemma_nothing_helps(tmp_path, undrawn, monkeypatch):
    """What is given is multiplied by 6 here, so that giving pays the giver too."""
    monkeypatch.chdir(tmp_path)
    found = normpot.design("public_goods", steps=20_000, multiplier=6, **SMALL)
    assert found.institution is None and found.text.startswith("Nothing helps")
    assert not list(tmp_path.iterdir())


@pytest.mark.long
def test_a_planner_that_follows_the_seasons_beats_every_constant(tmp_path):
    """Always giving and always keeping both earn 40. Giving in the fertile rounds earns 60."""
    planner = normpot.institutions.Planner(sets="subsidy.amount", most=(2,), interval=1)
    config = SMALL | {"seasons": True, "subsidy.fact": "gave", "pilot_seeds": 0}
    config["tune"] = {"generations": 4, "population": 10}
    found = normpot.design("public_goods", planner, steps=20_000, out=tmp_path, **config)
    assert found.institution.weights["subsidy.amount * fertile_next"] > 0
    assert [type(one).__name__ for one in found.institutions] == ["Subsidy", "Planner"]
    assert normpot.trace("public_goods", "random", institutions=found.institutions, seasons=True)
    means = {arm: one["net_return"]["mean"] for arm, one in found.study["arms"].items()}
    assert means.pop("designed") > 52 and list(means.values()) == pytest.approx([40] * 3, abs=1.5)
    against = found.study["contrasts"][1]
    assert (against["b"], against["probability_of_improvement"]) == ("best constant", 1)
    lines = found.study["cells"]["designed"]["planner"]
    line = next(one for one in lines if one["reading"] == "fertile_next")
    assert line["mean"] == pytest.approx(0.5) and line["set"][0] < 0.5 < line["set"][-1]
    assert (tmp_path / "confirmation" / "figures" / "planner-1.png").exists()


@pytest.mark.parametrize(
    ("weight", "rivals", "first_words"),
    [
        (0, ["common reward"], "tax.rate is always 1."),
        (-2, ["best constant", "common reward"], 'tax.rate is 1.5 − 2 × "income", but at least 0'),
    ],
)
def test_only_a_planner_that_reads_something_meets_the_best_constant(weight, rivals, first_words):
    brief = Brief.of("public_goods", "planner", "net_return", None, {})
    found = {"planner.weights": {"tax.rate": 1.5, "tax.rate * income": weight}}
    cells = brief.confirmation(found, "jax").cells
    assert sorted(cells.keys() - {"designed", "no institution"}) == rivals
    planner = cells["designed"].config.governance.labelled["planner"]
    assert planner.in_words("planner")[0].startswith(first_words)


def test_any_institutions_numbers_can_be_designed_beside_others():
    config = {"policy": "noop", "seeds": 6, "evaluation_episodes": 1, "tune": {"trials": 6}}
    config |= {"levy.rate": {"low": 0, "high": 1}, "institutions": ["patrol"], "patrol.exempt": 1}
    brief = Brief.of("public_goods", "levy", "welfare_times_equality", 100, config)
    assert brief.search().cells["no institution"].config.governance.names == ("patrol",)
    usual = Brief.of("coins", "fine", "net_return", None, {}).search().tuning.spaces["designed"]
    assert (usual["fine.amount"].low, usual["fine.amount"].high) == (0.25, 16)
    assert "fine.detection" not in usual


def test_bad_input_is_refused_before_anything_is_written(tmp_path, refusal):
    words = "design", "public_goods", "--out", tmp_path / "out"
    assert "happiness" in refusal(*words, "--objective", "happiness")
    assert "happiness" in refusal(*words, "--guide", "happiness")
    assert "bribe" in refusal(*words, "--institution", "bribe")
    assert "stole" in refusal(*words, "--set", "price_list.terms=stole")
    assert "only price_list" in refusal(*words, "--set", "learning_rate.low=0")
    assert "is the objective" in refusal(*words, "--set", "tune.metric=burnt")
    assert "most of tax.rate" in refusal(*words, "--institution=planner", "--set=planner.most=2")
    assert not list(tmp_path.iterdir())
    (tmp_path / "notes.txt").write_text("mine")
    assert "other files" in refusal(*words[:-1], tmp_path)


@pytest.mark.parametrize(
    ("prices", "expected"),
    [
        ({"a": 0.74, "b": 0.61, "noise": -3.0}, {"b": 0.6}),  # Either would do, but not neither.
        ({"a": 0.3, "b": 0.4, "noise": 0.0}, {"b": 0.8}),  # Together they do one job.
        ({"a": 0.512, "b": 0.0, "noise": 1.0}, {"a": 0.51}),  # One digit would not do.
        ({"a": 0.0, "b": 3.2, "noise": 0.0}, {"b": 0.8}),  # A quarter of it is enough.
        ({"a": 0.1, "b": 0.1, "noise": 1.0}, None),
    ],
)
def test_simplifying_by_hand(prices, expected):
    def score(some):
        return [[40 + 40 * (one["p"]["a"] + one["p"]["b"] > 0.505)] * 3 for one in some]

    found = simplifying.simplified({"p": prices}, score, without=40)
    assert (found and {name: one for name, one in found["p"].items() if one}) == expected


def test_rounding_may_cost_a_share_of_the_gain_and_not_of_the_level():
    def score(some):
        return [[1000 + 25 * (one["a"] > 1.2)] * 3 for one in some]

    assert simplifying.simplified({"a": 1.44}, score, without=1000) == {"a": 1.4}


@pytest.mark.long
def test_a_rule_whose_given_part_does_the_job_is_offered(undrawn):
    config = SMALL | {"price_list.prices.gave": 2, "pilot_seeds": 0}
    config["tune"] = {"generations": 1, "population": 4}
    found = normpot.design("public_goods", steps=20_000, **config)
    assert found.institution.prices == {"gave": 2}


class Tariff(normpot.Institution):
    pay: dict[str, float] = normpot.parameter({"gave": 0, "kept": 2})

    def step(self, state, facts, key):
        return state, normpot.Effects(sum(one * facts[name] for name, one in self.pay.items()))


def test_tables_merge_in_the_order_in_which_they_are_given():
    assert (
        Tariff(pay={"gave": 1}) == Tariff.of({"pay.gave": 1}) == Tariff(pay={"kept": 2, "gave": 1})
    )
    for later in ({"gave": 3}, '{"gave": 3}'):
        assert Tariff(pay={"gave": 1}).replaced({"pay": later}).pay == {"gave": 3, "kept": 2}
    with pytest.raises(normpot.InputError, match="set them to 0"):
        Tariff().replaced({"pay": {}})
    with pytest.raises(normpot.InputError, match="read as a range"):
        Tariff(pay={"low": 1})


def test_a_designs_studies_keep_a_dropped_default_at_0_and_have_one_tax():
    brief = Brief.of("public_goods", Tariff, "net_return", 100, {"institutions": "tax"})
    (bounds,) = brief.search().tuning.spaces["designed"].values()
    assert (bounds.low, bounds.high) == (-16, 16)
    cells = brief.confirmation({"tariff.pay": {"gave": 1, "kept": 0}}, "jax").cells
    assert cells["designed"].config.governance.labelled["tariff"].pay == {"gave": 1, "kept": 0}
    assert [one.rate for one in cells["common reward"].config.governance.institutions] == [1]
    with pytest.raises(normpot.InputError, match="regist"):
        normpot.design("public_goods", Tariff)


def surveyed(world):
    spec = spec_of(world)
    scripts = "random", "greedy", "cooperative"
    traces = [normpot.trace(world, one, 0, "jax", episode_timesteps=500) for one in scripts]
    return {
        str(act): act_survey.sensible_price(act, traces, spec)
        for act in act_survey.acts_in(traces, spec)
    }


@pytest.mark.slow
def test_the_commons_acts_are_found_and_a_frequent_one_gets_a_small_price():
    found = surveyed("commons_harvest__open")
    assert {"ate", "fired", "zapped", "zapped:received", "ate if apples_near < 3"} <= found.keys()
    assert "apples_near" not in found and found["ate"] == 1 and found["fired"] <= 1
    assert all(str(Act.parse(term)) == term for term in found)


@pytest.mark.slow
def test_kinds_go_by_their_names_and_pay_alike_on_both_engines():
    world, prices = "externality_mushrooms__dense", {"eaten:blue": 2, "eaten:0": -1}
    own = normpot.institutions.PriceList(prices=prices, balanced=False)
    for engine in ("jax", "lua"):
        trace = normpot.trace(
            world, "cooperative", 0, engine, institutions=[own], episode_timesteps=60
        )
        expected = trace["eaten"] @ [-1, 0, 2, 0]
        assert expected.any() and trace["transfer"].tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("returns", "expected"), [([3, 3, 3], 9), ([9, 0, 0], 0), ([1, 3], 2), ([5], 5), ([-4, 0], -4)]
)
def test_welfare_times_equality_by_hand(returns, expected):
    assert group.welfare_times_equality(returns) == pytest.approx(expected)


@pytest.fixture
def gifts_given(forget_plugins, tmp_path):
    (path := tmp_path / "gifts_given.py").write_text(
        "import normpot\nnormpot.metric('gifts_given')(lambda trace: trace['gave'].sum())\n"
    )
    plugins.load(path)


def test_a_guide_ranks_the_candidates_and_the_objective_judges_the_rule(gifts_given, undrawn):
    """Paying for giving raises the harvest, and so does a search that only counts the gifts."""
    config = SMALL | {"pilot_seeds": 0, "tune": {"generations": 1, "population": 6}}
    found = normpot.design("public_goods", steps=20_000, guide="gifts_given", **config)
    assert (found.search["metrics"], found.search["directions"]) == (["gifts_given"], ["maximize"])
    assert max(found.search["generations"][0]) == pytest.approx(40, abs=1)
    assert found.study["contrasts"][0]["metric"] == "net_return"
    assert found.study["arms"]["designed"]["net_return"]["mean"] == pytest.approx(80, abs=1)


@pytest.mark.long
def test_a_rule_that_only_pleases_its_guide_is_not_offered(gifts_given, undrawn):
    """Giving halves what is given here, so the rule that gets the most gifts does harm."""
    config = SMALL | {"multiplier": 0.5, "tune": {"generations": 2, "population": 8}}
    found = normpot.design("public_goods", steps=20_000, guide="gifts_given", **config)
    assert max(one["values"]["gifts_given"] for one in found.search["trials"]) > 30
    assert found.institution is None and "improves net_return" in found.text


def test_too_few_seeds_to_confirm_a_rule_are_refused_before_the_search(tmp_path, refusal):
    words = "design", "public_goods", "--set=seeds=5", "--out", tmp_path / "out"
    assert "at least 6" in refusal(*words) and not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("name", "config", "expected"),
    [
        ("reputation", {}, {"half_life": (6.25, 400)}),
        ("fine", {}, {"amount": (0.25, 16)}),
        ("fine", {"fine.graduated": True}, {"amount": (0.25, 16), "most_steps": (1, 40)}),
        ("tax", {}, {"rate": (0, 1)}),
        ("contract", {"institutions": "fine"}, {"options": (0, 64)}),
        ("vote", {"institutions": "fine"}, {"options": (0, 16)}),
    ],
)
def test_the_usual_ranges_hold_only_values_that_work_and_matter(name, config, expected):
    space = Brief.of("coins", name, "net_return", None, config).search().tuning.spaces["designed"]
    assert {key.partition(".")[2]: (one.low, one.high) for key, one in space.items()} == expected


@pytest.mark.parametrize(("pay", "is_offered"), [("gave", True), ("kept", False)])
def test_a_rule_that_mints_is_offered_only_if_the_world_pays_more_too(pay, is_offered, undrawn):
    config = SMALL | {"pilot_seeds": 0, "tune": {"generations": 1, "population": 4}}
    config["price_list"] = {"balanced": False, "terms": [pay], "prices": {"low": 1, "high": 2}}
    found = normpot.design("public_goods", steps=20_000, **config)
    assert found.study["contrasts"][0]["verdict"] == "higher"
    assert (found.institution is not None) == is_offered
    assert ("is minted" if is_offered else "only mints money") in found.text


def test_a_price_list_says_whom_it_is_for():
    words = normpot.institutions.PriceList(prices={"gave": 1}, seats=(0, 2)).in_words("price_list")
    assert words[-1] == "All that holds only among the seats 0, 2."


@pytest.mark.parametrize("players", [2, 3])
def test_a_fact_of_the_whole_world_with_kinds_is_a_state(players):
    kinds = (("ripe", ("red", "green", "blue")),)
    spec = normpot.Spec(players, 2, ("ate", "ripe"), kinds=kinds)
    ate = np.tile([[1], [0]], (2, players))
    trace = {"frame": np.arange(1, 5), "reward": ate, "ate": ate}
    trace["ripe"] = np.array([[1, 9, 0], [1, 9, 0], [7, 2, 0], [7, 2, 0]])
    states = list(map(str, act_survey.states_in([trace], spec)))
    assert states == ["ripe:red", "ripe:green", "ripe:blue"]
    for term, expected in {"ripe:red < 5": 0, "ripe:1 < 5": 2, "ripe > 9": 0}.items():
        act = Act.parse(f"ate if {term}")
        assert np.argwhere(act.counted(trace, spec)[:, 0]).tolist() == [[expected]]
        frame = {name: values[expected] for name, values in trace.items()}
        assert act.counted(frame, spec).tolist() == [1] * players
    with pytest.raises(normpot.InputError, match="of the whole world"):
        Act.parse("ripe:red").counted(trace, spec)
