"""`normpot.testing` passes our own parts, and finds each fault that it promises to."""

import dataclasses
import shutil

import commands
import pytest
from dilemmas import BUSY

import normpot
from normpot.testing import check_learner, check_twin, check_world

YARD = {"num_players": 2, "ascii_map": "PP1PP\nP2PP1\nPPP3P\n1PPPP", "episode_timesteps": 40}
SMALL_PPO = {"num_worlds": 4, "rollout_length": 5, "hidden_size": 4}


@pytest.mark.parametrize(
    ("world", "config"),
    [
        pytest.param("normative_harvest", YARD, marks=pytest.mark.slow),
        pytest.param(
            "clean_up", BUSY["clean_up"] | {"institutions": "subsidy"}, marks=pytest.mark.slow
        ),
        ("grid_trust", {}),
        ("mars_colony", {}),
        ("survival", {}),
    ],
)
def test_our_worlds_pass(world, config):
    check_world(world, **config)


@pytest.mark.parametrize(
    ("agent", "world", "settings"),
    [
        pytest.param("ppo", "normative_harvest", YARD | SMALL_PPO, marks=pytest.mark.slow),
        pytest.param("trust_ppo", "grid_trust", SMALL_PPO, marks=pytest.mark.slow),
        ("trust", "grid_trust", {"episode_timesteps": 30}),
        ("learning", "mars_colony", {"steps": 90, "log_interval": 30}),
        pytest.param(
            "brain",
            "survival",
            {"steps": 400, "episode_timesteps": 40, "num_agents": 2, "hidden_size": 2},
            marks=pytest.mark.slow,
        ),
    ],
)
def test_our_learners_pass(agent, world, settings):
    check_learner(agent, world, **settings)


@pytest.mark.slow
def test_two_engines_without_a_comparison_of_their_own_are_compared_from_outside():
    coins = normpot.WORLDS["coins"]

    def register(name, **on_jax):
        rules = normpot.JaxRules(
            lambda own, view: coins.jax.environment(own.replaced(on_jax), view)
        )
        normpot.register(name)(
            dataclasses.replace(coins, rules=dataclasses.replace(coins.rules, jax=rules))
        )

    register("faithful")
    register("generous", other_coin_harm=5)
    check_twin("faithful", 2000, **BUSY["coins"])
    with pytest.raises(normpot.InputError, match="differ under random play, in: reward"):
        check_twin("generous", 2000, **BUSY["coins"])


def load_fishery(folder, file="world.py", old="", new=""):
    package = shutil.copytree(commands.HERE.parent / "examples/fishery/fishery", folder / "fishery")
    source = (package / file).read_text()
    assert old in source
    (package / file).write_text(source.replace(old, new, 1))
    normpot.load_plugin(package)


def test_the_example_passes(tmp_path):
    load_fishery(tmp_path)
    check_world("fishery")
    check_learner("reinforce", "fishery")
    normpot.load_plugin(
        shutil.copy(commands.HERE / "learner_with_a_loop.py", tmp_path / "own_loop.py")
    )
    check_learner("own_loop", "fishery")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("file", "old", "new", "words"),
    [
        ("world.py", "minval=0.5", "minval=__import__('time').time() % 1", "second build"),
        ("world.py", "fish / self.config.capacity", "jnp.log(-fish)", "FULLNESS holds NaN"),
        ("metrics.py", "least=0", "least=1000", "outside the range"),
    ],
)
def test_a_faulty_world_fails(tmp_path, file, old, new, words):
    load_fishery(tmp_path, file, old, new)
    with pytest.raises(normpot.InputError, match=words):
        check_world("fishery")


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("key(run.seed)", "key(0)", "alike from two seeds"),
        ("key(run.seed)", "key(__import__('secrets').randbits(31))", "twice from one seed"),
        ("settings.step_size * step", "0 * step", "the same after 3 steps"),
        ("self.weights, self.adam, self.key = state", "self.weights, _, self.key = state", "save"),
    ],
)
def test_a_faulty_learner_fails(tmp_path, old, new, words):
    load_fishery(tmp_path)
    source = (commands.HERE / "learner_with_a_loop.py").read_text()
    assert old in source
    (tmp_path / "own_loop.py").write_text(source.replace(old, new))
    normpot.load_plugin(tmp_path / "own_loop.py")
    with pytest.raises(normpot.InputError, match=words):
        check_learner("own_loop", "fishery")
