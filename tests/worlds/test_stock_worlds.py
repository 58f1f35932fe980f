"""Melting Pot's substrates, and users' configs, wherever a world can go."""

import contextlib
import fnmatch
import json
import pathlib
import pickle
import re

import commands
import jax
import numpy as np
import pytest
from dilemmas import BUSY, COINS, COMMONS, arguments, edited

import normpot
from normpot.agents import ppo
from normpot.agents.network_algorithm import LearningState
from normpot.agents.networks import Network
from normpot.core.experiment import Experiment
from normpot.core.measures import GROUP_METRICS
from normpot.core.registry import get_world
from normpot.engines.lab2d import meltingpot_import, stock
from normpot.evaluation.environments import make_env
from normpot.human_players.screen import Screen
from normpot.human_players.session import Session
from normpot.interop import spaces
from normpot.training import collection, loop
from normpot.training.experiments import make_experiment
from normpot.training.run import Run
from normpot.worlds.dilemmas.levels import LEVELS

COOKING, MATRIX = "collaborative_cooking__cramped", "prisoners_dilemma_in_the_matrix__repeated"


def in_the_manual(name):
    page = (commands.HERE.parent / "docs" / "stock.md").read_text()
    rows = (re.findall("`(.+?)`", row) for row in page.splitlines() if row.startswith("| `"))
    return set(next(row for row in rows if fnmatch.fnmatch(name, row[0])))


@pytest.mark.slow
@pytest.mark.parametrize("name", stock.names())
def test_every_substrate_is_played_drawn_and_scored(name, capfd):
    world = get_world(name)
    assert ("jax" in world.engines) == any(
        name in one.config.twin_class().STOCK for one in LEVELS.values()
    )
    assert pickle.loads(pickle.dumps(world.config())) == world.config()
    usual = stock.Recipe(name).drawn(0)[0]["maxEpisodeLengthFrames"]
    assert world.config().episode_timesteps == usual
    session = Session.start(world, "random", 0, {"episode_timesteps": 3}, by_hand=False)
    with contextlib.closing(session):
        while session.running:
            session.step()
        assert Screen(session).pixels().std() > 10
        level, facts = session.match.level, session.match.env.scenario.facts(detailed=True)
        assert facts["position"].shape == (len(stock.Recipe(name).roles), 2)
        declared = world.facts(world.config())
        assert {*declared, "action", "position", "present", "reward"} == set(facts)
        for key, fact in declared.items():
            assert np.shape(facts[key]) == fact.zeros(level.num_players).shape, key
        own = set(world.metrics) - {*GROUP_METRICS, "reward_rate", "focal_return", "frames"}
        assert len(own) >= 2 and set(world.metrics) <= set(session.evaluation().metrics)
        avatars = {"facing", "frozen", "fired", "zapped", "removed"}
        assert {*declared, *own} - avatars <= in_the_manual(name)
        keyed = sorted(action for key in session.panel.keys for action in key.actions)
        assert keyed == list(range(1, level.num_actions))
        assert session.evaluation().metrics["peace"] > 0
        bounds = session.match.env.observation_bounds()
        for observed in (*world.config().recipe.config.individual_observation_names, "POSITION"):
            box = spaces.box(level.spec(f"1.{observed}"), bounds.get(observed))
            assert box.contains(np.asarray(level.read(f"1.{observed}"))), observed
        if "RGB" in (names := world.players.observations):  # A learner's network fits them.
            seen = {one: np.asarray(level.read(f"1.{one}"))[None] for one in names}
            inputs = tuple((one, value.shape[1:]) for one, value in seen.items())
            network = Network(inputs, level.num_actions, 2, recurrent=False)
            weights = jax.eval_shape(network.initial_weights, jax.random.key(0))
            logits = jax.eval_shape(network.step, weights, network.blank_memory(1), seen)[0]
            assert logits.shape == (1, level.num_actions)
        (rows, columns), picture = world.config().field_of_view.shape, level.spec("1.RGB").shape
        assert picture[0] / rows == picture[1] / columns == level.settings["spriteSize"]
    assert not capfd.readouterr().out


@pytest.mark.parametrize(
    ("name", "config", "by_rules"),
    [
        ("running_with_scissors_in_the_matrix__one_shot", {}, True),
        ("running_with_scissors_in_the_matrix__one_shot", {"episode_timesteps": 5}, False),
        (COINS, BUSY[COINS], False),  # By chance.
    ],
)
def test_only_an_ending_by_the_rules_is_a_termination(name, config, by_rules):
    env, rng = normpot.pettingzoo_env(name, 0, observations=[], **config), np.random.default_rng(0)
    ends = set()
    for _ in range(3):
        env.reset()
        while env.agents:
            actions = {agent: rng.integers(env.action_space(agent).n) for agent in env.agents}
            _, _, terminated, truncated, _ = env.step(actions)
        ends.add((terminated["player_0"], truncated["player_0"]))
    assert (True, False) in ends if by_rules else ends == {(False, True)}


