"""Runs that differ in numbers and institutions train as one batch, and each as it would alone."""

import pathlib

import jax
import numpy as np
import pytest

import normpot
from normpot.agents import checkpoints
from normpot.bench import studies as bench
from normpot.evaluation import compiled
from normpot.studies import runner, study
from normpot.studies.running import batching, execution, tasks
from normpot.studies.running.batching import Hardware
from normpot.training import updates

pytestmark = pytest.mark.usefixtures("public_goods")
SMALL = {"num_worlds": 4, "rollout_length": 10, "hidden_size": 8, "minibatches": 2}
KEEPING = {"rule": ["kept"]}
ARMS = {
    "none": {},
    "patrol": {"institutions": ["patrol"], "patrol": {"amount": 2}, "learning_rate": 0.01},
    "bans": {"institutions": ["time_out"], "time_out": KEEPING | {"frames": 2}, "steps": 80},
    "vote": {"institutions": ["fine", "vote"], "fine": KEEPING, "vote": {"interval": 3}},
    "marks": {"institutions": ["reputation"], "reputation": KEEPING, "curve_points": 3},
}


def document(arms, **more):
    primary = {"a": list(arms)[1], "b": "none", "metric": "net_return"}
    run = {"seeds": 1, "steps": 160, "curve_points": 2, "evaluation_episodes": 10}
    return {"world": "public_goods", "arms": arms, "primary": primary, "set": SMALL} | run | more


def runs_of(source):
    return tasks.runs_of(study.load(source).cells.values())


def trained(wanted):
    return execution.execute(tasks.TrainTask(wanted), None, 60, print)


def assert_close(ours, theirs):
    assert jax.tree.structure(ours) == jax.tree.structure(theirs)
    for own, other in zip(*map(jax.tree.leaves, (ours, theirs)), strict=True):
        assert own == (other if isinstance(own, str) else pytest.approx(other, abs=1e-4))


@pytest.mark.parametrize(
    ("agent", "arms"),
    [
        ("ppo", ARMS),
        pytest.param("pqn", ["none", "vote"], marks=pytest.mark.slow),
        pytest.param("recurrent_ppo", ["none", "vote"], marks=pytest.mark.slow),
    ],
)
def test_each_run_of_a_mixed_batch_learns_and_scores_as_it_would_alone(agent, arms):
    wanted = runs_of(document({name: ARMS[name] for name in arms}, agent=agent))
    (batch,) = batching.batches(wanted, Hardware(1), 100)
    together = dict(zip(batch, trained({run: wanted[run] for run in batch}), strict=True))
    heads = []
    for run, evaluations in wanted.items():
        (alone,) = trained({run: evaluations})
        assert list(alone.record["evaluations"]) == ["jax-10"]
        assert_close(together[run].record, alone.record)
        ours, theirs = (checkpoints.from_bytes(r.policy, "").policy for r in (together[run], alone))
        assert (ours.algorithm.spec, ours.observations) == (
            theirs.algorithm.spec,
            theirs.observations,
        )
        assert_close(ours.weights, theirs.weights)
        heads.append(ours.weights["head"][..., :2])
    assert all(np.abs(head - heads[0]).max() > 1e-3 for head in heads[1:])


def test_an_evaluation_that_came_with_the_training_is_the_one_that_a_task_of_its_own_plays():
    ((run, (evaluation,)), _) = runs_of(document({"none": {}, "patrol": ARMS["patrol"]})).items()
    (finished,) = trained({run: (evaluation,)})
    assert (
        execution.evaluate(tasks.EvaluateTask(run, evaluation, finished)).record == finished.record
    )


TRACE_METRIC = """
import normpot

@normpot.metric("kinds_of_fact", worlds=["public_goods"])
def kinds_of_fact(trace):
    return len(trace) + trace["reward"].shape[0] / 100
"""


