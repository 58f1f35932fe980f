"""Scripts and checkpoints in the seats that are not focal, in every kind of world."""

import pathlib
import pickle
import shutil

import numpy as np
import players
import pytest

import normpot
from normpot.agents import checkpoints
from normpot.agents import seating as seats_of
from normpot.core.experiment import Experiment
from normpot.core.registry import get_world
from normpot.evaluation.environments import make_env

HARVEST, COMMONS = "normative_harvest", "commons_harvest__open"
YARD = {"ascii_map": "PP1P2\nP3PP1\n2PP3P\nPP1PP", "num_players": 5, "episode_timesteps": 40}
YARD |= {"startup_grey_grace": 3, "immunity_cooldown": 5}
SUMMARY = "SUMMARY", (4,)
FISHERY = pathlib.Path(__file__).parents[2] / "examples" / "fishery" / "fishery" / "world.py"


def assert_same(first, second):
    assert set(first) == set(second)
    for name in first:
        np.testing.assert_array_equal(first[name], second[name], name)


def only_actions(trace):
    """Returns each seat's action, which must be the same in every frame."""
    assert (trace["action"] == trace["action"][0]).all()
    return trace["action"][0].tolist()


@pytest.mark.parametrize("engine", ["lua", "jax"])
def test_a_checkpoint_that_never_acts_is_the_script_that_never_does(tmp_path, engine):
    """Harvest seats its own scripts itself, so this compares two ways of playing the background."""
    idle = players.always(tmp_path, HARVEST, [0])
    ours, theirs = (
        normpot.trace(
            HARVEST, "defiant", 3, engine, ego_index=1, background=["resident", one], **YARD
        )
        for one in (idle, "noop")
    )
    assert_same(ours, theirs)
    assert ours["action"].any(axis=0).tolist() == [True, True, False, True, False]
    assert (ours["sanctioned_by"][:, 1] >= 0).any()


@pytest.mark.parametrize("engine", ["lua", "jax"])
@pytest.mark.parametrize("posted", [True, False])
def test_the_background_sees_what_a_focal_player_would(tmp_path, engine, posted):
    settings = YARD | {"permitted_color_index": 3, "enable_treatment_condition": posted}
    background = ["noop", players.reader(tmp_path)]
    trace = normpot.trace(HARVEST, "noop", 0, engine, background=background, **settings)
    assert only_actions(trace) == [0, *[0, 10 if posted else 5] * 2]


def test_the_yardstick_keeps_the_signal_for_a_background_that_reads_it():
    config = get_world(HARVEST).config.of({"enable_treatment_condition": True})
    unposted = get_world(HARVEST).measures.scorer.reference_config
    assert not unposted(config.replaced({"background": "defiant"})).enable_treatment_condition
    assert unposted(config.replaced({"background": "follower"})).enable_treatment_condition


@pytest.mark.parametrize(
    ("world", "engine", "sees", "config"),
    [
        ("grid_trust", "lua", SUMMARY, {"num_agents": 5}),
        (COMMONS, "lua", ("RGB", (88, 88, 3)), {"num_players": 5}),
        pytest.param(
            COMMONS, "jax", ("RGB", (88, 88, 3)), {"num_players": 5}, marks=pytest.mark.slow
        ),
        ("coop_mining", "lua", ("RGB", (88, 88, 3)), {"num_players": 5}),
        ("fishery", "jax", ("FULLNESS", (1,)), {"num_players": 5, "efforts": [0, 0.01, 0.02]}),
    ],
)
def test_seats_are_filled_in_turn_each_with_the_network_trained_there(
    forget_plugins, tmp_path, world, engine, sees, config
):
    normpot.load_plugin(str(FISHERY))
    config = config | {"episode_timesteps": 4}
    saved = players.always(tmp_path / "each", world, [0, 0, 2, 0, 1], sees, **config)
    seating = {"num_focal": 2, "background": [pathlib.Path(saved), "noop"]}
    trace = normpot.trace(world, "noop", 0, engine, **seating, **config)
    assert only_actions(trace) == [0, 0, 2, 0, 1]
    assert trace["reward"].shape == (4, 5)


