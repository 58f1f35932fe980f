"""The parts between an experiment and its result: its environment, its policies and its loop."""

import contextlib
import pathlib

import jax
import numpy as np
import pytest

import normpot
from normpot.core import registry
from normpot.evaluation import policies
from normpot.evaluation.environments import make_env
from normpot.studies import runner, study
from normpot.studies.running.curves import Curves
from normpot.training import loop, single_run
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

COINS = "coins"
TINY = {"num_worlds": 4, "rollout_length": 4, "hidden_size": 2, "steps": 160}


@pytest.mark.parametrize("engine", ["jax", "lua"])
@pytest.mark.parametrize(
    ("values", "focal", "extra_actions", "added"),
    [
        ({}, 2, 0, set()),
        ({"institutions": "fine", "fine.posted": True}, 2, 0, {"FINE_RULE"}),
        ({"institutions": "gifting", "num_focal": 1, "ego_index": 1}, 1, 1, set()),
    ],
)
def test_a_spec_says_what_a_frame_gives_and_leaves_the_episode_alone(
    engine, values, focal, extra_actions, added
):
    experiment = make_experiment(COINS, values)
    made = make_env(experiment, engine, observations=["SYMBOLIC"], all_facts=True)
    with contextlib.closing(made) as env:
        state, spec = env.start(np.uint32(0), np.uint32(0)), env.spec
        promised = jax.tree.map(np.shape, (dict(spec.observations), dict(spec.transition.facts)))
        step = jax.jit(env.step) if engine == "jax" else env.step
        state, transition = step(state, np.zeros(focal, np.int32))
        assert promised == jax.tree.map(
            np.shape, (dict(env.observe(state)), dict(transition.facts))
        )
    assert (spec.num_players, spec.num_focal, spec.num_actions) == (2, focal, 7 + extra_actions)
    assert {"SYMBOLIC", *added} <= set(spec.observations)
    assert not any(name.startswith("ADVICE") for name in spec.observations)
    assert spec.facts["reward"].shape == spec.facts["action"].shape == (2,)


def test_registering_a_world_changes_nothing_in_it_but_its_name():
    world = normpot.World("Coins again.", normpot.WORLDS[COINS].rules)
    normpot.register("again")(world)
    try:
        stored = normpot.WORLDS["again"]
        assert stored.rules is world.rules and stored.players is world.players
        assert stored.agents == ("ppo", "recurrent_ppo", "pqn")
    finally:
        registry.remove_plugin(registry._entries["world", "again"].plugin)


def test_a_script_acts_as_any_policy_does_and_as_it_does_in_an_evaluation():
    experiment = make_experiment(COINS, {"episode_timesteps": 1, "coin_growth": 1})
    script = policies.script(COINS, experiment.config, "random")
    env = make_env(experiment, "jax", observations=script.observations)
    seen = jax.jit(lambda: env.observe(env.start(np.uint32(3), np.uint32(0))))()
    actions, _ = script.act(script.init(2), seen, jax.random.key(0))
    trace = normpot.trace(COINS, "random", 3, "jax", episode_timesteps=1, coin_growth=1)
    assert actions.tolist() == trace["action"][0].tolist()


class Diary(loop.Callback):
    def __init__(self, stop_at):
        self.stop_at, self.calls = stop_at, []

    def on_start(self, learner):
        self.calls.append(("start", learner.steps))

    def on_update(self, learner):
        self.calls.append(("update", learner.steps))

    def should_stop(self, learner):
        return learner.steps >= self.stop_at

    def on_end(self, learner):
        self.calls.append(("end", learner.steps))


@pytest.mark.usefixtures("toy_world")
def test_a_callback_follows_a_batch_and_can_stop_it():
    runs, diary = [Run(make_experiment("cue", TINY), seed) for seed in (0, 1)], Diary(stop_at=20)
    diary.on_start = lambda learner: (Diary.on_start(diary, learner), learner.pause_at([20, 20]))
    trained = loop.train(runs, [diary])
    assert diary.calls == [("start", 0), ("update", 32), ("end", 32)]
    assert [(one.training["seed"], one.training["steps"]) for one in trained] == [(0, 32), (1, 32)]
    assert [one.training["steps"] for one in loop.train(runs)] == [160, 160]


