"""R7: planting, ripening and eating go at the rates of unmodified Melting Pot on the same map.

The stock world runs in a process of its own and is read through its own events and observations.
"""

import concurrent.futures
import multiprocessing

import numpy as np
import pytest
from tables import ENGINES, table

from normpot.jax_engine import board
from normpot.jax_engine.state import Action
from normpot.substrates import door
from normpot.substrates.normative_harvest import maps

FRAMES, EPISODES = 1000, 3
# No zaps, which the institution changes on purpose. Mostly red, so ripening must follow counts.
CHANCES = np.array([1, 6, 1, 1, 1, 1, 1, 0, 4, 1, 1]) / 18


def _actions(episode):
    return np.random.default_rng(episode).choice(len(Action), (FRAMES, 16), p=CHANCES)


def _stock_counts():
    stock = door.load("meltingpot.configs.substrates.allelopathic_harvest")
    config = door.load("meltingpot.configs.substrates.allelopathic_harvest__open").get_config()
    config.ascii_map = f"\n{maps.DEFAULT_MAP}\n"
    stock._ENABLE_DEBUG_OBSERVATIONS = True  # For the count of ripe berries.
    settings = stock.build(("player_who_likes_red",) * 16, config)
    counts = dict.fromkeys(("planted", "eaten", "ripened", "reward"), 0)
    env = door.load("meltingpot.utils.substrates.builder").builder(settings, env_seed=1)
    for episode in range(EPISODES):
        env.reset()
        for actions in _actions(episode):
            named = {
                f"{p + 1}.{k}": v
                for p, a in enumerate(actions)
                for k, v in stock.ACTION_SET[a].items()
            }
            seen = env.step(named).observation
            events = [name for name, _ in env.events()]
            counts["planted"] += events.count("replanting")
            counts["eaten"] += events.count("eating")
            counts["reward"] += sum(seen[f"{player + 1}.REWARD"] for player in range(16))
        counts["ripened"] += seen["WORLD.RIPE_BERRIES_BY_TYPE"].sum()
    counts["ripened"] += counts["eaten"]
    return counts


@pytest.fixture(scope="module")
def stock_counts():
    with concurrent.futures.ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(_stock_counts).result()


@pytest.mark.parametrize("engine", ENGINES)
def test_r7_rates_match_stock(engine, stock_counts):
    counts = dict.fromkeys(stock_counts, 0)
    for episode in range(EPISODES):
        world = table(engine, episode)
        for actions in _actions(episode):
            before = board.color(world.state.board)
            outcome = world.step(*actions)
            counts["planted"] += (board.color(world.state.board) != before).sum()
            counts["eaten"] += outcome.eaten.sum()
            counts["reward"] += outcome.reward.sum()
        counts["ripened"] += board.is_ripe(world.state.board).sum()
    counts["ripened"] += counts["eaten"]
    print(counts, stock_counts)
    assert min(stock_counts.values()) > 500
    for name, count in counts.items():
        assert count == pytest.approx(stock_counts[name], rel=0.2), name