def test_group_metrics_count_the_background_and_players_are_the_focal_ones():
    seating = {"num_focal": 1, "background": "sustainable"}
    found = normpot.evaluate("grid_trust", "noop", episodes=1, **seating)
    assert (found.seats, [one["return"] for one in found.players]) == ((0,), [0])
    assert found.metrics["collective_return"] == found.metrics["harvest"] > 40
    assert found.metrics["return"] == found.metrics["min_return"] == 0
    by_default = normpot.evaluate("grid_trust", "noop", episodes=1, num_focal=1)
    assert by_default.metrics == found.metrics


def test_the_background_draws_anew_in_each_seat_and_episode_and_repeats_exactly():
    def actions(env):
        env.reset()
        return np.array([env.step([0]) and env.live.transition.facts["action"] for _ in range(20)])

    settings = {"num_focal": 1, "background": "random"}
    env, again = (normpot.build_scenario("grid_trust", 5, **settings) for _ in range(2))
    first, second = actions(env), actions(env)
    np.testing.assert_array_equal(first, actions(pickle.loads(pickle.dumps(again))))
    assert len({tuple(seat) for one in (first, second) for seat in one.T[1:]}) == 6
    assert (
        len(env.reset().observation) == len(env.observation_spec()) == len(env.action_spec()) == 1
    )


def test_what_only_the_background_needs_is_not_shown_to_the_caller():
    env = normpot.build_scenario("grid_trust", observations=["SUMMARY"], num_focal=2)
    assert [list(one) for one in env.reset().observation] == [["SUMMARY"]] * 2
    assert sorted(env.stacked()) == ["REWARD", "SUMMARY"]


class Curfew(normpot.Institution):
    def step(self, state, facts, key):
        forbid = np.zeros((4, 6), bool)
        forbid[3, 1:] = True
        return state, normpot.Effects(forbid=forbid)


def test_institutions_reach_the_background(tmp_path):
    saved = players.always(tmp_path, "grid_trust", [2], SUMMARY)
    seating = {"num_focal": 2, "background": saved, "episode_timesteps": 3}
    trace = normpot.trace("grid_trust", "noop", institutions=[Curfew()], **seating)
    assert trace["action"].tolist() == [[0, 0, 2, 2], [0, 0, 2, 0], [0, 0, 2, 0]]


@pytest.mark.parametrize(("offered", "expected"), [("wave", 6), ("bow,wave", 7), ("none", 0)])
def test_a_checkpoint_keeps_the_meaning_of_an_extra_action(tmp_path, offered, expected):
    saved = players.always(tmp_path, "grid_trust", [6], SUMMARY, extra_actions="wave")
    seating = {"num_focal": 3, "background": saved, "episode_timesteps": 2}
    trace = normpot.trace("grid_trust", "noop", extra_actions=offered, **seating)
    assert only_actions(trace) == [0, 0, 0, expected]


@pytest.mark.parametrize(
    ("seating", "expected"),
    [
        ({"num_focal": 1}, [1, 0, 0, 0]),
        ({"num_focal": 2, "networks": [3]}, [4, 4, 0, 0]),
        ({"num_focal": 3, "networks": "2,0"}, [3, 1, 3, 0]),
        ({"num_focal": 1, "ego_index": 2}, [0, 0, 3, 0]),
        ({"num_focal": 2, "ego_index": 3, "networks": "0,1"}, [2, 0, 0, 1]),
    ],
)
def test_some_of_a_checkpoints_networks_play_among_others(tmp_path, seating, expected):
    saved = players.always(tmp_path, "grid_trust", [1, 2, 3, 4], SUMMARY, episode_timesteps=2)
    assert (
        only_actions(normpot.trace("grid_trust", saved, background="noop", **seating)) == expected
    )
    said = normpot.evaluate("grid_trust", saved, episodes=1, **seating).cautions
    assert any("only 1 play" in one for one in said) == ("networks" not in seating)


