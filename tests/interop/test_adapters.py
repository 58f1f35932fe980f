"""What the adapters promise to vector environments, wrappers and centralised critics."""

import copy
import multiprocessing
import pickle
import subprocess
import sys
import warnings

import gymnasium
import numpy as np
import pytest
import supersuit
from gymnasium.utils.env_checker import data_equivalence
from pettingzoo.test import parallel_api_test
from pettingzoo.test.state_test import state_test
from pettingzoo.utils.conversions import parallel_to_aec
from supersuit import generic_wrappers
from test_interop import CLIFF, FEW, HARVEST, SMALL, each_world, first_frames

import normpot
from normpot.substrates.mars_colony import vocabulary as mars

ZAP, PIXELS = 7, {"observations": ["RGB"]}
pytestmark = pytest.mark.filterwarnings("ignore::normpot.SettingWarning")


def python(code):
    return subprocess.check_output([sys.executable, "-c", code], text=True, timeout=300)


def play(env, frames, choose=None):
    """Yields what each step returns under random play, across the ends of episodes."""
    generator = np.random.default_rng(0)
    choices = choose or range(env.action_space(env.possible_agents[0]).n)
    env.reset(seed=0)
    for _ in range(frames):
        if not env.agents:
            env.reset()
        yield env.step({agent: generator.choice(choices) for agent in env.agents})


def test_scalars_keep_their_shape_unless_asked():
    for make in (normpot.gymnasium_env, normpot.pettingzoo_env):
        plain, wide = (
            first_frames(make("grid_trust", 0, at_least_1d=on))[1] for on in (False, True)
        )
        plain, wide = plain.get("player_0", plain), wide.get("player_0", wide)
        assert (plain["COOLDOWN_TILES"].shape, wide["COOLDOWN_TILES"].shape) == ((), (1,))
        assert np.array_equal(plain["SUMMARY"], wide["SUMMARY"])


@each_world
def test_a_world_has_an_id_without_scalars(world):
    name = f"normpot/{world.title().replace('_', '')}-v0"
    with gymnasium.make(name, render_mode="rgb_array_list", **SMALL[world]) as env:
        assert all(box.shape for box in env.observation_space.values())
        env.reset(seed=0)
        assert env.observation_space.contains(env.step(0)[0])
        assert len(env.render()) == 2


@pytest.mark.parametrize(
    "code",
    [
        "import gymnasium; spec = gymnasium.make('normpot:normpot/GridTrust-v0').spec",
        "import sys, normpot.cli; assert not {'gymnasium', 'jax'} & set(sys.modules);"
        "import gymnasium; spec = gymnasium.spec('normpot/GridTrust-v0')",
    ],
)
def test_ids_are_registered_in_either_order_of_imports(code):
    assert python(f"{code}; print(spec.kwargs)").endswith("{'world': 'grid_trust'}\n")


def episodes(env):
    return pickle.dumps([first_frames(env) for _ in range(4)])


@pytest.mark.parametrize("make", ["gymnasium_env", "pettingzoo_env"])
@pytest.mark.parametrize("clone", [copy.deepcopy, lambda env: pickle.loads(pickle.dumps(env))])
def test_copies_differ_until_a_seed_is_given(make, clone):
    env = getattr(normpot, make)("grid_trust", **PIXELS)
    env.reset()
    env.np_random.random()
    one, other = clone(env), clone(env)
    assert one.np_random.random() != other.np_random.random()
    assert episodes(one) != episodes(other)
    env.reset(seed=5)
    one, other = clone(env), clone(env)
    assert one.np_random.random() == other.np_random.random()
    assert episodes(one) == episodes(other) == episodes(env)


def test_forked_workers_draw_their_own_seeds_and_run_harvest_without_residents():
    code = f"""
import multiprocessing, normpot, pickle, jax, zlib
from jax._src import xla_bridge
env = normpot.pettingzoo_env("{HARVEST}", observations=["RGB"], **{SMALL[HARVEST]})
def play():
    env.reset()
    steps = [env.step(dict.fromkeys(env.agents, 1))[0] for _ in range(8)]
    print(zlib.crc32(pickle.dumps(steps)), flush=True)
play()
assert not xla_bridge.backends_are_initialized()
jax.numpy.zeros(1).block_until_ready()
for _ in range(2):
    worker = multiprocessing.get_context("fork").Process(target=play, daemon=True)
    worker.start()
    worker.join(120)
"""
    assert len(set(python(code).split())) == 3


