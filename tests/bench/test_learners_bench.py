"""`normpot bench learners`."""

import json

import pytest

from normpot.bench import learners
from normpot.bench.learners import Suite, Task


def results(**arms):
    """Each arm has its seeds' final scores, and their curves."""
    return {
        "arms": {name: {"score": {"seeds": final}} for name, (final, _) in arms.items()},
        "cells": {
            name: {"curves": {"score": curves}, "curve_steps": [100, 200, 300]}
            for name, (_, curves) in arms.items()
        },
    }


def test_shares_and_the_time_to_a_target_by_hand():
    found = results(
        own=([900, 1000], [[900, 300, 900], [1000, 600, 1000]]),
        yardstick=([11, 21], [[0, 0, 11], [0, 0, 21]]),
        floor=([1, 1], [[1] * 3] * 2),
    )
    row = learners.row(found, Suite([], "score"), Task("own", 300, 0.6, unit=100), rate=50)
    assert row["details"]["shares"] == pytest.approx([8 / 10, 9 / 20])
    # The first point is above the target too, but the second falls back.
    assert (row["seeds_reaching"], row["frames_to_goal"]) == ("1 of 2", 300)
    assert row["cpu_seconds_to_goal"] == 6
    selfish = learners.row(found, Suite([], "score"), Task("own", 300, 0.5, {}, 100, True), 50)
    assert (selfish["seeds_reaching"], selfish["frames_to_goal"]) == ("1 of 2", None)


@pytest.mark.long
def test_default_ppo_spares_the_others_coins_under_a_common_reward(
    tmp_path, normpot_cli, monkeypatch
):
    (task,) = learners.SUITES["coins"].tasks
    monkeypatch.setitem(learners.SUITES, "coins", Suite([task._replace(frames=200_000)]))
    words = "--learner=ppo", "--world=coins", "--seeds=1", "--workers=1", "--json"
    status, output, _ = normpot_cli("bench", "learners", *words, "--out", tmp_path)
    (row,) = json.loads(output)["learners"]
    assert status == 0 and 0.8 < row["median_share"] < 1.3
    assert (tmp_path / "cpu-time.png").read_bytes() != (tmp_path / "frames.png").read_bytes()


@pytest.mark.parametrize(
    ("words", "named"),
    [
        (["learners", "--learner=dqn"], "dqn"),
        (["learners", "--world=coin"], "coins"),
        (["learners", "--only=speed"], "--only"),
        (["--seeds=3"], "bench learners"),
    ],
)
def test_bad_options_are_refused_before_anything_is_written(
    words, named, refusal, forget_plugins, tmp_path
):
    assert named in refusal("bench", *words)
    assert not list(tmp_path.iterdir())