@pytest.mark.parametrize(
    ("world", "script", "training"),
    [
        ("grid_trust", "random", ["--agent=trust", "--set=episodes=2"]),
        ("mars_colony", "inheritance", []),
        pytest.param(
            "survival", "heuristic", ["--steps=80", "--set=num_agents=3"], marks=pytest.mark.slow
        ),
    ],
)
def test_a_worlds_own_minds_train_among_others_and_sit_among_them(
    normpot_cli, tmp_path, monkeypatch, world, script, training
):
    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    first, second, saved = tmp_path / "first", tmp_path / "second", tmp_path / "episode.npz"
    short = ["--set=episode_timesteps=10", "--set=num_focal=2"]
    for out, other in ((first, script), (second, first)):
        words = *training, *short, f"--set=background={other}", "--episodes=1", "--out", out
        if (world, out) == ("mars_colony", second):  # Two sets of survivors cannot both found it.
            assert "other founders" in normpot_cli("train", world, *words)[2]
        else:
            assert normpot_cli("train", world, *words)[0] == 0
    seats = [one for one in training if "num_agents" in one]
    words = *short, *seats, f"--set=background={first}", "--policy", script, "--player=2"
    status, _, errors = normpot_cli("play", world, *words, "--fps=240", "--save", saved)
    assert status == 0, errors
    words = "--policy", first, "--fps=240"
    assert normpot_cli("play", world, *words, "--set=num_focal=1")[0] == 0
    shutil.rmtree(first)
    assert normpot_cli("replay", saved)[0] == 0
    if world != "mars_colony":
        assert list(checkpoints.load(second).background) == [str(first)]
        assert normpot.evaluate(world, second, episodes=1).seats == (0, 1)


DUEL = """
import jax.numpy as jnp
import normpot

class Config(normpot.WorldConfig):
    num_players: int = 2

class Lives(normpot.JaxEnvironment):
    num_actions = 1
    def reset(self, key): return jnp.int32(0)
    def observe(self, frame): return {"ONE": jnp.ones((2, 1))}
    def step(self, frame, actions):
        lives = jnp.array([2, 5])
        return frame + 1, normpot.Transition(1.0 * (frame < lives), frame + 1 >= lives)

normpot.register("lives")(normpot.World("Lives.", normpot.Rules(Config, normpot.JaxRules(Lives))))
"""


@pytest.mark.parametrize("policy", ["noop", lambda seen: 0], ids=["compiled", "stepped"])
def test_the_groups_metrics_outlast_the_focal_players_on_jax(forget_plugins, tmp_path, policy):
    (tmp_path / "lives.py").write_text(DUEL)
    normpot.load_plugin("lives.py")
    trace = normpot.trace("lives", policy, num_focal=1)
    assert trace["reward"].T.tolist() == [[1, 1, 0, 0, 0], [1] * 5]


def test_the_groups_metrics_outlast_the_focal_players_on_lua():
    settings = {"num_agents": 2, "num_focal": 1, "background": "heuristic", "episode_timesteps": 80}
    settings |= {
        "ascii_map": "RRRR RPRR RRPR RRRR",
        "regrowth": 1,
        "hunger_rate": 4,
        "num_flows": 0,
    }
    present = normpot.trace("survival", lambda seen: 0, **settings)["present"]
    assert (len(present), present[-1].tolist()) == (80, [False, True])


def test_a_brains_ablation_leaves_the_background_whole():
    settings = {"num_agents": 2, "num_focal": 1, "background": "heuristic", "episode_timesteps": 5}
    with pytest.warns(normpot.SettingWarning, match="without does nothing"):
        env = normpot.build_scenario("survival", without="reflex", **settings)
    env.reset()
    assert "reflex" in env.live.state.memory.teams[0].parts


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"num_focal": 5}, "there are 4 seats"),
        ({"num_focal": 0}, "num_focal must be"),
        ({"num_focal": 1, "background": "sustainabel"}, "did you mean 'sustainable'"),
        ({"num_focal": 1, "background": [3]}, "each of background must be text"),
        ({"num_focal": 1, "background": [""]}, "unknown script"),
        ({"num_focal": 1, "background": "arm:control"}, "only a study has arms"),
        ({"num_focal": 1, "background": "harvest"}, "trained in normative_harvest"),
        ({"num_focal": 1, "background": "notes.txt"}, "not a normpot checkpoint"),
        ({"num_focal": 1, "networks": [2]}, "the checkpoint's are 0 to 1"),
        ({"num_focal": 1, "networks": [0, 1]}, "list fewer"),
        ({"num_focal": 3}, "has 2 network"),
    ],
)
def test_a_population_that_cannot_be_seated_is_refused(tmp_path, monkeypatch, settings, cause):
    monkeypatch.chdir(tmp_path)
    players.always(tmp_path / "harvest", HARVEST, [0])
    pair = players.always(tmp_path / "pair", "grid_trust", [1, 2], SUMMARY, num_focal=2)
    (tmp_path / "notes.txt").write_text("to do")
    with pytest.raises(normpot.InputError, match=cause):
        normpot.evaluate("grid_trust", pair, episodes=1, **settings)


