import os
import shutil
import tempfile

import hypothesis
import pytest

from normpot import cli, runtime

# Tests spend most of their time compiling, which these shorten. `XLA_FLAGS= make test` compiles
# as users do, and so does `.ci/check-install`.
QUICK_COMPILATION = (
    "--xla_cpu_use_fusion_emitters=false --xla_backend_optimization_level=1"
    " --xla_llvm_disable_expensive_passes=true"
)
os.environ.setdefault("XLA_FLAGS", QUICK_COMPILATION)
os.environ.setdefault("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
runtime.configure()
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """Lets the many processes that tests start share compiled code, for this run alone."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        cache = os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(prefix="normpot-tests-")
        config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))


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
