"""R7: planting, ripening and eating go at the rates of Melting Pot's own level on the same map.

A seed does not fix a stock episode: Melting Pot orders its updaters and spawn points with `pairs`,
whose order changes with each build. Here the stock level gets a `pairs` that sorts, and no other
change to its rules, so every run of this file sees the same episodes. Its planting beams then go
in the order red, green, blue, and ours are played in episodes that drew that order. The order
matters, because the first colour cannot fire a frame early and so takes less of the field.
"""

import itertools
import os
import pathlib
from typing import NamedTuple

import jax
import numpy as np
import pytest

import normpot
from normpot.engines.lab2d import meltingpot_import
from normpot.substrates.normative_harvest import lua_state, maps, prefabs
from normpot.substrates.normative_harvest.config import HarvestConfig
from normpot.substrates.normative_harvest.twin import board, dynamics
from normpot.substrates.normative_harvest.twin.arena import Arena
from normpot.substrates.normative_harvest.twin.state import Action
from normpot.worlds.normative_harvest.jax_scenario import JaxScenario, episode_stream

pytestmark = pytest.mark.long

FRAMES, EPISODES, PLAYERS = 1000, 4, 16
# Ripening goes with the square of the berries, so twice as many give four times the events.
CONFIG = HarvestConfig(ascii_map=maps.generate(29, 30, berries_per_color=240), num_focal=PLAYERS)
# No zaps, which the institution changes on purpose. Mostly red, so ripening must follow counts.
CHANCES = np.array([1, 6, 1, 1, 1, 1, 1, 0, 4, 1, 1]) / 18
STOCK_BEAM_RANK = [0, 1, 2]
# About four standard errors of the difference between two samples of EPISODES episodes.
TOLERANCES = {"planting": 0.04, "ripening": 0.1, "eating": 0.1, "reward": 0.045}

REPEATABLE_STOCK_LEVEL = """
dofile('{normpot}/lua/engine/repeatable.lua')
require('common.helpers').tostring = function() return '' end  -- Slow, and only for a silent log.
package.path = '{level}/?.lua;' .. package.path
return dofile('{level}/init.lua')
"""


class Episode(NamedTuple):
    ripe: np.ndarray  # [T + 1, 3] Berries of each colour, from the reset on.
    unripe: np.ndarray  # [T + 1, 3]
    planted: int  # Berries that changed colour.
    eaten: int
    reward: float


def rates(episodes):
    """Divides each count by its opportunities, so that earlier luck does not carry over."""
    eaten = sum(one.eaten for one in episodes)
    ripened = eaten + sum(one.ripe[-1].sum() for one in episodes)
    return {
        "planting": sum(one.planted for one in episodes) / (FRAMES * len(episodes)),
        "ripening": ripened / sum((one.unripe * (one.ripe + one.unripe)).sum() for one in episodes),
        "eating": eaten / sum(one.ripe.sum() for one in episodes),
        "reward": sum(one.reward for one in episodes) / eaten,
    }


def actions(episode, frames=FRAMES):
    return np.random.default_rng(episode).choice(len(Action), (frames, PLAYERS), p=CHANCES)


def berries(boards):
    """Counts each board's ripe and unripe berries of each colour, and all the recolourings."""
    colors, ripe = board.color(boards), board.is_ripe(boards)[..., None]
    of_color = colors[..., None] == [1, 2, 3]
    planted = (colors[1:] != colors[:-1]).sum()
    return (of_color & ripe).sum(axis=1), (of_color & ~ripe).sum(axis=1), planted


def stock_episode(folder, episode, frames=FRAMES):
    stock = meltingpot_import.load("meltingpot.configs.substrates.allelopathic_harvest")
    config = meltingpot_import.load(
        "meltingpot.configs.substrates.allelopathic_harvest__open"
    ).get_config()
    config.ascii_map = f"\n{CONFIG.ascii_map}\n"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(stock, "_ENABLE_DEBUG_OBSERVATIONS", True)  # For the counts of berries.
        settings = stock.build(("player_who_likes_red",) * PLAYERS, config)
    flat = meltingpot_import.load(
        "meltingpot.utils.substrates.builder"
    ).parse_python_settings_for_dmlab2d(dict(settings))
    flat |= {
        "levelName": os.path.relpath(folder, meltingpot_import.root()),
        "levelDirectory": str(meltingpot_import.root()),
        "env_seed": str(episode + 1),
    }
    dmlab2d = meltingpot_import.load("dmlab2d")
    counts = ["WORLD.RIPE_BERRIES_BY_TYPE", "WORLD.UNRIPE_BERRIES_BY_TYPE"]
    rewards = [f"{player + 1}.REWARD" for player in range(PLAYERS)]
    level = dmlab2d.Lab2d(meltingpot_import.load("dmlab2d.runfiles_helper").find(), flat)
    with dmlab2d.Environment(level, counts + rewards, seed=episode + 1) as env:
        seen, events = [env.reset().observation], []
        for chosen in actions(episode, frames):
            named = {
                f"{player + 1}.{name}": value
                for player, action in enumerate(chosen)
                for name, value in stock.ACTION_SET[action].items()
            }
            seen.append(env.step(named).observation)
            events += [name for name, _ in env.events()]
    return Episode(
        ripe=np.array([frame[counts[0]] for frame in seen]),
        unripe=np.array([frame[counts[1]] for frame in seen]),
        planted=events.count("replanting"),
        eaten=events.count("eating"),
        reward=sum(frame[name] for frame in seen for name in rewards),
    )


