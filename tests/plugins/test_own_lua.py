"""A world that brings Lua from its own folder."""

import json
import shutil

import commands
import pytest

import normpot
from normpot.core import plugins


@pytest.fixture
def corridor(tmp_path):
    return shutil.copytree(commands.HERE.parent / "examples" / "corridor", tmp_path / "own")


def test_it_plays_by_its_rules_in_evaluation_and_the_adapters(corridor):
    normpot.load_plugin(corridor / "corridor.py")
    normpot.testing.check_world("corridor")
    trace = normpot.trace("corridor", lambda seen: 1, length=4)
    assert trace["position"][:, 0].tolist() == [[1, 0], [2, 0], [3, 0]]
    assert trace["reward"].tolist() == [[0, 0], [0, 0], [1, 1]]
    assert (trace["arrived"] == trace["reward"]).all()
    env = normpot.gymnasium_env("corridor", length=2, num_players=1)
    env.reset(seed=0)
    assert env.step(1)[1:4] == (1, True, False)
    with normpot.build("corridor") as substrate:
        assert substrate.reset().observation[0]["WORLD.RGB"].shape == (64, 64, 3)


@pytest.mark.long
def test_ppo_learns_it_on_several_workers(corridor, normpot_cli):
    words = "train", "corridor", "--plugin", corridor / "corridor.py", "--out=out", "--workers=2"
    settings = "--steps=4000", "--set=num_worlds=8", "--episodes=20", "--json"
    trained = json.loads(normpot_cli(*words, *settings)[1])["metrics"]["collective_return"]
    # At random, 7 steps in 12 frames have a chance of 0.39.
    assert trained > 1.8 > 1.2 > normpot.evaluate("corridor", "random", 40).metrics["net_return"]


def test_its_lua_is_in_its_digest_and_fails_at_its_own_line(corridor, refusal):
    normpot.load_plugin(corridor / "corridor.py")
    rules = corridor / "lua" / "corridor" / "components.lua"
    source = rules.read_text().replace("pawn:action(", "pawn:act(")
    rules.write_text(source)
    with pytest.raises(normpot.InputError, match="edited"):
        plugins.check_unchanged([("corridor", plugins.LOADED["corridor"].digest)])
    line = 1 + source[: source.index("pawn:act(")].count("\n")
    assert f"components.lua:{line}: " in refusal("evaluate", "corridor", "--policy=noop")
