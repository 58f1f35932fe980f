"""The JAX engine is the Lua world, and both repeat exactly."""

import hashlib
import os
import subprocess
import sys

import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import ENGINES, table

import normpot
from normpot.engines.grid import chance, movement
from normpot.engines.lab2d import meltingpot_import
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.normative_harvest.twin import board, dynamics, observation, pixels
from normpot.worlds.normative_harvest.jax_scenario import JaxScenario
from normpot.worlds.normative_harvest.parity import comparison

WORLD = "normative_harvest"
# Smaller than a beam or a view, so that both wrap around.
TINY = {"ascii_map": "P1P\nPPW", "num_players": 3, "altar_coords": (1, 0), "episode_timesteps": 60}


def test_states_rewards_and_pixels_agree_under_every_kind_of_play():
    found = comparison.compare({"episode_timesteps": 800}, 3000, seed=3)
    assert [one.differences for one in found] == [{}, {}, {}]
    assert all(one.agrees for one in found)
    for one in found:
        assert min(one.counts.values()) > 5
        assert min(min(pair) for pair in one.rates.values()) > 5


@pytest.mark.long
def test_they_agree_on_a_tiny_torus_and_a_changed_rule_is_noticed(monkeypatch):
    assert [one.differences for one in comparison.compare(TINY, 1500, seed=0)] == [{}, {}, {}]
    monkeypatch.setattr(dynamics, "ZAP_COOLDOWN", 3)
    jax.clear_caches()
    found = comparison.compare(TINY, 300, seed=0)
    jax.clear_caches()
    assert "zap_cooldown" in found[0].differences
    assert not found[0].agrees


def test_episodes_start_alike_and_the_observations_beside_the_view_agree():
    lua, ours = (table(engine).state for engine in ENGINES)
    for name in set(lua._fields) - {"cell", "facing", "beam_rank", "board"}:
        np.testing.assert_array_equal(getattr(lua, name), getattr(ours, name), name)
    np.testing.assert_array_equal(lua.board & board.GROUND, ours.board & board.GROUND)

    settings = TINY | {"enable_treatment_condition": True, "permitted_color_index": 2}
    pure = normpot.build_jax(WORLD, **settings)
    state, timestep = pure.reset(jax.random.key(0))
    with normpot.build_scenario(WORLD, **settings) as env:
        seen = env.reset().observation[0]
        for _ in range(7):
            for name in ("READY_TO_SHOOT", "PERMITTED_COLOR"):
                np.testing.assert_allclose(timestep.observation[name][0], seen[name])
            (state, timestep), seen = pure.step(state, [7]), env.step([7]).observation[0]


def test_the_symbolic_view_holds_nothing_that_the_pixels_do_not():
    """Equal tiles of pixels always come with equal symbols."""
    config = HarvestConfig(
        num_focal=16, enable_treatment_condition=True, altar_coords=(2, 2), rule_change_interval=20,
        ascii_map="\n".join(["P1P2P3PPWP"] * 10),
    )  # fmt: skip
    task, rng, symbols_of = JaxScenario.of(config), np.random.default_rng(0), {}

    @jax.jit
    def step(episode, actions, ripe):
        cells = episode.world.board
        world = episode.world._replace(board=cells | board.RIPE * (ripe & (board.color(cells) > 0)))
        episode, _ = task.step(episode._replace(world=world), actions)
        seen = (task.arena, task.rules, episode.world)
        return episode, pixels.render(*seen), observation.symbolic(*seen)

    episode = task.reset(jax.random.key(0))
    for _ in range(100):
        episode, picture, symbols = step(episode, rng.integers(11, size=16), rng.random(100) < 0.02)
        tiles = np.asarray(picture).reshape(16, 11, 8, 11, 24).swapaxes(2, 3).reshape(-1, 192)
        for tile, code in zip(tiles, np.packbits(symbols, axis=-1).ravel(), strict=True):
            assert symbols_of.setdefault(tile.tobytes(), code) == code
    assert len(set(symbols_of.values())) >= 15


_succeeds = jax.jit(movement.succeeds)


@given(
    st.permutations(range(8)),
    st.permutations(range(6)),
    st.lists(st.integers(-1, 7), min_size=6, max_size=6),
)
def test_moves_at_once_equal_moves_in_turn(cells, turn, targets):
    places = list(cells[:6])
    there = [places.index(target) if target in places else -1 for target in targets]
    targets = np.array(targets)
    moved = _succeeds(np.maximum(targets, 0), np.array(there), targets >= 0, np.array(turn))
    for player in np.argsort(turn):
        free = targets[player] >= 0 and targets[player] not in places
        assert moved[player] == free
        places[player] = targets[player] if free else places[player]


@given(st.lists(st.integers(0, chance.RANGE - 1), min_size=5, max_size=5))
def test_distinct_draws_never_collide(draws):
    assert sorted(_distinct(np.array(draws, np.int32), 5).tolist()) == [0, 1, 2, 3, 4]


_distinct = jax.jit(chance.distinct, static_argnums=1)


def episode_digests(seed, episodes=2, **settings):
    digests = []
    with normpot.build(WORLD, seed, observations=["WORLD.RGB"], **settings) as env:
        for _ in range(episodes):
            digest = hashlib.sha256(env.reset().observation[0]["WORLD.RGB"])
            for actions in np.random.default_rng(0).integers(11, size=(150, 16)):
                timestep = env.step(actions)
                digest.update(timestep.observation[0]["WORLD.RGB"])
                digest.update(np.array(timestep.reward))
            digests.append(digest.hexdigest())
    return digests


@pytest.mark.parametrize("gate", [True, False])
def test_one_seed_gives_the_same_episodes_in_another_process(gate):
    code = f"import test_engines; print(*test_engines.episode_digests(7, normative_gate={gate}))"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    other = subprocess.check_output([sys.executable, "-c", code], env=environment)
    assert other.decode().split() == episode_digests(7, normative_gate=gate)


def test_different_seeds_share_no_episode():
    assert len({digest for seed in (0, 1, 2**32 - 1) for digest in episode_digests(seed)}) == 6


def test_an_episode_does_not_depend_on_those_played_before_it():
    def second_episode(frames_of_first):
        with normpot.build_scenario(WORLD, 4, observations=["RGB"]) as env:
            env.reset()
            for _ in range(frames_of_first):
                env.step([8])
            env.reset()
            return [env.step([frame % 11]).observation[0]["RGB"] for frame in range(150)]

    np.testing.assert_array_equal(second_episode(0), second_episode(200))


def test_melting_pots_own_map_works():
    stock = meltingpot_import.load(
        "meltingpot.configs.substrates.allelopathic_harvest__open"
    ).get_config()
    with normpot.build(WORLD, ascii_map=stock.ascii_map) as env:
        assert env.reset().observation[0]["WORLD.RGB"].shape == (240, 232, 3)


def test_the_default_map_has_the_stock_size_and_116_berries_of_each_colour():
    rows = HarvestConfig().ascii_map.split("\n")
    assert (len(rows[0]), len(rows)) == (29, 30)
    assert ["".join(rows).count(color) for color in "123"] == [116] * 3


def test_building_does_not_import_tensorflow_or_hide_the_rest_of_melting_pot():
    code = (
        "import normpot, sys; normpot.build('normative_harvest', num_players=1);"
        "assert 'tensorflow' not in sys.modules;"
        "import meltingpot; assert 'clean_up' in meltingpot.substrate.SUBSTRATES"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
