"""How a suite's tables merge with a study's, and which empty ones are refused."""

import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from normpot import InputError
from normpot.studies import study, suite
from normpot.studies.design import merging
from normpot.studies.design.ranges import Choices, Range

pytestmark = pytest.mark.usefixtures("public_goods")
TOP = """\
world = "public_goods"
primary = { a = "p0.5", b = "none", metric = "net_return", margin = 3 }
arms.none = {}
arms."p0.5" = { institutions = ["patrol"], patrol.upkeep = 0.1, patrol.amount = %s }
"""
RANGE, TUNE = "{ low = 1, high = 8, log = true }", 'tune = { seeds = 5, direction = "minimize" }\n'


def own_study(own, amount=RANGE, top=TUNE):
    text = f"{TOP % amount}{top}[studies.shared]\n[studies.own]\n{own}"
    return suite.load(tomllib.loads(text)).studies["own"]


def test_a_studys_tables_add_to_the_shared_ones():
    found = own_study(
        'tune.trials = 4\nprimary.b = "other"\narms.other.policy = "noop"\n'
        'arms."p0.5" = { discount = 0.9, evaluate.patrol.exempt = 1, patrol = {} }\n'
        'set."patrol.exempt" = 2',
        top=TUNE + "set = { patrol.exempt = 3, episode_timesteps = 7 }\n",
    )
    cell = found.cells["p0.5"]
    assert found.tuning[:2] == (4, {"net_return": "minimize"}) and len(found.tuning.seeds) == 5
    assert found.margins == {("p0.5", "other", "net_return"): 3}
    expected = {"discount": 0.9, "patrol.upkeep": 0.1, "patrol.exempt": 2, "episode_timesteps": 7}
    assert expected.items() <= cell.given.items() and cell.eval_changes == {"patrol.exempt": 1}


@pytest.mark.parametrize(
    ("shared", "own", "expected"),
    [
        (RANGE, "{ high = 4 }", Range(1, 4, log=True)),
        (RANGE, "2", 2),
        (RANGE, "{ choices = [1, 2] }", Choices((1, 2))),
        ("{ choices = [1, 2] }", "{ low = 0, high = 3 }", Range(0, 3, log=False)),
        ("{ choices = [1, 2] }", "{ choices = [3, 4] }", Choices((3, 4))),
        ("2", "{ low = 0, high = 3 }", Range(0, 3, log=False)),
    ],
)
def test_a_number_a_range_and_choices_replace_each_other(shared, own, expected):
    found = own_study(f'arms."p0.5"."patrol.amount" = {own}', shared, TUNE * (shared != "2"))
    assert found.arms["p0.5"]["patrol.amount"] == expected
    assert (found.tuning is None) == (own == "2")


def test_a_margin_and_a_direction_stay_with_their_metric():
    found = own_study('primary.metric = "equality"\ntune.metric = "min_return"')
    assert not found.margins and found.tuning.goals == {"min_return": "maximize"}
    found = own_study('primary.metric = "net_return"\ntune.metric = ["net_return"]')
    assert found.margins and found.tuning.goals == {"net_return": "minimize"}


@pytest.mark.parametrize("tune", ["", "tune.trials = 4"])
def test_a_direction_is_not_inherited_for_another_primary_metric(tune):
    assert own_study(f'primary.metric = "equality"\n{tune}').tuning.goals == {
        "equality": "maximize"
    }


def test_settings_that_are_named_like_parts_of_a_range_are_kept():
    shared, own = {"set": {"price": {"low": 1}}}, {"set": {"price": {"choices": [2]}}}
    found = merging.merged(shared, own, known=["price.low", "price.choices"])
    assert found["set"] == {"price.low": 1, "price.choices": [2]}


PATHS = [("a",), ("b", "x"), ("b", "y", "z"), ("evaluate", "a"), ("evaluate", "b", "x")]
TABLES = st.dictionaries(st.sampled_from(PATHS), st.tuples(st.lists(st.integers()), st.booleans()))


def written(table):
    """Spells each path with dots in one key, or as nested tables."""
    found = {}
    for path, (value, is_dotted) in table.items():
        inner = found
        for name in () if is_dotted else path[:-1]:
            inner = inner.setdefault(name, {})
        inner[".".join(path) if is_dotted else path[-1]] = value
    return {"arms": {"arm": found}}


@settings(max_examples=50)
@given(TABLES, TABLES)
def test_each_value_is_the_studys_or_else_the_suites_however_it_is_spelled(shared, own):
    found = merging.merged(written(shared), written(own), ())["arms"]["arm"]
    found |= {f"evaluate.{key}": value for key, value in found.pop("evaluate", {}).items()}
    assert found == {".".join(path): value for path, (value, _) in (shared | own).items()}


SWEEP = "[[sweeps]]\nepisode_timesteps = [2, 3]\n"


@pytest.mark.parametrize(
    ("amount", "text", "said"),
    [
        ("2", "[tune]", "tune: it is empty and no setting has a range"),
        ("2", "[tune]\n[studies.a]", "tune: no study has a range"),
        (RANGE, "tune.metric = []", "tune: metric has an empty list"),
        (RANGE, "tune.direction = []", "tune: direction has an empty list"),
        ("2", SWEEP + "together = [[]]", "sweep 1: together has an empty list"),
        ("2", SWEEP + "together = []", "sweep 1: together has an empty list"),
        ("2", SWEEP + 'together = [["episode_timesteps"], []]', "together has an empty list"),
        ("2", SWEEP + "trend = []", "sweep 1: trend has an empty list"),
        ("2", 'contrasts = [{ a = "none", b = "p0.5", metric = [] }]', "metric has an empty list"),
        ("2", "arms.other.evaluate = {}", "arm 'other': evaluate is empty"),
    ],
)
def test_an_empty_thing_is_refused_but_a_stored_study_with_one_opens(tmp_path, amount, text, said):
    (path := tmp_path / "study.toml").write_text(TOP % amount + text)
    with pytest.raises(InputError, match=said):
        suite.load(path)
    if "studies" not in text:
        assert study.reopened(path, {}, ()).primary.a == "p0.5"
