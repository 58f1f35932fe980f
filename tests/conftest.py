import os
import shutil
import tempfile

import hypothesis

from normpot import runtime

runtime.configure()
hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")


def pytest_configure(config):
    """Lets the many processes that tests start share compiled code, for this run alone."""
    if "JAX_COMPILATION_CACHE_DIR" not in os.environ:
        cache = os.environ["JAX_COMPILATION_CACHE_DIR"] = tempfile.mkdtemp(prefix="normpot-tests-")
        config.add_cleanup(lambda: shutil.rmtree(cache, ignore_errors=True))
