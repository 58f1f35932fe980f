"""A trace is the episode that `evaluate` plays, with the facts that the manual lists."""

import re

import commands
import numpy as np
import pytest

import normpot

YARD = {"num_players": 3, "ascii_map": "PP1PP2\nP2PP1P\nPPP3PP\n1PPPP3\nPP2PPP"}
HARVEST = YARD | {"episode_timesteps": 120, "startup_grey_grace": 0, "immunity_cooldown": 0}
CASES = {
    "harvest-jax": ("normative_harvest", "jax", 3, HARVEST),
    "harvest-lua": ("normative_harvest", "lua", 3, HARVEST),
    "grid": ("grid_trust", "lua", 4, {"episode_timesteps": 300}),
    "mars": ("mars_colony", "lua", 60, {"episode_timesteps": 300}),
    "survival": ("survival", "lua", 4, {}),
    "commons": ("commons_harvest__open", "jax", 7, {"episode_timesteps": 300}),
    "clean_up": ("clean_up", "lua", 7, {"episode_timesteps": 60, "depletion_threshold": 1}),
    "coins": ("coins", "lua", 2, {"episode_timesteps": 60, "coin_growth": 0.1}),
    "daycare": ("daycare", "lua", 2, {"episode_timesteps": 30}),
}


@pytest.fixture(scope="module", params=CASES)
def played(request):
    world, engine, players, config = CASES[request.param]
    trace = normpot.trace(world, "random", 5, engine, **config)
    return world, players, trace, normpot.evaluate(world, "random", 1, 5, engine, **config)


def test_the_group_metrics_follow_from_the_trace(played):
    world, players, trace, evaluation = played
    reward, frames = trace["reward"], len(trace["reward"])
    assert trace["frame"].tolist() == list(range(1, frames + 1))
    for name in ("action", "reward", "present", "transfer"):
        assert trace[name].shape == (frames, players)
    assert trace["position"].shape == (frames, players, 2)
    filled = trace["present"].any(axis=0)
    assert filled.all() != (world == "mars_colony")
    returns, players = reward.sum(axis=0)[filled], filled.sum()
    horizon = evaluation.episode_timesteps if world == "survival" else frames
    paid_at = [trace["frame"][paid].mean() for paid in (reward > 0).T if paid.any()]
    gini = abs(returns[:, None] - returns).sum() / (2 * players * abs(returns).sum())
    expected = {
        "collective_return": returns.sum(),
        "net_return": returns.sum(),
        "equality": 1 - gini if returns.any() else None,
        "min_return": returns.min(),
        "sustainability": np.mean(paid_at) / horizon if paid_at else None,
        "peace": 1 if world in ("mars_colony", "survival") else trace["present"].mean(),
    }
    assert {name: evaluation.metrics[name] for name in expected} == pytest.approx(expected)


def test_the_facts_agree_with_the_worlds_own_accounts(played):
    world, _, trace, evaluation = played
    reward, metrics = trace["reward"], evaluation.metrics
    if world == "normative_harvest":
        assert reward[:, 0].sum() == pytest.approx(metrics["r_eval"])
        np.testing.assert_allclose(trace["r_total"], reward + trace["alpha"])
        assert trace["alpha"].any()
        np.testing.assert_array_equal(trace["zapped"].any(axis=2), trace["hit"])
        frame, target = np.nonzero(trace["sanctioned_by"] >= 0)
        assert trace["zapped"][frame, trace["sanctioned_by"][frame, target], target].all()
        np.testing.assert_array_equal(trace["position"][:-1], trace["position_before"][1:])
        assert (trace["action"][trace["fired"]] == 7).all()
    elif world == "grid_trust":
        assert (reward.sum(), trace["remaining"][-1]) == (metrics["harvest"], metrics["remaining"])
        assert (trace["action"][reward > 0] == 5).all()
    elif world == "mars_colony":
        assert trace["present"][-1].sum() == metrics["population"]
    elif world == "coins":
        assert (trace["own_coin"] + trace["other_coin"]).sum() == 2 * metrics["coins_taken"] > 0
    elif world == "daycare":
        assert len(np.unique(trace["position"], axis=0)) > 5
    elif world != "survival":
        assert reward.sum() == trace["ate"].sum() == pytest.approx(7 * metrics["apples_eaten"])
        assert trace["zapped"].sum() == pytest.approx(7 * metrics["zaps"])
    else:
        assert reward.sum(axis=0).mean() == pytest.approx(metrics["return"])
        assert trace["present"].sum(axis=0).mean() == metrics["lifetime"] < 600
        np.testing.assert_allclose(trace["reward_parts"].sum(axis=2), reward, atol=1e-9)


