"""A Lua environment that has played one seed plays another exactly as a new one would."""

import sys
import types

import numpy as np
import pytest
from dilemmas import BUSY, COINS, COMMONS

import normpot
from normpot.evaluation import reuse

HARVEST = {"resample_permitted_color": True, "num_players": 4, "institutions": "tax"}
WORLDS = {name: own | {"institutions": "fine", "fine.detection": 0.5} for name, own in BUSY.items()}


@pytest.fixture
def builds(monkeypatch):
    """Starts without idle environments, and lists the seeds of those that are built."""
    seeds, build = [], reuse.make_env
    monkeypatch.setattr(reuse, "_idle", {})
    monkeypatch.setattr(
        reuse, "make_env", lambda *args, **kw: seeds.append(kw["seed"]) or build(*args, **kw)
    )
    return seeds


@pytest.mark.parametrize(("world", "config"), [("normative_harvest", HARVEST), *WORLDS.items()])
def test_an_episode_does_not_depend_on_what_was_played_before(world, config, builds):
    def trace(seed):
        return normpot.trace(world, "random", seed, "lua", **config | {"episode_timesteps": 40})

    new, other, again = trace(1), trace(2), trace(1)
    assert builds == [1] and not np.array_equal(new["position"], other["position"])
    reuse._idle.clear()
    np.testing.assert_equal(dict(again), dict(new))
    np.testing.assert_equal(dict(other), dict(trace(2)))


def test_only_the_last_few_are_kept(builds):
    for frames in (1, 2, 3, 4, 2, 1):
        normpot.evaluate(COINS, "random", 1, frames, "lua", episode_timesteps=frames)
    assert builds == [1, 2, 3, 4, 1]


def test_one_whose_episode_failed_is_not_kept(builds):
    with pytest.raises(normpot.InputError):
        normpot.evaluate(COMMONS, lambda observation: 99, 1, 0, "lua", episode_timesteps=5)
    assert builds and not reuse._idle


@pytest.mark.usefixtures("forget_plugins")
def test_a_rule_that_a_notebook_has_replaced_is_not_played_again(monkeypatch):
    def fines(offends):
        source = (
            f"import normpot\n@normpot.rule('mine')\ndef mine(f): return f['present'] & {offends}"
        )
        exec(source, vars(sys.modules["__main__"]))
        config = {"institutions": "fine", "fine.rule": "mine", "episode_timesteps": 3}
        return normpot.trace(COINS, "noop", 0, "lua", **config)["fine_offences"].sum()

    monkeypatch.setitem(sys.modules, "__main__", types.ModuleType("__main__"))
    assert (fines(False), fines(True)) == (0, 6)
