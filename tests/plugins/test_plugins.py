"""A user's world, learner, script and metric work wherever ours do, and fail at their own line."""

import csv
import json
import pathlib
import pickle
import shutil
import sys

import commands
import jax
import jax.numpy as jnp
import numpy as np
import pettingzoo.test
import pytest

import normpot
from normpot.core import plugins, registry

FISHERY = commands.HERE.parent / "examples" / "fishery"
# Two players each earn their action, and the second a quarter more. A sum of 6 ends it.
MINE = '''\
from __future__ import annotations
import jax.numpy as jnp
import normpot

class Bonus(normpot.Parameters):
    second: float = 0.25

class Config(normpot.WorldConfig):
    episode_timesteps: int = 5
    num_players: int = 2
    bonus: Bonus = Bonus()

class Count(normpot.JaxEnvironment):
    num_actions = 2
    def reset(self, key):
        return jnp.int32(0)
    def observe(self, total):
        return {"TOTAL": jnp.full((2, 1), total / 6)}
    def step(self, total, actions):
        total += actions.sum()
        reward = actions + jnp.array([0, self.config.bonus.second])
        return total, normpot.Transition(reward, terminated=total >= 6, facts={"total": total})

normpot.register("count")(normpot.World("Counts.", normpot.Rules(Config, normpot.JaxRules(Count))))

@normpot.register("eager")
@normpot.JaxPolicy
def eager(observation, key):
    """Always counts."""
    return jnp.int32(1)

@normpot.register("first_only")
def first_only(observation):
    return int(observation["TOTAL"][0] == 0)

@normpot.metric("last_total")
def last_total(trace):
    """The sum at the end."""
    return trace["total"][-1]
'''
STUDY = """\
world = "count"
seeds = 2
curve_points = 2
[arms.eager]
policy = "eager"
bonus.second = 0.5
[arms.once]
policy = "first_only"
[primary]
a = "eager"
b = "once"
metric = "last_total_auc"
"""


@pytest.fixture
def mine(tmp_path):
    (tmp_path / "mine.py").write_text(MINE)
    (tmp_path / "mine.toml").write_text(STUDY)
    return tmp_path / "mine.py"


def line_of(text, source=MINE):
    return 1 + source[: source.index(text)].count("\n")


def test_a_world_is_listed_and_evaluated_with_values_worked_out_by_hand(mine, normpot_cli):
    listed = normpot_cli("list", "count", "--plugin", mine)[1]
    for words in ("bonus.second", "eager", "Always counts.", "last_total", "recurrent_ppo"):
        assert words in listed
    words = "evaluate", "count", "--policy=eager", "--set=bonus.second=0.5", "--json"
    found = json.loads(normpot_cli(*words, "--plugin", mine)[1])
    # Three frames end it. The players earn 3 and 4.5, whose Gini coefficient is 1.5 / 15.
    assert found["metrics"] == pytest.approx(
        {
            "collective_return": 7.5,
            "net_return": 7.5,
            "equality": 0.9,
            "min_return": 3,
            "sustainability": 2 / 5,
            "peace": 1,
            "last_total": 6,
        }
    )
    assert [player["net_return"] for player in found["players"]] == [3, 4.5]


def test_a_plain_function_and_a_pure_one_play_the_same_episode(mine):
    normpot.load_plugin(mine)
    compiled, stepped = (normpot.trace("count", policy) for policy in ("eager", lambda seen: 1))
    assert compiled.keys() == stepped.keys()
    for name, values in compiled.items():
        np.testing.assert_array_equal(values, stepped[name], name)
    assert normpot.trace("count", "first_only")["total"].tolist() == [2] * 5


