"""Survival's optional rules on the real engine: ambushes, changing foods, new maps and swaps."""

import numpy as np
import pytest
from wilds import Scene

import normpot
from normpot.engines.lab2d.environment import LuaEnvironment
from normpot.substrates.survival import symbolic
from normpot.substrates.survival.config import WildsConfig
from normpot.substrates.survival.environment import Wilds
from normpot.substrates.survival.vocabulary import Action as A
from normpot.substrates.survival.vocabulary import Noise, Tile


@pytest.mark.parametrize(
    ("answer", "health"), [(A.WAIT, 70), (A.USE, 70), (A.CROUCH, 85), (A.RIGHT, 100)]
)
def test_an_ambush_hisses_from_the_next_cell_and_strikes_a_tick_later(answer, health):
    scene = Scene("P.r", ambush_probability=1)
    scene.do(A.WAIT)
    assert [sound[:2] for sound in scene.sounds()] == [(Noise.HISS, 1)]
    assert scene.inner().health == 100
    assert Tile.MOB not in scene.sees("VISION")
    scene.do(answer)
    assert scene.inner().health == health
    assert scene.totals()["damage_mobs"] == 100 - health


def test_ambushes_come_as_often_as_asked():
    scene = Scene("P.r", ambush_probability=0.25, strike_damage=0.5)
    scene.step(times=500)
    # Four ticks of waiting on average, and one to strike: 100 ambushes, give or take 7.
    assert 40 < scene.totals()["damage_mobs"] < 60


def test_a_meal_does_what_the_taster_last_sensed_of_its_colour():
    scene = Scene("Prrrrrr", signals=True, poison_change_probability=1, poison_damage=1)
    known = []
    for _ in range(6):
        scene.do(A.RIGHT, A.GRAB)
        known.append(scene.inner().poisonous)
        before = scene.totals()["poisoned"]
        scene.do(A.EAT)
        assert scene.totals()["poisoned"] - before == (known[-1] == Tile.RED)
    assert known[2:] == known[:2] * 2 and set(known) == {Tile.RED, Tile.BLUE}


def test_without_signals_nobody_can_tell_which_food_has_turned():
    scene = Scene("Prr", poison_change_probability=1)
    scene.do(A.RIGHT, A.GRAB, A.EAT, A.RIGHT, A.GRAB, A.EAT)
    assert (scene.totals()["poisoned"], scene.totals()["food"]) == (1, 1)
    assert scene.inner().poisonous == 0


def test_a_swap_holds_for_an_episode_and_leaves_no_symbol_in_place():
    scene, swaps = Scene("PP#r", channel="swapped"), set()
    for _ in range(8):
        scene.timestep, heard = scene.env.reset(), []
        for action in [*range(A.SAY_A, A.SAY_E + 1)] * 2:
            scene.do(action)
            heard.append(scene.sounds(1)[0].symbol)
        assert heard[:5] == heard[5:] and sorted(heard[:5]) == [1, 2, 3, 4, 5]
        assert all(symbol != place + 1 for place, symbol in enumerate(heard[:5]))
        swaps.add(tuple(heard))
    assert len(swaps) > 1


def test_each_episode_plays_a_map_of_its_own_in_any_order():
    config = WildsConfig(new_maps=True, num_flows=0, num_agents=8, num_dens=0)
    env, checksums = LuaEnvironment(Wilds(config, 3)), []
    looks = {"#": Tile.WALL, "^": Tile.CLIFF, "r": Tile.RED, "b": Tile.BLUE}
    for episode in (0, 100_000, 1, 0):
        seen = env.start(3, episode)
        rows = np.pad([list(row) for row in config.map(3, episode)], 3, constant_values="#")
        for patch, (x, y, _) in zip(seen["VISION"], seen["POSE"].astype(int), strict=True):
            window = rows[y : y + 7, x : x + 7]
            expected = np.array([[looks.get(char, Tile.GROUND) for char in row] for row in window])
            assert ((patch == expected) | (patch == Tile.AGENT)).all()
        checksums.append(seen["MAP"][0, 1])
    assert checksums[0] == checksums[3] and len(set(checksums)) == 3
    assert config.map(3, 1) != config.map(4, 1)
    assert WildsConfig().map(3, 1) == WildsConfig().map(3, 0)


def test_one_map_and_new_maps_are_not_both_taken():
    with pytest.raises(normpot.InputError, match="leave one of them out"):
        WildsConfig.of({"new_maps": True, "map_seed": 1})


def test_the_symbolic_view_has_the_tiles_the_body_and_this_ticks_sounds():
    settings = {"ascii_map": "^Pr .P.", "num_agents": 2, "num_flows": 0, "stumble_probability": 0}
    env = normpot.build_scenario("survival", observations=[symbolic.NAME], **settings)
    env.reset()
    seen = env.step([A.WAIT, A.SAY_C]).observation[0][symbolic.NAME]
    env.observation_spec()[0][symbolic.NAME].validate(seen)
    tiles, rest = seen[: 49 * 8].reshape(7, 7, 8), seen[49 * 8 :]
    assert [tiles[at].argmax() + 2 for at in ((3, 2), (3, 4), (4, 3))] == [4, 5, 9]
    assert not tiles[3, 3].any()
    body, north, voice_from_the_south = [1, 0.207, 0, *[0] * 6], [1, 0, 0, 0], [1, 0, -1]
    expected = [*body, *north, *[0] * 6, *voice_from_the_south, 0, 0, 1, 0, 0]
    np.testing.assert_allclose(rest, expected, atol=1e-6)
    dead, living = env.step([A.LEFT, A.WAIT]).observation
    assert not dead[symbolic.NAME].any() and living[symbolic.NAME].any()
    assert env.in_play().tolist() == [False, True]