@pytest.mark.usefixtures("forget_plugins")
def test_a_trace_metric_sees_only_its_own_runs_facts_in_a_batch_that_is_scored_in_groups(
    monkeypatch,
):
    pathlib.Path("mine.py").write_text(TRACE_METRIC)
    normpot.load_plugin("mine.py")
    monkeypatch.setattr(compiled, "_MOST_BYTES", 40_000)
    wanted = runs_of(document({"none": {}, "bans": ARMS["bans"] | {"steps": 160}}, seeds=2))
    found = [one.record["curve"][-1]["kinds_of_fact"] for one in trained(wanted)]
    # reward, action, gave, kept, frame, present and transfer; then shaping, timed_out, two records.
    assert found == pytest.approx([7.1, 7.1, 11.1, 11.1])


def test_a_sweep_of_a_learners_numbers_budgets_and_points_compiles_once():
    sweep = {"arms": ["patrol"], "learning_rate": [k / 1000 for k in range(1, 17)]}
    others = {"entropy_cost": 0.1, "discount": 0.5, "steps": 40, "curve_points": 1}
    arms = {"none": ARMS["patrol"] | others, "patrol": {"institutions": ["patrol"]}}
    wanted = runs_of(document(arms, sweeps=[sweep], set=SMALL | {"hidden_size": 6}))
    programs = updates.advance, compiled._play
    before = [one._cache_size() for one in programs]
    policies = {one.policy for run in wanted for one in trained({run: wanted[run]})}
    assert len(policies) == len(wanted) == 17
    assert [one._cache_size() for one in programs] == [count + 1 for count in before]
    assert len({batching.shape(run.experiment) for run in wanted}) == 1


def test_a_result_does_not_depend_on_how_the_updates_are_divided_among_calls():
    learners = [normpot.make_learner("public_goods", steps=400, **SMALL) for _ in range(2)]
    learners[0].advance()
    for _ in range(10):
        learners[1].step()
    assert [(one.steps, one.updates) for one in learners] == [(400, 10)] * 2
    jax.tree.map(np.testing.assert_array_equal, *(one.policy().weights for one in learners))


def test_progress_is_counted_exactly_beyond_32_bits():
    clock = updates.Clock.of(*np.array([[7], [3 * 10**11 - 5], [10**12], [10**12]]))
    after = clock.after(np.array([2**24 + 5]))
    assert int(after.high_steps[0]) * 2**24 + int(after.low_steps[0]) == 3 * 10**11 + 2**24
    assert (after.update[0], after.progress[0]) == (9, pytest.approx(0.3 + 2**24 / 1e12))


@pytest.mark.slow
def test_device_calls_do_not_grow_with_the_number_of_runs(monkeypatch):
    monkeypatch.setattr(jax.config, "update", lambda *_: None)  # The cache stays on.
    arms = {name: ARMS[name] for name in ("none", "bans")}
    few, many = (bench.counts(document(arms, seeds=seeds)) for seeds in (1, 12))
    assert (few["runs"], many["runs"], few["batches"], many["batches"]) == (2, 24, 1, 1)
    assert 10 < few["device_calls"] == many["device_calls"]


def test_a_batch_that_runs_out_of_memory_is_split_and_loses_nothing(monkeypatch, tmp_path, capsys):
    source, start, sizes = (
        document({"none": {}, "patrol": ARMS["patrol"]}, seeds=2),
        updates.start,
        [],
    )

    def with_little_memory(batch):
        sizes.append(len(batch.seeds))
        if len(batch.seeds) > 1:
            raise jax.errors.JaxRuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        return start(batch)

    expected = runner.run(study.load(source), tmp_path / "alone")
    monkeypatch.setattr(updates, "start", with_little_memory)
    found = runner.run(study.load(source), tmp_path / "split", batch=4)
    assert sizes == [4, 2, 2, 1, 1, 1, 1] and found == expected
    assert (
        "A batch of 4 runs failed (JaxRuntimeError: RESOURCE_EXHAUSTED" in capsys.readouterr().err
    )


