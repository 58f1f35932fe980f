"""A setting that can have no effect is named by every command, and no other is."""

import commands
import pytest

import normpot
from normpot.studies import study
from normpot.studies.review import cautions
from normpot.substrates.mars_colony.config import ColonyConfig
from normpot.substrates.normative_harvest.config import HarvestConfig

SCORES = {
    "normative_harvest": "r_eval",
    "grid_trust": "harvest",
    "mars_colony": "thefts",
    "survival": "lifetime",
}
HARVEST, GRID, MARS, SURVIVAL = SCORES
SHORT_GRID = "grid_trust", "--set=episode_timesteps=5"


@pytest.fixture
def warnings_of(tmp_path):
    """Returns what a study with two arms says about idle settings. Tables are given inline."""

    def read(world, shared="", a="", b="", rest=""):
        (path := tmp_path / "study.toml").write_text(
            f'world = "{world}"\nset = {{ {shared} }}\narms.a = {{ {a} }}\narms.b = {{ {b} }}\n'
            f'primary = {{ a = "a", b = "b", metric = "{SCORES[world]}" }}\n{rest}'
        )
        marks = "does nothing", "no effect", "covers", "outlasts"
        found = cautions.about(study.load(str(path)))
        return [line for line in found if any(mark in line for mark in marks)]

    return read


SIGNAL = "enable_treatment_condition = true"


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        (
            (HARVEST, "signal_reliability = 0.5", "enforcement = 0.5"),
            ["signal_reliability does nothing while enable_treatment_condition"],
        ),
        (
            (HARVEST, "rule_change_interval = 25", "startup_grey_grace = 24"),
            ["startup_grey_grace (25) covers the whole rule_change_interval (25)"],
        ),
        (
            (
                HARVEST,
                "episode_timesteps = 100",
                *(f"rule_change_interval = {k}" for k in (99, 100)),
            ),
            ["rule_change_interval (100) outlasts the 100 episode_timesteps"],
        ),
        (
            (HARVEST, "episode_timesteps = 20", "rule_change_interval = 21"),
            ["rule_change_interval (21) outlasts", "startup_grey_grace (25) covers all 20"],
        ),
        (
            (HARVEST, 'policy = "noop"', 'agent = "recurrent_ppo"'),
            ["agent does nothing under the policy noop"],
        ),
        (
            (HARVEST, "", 'policy = "noop", steps = 9, epochs = 2, training_engine = "lua"'),
            ["steps does nothing", "epochs does nothing", "training_engine does nothing"],
        ),
        ((HARVEST, 'policy = "noop", curve_points = 3', "enforcement = 0"), ["curve_points"]),
        (
            (HARVEST, "enforcement = 0.5", "enforcement = 0", "enforcement = 1"),
            ["enforcement does nothing, since every arm sets it itself"],
        ),
        (
            (HARVEST, "mis_zap_cost_beta_enabled = false", "beta_value = 1", "beta_value = 2"),
            ["beta_value does nothing"],
        ),
        (
            (HARVEST, "", "shared_weights = false"),
            ["shared_weights does nothing with one focal player"],
        ),
        (
            (HARVEST, "", SIGNAL, "", 'sweeps = { arms = ["b"], signal_reliability = [0, 1] }'),
            ["signal_reliability does nothing"],
        ),
        ((MARS, "", "shuttle_interval = 6001"), ["the shuttle never lands"]),
        (
            (SURVIVAL, 'agent = "recurrent_ppo"', "", 'without = "planner"'),
            ["without does nothing under recurrent_ppo"],
        ),
        ((SURVIVAL, "", "planning_interval = 601"), ["planning_interval outlasts the episode"]),
    ],
)
def test_a_study_names_what_is_idle(warnings_of, parts, expected):
    found = warnings_of(*parts)
    assert len(found) == len(expected), found
    for words, line in zip(expected, found, strict=True):
        assert words in line


@pytest.mark.parametrize(
    "parts",
    [
        (HARVEST, "signal_reliability = 0.5, altar_coords = [5, 5]", SIGNAL),
        (HARVEST, "steps = 9000, epochs = 2, curve_points = 3", 'policy = "resident"'),
        (HARVEST, "", SIGNAL, "", "sweeps = { signal_reliability = [0, 1] }"),
        (HARVEST, "", SIGNAL, "", "sweeps = { evaluate = [{enforcement = 0}, {enforcement = 1}] }"),
        (HARVEST, "", f"{SIGNAL}, evaluate = {{ enable_treatment_condition = false }}"),
        (HARVEST, "rule_change_interval = 26", SIGNAL),
        (GRID, "rich_observation = true, lr = 0.1", 'policy = "random"'),
        (MARS, "steps = 500, alpha = 0.5", 'agent = "inheritance"', 'policy = "no_learning"'),
        (SURVIVAL, "num_tasters = 2", "evaluate = { signals = true }"),
    ],
)
def test_a_setting_that_acts_in_some_arm_gets_no_warning(warnings_of, parts):
    assert warnings_of(*parts) == []


SMALL = {
    HARVEST: {"num_players": 4, "ascii_map": "PP1P2\nP3PP1\n2PP3P\nPP1PP", "startup_grey_grace": 3},
    MARS: {"harsh": True, "storm_probability": 0.1, "retirement_age": 40},
    SURVIVAL: {"ascii_map": "r.b.R x.~.r .M.b. r.x.. b..r.", "num_flows": 0, "num_agents": 2},
}


