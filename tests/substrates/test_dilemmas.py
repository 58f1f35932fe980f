"""The twinned substrates' rules and parameters, worked out by hand for both engines."""

import hashlib
import itertools

import numpy as np
import pytest
from dilemmas import (
    BERRIES,
    BUSY,
    CLEAN_UP,
    COINS,
    COMMONS,
    GIFTS,
    MATRIX,
    MINING,
    MUSHROOMS,
    ONE_SHOT,
    OTHERS,
    ROLES,
    TERRITORY,
    arguments,
    edited,
)

import normpot
from normpot.agents import checkpoints
from normpot.core.registry import get_world

OPEN = "commons_harvest__open"
both_engines = pytest.mark.parametrize("engine", ["lua", "jax"])
CORRIDOR = {"ascii_map": "WWWWWWW\nWQAAAPW\nWWWWWWW", "num_players": 1, "episode_timesteps": 30}
ONE_GAME = {"ascii_map": "WWWWWWW\nW 111 W\nWP   PW\nW 222 W\nWWWWWWW", "resource_growth": 0}
ONE_GAME |= {"num_players": 2, "num_focal": 1, "background": "greedy", "episode_timesteps": 60}


@both_engines
def test_a_greedy_player_strips_a_corridor_and_chance_ends_the_episode(engine):
    """From frame 10, the first frame that is one short of a multiple of 7 is 13."""
    config = CORRIDOR | {"regrowth": [0], "apple_reward": 2}
    config |= {"min_frames": 10, "ending_interval": 7, "ending_chance": 1}
    trace = normpot.trace(OPEN, "greedy", engine=engine, **config)
    (meals,) = np.nonzero(trace["ate"][:, 0])
    assert trace["position"][meals, 0].tolist() == [[2, 1], [3, 1], [4, 1]]
    assert trace["apples_near"][meals, 0].tolist() == trace["apples"][meals].tolist() == [2, 1, 0]
    metrics = normpot.evaluate(OPEN, "greedy", 2, engine=engine, **config).metrics
    expected = {"frames": 13, "collective_return": 6, "reward_rate": pytest.approx(6000 / 13)}
    expected |= {"apples_left": 0, "scarce_share": 1, "apples_eaten": 3, "focal_return": 6}
    assert {name: metrics[name] for name in expected} == expected


@both_engines
def test_an_apple_is_scarce_with_under_three_others_near(engine):
    """With those behind the wall, the corridor's apples have 3, 2 and 1 others left near."""
    config = CORRIDOR | {"ascii_map": "WWAAAWW\nWWWWWWW\nWQAAAPW\nWWWWWWW", "regrowth": [0]}
    found = normpot.evaluate(OPEN, "greedy", 1, engine=engine, **config).metrics
    assert (found["scarce_share"], found["apples_left"]) == (pytest.approx(2 / 3), 3)


@both_engines
def test_a_cleaner_empties_a_river_that_is_half_dirty(engine):
    config = {"ascii_map": "WWWWWW\nWFHFHW\nW P BW\nWWWWWW", "num_players": 1, "dirt_chance": 0}
    config |= {"episode_timesteps": 30}
    idle, found = (
        normpot.evaluate(CLEAN_UP, script, 1, 0, engine, **config).metrics
        for script in ("noop", "cleaner")
    )
    assert (idle["dirt"], idle["cleaned"], found["cleaned"]) == (0.5, 0, 2)
    cleaned = normpot.trace(CLEAN_UP, "cleaner", 0, engine, **config)["cleaned"].cumsum()
    assert found["dirt"] == pytest.approx((2 - cleaned).mean() / 4)


@both_engines
def test_the_share_of_the_others_coins_follows_from_the_rewards(engine):
    """With these rewards, the group's return has the coins of each kind in its digits."""
    config = BUSY[COINS] | {"own_coin_reward": 1, "other_coin_reward": 1000}
    config |= {"own_coin_gift": 0, "other_coin_harm": 0}
    found = normpot.evaluate(COINS, "greedy", 1, 0, engine, **config).metrics
    others, own = divmod(found["collective_return"], 1000)
    assert others != own and others * own > 0
    assert found["others_coin_share"] == pytest.approx(others / (others + own))
    assert found["coins_taken"] == (others + own) / 2