def test_the_adapters_take_a_world_that_has_only_jax(mine):
    normpot.load_plugin(mine)
    pettingzoo.test.parallel_api_test(normpot.pettingzoo_env("count"), 20)
    env = pickle.loads(pickle.dumps(normpot.gymnasium_env("count", others="eager")))
    env.reset(seed=0)
    assert [env.step(1)[1:4] for _ in range(3)] == [(1, False, False)] * 2 + [(1, True, False)]
    env.reset(seed=0)
    assert [env.step(0)[3] for _ in range(5)] == [False] * 4 + [True]
    pure = normpot.build_jax("count")
    state, kinds = pure.reset(jax.random.key(0))[0], []
    for _ in range(5):
        state, timestep = jax.jit(pure.step)(state, jnp.ones(2, int))
        kinds.append(int(timestep.step_type))
    assert kinds == [1, 1, 2, 0, 1]
    with pytest.raises(normpot.InputError, match="JAX alone"):
        normpot.build("count")


def test_ppo_knows_that_nothing_is_earned_after_termination(mine, normpot_cli):
    """Counting pays 1 but ends the episode, in which every frame pays both the bonus."""
    source = MINE.replace("total >= 6", "total >= 1").replace("jnp.array([0, self", "(self")
    mine.write_text(source.replace("bonus.second])", "bonus.second)"))
    words = "train", "count", "--plugin", mine, "--steps=150000", "--json", "--episodes=30"
    waits = json.loads(normpot_cli(*words, "--set=bonus.second=3", "--out=waits")[1])
    assert waits["metrics"]["collective_return"] > 28  # 30 by waiting; 8 by counting.
    counts = json.loads(normpot_cli(*words, "--set=bonus.second=-1", "--out=counts")[1])
    assert counts["metrics"]["collective_return"] > -0.5  # 0 if both count at once.


@pytest.mark.slow
def test_a_study_records_its_plugin_and_never_mixes_runs_across_an_edit(mine, python):
    def study(*words, status=0):
        command = "-m", "normpot", "study", "mine.toml", "--workers=2"
        return python(*command, *words, status=status)[1]

    study("--out=out", "--plugin=mine.py")
    out = mine.parent / "out"
    assert commands.results(out)["contrasts"][0]["difference"] == 6 - 2
    manifest = json.loads((out / "study.json").read_text())
    assert list(manifest["plugins"]) == ["mine"] and "--plugin mine.py" in manifest["command"]
    rows = list(csv.DictReader((out / "players.csv").read_text().splitlines()))
    assert [float(row["net_return"]) for row in rows[:2]] == [3, 4.5]

    before = commands.contents(out)
    assert "needs the plug-in mine" in study("--out=out", status=2)
    mine.write_text(MINE.replace("[-1]", "[-2]"))
    assert "mine was edited" in study("--out=out", "--plugin=mine.py", status=2)
    assert commands.contents(out) == before
    mine.unlink()
    python("-m", "normpot", "report", "out")
    assert commands.contents(out) == before


def test_a_plugins_digest_covers_the_files_that_it_imports_and_no_others(mine, tmp_path):
    def digest():
        normpot.load_plugin(mine)
        found = plugins.LOADED["mine"].digest
        registry.remove_plugin("mine")
        del sys.modules["mine"]
        return found

    mine.write_text(MINE + "import my_helper\n")
    (tmp_path / "my_helper.py").write_text("A = 1\n")
    first = digest()
    (tmp_path / "my_plot.py").write_text("")
    (tmp_path / "my_helper.py").write_bytes(b"A = 1\r\n")
    assert digest() == first
    (tmp_path / "my_helper.py").write_text("A = 2\n")
    assert digest() != first
    (tmp_path / "plain_folder").mkdir()
    for line in (
        "import plain_folder.a",
        "from plain_folder import a",
        "from plain_folder.a import A",
    ):
        mine.write_text(f"{MINE}{line}\n")
        (tmp_path / "plain_folder" / "a.py").write_text("A = 1\n")
        first = digest()
        (tmp_path / "plain_folder" / "a.py").write_text("A = 2\n")
        assert digest() != first