def test_an_evaluation_of_coins_draws_a_room_for_each_episode_on_lua_too():
    world, rooms = get_world(COINS), []
    for _ in range(2):
        with contextlib.closing(
            make_env(Experiment(world.name, world.config()), "lua", observations=None)
        ) as env:
            for episode in range(5):
                env.start(0, episode)
                rooms.append(env.scenario.level.settings["simulation"]["map"])
    assert rooms[:5] == rooms[5:] and len(set(rooms)) > 3
    assert rooms[0] == stock.Recipe(COINS).drawn(0)[0]["simulation"]["map"]


def test_a_twin_that_trains_on_lua_builds_few_levels():
    def worlds(**values):
        return make_experiment(COINS, values).learner.num_worlds

    on_lua = {"training_engine": "lua"}
    assert [worlds(), worlds(**on_lua), worlds(**on_lua, num_worlds=16)] == [32, 8, 16]


def test_a_config_can_be_registered_and_a_plugin_cannot_hide_a_metric(forget_plugins):
    config = stock.config_of(COOKING)
    normpot.register("kitchen")(config)
    found = normpot.evaluate("kitchen", "noop", 1, episode_timesteps=3, institutions="tax")
    assert (found.world, found.metrics["minted"]) == ("kitchen", 0)
    get_world(COOKING)
    with pytest.raises(normpot.InputError, match="already has something called equality"):
        normpot.metric("equality", worlds=[COOKING])(len)
    with pytest.raises(normpot.InputError, match="already has something called peace"):
        normpot.metric("peace", worlds=["daycare"])(len)
        get_world("daycare")


def test_a_policy_that_needs_what_only_lua_makes_is_refused_on_jax():
    policy = normpot.JaxPolicy(lambda seen, key: seen["POSITION"][0], observations=("POSITION",))
    with pytest.raises(normpot.InputError, match="needs POSITION.*use the lua engine"):
        normpot.evaluate(COINS, policy, engine="jax")


def test_position_and_orientation_are_those_of_melting_pots_own_observer():
    def observed(settings):
        for avatar in settings["simulation"]["gameObjects"]:
            own = {"objectIsAvatar": True, "alsoReportOrientation": True}
            avatar["components"].append({"component": "LocationObserver", "kwargs": own})

    seen = []
    for world in ("coins", edited("coins", observed)):
        env = normpot.build(world, observations=["POSITION", "ORIENTATION"])
        steps = [
            env.step(actions) for actions in np.random.default_rng(0).integers(7, size=(30, 2))
        ]
        seen.append([[dict(own) for own in step.observation] for step in steps])
    np.testing.assert_equal(*seen)
    assert len({int(step[0]["ORIENTATION"]) for step in seen[0]}) > 1


def pot_reward(env):
    prefabs = env._unwrapped.level.settings["simulation"]["prefabs"]
    return arguments(prefabs["cooking_pot"], "CookingPot")["reward"]


def test_a_plain_setting_reaches_the_level_by_name_or_in_a_config():
    config = stock.config_of(COOKING)
    config.cooking_pot_pseudoreward = 1.0
    built = normpot.build(config), normpot.build(COOKING, cooking_pot_pseudoreward="1")
    config.cooking_pot_pseudoreward = 2.0  # Too late for what has been built.
    assert [pot_reward(pickle.loads(pickle.dumps(env))) for env in built] == [1, 1]
    assert pot_reward(normpot.build(COOKING)) == 0
    wider = get_world(COOKING).config().as_dict()["layout.ascii_map"].replace("x", "xx", 1)
    assert (
        normpot.build(COOKING, **{"layout.ascii_map": wider})._unwrapped.level.settings[
            "simulation"
        ]["map"]
        == wider
    )


def test_melting_pots_warnings_stay_out_of_the_results(capfd):
    normpot.build(COOKING)
    output, errors = capfd.readouterr()
    assert (output, errors.count("Character\tx")) == ("", 1)


def test_a_plain_setting_that_melting_pot_ignores_is_named():
    with pytest.warns(normpot.SettingWarning, match="recommended_num_players does nothing"):
        normpot.build("daycare", recommended_num_players=3)


def test_the_adapters_take_a_config_to_another_process():
    config = edited(MATRIX, lambda settings: settings.update(maxEpisodeLengthFrames=2))
    env = pickle.loads(pickle.dumps(normpot.pettingzoo_env(config, 0, observations=["POSITION"])))
    env.reset()
    ends = [env.step(dict.fromkeys(env.agents, 1))[3]["player_0"] for _ in range(2)]
    assert ends == [False, True]
    assert normpot.gymnasium_env(config).reset(seed=0)[0]["RGB"].shape == (40, 40, 3)