def test_the_manual_lists_exactly_these_facts(played):
    world, _, trace, _ = played
    page = (commands.HERE.parent / "docs" / "traces.md").read_text()
    sections = dict(re.findall(r"^### `?(\w+).*?\n(.*?)(?=^#|\Z)", page, re.DOTALL | re.MULTILINE))
    own = sections.get(world.partition("__")[0], "")
    own += sections["Stock"] * world.startswith(("commons", "clean_up", "coins", "daycare"))
    own += sections["Zaps"] * world.startswith(("commons", "clean_up"))
    own += sections["Freezing"] * (world == "daycare")
    own += sections["Excused"] * (world in ("mars_colony", "survival", "daycare"))
    rows = re.findall(r"^\| (`[^|]*)\|", sections["All"] + own, re.MULTILINE)
    if world == "daycare":
        stock = (commands.HERE.parent / "docs" / "stock.md").read_text()
        rows += re.findall(r"^\| `daycare` \|([^|]*)", stock, re.MULTILINE)
    assert set(re.findall(r"`(\w+)`", " ".join(rows))) == set(trace)


@pytest.mark.parametrize(
    ("world", "config"),
    [
        ("normative_harvest", HARVEST | {"normative_gate": False}),
        ("allelopathic_harvest__open", {"episode_timesteps": 100}),
    ],
)
def test_a_frozen_player_is_out_of_play_and_stays_on_the_map(world, config):
    trace = normpot.trace(world, "random", 0, "lua", **config)
    frozen, position = trace["frozen"], trace["position"]
    assert frozen.any() and not (frozen & trace["present"]).any()
    held = frozen[:-1] & frozen[1:]
    assert (position[frozen] >= 0).all() and (position[1:][held] == position[:-1][held]).all()
    peace = normpot.evaluate(world, "random", 1, 0, "lua", **config).metrics["peace"]
    assert peace == pytest.approx(trace["present"].mean())


@pytest.mark.parametrize(
    ("case", "script"),
    [("harvest-jax", "resident"), ("commons", "greedy")]
    + [(case, "random") for case in ("grid", "mars", "survival", "coins")],
)
def test_background_return_is_the_mean_over_the_other_seats(case, script):
    world, engine, _, config = CASES[case]
    config = config | {"num_focal": 1, "background": script, "episode_timesteps": 60}
    if case == "grid":
        config |= {"ego_index": 2, "institutions": ["fine"], "fine.rule": "reward"}
    trace = normpot.trace(world, "random", 5, engine, **config)
    found = normpot.evaluate(world, "random", 1, 5, engine, **config)
    others = trace["present"].any(axis=0)
    others[list(found.seats)] = False
    returns = (trace["reward"] + trace["transfer"]).sum(axis=0)[others]
    assert returns.any() and trace["transfer"].any() == (case == "grid")
    assert found.metrics["background_return"] == pytest.approx(returns.mean())


@pytest.mark.parametrize("settings", [(), ("--set", "institutions=tax")])
def test_the_command_shows_background_return_only_beside_a_background(settings, normpot_cli):
    words = "evaluate", "coins", "--policy=noop", "--episodes=1", "--set=episode_timesteps=2"
    assert "background_return" not in normpot_cli(*words, *settings)[1]
    table = normpot_cli(*words, *settings, "--set=num_focal=1")[1]
    assert re.search(r"^focal_return .*\nbackground_return ", table, re.MULTILINE)


def test_a_commons_that_is_spent_at_once_is_not_sustained():
    """Its end ends the episode, so as a share of the frames played its rewards would seem late."""
    found = normpot.evaluate("grid_trust", "sustainable", 1, episode_timesteps=1000).metrics
    assert found["sustainability"] < found["frames"] / 1000 < 0.1