def test_an_edit_after_loading_stops_the_runs(mine):
    normpot.load_plugin(mine)
    digests = [("mine", plugins.LOADED["mine"].digest)]
    plugins.check_unchanged(digests)
    mine.write_text(MINE + "# Later.\n")
    with pytest.raises(normpot.InputError, match="edited after it was loaded"):
        plugins.check_unchanged(digests)


@pytest.mark.parametrize(
    ("old", "new", "place", "words"),
    [
        ("import normpot", "import normpot; 1 / 0", "import normpot", "ZeroDivisionError"),
        ("class Count(", "class Count((", "class Count(", "SyntaxError"),
        ("total += actions.sum()", "total += actions.summ()", "total += a", "AttributeError"),
        ("total += actions.sum()", "total += 0.5", "def step", "int32[] into float32[]"),
        ("(2, 1), total", "(3, 1), total", "def observe", "TOTAL has shape (3, 1)"),
        ("Transition(reward,", "Transition(reward.sum(),", "def step", "reward has shape ()"),
        ("Transition(reward,", "Transition(reward * jnp.nan,", "def step", "NaN"),
        ("jnp.int32(1)", "jnp.ones(2, int)", '@normpot.register("eager', "one whole number"),
        ("jnp.int32(1)", "jnp.int32(2)", '@normpot.register("eager', "from 0 to 1"),
        ('int(observation["TOTAL"][0] == 0)', "0.5", '@normpot.register("first', "from 0 to 1"),
        ('trace["total"][-1]', 'trace["totl"]', 'return trace["', "KeyError: 'totl'"),
        ('trace["total"][-1]', 'trace["total"]', "@normpot.metric", "shape (3,)"),
        ('trace["total"][-1]', 'float("nan")', "@normpot.metric", "is nan"),
        ('"last_total"', '"equality"', "@normpot.metric", "already has"),
        ('register("count")', 'register("survival")', 'normpot.register("c', "already has"),
    ],
)
def test_a_fault_is_named_at_its_line_before_anything_is_written(
    mine, refusal, old, new, place, words
):
    mine.write_text(MINE.replace(old, new, 1))
    line = refusal("study", "mine.toml", "--plugin", "mine.py", "--out", "out")
    assert f"mine.py:{line_of(place)}: " in line and words in line
    assert not pathlib.Path("out").exists()


@pytest.mark.parametrize(
    ("measures", "words"),
    [
        (normpot.Measures(score="catch"), "they name catch"),
        (normpot.Measures(layout=normpot.Layout(reward_parts={"peace": 2})), "1 or -1"),
        (normpot.Measures({"odd": normpot.Metric("Odd.", least=1, most=0)}), "least is above"),
    ],
)
def test_measures_that_no_report_could_show_are_refused_at_once(measures, words):
    world = normpot.World("Broken.", normpot.WORLDS["grid_trust"].rules, measures=measures)
    with pytest.raises(normpot.InputError, match=words):
        normpot.register("broken")(world)


def test_a_plugin_that_is_missing_or_badly_named_gets_one_line(refusal, mine):
    assert "needs --plugin" in refusal("study", "mine.toml", "--dry-run")
    assert "no plug-in other.py" in refusal("list", "--plugin", "other.py")
    assert "no plug-in nowhere" in refusal("list", "--plugin", "nowhere")
    assert "rename it" in refusal("list", "--plugin", shutil.copy(mine, "random.py"))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("self.steps += int(frames)", "pass", "must add the frames"),
        ("weight + settings.step_size", "weight * jnp.nan + settings.step_size", "NaN"),
    ],
)
def test_a_learners_fault_is_named_before_training(tmp_path, refusal, old, new, words):
    shutil.copytree(FISHERY / "fishery", tmp_path / "fishery")
    source = (commands.HERE / "learner_with_a_loop.py").read_text().replace(old, new)
    (tmp_path / "own_loop.py").write_text(source)
    plugged = "--plugin=fishery", "--plugin=own_loop.py"
    line = refusal("train", "fishery", "--agent=own_loop", *plugged, "--out=out")
    assert f"own_loop.py:{line_of('def step', source)}: " in line and words in line
    assert not pathlib.Path("out").exists()