@pytest.mark.parametrize(
    ("world", "config", "message"),
    [
        ("daycare", {"num_players": 3}, "different roles; give roles"),
        ("daycare", {"num_players": 3, "roles": ["child", "parent"]}, "one of the two"),
        (COOKING, {"layout.ascii_map": "xx"}, r"with these settings: \[Grid.*'spawnPoints'$"),
        (COOKING, {"cooking_pot_reward": 1}, "did you mean 'cooking_pot_pseudoreward'"),
        (stock.config_of(COOKING).layout, {}, "has no lab2d_settings_builder"),
    ],
)
def test_bad_input_is_refused_in_one_line(world, config, message):
    with pytest.raises(normpot.InputError, match=message) as refusal:
        normpot.build(world, **config)
    assert "\n" not in str(refusal.value)


def test_the_list_says_which_have_a_twin(normpot_cli):
    rows = [row.split(maxsplit=1) for row in normpot_cli("list", "stock")[1].splitlines()[1:]]
    assert len(rows) == 49
    assert sum("JAX twin" in engines for _, engines in rows) == 27
    assert COOKING not in normpot_cli("list")[1]
    assert "cooking_pot_pseudoreward" in normpot_cli("list", COOKING)[1]


def test_every_substrate_names_the_values_that_it_takes_from_melting_pot(normpot_cli):
    for row in normpot_cli("list", "stock")[1].splitlines()[1:]:
        config = get_world(row.split()[0]).config()
        inherited = config.inherited()
        assert inherited["num_players"] == config.num_seats
        assert {config.as_dict()[name] for name in inherited} == {None}


def test_build_jax_batches_and_starts_the_next_episode():
    env = normpot.build_jax(COINS, **BUSY[COINS] | {"episode_timesteps": 2})
    states, first = jax.vmap(env.reset)(jax.random.split(jax.random.key(0), 3))
    assert first.observation["SYMBOLIC"].shape == (3, 2, 11, 11, 4)
    _, steps = jax.lax.scan(jax.vmap(env.step), states, np.ones((4, 3, 2), np.int32))
    assert steps.step_type[:, 0].tolist() == [1, 2, 0, 1]


@pytest.mark.parametrize("engine", ["jax", "lua"])
def test_ppo_values_a_chance_ending_as_a_cut_off_and_learns_no_action_while_removed(
    engine, monkeypatch
):
    """Every episode ends at frame 13, in the middle of a rollout."""
    config = BUSY[COMMONS] | {"min_frames": 10, "ending_chance": 1, "episode_timesteps": 40}
    config |= {"num_worlds": 4, "rollout_length": 20, "training_engine": engine}
    config |= {"critic": "shared", "normalize_returns": False, "restart_after": 0}
    config |= {"first_episode_frames": 0}
    learner = loop.make_learner([Run(make_experiment(COMMONS, config), 0)])
    if engine == "lua":
        rollout = learner._collect(jax.random.key(0))
    else:
        env, (weights, worlds) = jax.tree.map(lambda x: x[0], (learner.batch.envs, learner.states))
        collect = jax.jit(collection.collect, static_argnums=4)
        rollout = collect(
            env, learner.plan.algorithm, weights.weights, worlds, 20, jax.random.key(0)
        )[1]
    weights = jax.tree.map(lambda leaf: leaf[0], learner.policy().weights)
    own = jax.tree.map(lambda leaf: leaf[0], rollout)
    batch = jax.device_get(
        learner.plan.algorithm.with_estimates(LearningState(None, {}, None), own)[0]
    )
    network, settings = learner.plan.algorithm.network, learner.plan.algorithm.settings
    assert (batch.valid.sum(axis=0) == 13).all()
    assert np.mean(batch.extras.value[13] != 0) > 0.5
    removed = batch.valid & ~batch.acted
    assert removed.any() and not batch.observation["SYMBOLIC"].reshape(20, 16, -1)[removed].any()

    def policy_loss(advantage):
        parts = ppo.loss(network, settings, 1, weights, batch, (advantage, advantage))[1]
        return float(parts["policy_loss"]), float(parts["value_loss"])

    advantage = np.random.default_rng(0).normal(size=removed.shape)
    before, after = policy_loss(advantage), policy_loss(advantage + 9 * removed)
    assert before[0] == after[0] and before[1] != after[1]