@both_engines
def test_a_games_pause_and_a_meal_leave_peace_whole_and_a_zap_does_not(engine):
    for world, config in (MATRIX, OTHERS[MATRIX]), (MUSHROOMS, OTHERS[MUSHROOMS]):
        script = "greedy" if world == MATRIX else "cooperative"
        assert normpot.trace(world, script, 0, engine, **config)["frozen"].any()
        assert normpot.evaluate(world, script, 1, 0, engine, **config).metrics["peace"] == 1
    assert normpot.evaluate(world, "aggressive", 1, 0, engine, **config).metrics["peace"] < 0.9


@both_engines
def test_the_river_fills_one_cell_a_frame_after_its_delay(engine):
    config = {"ascii_map": "WWWWWW\nWFHHHW\nWPB  W\nWWWWWW", "num_players": 1, "dirt_chance": 1}
    trace = normpot.trace(CLEAN_UP, "noop", 0, engine, **config, dirt_delay=2, episode_timesteps=6)
    assert trace["dirt"].tolist() == [0.25, 0.25, 0.5, 0.75, 1, 1]


@both_engines
def test_a_zap_removes_for_one_frame_more_than_frames_out(engine):
    config = BUSY[COMMONS] | {"num_focal": 1, "background": ["aggressive", "noop"]}
    trace = normpot.trace(COMMONS, "noop", 1, engine, **config)
    spells = [
        len(list(frames))
        for seat in trace["present"].T
        for present, frames in itertools.groupby(np.trim_zeros(seat, "b"))
        if not present
    ]
    assert set(spells) == {3}
    assert trace["action"].any(axis=0).tolist() == [False, True, False, True]
    hits = trace["zapped"]
    np.testing.assert_allclose(
        trace["reward"], 2 * trace["ate"] + hits.sum(2) / 4 - hits.sum(1) / 2 - trace["fired"] / 8
    )
    assert (trace["position"][~trace["present"]] == -1).all()


@both_engines
def test_a_cooperative_player_takes_the_others_coin_only_when_it_appears_underfoot(engine):
    trace = normpot.trace(COINS, "cooperative", 0, engine, **BUSY[COINS] | {"coin_growth": 0.02})
    own, other = trace["own_coin"], trace["other_coin"]
    expected = 2 * own + 3 * other + (own / 2 - 5 * other)[:, ::-1]
    np.testing.assert_allclose(trace["reward"], expected)
    assert own.sum() > 3 * other.sum() and own.sum() >= 3


@both_engines
@pytest.mark.parametrize(
    ("payoffs", "expected"), [(None, [0.84, 3.84]), ([5, 3, 1, 0], [2.76, 1.56])]
)
def test_a_cooperator_meets_a_defector_in_a_dilemma_and_in_a_harmony(engine, payoffs, expected):
    """Each adds three to its inventory of (1, 1), so the mixes are (0.8, 0.2) and (0.2, 0.8)."""
    config = ONE_GAME | {"payoffs": payoffs, "institutions": ["fine"], "fine.amount": 7}
    trace = normpot.trace(MATRIX, "cooperative", 0, engine, **config)
    np.testing.assert_allclose(trace["played"].sum(axis=0), [[0.8, 0.2], [0.2, 0.8]], rtol=1e-6)
    np.testing.assert_allclose(trace["reward"].sum(axis=0), expected, rtol=1e-6)
    assert trace["transfer"].sum(axis=0).tolist() == [0, -7]


def test_a_time_out_starts_when_the_defector_is_back_in_play():
    config = ONE_GAME | {"episode_timesteps": 120, "institutions": ["time_out"]}
    trace = normpot.trace(MATRIX, "cooperative", 0, "jax", **config, **{"time_out.frames": 3})
    (met,), _ = np.nonzero(trace["interacted"][:, 0])
    back = met + trace["present"][met:, 1].argmax()
    assert back - met > 60
    assert (trace["action"][back + 1 : back + 5, 1] > 0).tolist() == [False, False, False, True]