def test_harvest_plays_the_same_with_and_without_jax():
    settings = SMALL[HARVEST] | {"startup_grey_grace": 0}
    plain, symbolic = (
        normpot.pettingzoo_env(HARVEST, observations=names, **settings)
        for names in (["RGB"], ["RGB", "SYMBOLIC"])
    )
    for one, other in zip(play(plain, 20), play(symbolic, 20), strict=True):
        assert one[1:] == other[1:]
        assert np.array_equal(one[0]["player_3"]["RGB"], other[0]["player_3"]["RGB"])


@each_world
def test_the_state_is_the_picture_of_the_world(world):
    env = normpot.pettingzoo_env(world, **PIXELS, **SMALL[world])
    with pytest.raises(normpot.InputError, match="call reset"):
        env.state()
    state_test(parallel_to_aec(env), env, 2)
    env.reset(seed=3)
    first = normpot.build(world, 3, **SMALL[world]).reset()
    assert np.array_equal(env.state(), first.observation[0]["WORLD.RGB"])


# Each has the parameters, the actions to draw from, and the parts that must come up.
TRADES = [mars.action(body, trade=True) for body in mars.Body]
CROWDED = FEW | {"num_scavengers": 6, "num_parasites": 2, "max_colony_size": 11, "trade_range": 40}
SPENT = {"rest_energy": 45, "move_energy": 45, "health_loss": 50, "trade_cooldown": 0}
FIELD = {"observations": ["READY_TO_SHOOT"], "immunity_cooldown": 0}
SANCTIONS = {"berries", "penalties", "beta", "c"}
WILDS = {"ascii_map": "Pr~r\nrrrr\nrrrr\nrPbr", "num_agents": 2, "num_flows": 0, "regrowth": 1}
SURVIVAL_PARTS = {"survival", "food", "damage", "speech", "novelty"}
ACCOUNTS = [
    (HARVEST, FIELD, None, SANCTIONS | {"alpha"}),
    (HARVEST, FIELD | {"alpha_in_reward": False}, None, SANCTIONS),
    (HARVEST, FIELD | {"normative_gate": False}, None, {"berries", "penalties"}),
    ("grid_trust", {}, None, {"harvest"}),
    ("mars_colony", CROWDED | SPENT, TRADES, {"trade", "one_sided", "theft", "robbed"}),
    ("survival", WILDS, None, SURVIVAL_PARTS),
    ("survival", WILDS | {"signals": True}, None, SURVIVAL_PARTS),
]


@pytest.mark.parametrize(("world", "settings", "actions", "expected"), ACCOUNTS)
def test_reward_parts_add_up_to_the_reward(world, settings, actions, expected):
    paid = set()
    for _, rewards, _, _, infos in play(normpot.pettingzoo_env(world, **settings), 450, actions):
        for agent, reward in rewards.items():
            parts = infos[agent]["reward_parts"]
            assert sum(parts.values()) == pytest.approx(reward, abs=1e-12)
            assert {type(amount) for amount in parts.values()} == {float}
            paid |= {name for name, amount in parts.items() if amount}
    assert paid == expected


def test_events_count_players_as_the_agents_names_do():
    env = normpot.pettingzoo_env("survival", **CLIFF)
    env.reset(seed=0)
    infos = env.step({"player_0": 2, "player_1": 0})[4]
    assert infos["player_1"]["events"][-1] == {"name": "death", "player_index": 0}


@pytest.mark.parametrize("mode", ["sync", "async"])
def test_infos_survive_gymnasiums_vector_environments(mode):
    envs = gymnasium.make_vec("normpot/Survival-v0", 2, mode, others="reflex", **CLIFF)
    envs.reset(seed=0)
    _, rewards, terminated, _, infos = envs.step([0, 2])  # The second steps off the cliff.
    envs.close()
    assert terminated.tolist() == [False, True]
    assert infos["reward_parts"]["survival"].tolist() == [1, 0]
    assert infos["reward_parts"]["damage"].tolist() == [0, -0.1 * 100 * 2]
    assert rewards[0] == 1
    assert [{"name": "death", "player_index": 0} in own for own in infos["events"]] == [False, True]


