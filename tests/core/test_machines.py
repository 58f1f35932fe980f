"""Other machines: the compilation cache, other settings of JAX, and installing."""

import importlib.metadata
import os
import pathlib
import shutil
import subprocess
import sys

import commands
import jax
import pytest

import normpot
from normpot import InputError
from normpot.cli import install_meltingpot
from normpot.core import compilation_cache, runtime
from normpot.engines.lab2d import meltingpot_import
from normpot.studies import study
from normpot.studies.review import notes

ROOT = pathlib.Path(__file__).parents[2]
YARD = {"num_players": 2, "ascii_map": "PP1PP\nP2PP1\nPPP3P\n1PPPP", "episode_timesteps": 40}
# Prints a result, and how many programs came from the cache.
COMPUTE = """
from normpot.core import compilation_cache, runtime
compilation_cache._SHORTEST_COMPILATION = 0
runtime.cache_compilations()
import jax
events = []
jax.monitoring.register_event_listener(lambda name, **_: events.append(name))
print(jax.jit(lambda x: x * x + 1)(3), events.count("/jax/compilation_cache/cache_hits"))
"""


def without_cache_settings():
    return {k: v for k, v in os.environ.items() if "CACHE" not in k}


def compute(**environment):
    done = subprocess.run(
        [sys.executable, "-c", COMPUTE],
        env=without_cache_settings() | environment,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0 and "arning" not in done.stderr, done.stderr
    return done.stdout.strip()


@pytest.mark.slow
def test_the_cache_is_used_can_be_turned_off_and_survives_damage(tmp_path):
    here = {"NORMPOT_CACHE": str(tmp_path)}
    assert [compute(**here), compute(**here)] == ["10 0", "10 1"]
    (program,) = tmp_path.glob("*/*-cache")
    program.write_bytes(program.read_bytes()[:-9])
    assert compute(**here) == "10 0"
    next(tmp_path.glob("*/*-atime")).unlink()  # As a process leaves it that is killed in a write.
    assert [compute(**here), compute(**here)] == ["10 0", "10 1"]
    assert compute(NORMPOT_CACHE="off", JAX_COMPILATION_CACHE_DIR=str(program.parent)) == "10 0"
    assert compute(NORMPOT_CACHE=str(program / "not a folder")) == "10 0"


def test_the_cache_is_bounded_and_in_the_users_cache_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "environ", without_cache_settings() | {"HOME": str(tmp_path)})
    options = compilation_cache.jax_options()
    assert pathlib.Path(options["jax_compilation_cache_dir"]).is_relative_to(tmp_path)
    assert options["jax_compilation_cache_max_size"] == 512 * 2**20


@pytest.mark.parametrize("word", ["on", "1", "True", "yes"])
def test_turning_the_cache_on_means_its_usual_folder(tmp_path, monkeypatch, word):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", without_cache_settings() | {"HOME": str(tmp_path / "home")})
    usual = compilation_cache.jax_options()
    os.environ["NORMPOT_CACHE"] = word
    assert compilation_cache.jax_options() == usual
    assert "jax_compilation_cache_dir" in usual
    assert [path.name for path in tmp_path.iterdir()] == ["home"]


@pytest.mark.slow
def test_a_study_gives_the_same_results_under_other_settings_of_jax(tmp_path, monkeypatch):
    (tmp_path / "toy.toml").write_text(commands.TOY_STUDY)
    words = "study", tmp_path / "toy.toml", "--workers=1", "--set=seeds=1", "--out"
    commands.run_toy(*words, tmp_path / "plain")
    monkeypatch.setenv("JAX_ENABLE_X64", "1")
    monkeypatch.setenv("JAX_DEFAULT_PRNG_IMPL", "rbg")
    commands.run_toy(*words, tmp_path / "other")
    for run in (tmp_path / "plain" / "runs").iterdir():
        other = tmp_path / "other" / "runs" / run.name
        assert (other / "policy.npz").read_bytes() == (run / "policy.npz").read_bytes()


@pytest.mark.parametrize(
    ("theirs", "added"),
    [
        ("", "--xla_gpu_deterministic_ops=true"),
        ("--xla_dump_to=here", " --xla_gpu_deterministic_ops=true"),
        ("--xla_gpu_deterministic_ops=false", ""),
        ("flags.txt", ""),
    ],
)
def test_a_gpu_is_told_to_repeat_unless_the_user_says_otherwise(theirs, added, monkeypatch):
    monkeypatch.setenv("XLA_FLAGS", theirs)
    runtime.configure()
    runtime.configure()
    assert os.environ["XLA_FLAGS"] == theirs + added


CALLS = {
    "jax": lambda: normpot.evaluate("normative_harvest", "random", 1, engine="jax", **YARD).metrics,
    "lua": lambda: normpot.evaluate("normative_harvest", "random", 1, engine="lua", **YARD).metrics,
    "build_jax": lambda: normpot.build_jax("normative_harvest", **YARD).reset(jax.random.key(0)),
    "build": lambda: normpot.build("normative_harvest", observations=["SYMBOLIC"], **YARD).reset(),
}


@pytest.mark.parametrize("name", CALLS)
def test_64_bits_are_refused_in_one_line(name):
    with jax.enable_x64(True), pytest.raises(InputError, match="jax_enable_x64 is on"):
        CALLS[name]()


@pytest.mark.slow
def test_another_generator_plays_the_same_episodes():
    with jax.default_prng_impl("rbg"):
        found = CALLS["jax"]()
        assert CALLS["build_jax"]()[1].observation["SYMBOLIC"].any()
    assert found == CALLS["jax"]()


@pytest.mark.parametrize("mirror", [False, True])
def test_the_installer_and_make_use_pip_where_pip_has_a_mirror(mirror, monkeypatch, tmp_path):
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    for name in ("PIP_INDEX_URL", "PIP_NO_INDEX", "MAKEFLAGS"):
        monkeypatch.delenv(name, raising=False)
    if mirror:
        monkeypatch.setenv("PIP_INDEX_URL", tmp_path.as_uri())
    assert (install_meltingpot._installer()[0] == sys.executable) == mirror
    command = ["make", "-n", "-W", "pyproject.toml", ".venv/.ready"]
    planned = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True).stdout
    assert ("uv pip" not in planned) == mirror


def test_the_installer_leaves_another_melting_pot_alone(refusal, monkeypatch):
    monkeypatch.setattr(importlib.metadata, "version", lambda name: "2.2.0")
    assert "Melting Pot 2.2.0 is installed" in refusal("install-meltingpot")


def test_make_study_goes_on_where_melting_pot_cannot_be_installed(tmp_path, monkeypatch):
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy2(ROOT / name, tmp_path)
    (tools := tmp_path / ".venv" / "bin").mkdir(parents=True)
    (tools / "uv").touch()
    (tools.parent / ".ready").touch()
    (tools / "normpot").write_text('#!/bin/sh\necho "ran $1"\ntest "$1" != install-meltingpot\n')
    (tools / "normpot").chmod(0o755)
    done = subprocess.run(["make", "study"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0
    assert "on JAX alone" in done.stdout and "ran study" in done.stdout

    monkeypatch.setattr(meltingpot_import, "is_installed", lambda: False)
    assert "on JAX alone" in notes.about(study.load("harvest-first"))[0]
