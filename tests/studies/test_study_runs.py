"""The harness on a world that it has never heard of: failures, more seeds, odd names and Ray."""

import contextlib
import csv
import html
import json
import os
import signal
import socket
import subprocess
import sys

import commands
import pytest
import scripted_study

from normpot.studies import study
from normpot.studies.running.folder import StudyFolder


@pytest.fixture(scope="module")
def toy(tmp_path_factory):
    """A study file, the file that makes seed 1 fail, and the results of an untroubled run."""
    place = tmp_path_factory.mktemp("toy")
    path, fault = place / "toy.toml", place / "fault"
    path.write_text(f"{commands.TOY_STUDY}\n[set]\nfault = '{fault}'")
    commands.run_toy("study", path, "--out", place / "out", "--workers", 1)
    return path, fault, commands.results(place / "out")


def test_a_real_effect_gets_its_verdict(toy):
    (contrast,) = toy[2]["contrasts"]
    assert (contrast["verdict"], contrast["p"]) == ("higher", 2 / 64)
    assert 0.3 < contrast["low"] < contrast["high"] < 0.8  # At best 1 against 1/3.


@pytest.mark.slow
@pytest.mark.parametrize(
    ("order", "batch", "failed", "error"),
    [("raise", 128, 2, "told to fail"), ("die", 1, 1, "worker died")],
)
def test_a_failed_run_is_reported_loses_no_other_and_can_be_retried(
    toy, tmp_path, order, batch, failed, error
):
    path, fault, expected = toy
    fault.write_text(order)
    words = "study", path, "--out", tmp_path, "--workers", 1
    output, errors = commands.run_toy(*words, "--batch", batch, status=1)
    fault.unlink(missing_ok=True)
    assert f"{failed} run(s) failed" in output
    assert "seed 1, failed" in errors
    assert error in (tmp_path / "report.html").read_text()
    partial = commands.results(tmp_path)
    assert partial["cells"]["shown"]["seeds"] == [0, 2, 3, 4, 5]
    assert partial["contrasts"][0]["missing_a"] == 1
    trained = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*/policy.npz")}
    assert len(trained) == 12 - (order == "die")  # A curve's point can be measured later, too.
    commands.run_toy(*words)
    assert [path.stat().st_mtime_ns for path in trained] == list(trained.values())
    if batch == 1:
        assert commands.results(tmp_path) == expected
    for arm, metrics in commands.results(tmp_path)["arms"].items():
        alone = expected["arms"][arm]["score"]["seeds"]
        assert metrics["score"]["seeds"] == pytest.approx(alone, abs=0.04)  # A batch rounds apart.


@pytest.mark.slow
@pytest.mark.parametrize("order", ["raise", "die"])
def test_a_failed_evaluation_loses_no_training_and_no_other_arm(tmp_path, order):
    fault, journal, path = tmp_path / "fault", tmp_path / "journal", tmp_path / "toy.toml"
    path.write_text(
        f"{commands.TOY_STUDY}[set]\nagent = 'journalled'\njournal = '{journal}'\n"
        f"[arms.tried]\nevaluate = {{ fault = '{fault}' }}"
    )
    fault.write_text(order)
    words = "study", path, "--out", tmp_path / "out", "--workers=1", "--set=seeds=2"
    commands.run_toy(*words, status=1)
    partial = commands.results(tmp_path / "out")
    assert [(one["arm"], one["seed"]) for one in partial["failures"]] == [("tried", 1)]
    assert [cell["seeds"] for cell in partial["cells"].values()] == [[0, 1], [0, 1], [0]]
    fault.unlink(missing_ok=True)
    commands.run_toy(*words)
    arms = commands.results(tmp_path / "out")["arms"]
    assert arms["tried"]["score"] == arms["shown"]["score"]
    assert len(journal.read_text().split()) == 4


