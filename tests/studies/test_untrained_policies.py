"""An untrained policy is evaluated once, on the engine named, and sees the same on both."""

import textwrap

import numpy as np
import pytest

import normpot
from normpot.core import plugins
from normpot.studies import runner
from normpot.studies.running import pools

PLUGIN = """
    import normpot

    calls = []

    @normpot.register("counted", worlds=["coins"])
    def counted(observation):
        calls.append(observation)
        return 1

    @normpot.register("law_abiding", worlds=["coins"])
    def law_abiding(observation):
        calls.append(observation)
        return 0 if observation["FINE_RULE"].any() else 1

    law_abiding.observations = ("FINE_RULE",)
"""


@pytest.fixture
def calls(forget_plugins, tmp_path, monkeypatch):
    (path := tmp_path / "counting.py").write_text(textwrap.dedent(PLUGIN))
    plugins.load(str(path))
    monkeypatch.setattr(runner, "local_pool", lambda _, seconds: pools.ThisProcess(seconds))
    return __import__("counting").calls


def study(policy, engine):
    fined = {"institutions": ["fine"], "fine.posted": True}
    return {
        "world": "coins",
        "policy": policy,
        "seeds": 2,
        "evaluation_engine": engine,
        "evaluation_episodes": 1,
        "set": {"episode_timesteps": 10},
        "arms": {"free": {}, "fined": fined},
        "primary": {"a": "fined", "b": "free", "metric": "net_return"},
    }


@pytest.mark.parametrize("engine", ["jax", "lua"])
def test_a_study_plays_only_the_episodes_that_it_reports(calls, tmp_path, engine):
    """Two arms, two seeds, two players and ten frames, after one frame of each arm as a check."""
    results = normpot.run_study(study("counted", engine), tmp_path / "out")
    assert len(calls) == 2 * 2 * 2 * 10 + 2 * 2
    cell = results["cells"]["free"]
    assert list(cell["score_by_engine"]) == [engine]
    levels = results["arms"]["free"]["collective_return"]["seeds"]
    assert cell["curves"]["collective_return"] == [[level] * 11 for level in levels]
    assert results["arms"]["free"]["collective_return_auc"]["seeds"] == levels


def test_a_script_sees_zeros_in_an_arm_that_lacks_the_observation_it_names(calls, tmp_path):
    results = normpot.run_study(study("law_abiding", "jax"), tmp_path / "out")
    shown = [one["FINE_RULE"].tolist() for one in calls]
    assert not results["failures"] and shown.count([0]) == shown.count([1]) == 42


@pytest.mark.parametrize(
    ("world", "names"),
    [
        ("coins", None),
        ("commons_harvest__open", ("RGB", "SYMBOLIC")),
        ("commons_harvest__open", ("READY_TO_SHOOT",)),
        ("normative_harvest", None),
        ("prisoners_dilemma_in_the_matrix__repeated", None),
    ],
)
def test_an_agent_gets_the_same_observations_on_both_engines(world, names):
    def agent(observation):
        shapes.append({name: np.shape(value) for name, value in observation.items()})
        return 0

    agent.observations, shapes = names, []
    config = {"episode_timesteps": 1, "institutions": "fine", "fine.rule": "nothing"}
    for engine in ("jax", "lua"):
        normpot.evaluate(world, agent, 1, engine=engine, **config, **{"fine.posted": True})
    assert all(one == shapes[0] for one in shapes)
    assert shapes[0].keys() >= {*(names or ("SYMBOLIC", "RGB")), "FINE_RULE"}
    assert not names or len(shapes[0]) == len(names) + 1


def test_an_observation_that_jax_lacks_is_named_before_the_agent_is_called():
    def agent(observation):
        raise AssertionError

    agent.observations = ("POSITION",)
    with pytest.raises(normpot.InputError, match="needs POSITION, but JAX offers only SYMBOLIC"):
        normpot.evaluate("coins", agent, 1, engine="jax")
