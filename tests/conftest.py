import gc
import importlib.metadata
import os
import pathlib
import sys

import commands
import hypothesis
import pytest

from normpot import cli
from normpot.core import plugins, registry, runtime
from normpot.studies import filming, runner
from normpot.studies.running import pools

# Tests spend most of their time compiling, which these shorten. `XLA_FLAGS= make test` compiles
# as users do, and so does `.ci/check-install`.
if "XLA_FLAGS" not in os.environ:
    os.environ["JAX_DISABLE_MOST_OPTIMIZATIONS"] = "1"
    # Later ones abort at this flag. With it, optimisation level 1 miscompiles Territory's scripts.
    if importlib.metadata.version("jaxlib").startswith("0.10."):
        os.environ["XLA_FLAGS"] = "--xla_cpu_use_fusion_emitters=false"
gc.set_threshold(50_000, 20, 100)  # Tracing makes many objects that live long.
runtime.configure()
runtime.cache_compilations()
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")
filming.MOST_ARMS = 0  # Each film builds a Lua level. The tests of films set this again.


@pytest.fixture(scope="module")
def toy_world():
    """Registers the world `cue` in this process, for the tests of one file."""
    plugins.load(commands.TOY_WORLD)
    yield
    registry.remove_plugin("toy_world")
    del sys.modules["toy_world"]


@pytest.fixture
def forget_plugins(monkeypatch, tmp_path):
    """The test starts in an empty folder, and leaves no plug-in behind."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before, modules = set(plugins.LOADED), set(sys.modules)
    yield
    for name in set(plugins.LOADED) - before:
        registry.remove_plugin(name)
    for name in set(sys.modules) - modules:
        file = getattr(sys.modules[name], "__file__", None) or ""
        if file.startswith((str(tmp_path), str(commands.HERE.parent / "examples"))):
            del sys.modules[name]


@pytest.fixture
def normpot_cli(capsys):
    """Runs a command in this process, and returns its status, output and errors."""

    def run(*words):
        status = cli.main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run


@pytest.fixture
def refusal(normpot_cli):
    """Runs a command that must be refused in one line, and returns that line."""

    def run(*words):
        status, output, errors = normpot_cli(*words)
        assert (status, output, errors.count("\n")) == (2, "", 1), errors
        return errors

    return run


@pytest.fixture(scope="module")
def public_goods():
    """Registers that world. Studies run in this process, and so share what it has compiled."""
    plugins.load(commands.PUBLIC_GOODS)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runner, "local_pool", lambda _, seconds: pools.ThisProcess(seconds))
        yield
    registry.remove_plugin("public_goods")
    del sys.modules["public_goods"]


@pytest.fixture(autouse=True, scope="module")
def _few_compiled_programs():
    """Each program holds memory maps, and Linux gives a process only 65,530 of them."""
    yield
    maps = pathlib.Path("/proc/self/maps")
    if "jax" in sys.modules and maps.exists() and maps.read_text().count("\n") > 35_000:
        sys.modules["jax"].clear_caches()