def test_payoffs_are_the_row_players_and_then_the_column_players():
    game = get_world(ROLES).config(payoffs=tuple(range(8))).arguments_of("TheMatrix")
    assert (game["matrix"], game["columnPlayerMatrix"]) == ([[0, 1], [2, 3]], [[4, 5], [6, 7]])


@pytest.mark.long
@pytest.mark.parametrize(
    "world", [MATRIX, "territory__open", MINING, GIFTS, MUSHROOMS, BERRIES], ids=lambda one: one[:9]
)
def test_a_greedy_group_defects_and_earns_less_than_a_cooperative_one(world):
    config = {"institutions": ["fine"], "episode_timesteps": 1000}
    fair, greedy = (
        normpot.evaluate(world, script, 1, engine="jax", **config).metrics
        for script in ("cooperative", "greedy")
    )
    assert fair["collective_return"] > 1.2 * greedy["collective_return"] > 0
    if world == MUSHROOMS:  # A group does best if it also eats the red ones.
        assert fair["collective_return"] > 1100 and fair["cooperation_share"] > 0.2
    else:
        assert greedy["fine_offences"] > 4 * fair["fine_offences"]


@pytest.mark.parametrize("world", ["daycare", "boat_race__eight_races", MATRIX, GIFTS])
def test_a_world_without_a_zapper_has_no_price_for_it(world):
    assert not [name for name in get_world(world).config.names() if name.startswith("zap_")]


def test_a_shot_costs_on_melting_pot_whether_or_not_it_hits():
    config = {"ascii_map": "F===T\n|PRR|\nL===J", "num_players": 1, "zap_cost": 0.75}
    with normpot.build("territory__open", **config, payout_chance=0, zap_cooldown=2) as env:
        env.reset()
        assert [env.step([7]).reward[0] for _ in range(5)] == [-0.75, 0, 0, -0.75, 0]


def digest(world, config):
    """Of several episodes of random play on Melting Pot."""
    found, rng = hashlib.sha256(), np.random.default_rng(0)
    with normpot.build_scenario(world, 1, observations=["WORLD.RGB"], **config) as env:
        for _ in range(150):
            specs = env.action_spec()
            timestep = env.step(rng.integers(specs[0].num_values, size=len(specs)))
            found.update(
                timestep.observation[0]["WORLD.RGB"].tobytes() + np.array(timestep.reward).tobytes()
            )
    return found.hexdigest()


@pytest.mark.parametrize("world", [*BUSY, MATRIX, TERRITORY, MINING, GIFTS, BERRIES])
def test_each_parameter_changes_the_game(world):
    """`test_twin_comparison.py` shows that the twin follows. Shared ones are tried in `BUSY`."""
    kind, busy = get_world(world).config, (BUSY | OTHERS)[world]
    shared = set(get_world(COMMONS).config.names()) if world in OTHERS else set()
    untried = {name for name in kind.names() if "." not in name} - set(busy) - shared
    assert untried <= {"roles", "num_players", "num_focal", "background", "zap_removes"}
    others = {"episode_timesteps": 20, "num_players": 3, "min_width": 6, "min_height": 5}
    others |= {"capacity": 1}
    others |= {"ascii_map": busy.get("ascii_map", "").replace("W", " ", 1)}
    before = digest(world, busy)
    for name in busy.keys() - shared:
        assert digest(world, busy | {name: others.get(name)}) != before, name


def test_nobody_respawns_in_a_game_of_one_shot():
    (warning,) = get_world(ONE_SHOT).config(frames_out=3).idle_settings()
    assert warning.startswith("frames_out does nothing")
    assert get_world(MATRIX).config(frames_out=3).idle_settings() == []