@pytest.mark.slow
def test_seeds_can_be_added_and_the_report_says_so(toy, toy_world, tmp_path):
    commands.run_toy("study", toy[0], "--out", tmp_path, "--workers", 1, "--set", "seeds=1")
    kept = {path: path.stat().st_mtime_ns for path in tmp_path.glob("runs/*/*")}
    # A mistyped count that is stopped in time binds nothing.
    StudyFolder(tmp_path).claim(study.load(str(toy[0]), {"seeds": 600}), will_run=True)
    output, _ = commands.run_toy("study", toy[0], "--out", tmp_path, "--workers", 1)
    assert "Seeds were added" in output
    assert commands.results(tmp_path) == toy[2]
    assert [path.stat().st_mtime_ns for path in kept] == list(kept.values())
    assert len(kept) == 4
    assert "Seeds were added" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_sweeps_are_mapped_and_an_arms_name_stays_text(tmp_path):
    names = ['=1+1 <script>alert("$x^$")</script>', "../../_é\\"]
    text = commands.TOY_STUDY.replace("seeds = 6", "seeds = 2").replace("8000", "500")
    for old, new in zip(("shown", "hidden"), map(json.dumps, names), strict=True):
        text = text.replace(f'"{old}"', new).replace(f"arms.{old}", f"arms.{new}")
    text += "[[sweeps]]\npay = [1, 2]\nlearning_rate = [0, 0.004]\n[[sweeps]]\npay = [0, 1]"
    (tmp_path / "odd.toml").write_text(text)
    out = tmp_path / "a" / "b"
    commands.run_toy("study", tmp_path / "odd.toml", "--out", out, "--workers", 1)

    page = (out / "report.html").read_text()
    assert "<script" not in page
    assert all(name in html.unescape(page) for name in names)
    rows = list(csv.DictReader((out / "episodes.csv").read_text().splitlines()))
    assert {f"'{names[0]}", names[1]} <= {row["arm"] for row in rows}
    assert {path.parent for path in tmp_path.rglob("run.json")} == set(out.glob("runs/*"))
    assert len(list(out.glob("runs/*"))) == 2 * 2 * 5
    for figure in ("sweep-1-effect-map-1", "sweep-2-effect"):
        assert (out / "figures" / f"{figure}.svg").exists()
    unpaid = commands.results(out)["sweeps"][1]["points"][0]["effect"]
    assert (unpaid["difference"], unpaid["verdict"], unpaid["p"]) == (0, "descriptive", None)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


CLUSTER = """
import ray, sys
cluster = ray.init(num_cpus=1, num_gpus=1, include_dashboard=False, object_store_memory=10**8,
                   _node_ip_address="127.0.0.1", logging_level="ERROR")
print(cluster.address_info["gcs_address"], flush=True)
sys.stdin.read()
ray.shutdown()
"""


@pytest.fixture
def cluster(tmp_path_factory, monkeypatch):
    """A real Ray on loopback, whose nodes work in another folder than the study's."""
    monkeypatch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # Keeps it to loopback.
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    # Without this file, Ray asks the cloud providers' metadata addresses where it runs.
    home = tmp_path_factory.mktemp("node")
    (home / "ray_bootstrap_config.yaml").write_text("provider: {type: local}")
    monkeypatch.setenv("HOME", str(home))  # The cluster also leaves its token there.
    head = subprocess.Popen(
        [sys.executable, "-c", CLUSTER],
        cwd=home,
        env=commands.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
    )
    try:
        yield head.stdout.readline().strip()
        head.communicate(timeout=600)
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(head.pid, signal.SIGKILL)


@pytest.mark.slow
def test_ray_gives_the_same_results_and_retries_a_lost_workers_run(toy, cluster, tmp_path):
    path, fault, expected = toy
    assert cluster.startswith("127.0.0.1:")
    fault.write_text("die")
    commands.run_toy("study", path, "--out", tmp_path / "out", "--ray", cluster)
    assert not fault.exists()
    assert commands.results(tmp_path / "out") == expected

    # Ray takes the cluster's word that it has a GPU, and names it to a task that asks for it.
    journal = tmp_path / "journal"
    words = "--ray", cluster, "--ray-gpus=1", "--set=seeds=1", f"--set=journal={journal}"
    words += ("--set=agent=journalled",)
    commands.run_toy("study", path, "--out", tmp_path / "gpu", *words, "--batch=1")
    assert journal.read_text().split() == ["'0'", "'0'"]

    # The nodes have neither the script nor the module beside it, nor its environment.
    (tmp_path / "rates.py").write_text("WAGE = 1\n")
    source = scripted_study.SCRIPT.replace("workers=2", f"ray={cluster!r}")
    source = source.replace('int(os.environ["SCRIPT_PID"])', "0")
    (tmp_path / "script.py").write_text(source.replace('"out"', '"scripted"'))
    run = subprocess.check_output(
        [sys.executable, "script.py"], cwd=tmp_path, env=commands.environment()
    )
    assert b'"net_return": 40.0' in run


def test_an_address_without_a_cluster_is_refused_at_once(refusal, tmp_path):
    words = "study", "harvest-smoke", "--out", tmp_path / "out", "--ray"
    assert "no Ray cluster answers" in refusal(*words, f"127.0.0.1:{free_port()}")
    assert not list(tmp_path.iterdir())
