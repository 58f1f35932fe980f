"""A user's `Algorithm` is fed the right frames on either engine, and needs no further code."""

import contextlib
import itertools
import pathlib

import jax
import numpy as np
import pytest

import normpot
from normpot.agents import checkpoints
from normpot.studies.design.settings import Cell
from normpot.studies.running import execution, tasks
from normpot.testing import check_learner
from normpot.training import loop
from normpot.training.experiments import make_experiment
from normpot.training.run import Run

pytestmark = pytest.mark.usefixtures("forget_plugins")

# Its weights add up what it is fed. It turns left in even frames, and right in odd ones.
PLUGIN = """\
import jax, jax.numpy as jnp, numpy as np
import normpot

@normpot.register("tally")
class Tally(normpot.Algorithm):
    def init(self, key):
        sums = dict.fromkeys(("reward", "frames", "clock"), 0.0)
        return sums | {"luck": jax.random.normal(key)}, 0

    def initial_hidden(self, count):
        return jnp.zeros(count, int)

    def act(self, weights, memory, observation):
        logits = 99 * jax.nn.one_hot(5 + memory.hidden % 2, self.spec.num_actions)
        return normpot.Decision(logits, extras=memory.hidden, hidden=memory.hidden + 1)

    def update(self, weights, updates, trajectory, progress, key):
        sums = {"reward": trajectory.reward, "frames": trajectory.acted}
        sums |= {"clock": trajectory.extras[1:]}
        after = {name: weights[name] + (sums[name] * trajectory.valid).sum() for name in sums}
        return after | {"luck": weights["luck"] + updates}, updates + 1, {}

@normpot.register("toll")
class Toll(normpot.Institution):
    def step(self, state, facts, key):
        return state, normpot.Effects(-3.0 * (facts["action"] == 5))
"""
WORLD = "coins"
SMALL = {"episode_timesteps": 6, "institutions": "toll", "num_worlds": 2, "rollout_length": 6}


def load(old="", new=""):
    assert old in PLUGIN
    pathlib.Path("mine.py").write_text(PLUGIN.replace(old, new))
    normpot.load_plugin("mine.py")


def sums(policy):
    weights = checkpoints.load(policy).policy.weights
    return [weights[name].tolist() for name in ("frames", "reward", "clock")]


@pytest.mark.parametrize("engine", ["jax", "lua"])
def test_it_is_fed_its_own_players_frames_under_an_institution_and_continues(engine):
    load()
    first = normpot.train(WORLD, "tally", 24, engine=engine, **SMALL)
    # Two updates of two worlds with two players: 8 lives of 6 frames, 3 of them tolled.
    assert sums(first) == [[8 * 6], [8 * 3 * -3], [8 * (1 + 2 + 3 + 4 + 5 + 6)]]
    apart = SMALL | {"shared_weights": False, "continue_from": first}
    second = normpot.train(WORLD, "tally", 12, engine=engine, **apart)
    assert sums(second) == [[10 * 6] * 2, [10 * 3 * -3] * 2, [10 * 21] * 2]
    assert normpot.trace(WORLD, second, engine=engine)["action"][:, 1].tolist() == [5, 6] * 3


def test_it_trains_in_a_batch_as_it_does_alone_and_resumes():
    load()
    check_learner("tally", WORLD, **SMALL)
    experiment = make_experiment(WORLD, SMALL | {"agent": "tally"})

    def weights(seeds, place):
        with contextlib.closing(loop.make_learner([Run(experiment, one) for one in seeds])) as made:
            made.step()
            return made.policy_of(place).weights

    jax.tree.map(np.testing.assert_array_equal, weights([3, 4], 1), weights([4], 0))


# Its state is a key and the frame's number. It is cut off at frame 4, or else by `chance`.
CLOCK = """
class Config(normpot.WorldConfig):
    episode_timesteps: int = 8
    chance: float = 0.0

class Clock(normpot.JaxEnvironment):
    num_actions = 7
    def reset(self, key):
        return key, 0.0
    def observe(self, state):
        return {"FRAME": jnp.full((1, 1), state[1])}
    def step(self, state, actions):
        key, frame = jax.random.split(state[0])[0], state[1] + 1
        cut = jax.random.bernoulli(key, self.config.chance) if self.config.chance else frame == 4
        return (key, frame), normpot.Transition(jnp.ones(1), truncated=cut)

normpot.register("clock")(normpot.World("Ticks.", normpot.Rules(Config, normpot.JaxRules(Clock))))
"""


def test_the_state_at_a_cut_off_is_seen():
    seen = '"clock": jnp.roll(trajectory.observation["FRAME"][..., 0], -1, axis=0)}'
    pathlib.Path("mine.py").write_text(
        PLUGIN.replace('"clock": trajectory.extras[1:]}', seen) + CLOCK
    )
    normpot.load_plugin("mine.py")
    assert sums(normpot.train("clock", "tally", 4, num_worlds=1)) == [[4], [4], [1 + 2 + 3 + 4]]


def test_runs_whose_episodes_end_apart_are_the_same_in_a_batch_that_is_resumed(monkeypatch):
    pathlib.Path("mine.py").write_text(PLUGIN.replace("+ updates}", "+ progress}") + CLOCK)
    normpot.load_plugin("mine.py")
    settings = {"agent": "tally", "chance": 0.3, "num_worlds": 1, "steps": 40, "seeds": 3}
    settings |= {"curve_points": 2, "curve_episodes": 1}
    batch = tasks.TrainTask(tasks.runs_of([Cell.of("", normpot.WORLDS["clock"], settings)]))
    alone = [
        execution.execute(tasks.TrainTask(dict([one])), None, 60, print)[0]
        for one in batch.wanted.items()
    ]
    assert len({one.record["curve"][1]["steps"] for one in alone}) > 1

    advance, calls = loop.update, itertools.count()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):

        def interrupted(*arguments):
            if next(calls) == 1:
                raise KeyboardInterrupt
            advance(*arguments)

        patch.setattr(loop, "update", interrupted)
        execution.execute(batch, pathlib.Path("snapshots"), 0, print)
    assert any(pathlib.Path("snapshots").iterdir())
    assert execution.execute(batch, pathlib.Path("snapshots"), 60, print) == alone


@pytest.mark.parametrize("world", ["grid_trust", "mars_colony", "survival"])
def test_it_trains_and_plays_in_the_worlds_that_have_minds_of_their_own(world):
    load("5 + memory.hidden % 2", "1 + memory.hidden % 2")
    policy = normpot.train(world, "tally", 4, num_worlds=1, episode_timesteps=4)
    assert normpot.trace(world, policy)["action"][:, 0].tolist() == [1, 2, 1, 2]


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("normal(key)}, 0", "normal(key)}", "init must return the weights and a state"),
        ("self.spec.num_actions", "3", "the logits have shape (4, 3), but need (4, 7)"),
        ("normpot.Decision(logits, extras=", "dict(extras=", "must return a normpot.Decision"),
        ("99 *", "np.random.rand() *", "made once and then frozen"),
        ("updates + 1, {}", "updates + 1", "update must return weights, a state and a dictionary"),
        ("updates + 1, {}", "jnp.zeros(2), {}", "keep the shapes that init gave"),
        ("def update(", "def learn(", "has no update"),
    ],
)
def test_a_fault_is_named_in_its_file_and_nothing_is_written(old, new, words):
    load(old, new)
    with pytest.raises(normpot.PluginError) as raised:
        normpot.train(WORLD, "tally", 12, out="out", **SMALL)
    assert str(raised.value).startswith("mine.py:") and words in str(raised.value)
    assert not pathlib.Path("out").exists()