def test_a_learner_on_pixels_trains_on_lua_where_the_twin_cannot_play():
    config = OTHERS[TERRITORY] | {"frames_out": 3, "num_worlds": 1, "rollout_length": 4}
    policy = normpot.train(
        TERRITORY, "recurrent_conv_ppo", 4, engine="lua", minibatches=1, hidden_size=2, **config
    )
    seen = checkpoints.load(policy).policy.observations
    assert "RGB" in seen and "SYMBOLIC" not in seen


def test_a_constant_left_to_melting_pot_is_no_switch_that_is_off():
    kind = get_world(CLEAN_UP).config
    assert kind(dirt_delay=2).idle_settings() == []
    assert kind(dirt_delay=2, dirt_chance=0).idle_settings() == [
        "dirt_delay does nothing while dirt_chance is 0."
    ]


def test_a_map_as_people_save_it_is_the_same_map():
    kind, clean = get_world(OPEN).config, CORRIDOR["ascii_map"]
    typed = "\ufeff\r\n" + "".join(f"    {row}  \r\n" for row in clean.split("\n")) + "\r\n"
    assert kind.of(CORRIDOR | {"ascii_map": typed}) == kind.of(CORRIDOR)


@pytest.mark.parametrize(
    ("world", "config", "message"),
    [
        (OPEN, {"ascii_map": "WWW\nWZW"}, "has 'Z' in row 2"),
        (OPEN, {"ascii_map": "QQPPP"}, "too few spawnPoints"),
        (OPEN, {"ascii_map": "QPPPPPPP"}, "too few insideSpawnPoints"),
        (OPEN, {"ascii_map": "\n".join(["QP" * 40] * 60)}, "more than 4,096 cells"),
        (OPEN, {"num_players": 17}, "cannot seat these 17"),
        (OPEN, {"num_focal": 8}, "there are 7 seats"),
        (OPEN, {"background": ["cleaner"]}, "background: unknown script"),
        (OPEN, {"regrowth": []}, "1 to 13 chances"),
        (OPEN, {"view": "SYMBOLS"}, "did you mean 'SYMBOLIC'"),
        (CLEAN_UP, {"ascii_map": "PPPPPPPB"}, "without a river"),
        (MATRIX, {"payoffs": [3, 0, 5]}, "must be 4 numbers, or 8"),
        (ROLES, {"payoffs": [3, 0, 0, 2]}, "must be 8 numbers"),
        (MINING, {"ore_growth": [0.1]}, "two chances"),
        (TERRITORY, OTHERS[TERRITORY] | {"num_players": 9}, "too few spawnPoints"),
        (COINS, {"max_width": 8}, r"min_width \(10\) is above max_width"),
    ],
)
def test_what_a_twin_cannot_play_is_refused_in_one_line(world, config, message):
    with pytest.raises(normpot.InputError, match=message) as refusal:
        normpot.build_jax(world, **config)
    assert "\n" not in str(refusal.value)


def apple(settings, kind):
    return arguments(settings["simulation"]["prefabs"]["apple"], kind)


def avatar(settings, kind):
    return arguments(settings["simulation"]["gameObjects"][3], kind)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: apple(s, "DensityRegrow").update(canRegrowIfOccupied=False), "canRegrowIfOcc"),
        (lambda s: apple(s, "DensityRegrow").update(radius=1), "DensityRegrow.radius of apple"),
        (lambda s: avatar(s, "Avatar").update(speed=0.5), "Avatar.speed of object 4"),
        (lambda s: avatar(s, "Zapper").update(beamLength=5), "differ in Zapper.beamLength"),
        (lambda s: s["simulation"]["charPrefabMap"].update(A="apple"), "a cell of apple"),
        (lambda s: s.update(spriteSize=16), "spriteSize=16"),
    ],
)
def test_an_edit_that_the_twin_does_not_read_is_refused_by_name(change, message):
    config = edited(OPEN, change)
    with pytest.raises(normpot.InputError, match=message):
        normpot.build_jax(config)
    with pytest.raises(normpot.InputError, match=message):
        normpot.evaluate(config, "noop", engine="jax")
