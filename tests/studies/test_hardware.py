"""Which device a run goes to, how devices are found, and studies on simulated GPUs."""

import csv
import importlib.metadata

import commands
import pytest

from normpot import InputError
from normpot.bench.studies import SIX_ARMS
from normpot.core import accelerators
from normpot.core.accelerators import Accelerator
from normpot.studies import plan, runner, study
from normpot.studies.running import costs, pools, records, schedule, tasks
from normpot.studies.running.batching import Hardware
from normpot.studies.running.folder import StudyFolder

H100 = Accelerator("H100", 60 * 2**30)
REAL_PROBE = accelerators._PROBE


def placed(hardware, size=None, **changes):
    runs = tasks.runs_of(study.load(SIX_ARMS | changes).cells.values())
    return [(len(task.runs), task.gpu) for task in schedule.batched(runs, runs, hardware, size)]


def test_six_arms_are_one_batch_on_one_gpu_and_are_shared_out_among_several():
    assert placed(Hardware(16, (H100,))) == [(60, 0)]
    assert placed(Hardware(16, (H100,) * 3)) == [(20, 0), (20, 1), (20, 2)]
    assert placed(Hardware(16)) == [(1, None)] * 60


def test_a_small_job_goes_to_the_cores_unless_the_user_sets_a_batch():
    small = {"seeds": 2, "steps": 10_000, "curve_points": 1}
    assert placed(Hardware(16, (H100,)), **small) == [(1, None)] * 12
    assert placed(Hardware(1, (H100,)), **small) == [(12, 0)]
    assert placed(Hardware(16, (H100,)), 8, **small) == [(8, 0), (4, 0)]


def test_the_estimate_of_a_runs_time_grows_with_the_size_of_its_network():
    def seconds(hidden_size):
        sized = study.load(SIX_ARMS | {"set": {"hidden_size": hidden_size}})
        return costs.training_on_a_core(sized.cells["none"].experiment)

    small, middle, large = map(seconds, (32, 64, 128))
    assert large - middle == pytest.approx(2 * (middle - small)) and middle > small


def test_training_on_lua_stays_on_the_cores():
    assert placed(Hardware(2, (H100,)), 8, seeds=1, training_engine="lua") == [(1, None)] * 6


def test_batches_fit_the_memory_of_the_smallest_gpu():
    experiment = study.load(SIX_ARMS).cells["none"].experiment
    small = Accelerator("small", 25 * costs.bytes_of_a_run(experiment))
    assert placed(Hardware(1, (small,))) == [(20, 0)] * 3
    assert placed(Hardware(1, (H100, small))) == [(15, 0), (15, 1), (15, 0), (15, 1)]


def test_the_plan_estimates_a_gpus_time_with_and_without_one(monkeypatch):
    left = runner.pending(study.load(SIX_ARMS | {"seeds": 80}), None)
    monkeypatch.setattr(runner, "local_hardware", lambda: Hardware(8))
    without = plan.estimate(left, None)
    monkeypatch.setattr(runner, "local_hardware", lambda: Hardware(8, (H100,)))
    cores, gpu = (int(part.split()[0]) for part in without.split("about ")[1:])
    assert "With a GPU like an H100" in without and cores > 5 * gpu
    assert f"about {gpu} min with this machine's 1 GPU(s)" in plan.estimate(left, None)


@pytest.fixture
def probe(monkeypatch):
    """Runs other code in place of the probe, on a machine whose JAX seems to have a plug-in."""
    monkeypatch.setattr(importlib.metadata, "entry_points", lambda **_: ["cuda"])
    monkeypatch.delenv("JAX_PLATFORMS", raising=False)

    def run(code):
        monkeypatch.setattr(accelerators, "_PROBE", code)
        accelerators._probed.cache_clear()
        return accelerators.local()

    yield run
    accelerators._probed.cache_clear()


def test_a_probe_that_fails_or_hangs_is_reported_and_not_taken_for_a_cpu(probe, monkeypatch):
    with pytest.raises(InputError, match=r"the driver is too old.*JAX_PLATFORMS=cpu"):
        probe("raise RuntimeError('the driver is too old')")
    monkeypatch.setattr(accelerators, "PROBE_SECONDS", 0.2)
    with pytest.raises(InputError, match="did not find its devices"):
        probe("import time; time.sleep(60)")
    monkeypatch.setenv("JAX_PLATFORMS", "cpu")
    assert probe("raise SystemExit(1)") == ()


def test_a_probe_lists_every_gpu_and_says_so_if_a_plugin_has_none(probe, monkeypatch, capsys):
    assert probe("""print('A notice.\\n[["A", 5], ["B", 6]]')""") == (("A", 5), ("B", 6))
    on_the_cpu = "import os; os.environ['JAX_PLATFORMS'] = 'cpu'; "
    assert probe(on_the_cpu + REAL_PROBE) == ()
    assert "found none to use" in capsys.readouterr().err


def test_the_cores_evaluate_a_batch_while_a_gpu_still_trains_the_next(tmp_path):
    waiting, log = [], []

    class OneAtATime(pools.Pool):
        """The first batch ends at once, and the second only when nothing else is left."""

        hardware = Hardware(1, (H100,))

        def _poll(self, new):
            waiting.extend(new)
            job = min(waiting, key=lambda job: job.task.gpu is not None)
            waiting.remove(job)
            log.append((job.task.part, job.task.gpu))
            done = records.Finished({"curve": [], "evaluations": {}}, b"policy")
            job.outcome = [done] * len(job.task.runs) if job.task.gpu is not None else "unplayed"

    cells = study.load(SIX_ARMS | {"seeds": 1, "evaluation_engine": "lua"}).cells.values()
    schedule.complete(tasks.runs_of(cells), OneAtATime(), 3, StudyFolder(tmp_path), None)
    assert log == [("run", 0), *[("jax-16", None), ("lua-16", None)] * 3] * 2


WHERE = """
import jax
import normpot

@normpot.metric("device", worlds=["cue"])
def device(trace):
    return (jax.numpy.zeros(1) + 1).device.id
"""
SUITE = """
seeds = 4
steps = 64
curve_points = 1
evaluation_engine = "jax"
primary = { a = "paid", b = "plain", metric = "score" }
arms = { plain = {}, paid = { pay = 2 } }
world = "cue"
set = { num_worlds = 4, hidden_size = 4 }
studies.first = {}
studies.second = { set = { episode_timesteps = 2 } }
"""


@pytest.mark.slow
def test_a_suite_uses_every_simulated_gpu_and_repeats_exactly(monkeypatch, tmp_path):
    monkeypatch.setenv(accelerators.SIMULATE, "2")
    (tmp_path / "where.py").write_text(WHERE)
    (tmp_path / "suite.toml").write_text(SUITE)
    words = "study", tmp_path / "suite.toml", "--plugin", tmp_path / "where.py", "--batch", 4
    tables = []
    for out in (tmp_path / "once", tmp_path / "again"):
        commands.run_toy(*words, "--out", out, "--workers", len(tables) + 1)
        tables.append([(out / name / "runs.csv").read_text() for name in ("first", "second")])
    assert tables[0] == tables[1]
    for table in tables[0]:
        assert (
            sorted(float(row["device"]) for row in csv.DictReader(table.splitlines()))
            == [0] * 4 + [1] * 4
        )