IMPURE = """
import numpy as np
import normpot

@normpot.register("lottery")
class Lottery(normpot.Institution):
    def step(self, state, facts, key):
        return state, normpot.Effects(facts["reward"] * np.random.rand())

normpot.register("dice")(normpot.JaxPolicy(lambda observation, key: np.random.randint(2)))
"""


def smoke_test_of(**arm):
    primary = {"a": "a", "b": "b", "metric": "net_return"}
    loaded = study.load({"world": COINS, "arms": {"a": arm, "b": {}}, "primary": primary})
    assert loaded.needs_smoke_test
    runner.smoke_test(runner.pending(loaded, None))


ENTRIES = {
    "build": normpot.build,
    "build_scenario": normpot.build_scenario,
    "build_jax": normpot.build_jax,
    "pettingzoo_env": lambda *args, **config: normpot.pettingzoo_env(*args, **config),
    "gymnasium_env": lambda *args, **config: normpot.gymnasium_env(*args, **config),
    "evaluate": lambda world, **config: normpot.evaluate(world, "noop", **config),
    "load_policy": lambda world, **config: normpot.load_policy(world, "noop", **config),
    "trace": lambda world, **config: normpot.trace(world, "noop", **config),
    "train": lambda *args, **config: normpot.train(*args, **config),
    "make_learner": lambda *args, **config: normpot.make_learner(*args, **config),
    "study": lambda world, **config: smoke_test_of(**config),
    "study's evaluation": lambda world, **config: smoke_test_of(evaluate=config),
}


@pytest.mark.usefixtures("forget_plugins")
@pytest.mark.parametrize("entry", ENTRIES)
def test_no_way_in_skips_the_check_of_purity(entry):
    pathlib.Path("mine.py").write_text(IMPURE)
    normpot.load_plugin("mine.py")
    with pytest.raises(normpot.InputError, match="not pure"):
        ENTRIES[entry](COINS, institutions="lottery")
    if entry != "build":  # There the caller acts for every player.
        with pytest.raises(normpot.InputError, match="not pure"):
            ENTRIES[entry](COINS, num_focal=1, background="dice")


@pytest.mark.usefixtures("toy_world")
def test_a_curve_keeps_its_length_when_a_callback_stops_training():
    run = Run(make_experiment("cue", TINY | {"curve_points": 5, "curve_episodes": 1}), 0)
    curves = Curves({run: ()})
    loop.train([run], [curves, Diary(stop_at=40)])
    assert [point["steps"] for point in curves.results[0]["curve"]] == [0, 32, 64, 64, 64, 64]


HIDDEN_DRAWS = """
import jax, jax.numpy as jnp, numpy as np
import normpot

noisy = jax.jit(lambda x: x + np.random.normal())

@normpot.register("helped")
class Helped(normpot.Algorithm):
    def init(self, key):
        return jnp.zeros(self.spec.num_actions), 0

    def act(self, weights, memory, observation):
        return normpot.Decision(noisy(jnp.tile(weights, (len(memory.action), 1))))

class Blurred(normpot.JaxEnvironment):
    num_actions = 2

    def reset(self, key):
        return jnp.zeros((1, 2))

    def observe(self, state):
        return {self.view: state + (np.random.rand() if self.view == "RGB" else 0)}

    def step(self, state, actions):
        return state, normpot.Transition(jnp.zeros(1))

rules = normpot.Rules(normpot.WorldConfig, jax=normpot.JaxRules(Blurred))
normpot.register("blurred")(normpot.World("Its pictures are impure.", rules))
"""


@pytest.mark.usefixtures("forget_plugins")
def test_a_draw_is_found_in_a_jitted_helper_and_in_whichever_view_is_used():
    pathlib.Path("mine.py").write_text(HIDDEN_DRAWS)
    normpot.load_plugin("mine.py")
    with pytest.raises(normpot.InputError, match="not pure"):
        normpot.make_learner("blurred", "helped")
    normpot.build_jax("blurred")
    with pytest.raises(normpot.InputError, match="not pure"):
        normpot.build_jax("blurred", view="RGB")


def test_only_what_was_set_in_an_institutions_object_is_warned_of():
    config = {"institutions": normpot.institutions.Fine(amount=3, most_steps=2)}
    _, warned = single_run.make_run(COINS, config, 0, None, None, None, None)
    assert warned == ["fine.most_steps does nothing while graduated is off."]