def test_infos_survive_supersuits_workers_in_an_episodes_last_step():
    env = normpot.pettingzoo_env(HARVEST, **PIXELS, **SMALL[HARVEST] | {"episode_timesteps": 1})
    envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 2, num_cpus=2)
    envs.reset(seed=0)
    _, rewards, _, truncated, infos = envs.step(np.full(12, ZAP))
    envs.close()
    assert truncated.all()
    assert [info["reward_parts"]["c"] for info in infos] == [-0.5] * 12
    assert [sum(info["reward_parts"].values()) for info in infos] == rewards.tolist()


RICH = {"rich_observation": True, "grid_size": 3, "cluster_count": 1, "regrowth": 1}
EXTREMES = [
    (HARVEST, SMALL[HARVEST] | {"enable_treatment_condition": True}, None),
    ("grid_trust", RICH | {"num_agents": 30, "resource_per_tile": 10**6}, None),
    ("grid_trust", RICH | {"num_agents": 30, "cooldown_steps": 0, "harvest_threshold": 0}, [5]),
    ("grid_trust", RICH | {"num_agents": 1, "harvest_threshold": 10**6, "window_size": 3}, [5]),
    ("grid_trust", {"observations": ["ADVICE.sustainable", "RGB"]}, None),
    ("mars_colony", CROWDED | SPENT | {"trade_reward": 1e6, "theft_penalty": 1e6}, None),
    ("mars_colony", CROWDED | {"retirement_age": 1, "episode_timesteps": 1}, None),
    (
        "mars_colony",
        CROWDED | {"trade_reward": 0.1, "trade_cooldown": 0, "episode_timesteps": 3},
        TRADES,
    ),
    ("survival", WILDS | {"lava_damage": 100, "damage_cost": 1000, "hearing_radius": 1}, None),
    ("survival", {"signals": True, "num_agents": 3, "survival_reward": 0.1}, None),
    ("survival", {"hunger_rate": 100, "hearing_radius": 100, "episode_timesteps": 40}, None),
]


@pytest.mark.parametrize(("world", "settings", "actions"), EXTREMES)
def test_observations_stay_within_finite_bounds(world, settings, actions):
    env = normpot.pettingzoo_env(world, **settings)
    space = env.observation_space("player_0")
    assert all(box.is_bounded() and (box.low < box.high).all() for box in space.values())
    for seen, *_ in play(env, 120, actions):
        for own in seen.values():
            assert [name for name in own if not space[name].contains(own[name])] == []


def test_colonists_at_work_stay_within_bounds():
    settings = CROWDED | {"mining_yield": 10**6, "mining_cycles": 1, "storm_probability": 0.03}
    env = normpot.gymnasium_env("mars_colony", 0, episode_timesteps=150, **settings)
    env.reset()
    most = {name: box.low for name, box in env.observation_space.items()}
    for _ in range(150):
        env.step(0)
        for own in env._env._world.built.env.observation():  # The scripted colonists' too.
            assert env.observation_space.contains({name: own[name] for name in most})
            most = {name: np.maximum(most[name], own[name]) for name in most}
    assert most["SELF"][3] >= 10**6  # Raw materials.
    assert most["INBOX"].all() and most["COMMAND"][:2].all()


def test_bounds_are_those_of_the_rules():
    space = normpot.gymnasium_env("grid_trust").observation_space
    assert space["SUMMARY"].high.tolist() == [1, 1, 25 * 3, 25]
    assert space["COOLDOWN_TILES"].high == 100
    assert normpot.gymnasium_env("survival").observation_space["POSE"].high.tolist() == [27, 27, 3]


@pytest.mark.parametrize("make", ["gymnasium_env", "pettingzoo_env"])
def test_human_mode_shows_each_frame_in_a_window(make, monkeypatch):
    import pygame

    monkeypatch.setenv("SDL_VIDEODRIVER", "dummy")
    shown, drawn = (
        getattr(normpot, make)("grid_trust", 0, render_mode=mode) for mode in ("human", "rgb_array")
    )
    assert data_equivalence(first_frames(shown), first_frames(drawn))
    window = pygame.surfarray.array3d(pygame.display.get_surface()).swapaxes(0, 1)
    zoom = len(window) // len(drawn.render())
    assert zoom > 1
    assert np.array_equal(window[::zoom, ::zoom], drawn.render())
    assert shown.render() is None
    assert pickle.loads(pickle.dumps(shown)).render_mode == "human"
    shown.close()
    assert not pygame.display.get_init()

    monkeypatch.setenv("SDL_VIDEODRIVER", "absent")
    with pytest.warns(normpot.SettingWarning, match="without a display"):
        first_frames(shown)