@pytest.mark.long
def test_a_learner_from_jax_plays_on_melting_pots_own_build(tmp_path, normpot_cli, monkeypatch):
    """On pixels, so that nothing of normpot's is in that build."""
    monkeypatch.chdir(tmp_path)
    words = "--agent=conv_ppo", "--steps=50000", "--set=coin_growth=0.01", "--episodes=1"
    assert normpot_cli("train", COINS, *words, "--set=episode_timesteps=100")[0] == 0
    policy = normpot.load_policy(COINS, "runs/coins")
    config = edited(
        COINS,
        lambda s: arguments(s["simulation"]["prefabs"]["coin"], "ChoiceCoinRegrow").update(
            regrowRate=0.01
        ),
    )
    config.min_width = config.min_height = config.max_width
    theirs = meltingpot_import.load("meltingpot.substrate").build_from_config(
        config, roles=["default"] * 2
    )
    timestep, states, coins = theirs.reset(), [None, None], 0
    for _ in range(200):
        views = (timestep._replace(observation=dict(own), reward=0) for own in timestep.observation)
        actions, states = zip(*map(policy.step, views, states), strict=True)
        timestep = theirs.step(actions)
        coins += sum(name == "coin_consumed" for name, _ in theirs.events())
    assert coins > 20


@pytest.mark.long
def test_a_suite_trains_on_pixels_in_lua_and_on_a_twin_and_resumes(tmp_path, normpot_cli):
    path, out = tmp_path / "two.toml", tmp_path / "out"
    path.write_text(f"""
        title = "<Two>"
        seeds = 2
        steps = 40
        curve_points = 1
        curve_episodes = 1
        evaluation_episodes = 1
        set = {{episode_timesteps = 10, num_worlds = 2, minibatches = 1, hidden_size = 4}}
        arms = {{learners = {{}}, random = {{policy = "random"}}, still = {{policy = "noop"}}}}
        yardstick = "still"
        primary = {{a = "learners", b = "random", metric = "collective_return"}}
        studies.kitchen.world = "{COOKING}"
        studies.coins = {{world = "coins", set = {{coin_growth = 0.5}}}}
    """)
    status, output, _ = normpot_cli("study", path, "--out", out)
    assert (status, output.count("Verdict")) == (0, 2)
    page, results = (out / "report.html").read_text(), commands.results(out)
    assert "&lt;Two&gt;" in page and 'href="coins/report.html"' in page
    assert results["gaps"]["coins"]["gap"] is None and (out / "gaps.png").exists()
    cells = results["studies"]["coins"]["cells"]
    assert cells["learners"]["recipe"]["config"] == {"episode_timesteps": 10, "coin_growth": 0.5}
    assert set(cells["learners"]["score_by_engine"]) == {"lua", "jax"}
    assert normpot_cli("study", path, "--out", out, "--dry-run")[1].count(" 0 still to do") == 2
    assert normpot.run_study(path, out) == results
    (out / "report.html").unlink()
    assert normpot_cli("report", out)[0] == 0 and (out / "report.html").read_text() == page
    assert normpot_cli("study", out / "coins" / "study.toml", "--out", out / "coins")[0] == 0
    assert json.loads((out / "suite.json").read_text())["format_version"] == 1


THREE_ARMS = """
arms = { a.policy = "random", b.policy = "noop", c.policy = "greedy" }
primary = { a = "a", b = "b", metric = "reward_rate" }
studies.a.world = "coins"
"""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("studies = 3", "studies must be tables"),
        (f"yardstick = 'd'\n{THREE_ARMS}", "study a: yardstick: unknown arm 'd'"),
        (f"yardstick = ['c']\n{THREE_ARMS}", "study a: yardstick: unknown arm"),
        (f"yardstick = 'b'\n{THREE_ARMS}", "b is in the primary contrast"),
        ('[studies."../up"]', "must be a table with one study"),
        ("[studies.a]\nworld = 'coin'", "study a: unknown world 'coin'; did you mean 'coins'"),
    ],
)
def test_a_bad_suite_is_refused_and_nothing_is_written(tmp_path, refusal, text, message):
    (path := tmp_path / "suite.toml").write_text(text)
    assert message in refusal("study", path, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_suites_arms_join_each_studys_and_its_last_fault_stops_its_first_study(
    forget_plugins, refusal
):
    top = "set.episode_timesteps = 3\narms.a.policy = 'noop'\n"
    top += "primary = { a = 'a', b = 'b', metric = 'peace' }\n"
    own = "[studies.{0}]\nworld = '{0}'\narms.b.policy = 'random'\n"
    pathlib.Path("suite.toml").write_text(top + own.format(COMMONS) + own.format(COINS))
    pathlib.Path("bad.py").write_text(
        "import normpot\nnormpot.metric('m')(lambda t: t['ate'].sum())"
    )
    assert "bad.py:2: KeyError" in refusal("study", "suite.toml", "--plugin=bad.py", "--out=out")
    assert not pathlib.Path("out").exists()


def test_a_suite_leaves_a_folder_of_other_files_alone(tmp_path, refusal):
    (tmp_path / "report.html").write_text("mine")
    assert "holds other files" in refusal("study", "dilemmas", "--out", tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