def lua_episodes():
    level, arena = prefabs.level(CONFIG, seed=0), Arena.of(CONFIG)
    read = jax.jit(jax.vmap(lambda earlier, latest: lua_state.read(arena, earlier, latest)))
    for episode in range(EPISODES):
        level.start()
        while level.read("STATE.HARVEST")[:3].tolist() != STOCK_BEAM_RANK:
            level.start()
        snapshots = [lua_state.snapshot(level)]
        for chosen in actions(episode):
            level.advance(chosen)
            snapshots.append(lua_state.snapshot(level))
        found = jax.device_get(read(np.stack(snapshots[:1] + snapshots[:-1]), np.stack(snapshots)))
        outcome = found.outcome
        yield Episode(*berries(found.state.board), outcome.eaten.sum(), outcome.reward.sum())


def jax_episodes(count=4 * EPISODES, beam_rank=STOCK_BEAM_RANK):
    task = JaxScenario.of(CONFIG)

    def play(before, chosen):
        after, outcome = task.play(before, chosen)
        return after, (after.world.board, outcome.eaten.sum(), outcome.reward.sum())

    # New functions, so that a test's changed constants are compiled in.
    begin = jax.jit(lambda number: task.begin_stream(episode_stream(0, number)))
    play_all = jax.jit(lambda start, chosen: jax.lax.scan(play, start, chosen)[1])
    starts = map(begin, itertools.count())
    alike = (start for start in starts if start.world.beam_rank.tolist() == beam_rank)
    for number, start in enumerate(itertools.islice(alike, count)):
        boards, eaten, reward = jax.device_get(play_all(start, actions(number % EPISODES)))
        yield Episode(*berries(np.vstack([start.world.board, boards])), eaten.sum(), reward.sum())


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("stock").resolve()
    (folder / "init.lua").write_text(
        REPEATABLE_STOCK_LEVEL.format(
            normpot=pathlib.Path(normpot.__file__).parent,
            level=meltingpot_import.root() / "meltingpot/lua/levels/allelopathic_harvest",
        )
    )
    return folder


@pytest.fixture(scope="module")
def stock(folder):
    return [stock_episode(folder, episode) for episode in range(EPISODES)]


def out_of_tolerance(episodes, stock):
    ours, theirs = rates(list(episodes)), rates(stock)
    errors = {name: ours[name] / theirs[name] - 1 for name in ours}
    return {name: error for name, error in errors.items() if not abs(error) <= TOLERANCES[name]}


def test_another_build_of_stock_plays_the_same_episode(folder, stock):
    again = stock_episode(folder, 0, frames=100)
    assert min(again.planted, again.eaten) > 10
    np.testing.assert_array_equal(again.ripe, stock[0].ripe[:101])
    np.testing.assert_array_equal(again.unripe, stock[0].unripe[:101])


@pytest.mark.parametrize("episodes", [lua_episodes, jax_episodes], ids=["lua", "jax"])
def test_r7_rates_match_stock(episodes, stock):
    assert out_of_tolerance(episodes(), stock) == {}


@pytest.mark.parametrize(
    ("constant", "value", "rate"),
    [
        ("RIPENING_RATE", 0.85 * dynamics.RIPENING_RATE, "ripening"),
        ("RIPENING_RATE", 1.15 * dynamics.RIPENING_RATE, "ripening"),
        ("PLANT_COOLDOWN", 3, "planting"),
    ],
)
def test_r7_a_wrong_rate_is_caught(stock, monkeypatch, constant, value, rate):
    monkeypatch.setattr(dynamics, constant, value)
    assert rate in out_of_tolerance(jax_episodes(), stock)


def test_r7_another_order_of_beams_is_not_like_with_like(stock):
    assert "planting" in out_of_tolerance(jax_episodes(beam_rank=[2, 1, 0]), stock)