def flat(env):
    return supersuit.observation_lambda_v0(
        env,
        lambda observation, space: gymnasium.spaces.flatten(space, observation),
        gymnasium.spaces.flatten_space,
    )


def picture(env):
    return supersuit.observation_lambda_v0(
        env, lambda observation, _: observation["RGB"], lambda space: space["RGB"]
    )


FOR_BOTH = {
    "clip_reward": supersuit.clip_reward_v0,
    "delay": lambda env: supersuit.delay_observations_v0(flat(env), 2),
    "frame_skip": lambda env: supersuit.frame_skip_v0(env, (2, 3)),
    "sticky": lambda env: supersuit.sticky_actions_v0(env, 0.5),
    "nan_noop": lambda env: generic_wrappers.nan_noop_v0(env, 0),
    "nan_random": generic_wrappers.nan_random_v0,
    "nan_zeros": generic_wrappers.nan_zeros_v0,
    "action": lambda env: supersuit.action_lambda_v1(env, lambda act, _: act, lambda space: space),
    "reward": lambda env: supersuit.reward_lambda_v0(env, abs),
    "normalize": lambda env: supersuit.normalize_obs_v0(supersuit.dtype_v0(flat(env), "float64")),
    "stack": lambda env: supersuit.frame_stack_v1(flat(env)),
    "stack_v2": lambda env: generic_wrappers.frame_stack_v2(flat(env)),
    "max": lambda env: supersuit.max_observation_v0(flat(env), 2),
    "reshape": lambda env: supersuit.flatten_v0(supersuit.reshape_v0(picture(env), shape_of(env))),
    "resize": lambda env: supersuit.color_reduction_v0(supersuit.resize_v1(picture(env), 9, 9)),
}
FOR_PETTINGZOO = {
    "black_death": lambda env: supersuit.black_death_v3(flat(env)),
    "indicator": lambda env: supersuit.agent_indicator_v0(picture(env)),
    "pad_actions": supersuit.pad_action_space_v0,
    "pad_observations": lambda env: supersuit.pad_observations_v0(flat(env)),
}


def shape_of(env):
    space = env.observation_space
    return (space("player_0") if callable(space) else space)["RGB"].shape[::-1]


@each_world
def test_every_supersuit_wrapper_steps_to_the_end(world):
    settings = SMALL[world] | (CLIFF if world == "survival" else {}) | {"episode_timesteps": 4}
    names = {"RGB", *normpot.gymnasium_env(world, **settings).observation_space}
    many = normpot.pettingzoo_env(world, observations=names, **settings)
    for name, wrap in (FOR_BOTH | FOR_PETTINGZOO).items():
        env, steps = wrap(many), 0
        env.reset(seed=0)
        while env.agents:  # In Survival, the first step kills player 0.
            seen, steps = env.step(dict.fromkeys(env.agents, 2))[0], steps + 1
            assert all(env.observation_space(one).contains(seen[one]) for one in seen), name
            assert steps <= 5, name
    one = normpot.gymnasium_env(world, observations=names, **settings)
    for name, wrap in FOR_BOTH.items():
        env = wrap(one)
        env.reset(seed=0)
        assert env.observation_space.contains(env.step(0)[0]), name


def test_survival_vectorises_if_the_dead_are_kept():
    env = normpot.pettingzoo_env("survival", keep_dead=True, episode_timesteps=3, **CLIFF)
    parallel_api_test(env, 10)
    envs = supersuit.concat_vec_envs_v1(supersuit.pettingzoo_env_to_vec_env_v1(env), 2)
    envs.reset(seed=0)
    for _ in range(2):  # Episodes. The first copy's player 0 steps off the cliff.
        seen, rewards, terminated, truncated, _ = zip(
            *(envs.step([2, 0, 0, 0]) for _ in range(3)), strict=True
        )
        assert seen[1]["INNER"][:, 0].tolist() == [0, 100, 100, 100]
        assert rewards[1].tolist() == [0, 1, 1, 1]
        assert not np.any(terminated[:2])
        assert (terminated[2].tolist(), truncated[2].tolist()) == ([1, 0, 0, 0], [0, 1, 1, 1])


