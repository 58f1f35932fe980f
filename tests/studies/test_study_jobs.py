"""What a worker does with a job, and which worker gets it."""

import os

import pytest

from normpot import InputError
from normpot.agents import training
from normpot.core import runtime
from normpot.core.registry import get_world
from normpot.studies import runner, study
from normpot.studies.design.settings import Cell
from normpot.studies.running import execution, jobs, pools

pytestmark = pytest.mark.usefixtures("toy_world")
YARD = {"num_players": 2, "ascii_map": "PP1PP\nP2PP1\nPPP3P\n1PPPP", "episode_timesteps": 40}
TINY = {"seeds": 1, "num_worlds": 4, "rollout_length": 5, "hidden_size": 4, "curve_episodes": 1}


def trained(cell):
    (job,) = jobs.of_cells([cell])
    (finished,) = execution.execute((job,), None, 0, lambda share: None)
    return job._replace(trained=finished)


@pytest.mark.parametrize(
    ("world", "values", "taken"),
    [
        # An update takes 4 worlds × 4 frames, and the marks are at 3, 6 and 10, or 20, 40 and 60.
        ("cue", TINY | {"steps": 10, "evaluation_engine": "jax"}, [0, 16, 16, 16]),
        ("cue", TINY | {"steps": 60, "evaluation_engine": "jax"}, [0, 32, 48, 64]),
        # An episode takes 10 frames, and the marks are at 13, 26 and 40.
        ("grid_trust", {"seeds": 1, "episodes": 4, "episode_timesteps": 10}, [20, 30, 40]),
    ],
)
def test_a_curve_carries_the_steps_really_taken(world, values, taken):
    job = trained(Cell.of("", get_world(world), values | {"curve_points": 3}))
    assert [point["steps"] for point in job.trained.record["curve"]] == taken


@pytest.mark.slow
@pytest.mark.parametrize(
    ("world", "values", "switch"),
    [
        ("normative_harvest", YARD, "enable_treatment_condition"),
        ("grid_trust", {"agent": "ppo", "episode_timesteps": 30}, "rich_observation"),
        ("grid_trust", {"agent": "trust_ppo", "episode_timesteps": 30}, "rich_observation"),
    ],
)
def test_a_policy_evaluated_without_an_observation_sees_zeros_for_it(world, values, switch):
    from normpot.agents import checkpoints

    values = TINY | values | {switch: True, "steps": 20, "curve_points": 1}
    cell = Cell.of("", get_world(world), values | {"evaluation_episodes": 2})
    job = trained(cell.tried_with({switch: False}))
    saved = checkpoints.from_bytes(job.trained.policy, "")
    weights = getattr(saved.policy, "unbraked", saved.policy).weights
    inputs = [
        f"input_{name}" for name in cell.tried_with({switch: False}).config.withheld_observations
    ]
    weights["head"] *= 300  # A barely trained policy would act at random, whatever it sees.

    def scores(cell):
        policy = job.trained._replace(policy=checkpoints.to_bytes(saved))
        (own,) = jobs.of_cells([cell])
        (done,) = execution.execute((own._replace(trained=policy),), None, 0, None)
        return [one["metrics"] for one in done.record["evaluations"].values()]

    withheld, shown = scores(cell.tried_with({switch: False})), scores(cell)
    for name in inputs:  # Zero weights on what is shown are the same as zeros in its place.
        weights[name] *= 0
    assert withheld == scores(cell) != shown


def one_run(run):
    return [run.seed]


def many_runs(runs):
    return [run.seed for run in runs]


@pytest.mark.parametrize(
    ("batch_learner", "seeds"), [(None, [[0], [1], [2]]), (many_runs, [[0, 1, 2]])]
)
def test_a_worlds_own_learner_gets_every_seed(monkeypatch, batch_learner, seeds):
    world = get_world("cue")
    own = world.players.agents["ppo"]._replace(learner=one_run, batch_learner=batch_learner)
    monkeypatch.setitem(world.players.agents, "ppo", own)
    every = jobs.of_cells([Cell.of("", world, {"seeds": 3})])
    runs = [[(job.experiment, job.seed) for job in batch] for batch in jobs.batches(every, 128)]
    assert [training.make_learner(batch) for batch in runs] == seeds
    if not batch_learner:
        with pytest.raises(InputError, match="one run at a time"):
            training.make_learner([(job.experiment, job.seed) for job in every])


def test_with_a_gpu_lua_still_gets_a_worker_on_each_core(monkeypatch, tmp_path):
    monkeypatch.setattr(runtime, "backend", lambda: "gpu")
    monkeypatch.setattr(runtime, "num_cores", lambda: 3)
    started = []

    class Recorded(pools._Seat):
        def __init__(self, cpu_only):
            super().__init__(cpu_only)
            started.append(self.worker.submit(os.getenv, "JAX_PLATFORMS").result())

    monkeypatch.delenv("JAX_PLATFORMS", raising=False)
    monkeypatch.setattr(pools, "_Seat", Recorded)
    cells = study.load("grid-trust", {"evaluation_episodes": 1, "curve_episodes": 1}).cells
    pool = runner.local_pool(None, tmp_path, 60)
    try:
        outcomes = list(pool.run(jobs.batches(jobs.of_cells([cells["random"]]), 128), print))
    finally:
        pool.close()
    assert [type(result) for _, (result,) in outcomes] == [jobs.Finished] * 10
    assert started == ["cpu"] * 3