def test_a_script_in_python_sits_in_the_background_on_lua_alone(forget_plugins, tmp_path):
    (tmp_path / "mine.py").write_text("import normpot\nnormpot.register('spin')(lambda seen: 6)")
    normpot.load_plugin("mine.py")
    assert only_actions(normpot.trace(HARVEST, "noop", background="spin", **YARD)) == [
        0,
        6,
        6,
        6,
        6,
    ]
    with pytest.raises(normpot.InputError, match="spin is stepped from Python"):
        normpot.trace(HARVEST, "noop", engine="jax", background="spin", **YARD)


@pytest.mark.parametrize(
    ("settings", "warning"),
    [
        ({"background": "noop"}, "background does nothing while every seat is focal"),
        ({"num_focal": 3, "background": "noop,random"}, "lists 2 players for 1 seat"),
        ({"networks": [0]}, "networks does nothing under random"),
    ],
)
def test_a_population_that_changes_nothing_is_named(settings, warning):
    found = normpot.evaluate("grid_trust", "random", episodes=1, episode_timesteps=2, **settings)
    assert [warning in one for one in found.cautions] == [True]


@pytest.mark.parametrize("institution", ["time_out", "reputation", "fine,vote"])
def test_a_learner_sees_the_same_on_both_engines_whatever_its_background_reads(institution):
    """What is made only for the background is hidden, but an institution's is for all."""
    world = get_world(COMMONS)
    alone = {"num_players": 3, "episode_timesteps": 20, "institutions": institution}
    trained = normpot.make_learner(COMMONS, num_worlds=4, hidden_size=2, **alone).policy()
    saved = checkpoints.Checkpoint(
        trained, COMMONS, world.config.of(alone).as_dict(), {"agent": "ppo"}
    )
    config = world.config.of(alone | {"num_focal": 1, "background": checkpoints.InMemory.of(saved)})
    on_lua = make_env(
        Experiment(world.name, config), "lua", observations=world.players.observations
    )
    mask = {"action_mask"} if institution == "time_out" else set()
    assert set(on_lua.observe(on_lua.reset(0))) == set(trained.input_shapes) | mask
    assert len(trained.input_shapes) > len(world.players.observations)


@pytest.mark.parametrize("engine", ["lua", "jax"])
def test_any_seat_of_a_twin_can_be_focal_among_its_own_scripts(engine):
    seating = {"num_focal": 1, "ego_index": 1, "background": "noop", "episode_timesteps": 30}
    trace = normpot.trace("coins", "random", 0, engine, **seating)
    assert trace["action"].any(axis=0).tolist() == [False, True]
    with pytest.raises(normpot.InputError, match="the seats are 0 to 1"):
        normpot.trace("coins", "random", 0, engine, **seating | {"ego_index": 2})


def test_one_player_goes_on_from_the_network_of_its_own_seat(tmp_path):
    group = players.always(tmp_path, "grid_trust", [1, 2, 3, 4], SUMMARY, episode_timesteps=2)
    saved = checkpoints.load(group)
    config = get_world("grid_trust").config.of({"num_focal": 1, "ego_index": 2})
    assert seats_of.in_seats(
        saved.policy, saved.trained_under, config, [2], seats_of.Use.CONTINUED
    ).weights["head_bias"].argmax(axis=1).tolist() == [3]