def another_value(field):
    if isinstance(field.default, bool):
        return not field.default
    if field.choices:
        return field.choices[-1]
    if field.name == "altar_coords":
        return 1, 1
    return min(3 * (field.default or 1), field.high) if field.default != field.high else field.low


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "off"),
    [
        (HARVEST, {"normative_gate": False, "resample_permitted_color": True}),
        (HARVEST, {"mis_zap_cost_beta_enabled": False, "sanction_cost_c_enabled": False}),
        (MARS, {"storm_probability": 0, "num_parasites": 0, "enable_supply_shuttle": False}),
        (MARS, {"energy_model": "action"}),
        (SURVIVAL, {"reward_speech": False}),
    ],
)
def test_a_parameter_whose_switch_is_off_is_named_and_changes_no_metric(world, off):
    kind, settings = normpot.WORLDS[world].config, SMALL[world] | off | {"episode_timesteps": 80}
    idle = kind.of(settings).idle_parameters()
    changes = {one.name: another_value(one) for one in kind.fields() if one.name in idle}
    policy = "learning" if world == MARS else "random"
    before, after = (
        normpot.evaluate(world, policy, 1, **settings | more) for more in ({}, changes)
    )
    assert len(changes) > 2 and before.metrics == after.metrics
    assert set(changes) <= {line.split()[0] for line in after.cautions}


def test_a_users_parameter_names_its_switch():
    class Inner(normpot.Parameters):
        rate: float = 0.0
        cap: int = normpot.parameter(1, needs="rate")

    class Mine(normpot.Parameters):
        inner: Inner = Inner()
        mode: str = "a"
        width: int = normpot.parameter(1, needs={"mode": ("b", "c")})

    assert Mine().idle_parameters() == {"inner.cap": "while rate is 0", "width": "while mode is a"}
    assert Mine.of({"inner.rate": 1, "mode": "c"}).idle_parameters() == {}

    class Misspelt(Mine):
        height: int = normpot.parameter(1, needs="mod")

    with pytest.raises(normpot.InputError, match="did you mean 'mode'"):
        Misspelt()


def test_arms_that_differ_in_vain_are_found_out_by_their_results(tmp_path):
    arms = {"a": {"regrowth": 0.5}, "b": {}, "c": {"policy": "random"}}
    design = {"world": GRID, "policy": "noop", "seeds": 2, "set": {"episode_timesteps": 5}}
    design |= {"arms": arms, "primary": {"a": "a", "b": "b", "metric": "harvest"}}
    results = normpot.run_study(design, tmp_path, 1)
    assert "a and b have identical results, so their contrast tests nothing." in results["cautions"]
    assert [note[:8] for note in results["notes"] if "identical" in note] == ["a and b "]


def test_a_config_names_what_was_changed_and_assumes_nothing_about_its_players():
    assert [world.config().idle_settings() for world in normpot.WORLDS.values()][:4] == [[]] * 4
    assert ColonyConfig(alpha=0.5, job_energy=1).idle_settings() == [
        "job_energy does nothing while energy_model is movement."
    ]
    assert "covers all 25" in HarvestConfig(episode_timesteps=25).idle_settings()[0]
    assert HarvestConfig(episode_timesteps=26).idle_settings() == []


def test_a_study_warns_before_it_runs_and_in_its_results(tmp_path, normpot_cli):
    (path := tmp_path / "study.toml").write_text(
        'world = "grid_trust"\nseeds = 2\nset = { episode_timesteps = 5, lr = 0.5 }\n'
        'arms = { a = { policy = "noop" }, b = { policy = "random" } }\n'
        'primary = { a = "a", b = "b", metric = "harvest" }'
    )
    line = "lr does nothing under the policy noop, which is not trained."
    assert line in " ".join(normpot_cli("study", path, "--dry-run")[1].split())
    assert normpot_cli("study", path, "--out", tmp_path / "out", "--workers", 1)[0] == 0
    assert line in commands.results(tmp_path / "out")["cautions"]


def test_train_warns_once_and_before_it_trains(tmp_path, normpot_cli):
    words = "--set=episodes=2", "--set=max_steps=9", "--set=window_size=6", "--workers=2"
    status, _, errors = normpot_cli("train", *SHORT_GRID, *words, "--out", tmp_path)
    assert status == 0 and errors.count("Warning") == 3
    assert errors.splitlines()[:3] == [
        "Warning: max_steps does nothing while episode_timesteps is given.",
        "Warning: window_size outlasts the episode, so a harvest never stops counting.",
        "Warning: --workers does nothing for trust, which trains in one process.",
    ]


@pytest.mark.parametrize("command", ["evaluate", "record", "play"])
def test_each_command_that_plays_warns(command, tmp_path, normpot_cli, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    own = {
        "evaluate": (),
        "record": ("--out", tmp_path / "x.png"),
        "play": ("--watch", "--fps=240"),
    }
    words = command, *SHORT_GRID, "--policy=noop", *own[command]
    assert "Warning" not in normpot_cli(*words)[2]
    status, _, errors = normpot_cli(*words, "--set=regrowth=1", "--set=regrowth=0.5")
    assert status == 0
    assert "--set regrowth is given more than once" in errors
    assert "num_resource_tiles does" in normpot_cli(*words, "--set=num_resource_tiles=12")[2]


def test_a_flag_that_shapes_no_picture_is_named(tmp_path, normpot_cli, monkeypatch):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    saved = tmp_path / "episode.npz"
    normpot_cli("play", *SHORT_GRID, "--watch", "--fps=240", "--save", saved)
    errors = normpot_cli("replay", saved, "--player=0", "--fps=9")[2]
    assert "--player does nothing without --watch" in errors and "--fps does nothing" in errors
    errors = normpot_cli(
        "record", *SHORT_GRID, "--fps=9", "--player=1", "--out", tmp_path / "x.png"
    )[2]
    assert errors.count("Warning") == 1 and "--fps does nothing for a .png" in errors