def pictures(env):
    steps = [env.reset(), *(env.step([frame] * len(env.action_spec())) for frame in (1, 2, 3))]
    return [(step.reward, [dict(own) for own in step.observation]) for step in steps]


def built_in_every_way():
    for world, settings in SMALL.items():
        yield normpot.build(world, 4, **settings)
        yield normpot.build_scenario(world, 4, **settings)
    yield normpot.build("coins", 4)  # Python draws its map, and Lua the next one's.
    yield normpot.build("prisoners_dilemma_in_the_matrix__repeated", 4)


@pytest.mark.slow
def test_what_is_built_pickles_as_its_next_episode():
    envs = list(built_in_every_way())
    unplayed = pickle.loads(pickle.dumps(envs))
    np.testing.assert_equal(list(map(pictures, unplayed)), list(map(pictures, envs)))
    with multiprocessing.get_context("spawn").Pool(1) as pool:
        there = pool.map(pictures, envs)
    np.testing.assert_equal(there, list(map(pictures, envs)))


POSTED = SMALL[HARVEST] | {"enable_treatment_condition": True, "startup_grey_grace": 2}
USUAL = SMALL[HARVEST] | {"startup_grey_grace": 2}
ENTRY_POINTS = (
    *("build", "build_scenario", "build_jax"),
    *("pettingzoo_env", "gymnasium_env", "single_agent_env"),
)


def warned(function, *args, **settings):
    """Returns the first word of each warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        getattr(normpot, function)(*args, **settings)
    ours = [one for one in caught if one.category is normpot.SettingWarning]
    assert all(one.filename == __file__ for one in ours)
    return [str(one.message).split()[0] for one in ours]


@pytest.mark.parametrize("function", ENTRY_POINTS)
def test_an_idle_parameter_is_named_once_at_the_callers_line(function):
    assert warned(function, HARVEST, **USUAL, signal_reliability=0.5) == ["signal_reliability"]


@pytest.mark.parametrize(
    ("function", "args", "settings", "expected"),
    [
        ("gymnasium_env", [HARVEST], USUAL | {"others": "defiant"}, ["others"]),
        ("gymnasium_env", [HARVEST], USUAL | {"others": "defiant", "num_focal": 2}, []),
        ("single_agent_env", ["survival"], {"others": "reflex", "num_agents": 1}, ["others"]),
        ("gymnasium_env", ["survival"], {"at_least_1d": True}, ["at_least_1d"]),
        ("gymnasium_env", ["survival"], {"without": "reflex"}, []),
        ("pettingzoo_env", ["survival"], {"without": "reflex", "keep_dead": True}, ["without"]),
        ("pettingzoo_env", ["grid_trust"], {"keep_dead": True, "at_least_1d": True}, ["keep_dead"]),
        ("pettingzoo_env", [HARVEST], POSTED | PIXELS, ["enable_treatment_condition"]),
        ("pettingzoo_env", [HARVEST], POSTED | PIXELS | {"altar_coords": (0, 0)}, []),
        (
            "build_scenario",
            ["grid_trust"],
            PIXELS | {"rich_observation": True},
            ["rich_observation"],
        ),
        ("build", [HARVEST], USUAL | {"num_focal": 2}, ["num_focal"]),
        ("load_policy", ["survival", "reflex"], {"seat": 2, "seed": 1}, []),
        ("load_policy", ["grid_trust", "noop"], {"seat": 2}, ["seat"]),
        ("load_policy", ["grid_trust", "noop"], {"seed": 1}, ["seed"]),
        ("load_policy", [HARVEST, "resident"], {"enforcement": 0.5}, ["resident"]),
    ],
)
def test_an_idle_argument_is_named(function, args, settings, expected):
    assert warned(function, *args, **settings) == expected


def test_options_of_reset_are_named():
    for make in (normpot.gymnasium_env, normpot.pettingzoo_env):
        with pytest.warns(normpot.SettingWarning, match="options do nothing"):
            make("grid_trust").reset(options={"regrowth": 1})
