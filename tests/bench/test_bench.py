"""The benchmark counts the work that it does. No test here asserts a speed."""

import json
from functools import partial

import numpy as np
import pytest

from normpot.bench import growth, speed, workloads
from normpot.training import updates


def test_a_ratio_is_the_median_of_each_rounds_own():
    assert speed._ratio([10, 40, 90], [1, 2, 30]) == 10
    assert speed._ratio([10], None) is None


def peak_after_filling(megabytes):
    np.ones(megabytes * 2**20, np.uint8)
    return growth.peak_megabytes()


def test_a_workers_peak_memory_is_its_own_and_not_its_parents():
    assert peak_after_filling(400) > 400
    idle, busy = (growth.in_new_process(partial(peak_after_filling, size)) for size in (0, 100))
    assert busy - idle == pytest.approx(100, abs=20)


def test_a_lua_row_plays_as_many_frames_as_it_counts():
    reset, play = (row for row in speed._lua_rows() if row.name.startswith("Lua scenario"))
    start, step = reset.prepare(), play.prepare()
    start()
    assert sum(step() for _ in range(play.frames // 50)) == play.frames
    with pytest.raises(RuntimeError, match="episode ended"):
        step()


@pytest.mark.slow
def test_a_batch_counts_the_steps_of_every_run():
    small = {"ascii_map": "P1PP\nPP2P\nPPP3", "num_players": 2, "episode_timesteps": 20}
    assert workloads.ppo(runs=3, **small)() == 3 * updates.MOST_UPDATES * 64 * 20


def test_the_command_prints_json(normpot_cli):
    output = normpot_cli("bench", "--only", "start-up", "--repeats", 1, "--json")[1]
    rows = json.loads(output)["start-up"]
    assert [row["command"] for row in rows] == ["normpot --help", "normpot list"]