def test_a_run_that_diverges_costs_its_batch_nothing_else():
    wild = {"institutions": ["patrol"], "patrol": {"amount": 1e38, "upkeep": 1e38}}
    wanted = runs_of(document({"none": {}, "wild": wild}))
    healthy, failed = trained(wanted)
    assert "patrol gave NaN or infinity" in failed
    assert_close(healthy.record, trained(dict(list(wanted.items())[:1]))[0].record)


def test_institutions_share_a_batch_only_as_far_as_one_network_and_few_kinds_allow(monkeypatch):
    def sizes(arms, **more):
        return [
            len(one) for one in batching.batches(runs_of(document(arms, **more)), Hardware(1), 99)
        ]

    posted = {"institutions": ["fine"], "fine": KEEPING | {"posted": True}}
    of_two = {"institutions": ["fine"], "fine": {"rule": ["kept", "gave"], "posted": True}}
    assert sizes({"none": {}, "one rule": posted, "two rules": of_two}) == [2, 1]
    assert sizes({"none": {}, "wider": {"hidden_size": 9}}) == [1, 1]
    monkeypatch.setattr(batching, "MOST_KINDS", 2)
    assert sizes(ARMS) == [2, 2, 1]


OWN_NUMBERS = """
import functools
import jax, jax.numpy as jnp
import normpot

class Config(normpot.WorldConfig):
    TRACED = ("wage",)
    episode_timesteps: int = normpot.parameter(2, "Frames.", 1, 10)
    wage: float = 1.0

class Work(normpot.JaxEnvironment):
    num_actions = 2

    def __init__(self, config, view):
        super().__init__(config, view)
        self.doubled = 2 * config.wage

    @functools.cached_property
    def tripled(self):
        return 3 * self.config.wage

    def reset(self, key):
        return jnp.int32(0)

    def observe(self, state):
        return {"ONE": jnp.ones((1, 1))}

    def step(self, state, actions):
        return state, normpot.Transition(jnp.ones(1) * (self.doubled + self.tripled))

normpot.register("work")(normpot.World("Pays.", normpot.Rules(Config, normpot.JaxRules(Work))))

@normpot.register("counter")
class Counter(normpot.Algorithm):
    class Settings(normpot.Algorithm.Settings):
        TRACED = ("stride",)
        stride: float = 1.0
        negate: float = 0.0

    def init(self, key):
        return jnp.zeros(1), None

    def act(self, weights, memory, observation):
        return normpot.Decision(jnp.zeros((len(memory.action), 2)))

    def update(self, weights, state, trajectory, progress, key):
        sign = -1 if self.settings.negate > 0 else 1
        return weights + sign * self.settings.stride * trajectory.reward.mean(), None, {}
"""


@pytest.mark.usefixtures("forget_plugins")
def test_a_users_world_and_algorithm_share_a_batch_over_the_numbers_that_they_name():
    pathlib.Path("mine.py").write_text(OWN_NUMBERS)
    normpot.load_plugin("mine.py")
    arms = {"none": {}, "rich": {"wage": 10}, "quick": {"stride": 4}, "other": {"negate": 1}}
    wanted = runs_of(document(arms, world="work", agent="counter", steps=4, set={"num_worlds": 1}))
    formed = batching.batches(wanted, Hardware(1), 99)
    results = [one for runs in formed for one in trained({run: wanted[run] for run in runs})]
    weights = [checkpoints.from_bytes(one.policy, "").policy.weights.item() for one in results]
    # Two updates, each of the stride times five wages.
    assert (list(map(len, formed)), weights) == ([3, 1], [10, 100, 40, -10])


def test_a_misspelt_traced_name_is_refused():
    class Settings(normpot.Algorithm.Settings):
        TRACED = ("strid",)
        stride: float = 1.0

    with pytest.raises(normpot.InputError, match=r"TRACED has an unknown parameter.*stride"):
        Settings().traced_numbers()
