"""Study files: what they expand to, and what is refused."""

import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from normpot import InputError
from normpot.studies import study, suite
from normpot.studies.design import presets
from normpot.studies.review import cautions
from normpot.studies.running import tasks
from normpot.training.settings import RunSettings

CLEAN = """\
title = "Règle affichée"
world = "normative_harvest"
seeds = 6
steps = 1000000

[set]
enforcement = 0.5
resample_permitted_color = true

[arms."affichée"]
enable_treatment_condition = true

[arms.control]

[primary]
a = "affichée"
b = "control"
metric = "r_eval"
"""


@pytest.fixture
def load(tmp_path):
    def read(content, **overrides):
        path = tmp_path / "mine.toml"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return study.load(str(path), overrides)

    return read


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.replace("\n", "\r\n"),
        "\ufeff" + CLEAN,
        CLEAN.replace("1000000", "1e6"),
        CLEAN.replace("1000000", '"1_000_000"'),
        CLEAN.replace("true", '"True"').replace(" = ", "\t=  ").rstrip(),
    ],
)
def test_a_file_as_people_save_it_is_the_same_study(load, saved):
    found = load(saved)
    assert found.cells == load(CLEAN).cells
    assert (found.title, found.cells["affichée"].experiment.steps) == ("Règle affichée", 10**6)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (CLEAN.encode("cp1252"), ["UTF-8"]),
        (CLEAN.encode("utf-16"), ["UTF-8"]),
        ("", ["world is missing"]),
        (CLEAN.replace("0.5", "0,5"), ["not valid TOML", "line 7", "write 0.5"]),
        (CLEAN.replace("0.5", "nan"), ["enforcement", "nan"]),
        (CLEAN.replace("enforcement", "enforcment"), ["set", "did you mean 'enforcement'"]),
        (CLEAN.replace("[set]\n", ""), ["enforcement", "[set]"]),
        (CLEAN.replace("1000000", "1.5"), ["steps", "whole number"]),
        (CLEAN.replace("seeds = 6", "seeds = [1, 2]"), ["seeds", "whole number"]),
        (CLEAN.replace('b = "control"', 'b = "contrl"'), ["primary", "did you mean 'control'"]),
        (CLEAN.replace('"r_eval"', '"reval"'), ["primary", "did you mean 'r_eval'"]),
        (CLEAN.replace('"r_eval"', '["r_eval", "c"]'), ["one primary metric"]),
        (CLEAN.split("[primary]")[0], ["primary", "missing"]),
        ("format_version = 2\n" + CLEAN, ["newer normpot"]),
        (CLEAN + "[[sweeps]]\nenforcement = 1", ["sweep 1", "nothing is swept"]),
        (CLEAN + "[[sweeps]]\nenforcement = [1, 2]", ["sweep 1", "enforcement", "0 to 1"]),
        (CLEAN + "[[sweeps]]\nenforcement = [1, 1.0]", ["different values"]),
        (CLEAN + "[[sweeps]]\nc_value = [1]\nenable_treatment_condition = true", ["arms differ"]),
        (CLEAN + "[[sweeps]]\nc_value = [1]\n" * 2 + "steps = 5", ["sweep 2", "as a list"]),
        (CLEAN.replace("true", "True"), ["line 8", "write true"]),
        (CLEAN + "[[sweeps]]\nalpha_in_reward = [true, FALSE]", ["write false"]),
        (CLEAN.replace('"r_eval"', "“r_eval”"), ["straight quotes"]),
        (CLEAN.replace('"r_eval"', "r_eval"), ['quotes: "r_eval"']),
        (CLEAN.replace("1000000", "2M"), ["write 2_000_000"]),
        (CLEAN.replace("1000000", '"1.5 million"'), ["steps", "write 1_500_000"]),
        (CLEAN.replace("1000000", '"1,000,000"'), ["steps", "write 1_000_000"]),
        (CLEAN.replace("1000000", "1,000,000  # Enough?"), ["write 1_000_000"]),
        (CLEAN.replace("0.5", '"1,000"'), ["1_000, or 1.000 if"]),
        (CLEAN.replace("1000000", "500.000"), ["steps", "write 500_000, or 500 if the dot"]),
        (CLEAN.replace("1000000", '"1.500"'), ["steps", "write 1_500"]),
        (CLEAN + "[[sweeps]]\nepisode_timesteps = [10, 2.000]", ["write 2_000, or 2 if"]),
        (CLEAN.replace("seeds = 6", "seeds = 10_001"), ["seeds", "1 to 10,000"]),
        (CLEAN + '[arms."control "]', ["differs from 'control' only in spaces"]),
        (CLEAN + '[arms."con\u200btrol"]', ["differs from 'control' only in spaces"]),
        (CLEAN + '[arms."affiche\u0301e"]', ["characters that look the same"]),
        (CLEAN.replace("0.5", "50%"), ["write 0.5"]),
        (CLEAN.replace("0.5", ".5"), ["write 0.5"]),
        (CLEAN.replace("seeds = 6", "seeds: 6"), ["equals sign"]),
        (CLEAN.replace("seeds = 6", "seeds = 6\nseeds = 7"), ["second time"]),
        (CLEAN.replace("seeds", "SEEDS"), ["did you mean 'seeds'"]),
        (CLEAN.replace("[set]", "[SET]"), ["did you mean 'set'"]),
        (CLEAN.replace("enforcement", "ENFORCEMENT"), ["did you mean 'enforcement'"]),
        (CLEAN.replace("true", "True  # It’s on."), ["write true"]),
        (CLEAN.replace("seeds = 6", "seeds\xa0= 6"), ["invisible character U+00A0"]),
        (CLEAN + "[arms.p0.5]", ['[arms."p0.5"]']),
        (CLEAN + "[arms.a.set]\nenforcement = 1", ["no table `set`", "under [arms.a]"]),
        (CLEAN + "[arms.no rule]", ['[arms."no rule"]']),
        (CLEAN.replace('"r_eval"', '"xyzzy"'), ["more", "normpot list normative_harvest"]),
        (CLEAN.replace("enforcement", "xyzzy"), ["more", "normpot list normative_harvest"]),
        (CLEAN + "[arms.x]\nevaluate = { ego_index = 'none' }", ["evaluate", "no focal player"]),
        (
            CLEAN + "[arms.x]\nnum_focal = 2\nshared_weights = false\nevaluate = { num_focal = 3 }",
            ["evaluate", "cannot fill 3"],
        ),
        (CLEAN + "#" * 10**6, ["1 MB"]),
        (CLEAN.replace("seeds = 6", "seeds = 50_001"), ["100,000 runs"]),
        (
            CLEAN
            + "[[sweeps]]\n"
            + "".join(f"{k}_value = {list(range(9999))}\n" for k in ("alpha", "beta", "c")),
            ["100,000 runs"],
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
def test_a_refusal_names_the_file_the_key_and_the_cause(load, content, words):
    with pytest.raises(InputError) as refused:
        load(content)
    assert "\n" not in str(refused.value)
    assert len(str(refused.value).partition("mine.toml")[2]) < 300
    for word in ["mine.toml", *words]:
        assert word in str(refused.value)


@settings(max_examples=150)
@given(
    st.sampled_from([k for k, line in enumerate(CLEAN.splitlines()) if "=" in line]),
    st.sampled_from(["[]", "{}", "[[1]]", "-1", "inf", "1979-05-27", '""', "true", "{a = 1}"]),
    st.sampled_from(["", "arms", "set", "sweeps", "primary", "contrasts", "agent", "policy"]),
)
def test_a_value_of_any_type_is_read_or_refused_but_never_crashes(
    tmp_path_factory, place, value, key
):
    lines = CLEAN.splitlines()
    lines[place] = f"{key or lines[place].split()[0]} = {value}"
    path = tmp_path_factory.getbasetemp() / "odd.toml"
    path.write_text("\n".join(lines), "utf-8")
    try:
        assert len(study.load(str(path)).cells) == 2
    except InputError as error:
        assert "odd.toml" in str(error)


@given(st.integers(1000, 10**12), st.sampled_from([",", " ", "'"]))
def test_the_advice_for_a_grouped_number_gives_that_number(number, separator):
    with pytest.raises(InputError, match="write") as refused:
        RunSettings.of({"steps": f"{number:,}".replace(",", separator)})
    advised = re.search(r"write ([\d_]+)", str(refused.value))[1]
    assert tomllib.loads(f"steps = {advised}") == {"steps": number}


def test_sweeps_multiply_and_identical_cells_run_once(load):
    found = load(CLEAN + "[[sweeps]]\nenforcement = [0.5, 1]\nimmunity_cooldown = [25, 200]")
    assert len(found.cells) == 2 + 2 * 4
    assert len(tasks.runs_of(found.cells.values())) == 2 * 4 * 6
    cell = found.cells["control (enforcement=1, immunity_cooldown=25)"]
    assert cell.experiment.config.changes() == {
        "immunity_cooldown": 25,
        "resample_permitted_color": True,
    }


def test_the_command_line_overrides_the_file_but_not_what_tells_the_arms_apart(load):
    found = load(CLEAN, enforcement="1", seeds="2", learning_rate="1e-3")
    assert [cell.experiment.config.enforcement for cell in found.cells.values()] == [1, 1]
    assert found.cells["control"].seeds == range(2)
    assert found.cells["control"].experiment.learner.learning_rate == 0.001
    with pytest.raises(InputError, match="every arm sets"):
        study.load("harvest-smoke", {"enable_treatment_condition": "true"})


@pytest.mark.parametrize(
    ("control", "caution"),
    [
        ("seeds = 1\nfirst_seed = 9", "can never be significant"),
        ("seeds = 8", "share only some seeds"),
        ("episode_timesteps = 4000", "episodes of different lengths"),
        ("curve_points = 5", "curves with different points"),
        ("resample_permitted_color = false", "by heart"),
        ("permitted_color_index = 2", "does nothing"),
        ("alpha_value = 0", "different rewards (alpha_value)"),
        ("steps = 5", "different numbers of steps"),
        ("evaluation_episodes = 3", "numbers of episodes"),
        ("enable_treatment_condition = true", "the same runs"),
    ],
)
def test_a_design_that_a_reviewer_would_fault_gets_a_warning(load, control, caution):
    assert cautions.about(load(CLEAN)) == []
    (found,) = cautions.about(load(CLEAN.replace("[arms.control]", f"[arms.control]\n{control}")))
    assert caution in found


@pytest.mark.parametrize(
    ("preset", "overrides", "caution"),
    [
        ("harvest-shifting", {"first_seed": 200}, "shares runs with a sweep"),
        ("harvest-ablations", {"first_seed": 900}, "does not reach half-enforced-control"),
        ("harvest", {"evaluation_episodes": 4}, "multiple of 3"),
    ],
)
def test_an_override_that_would_mislead_gets_a_warning(preset, overrides, caution):
    assert caution in " ".join(cautions.about(study.load(preset, overrides)))


# These differences are what their contrasts ask about.
MEANT_DIFFERENCES = [
    "envy and anarchy have different rewards (zap_penalty).",
    "treatment and no-alpha have different rewards (alpha_in_reward).",
    "group-later and group-at-once train for different numbers of steps.",
    "group-later and group-never train for different numbers of steps.",
]


@pytest.mark.parametrize("name", presets.PATHS)
def test_a_printed_preset_is_that_preset(normpot_cli, tmp_path, name):
    (path := tmp_path / "printed.toml").write_text(normpot_cli("list", name)[1])
    both = (getattr(one, "studies", {"": one}).values() for one in map(suite.load, (path, name)))
    for printed, preset in zip(*both, strict=True):
        assert printed.cells == preset.cells
        has_few_seeds = name == "harvest-smoke"
        assert (min(len(cell.seeds) for cell in printed.cells.values()) < 10) == has_few_seeds
        unmeant = [one for one in cautions.about(printed) if one not in MEANT_DIFFERENCES]
        assert bool(unmeant) == has_few_seeds


def test_a_dry_run_shows_the_runs_warns_and_writes_nothing(normpot_cli, tmp_path):
    command = "study", "harvest-quick", "--set=seeds=3", "--dry-run"
    status, output, _ = normpot_cli(*command, "--out", tmp_path / "x")
    assert status == 0
    for words in ("shifting-control", "15 distinct runs", "Estimated time", "never be significant"):
        assert words in output
    assert not list(tmp_path.iterdir())