@pytest.mark.slow
def test_an_installed_packages_learner_trains_and_its_checkpoint_is_an_arm(tmp_path, python):
    (metadata := tmp_path / "site" / "fishery-1.dist-info").mkdir(parents=True)
    (metadata / "METADATA").write_text("Name: fishery\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text("[normpot.plugins]\nfishery = fishery\n")
    shutil.copytree(FISHERY / "fishery", metadata.parent / "fishery")
    installed = {"PYTHONPATH": f"{commands.HERE.parent}:{metadata.parent}"}
    train = "train", "fishery", "--agent=reinforce", "--steps=2e5", "--set=num_players=1"
    output, _ = python("-m", "normpot", *train, "--out=one", "--json", **installed)
    trained = json.loads(output)["metrics"]["collective_return"]

    arms = "[arms.one]\npolicy = 'one'\n[arms.random]\npolicy = 'random'\nnum_players = 1\n"
    primary = "[primary]\na = 'one'\nb = 'random'\nmetric = 'collective_return'"
    (tmp_path / "arms.toml").write_text(f"world = 'fishery'\nseeds = 2\n{arms}{primary}")
    python("-m", "normpot", "study", "arms.toml", "--out=out", "--workers=1", **installed)
    found = commands.results(tmp_path / "out")["arms"]
    assert found["one"]["collective_return"]["seeds"][0] == trained
    assert trained > 2 * found["random"]["collective_return"]["mean"]

    words = "-m", "normpot", "evaluate", "grid_trust", "--policy=one"
    assert "needs the plug-in fishery" in python(*words, status=2)[1]


@pytest.mark.slow
def test_a_metric_and_a_pure_policy_work_in_our_worlds_on_both_engines():
    @normpot.metric("late_zaps", worlds="normative_harvest")
    def late_zaps(trace):
        return trace["fired"][10:, 0].sum()

    zapper = normpot.JaxPolicy(lambda seen, key: 7 * (seen["READY_TO_SHOOT"] == 1).astype(int))
    yard = {"num_players": 2, "ascii_map": "PP1PP\nP2PP1\nPPP3P\n1PPPP", "episode_timesteps": 40}
    for engine in ("jax", "lua"):
        found = normpot.evaluate("normative_harvest", zapper, 1, engine=engine, **yard).metrics
        assert (found["late_zaps"], found["c"]) == (6, 8 * 0.5)  # One in every five frames.
    assert "late_zaps" not in normpot.evaluate("grid_trust", "noop", 1, episode_timesteps=2).metrics


FOR_WORLD = "import normpot\nnormpot.metric('mine', worlds=['{}'])(lambda trace: 1)\n"


def test_a_misspelt_world_is_refused_at_once_and_an_unknown_one_when_a_world_is_used(
    forget_plugins,
):
    with pytest.raises(normpot.InputError, match="did you mean 'grid_trust'"):
        normpot.register("mine", worlds=["grid_trst"])(lambda observation: 0)
    pathlib.Path("unknown.py").write_text(FOR_WORLD.format("atlantis"))
    normpot.load_plugin("unknown.py")
    with pytest.raises(normpot.InputError, match="metric mine is for an unknown world 'atlantis'"):
        normpot.evaluate("grid_trust", "noop")


def test_a_part_may_name_a_world_that_its_plugin_registers_further_down(forget_plugins):
    later = "normpot.register('coins2')(normpot.engines.lab2d.stock.config_of('coins'))\n"
    source = "import normpot.engines.lab2d.stock\n" + FOR_WORLD.format("coins2") + later
    pathlib.Path("later.py").write_text(source)
    normpot.load_plugin("later.py")
    assert "mine" in registry.get_world("coins2").metrics
