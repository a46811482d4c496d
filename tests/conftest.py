import os
import shutil
import signal
import tempfile
from contextlib import chdir, contextmanager

import pytest
from backslice.tuning import collect_garbage_rarely
from hypothesis import HealthCheck, settings
from hypothesis.internal.conjecture import providers

pytest.register_assert_rewrite("tests.support", "tests.replay.checks")

from tests.support import debian  # noqa: E402
from tests.support.recordings import SHARED_FOLDER_VARIABLE  # noqa: E402

# The same examples on every run, however slow the machine is.
settings.register_profile(
    "seeded", derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")
# Hypothesis would also draw the literals of whichever modules earlier tests have imported.
providers._get_local_constants = providers.Constants
collect_garbage_rarely()

# A shell starts a background job with Ctrl-C ignored, which all that we start would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_configure(config):
    """Makes the folder of shared recordings, which xdist's workers inherit."""
    if not hasattr(config, "workerinput"):
        folder = tempfile.mkdtemp(prefix="backslice-tests-")
        os.environ[SHARED_FOLDER_VARIABLE] = folder
        config.add_cleanup(lambda: shutil.rmtree(folder, ignore_errors=True))


@pytest.fixture(scope="session")
def lua():
    """Lua 5.4 from the distribution's source, built with `-g -O0`. For `full` tests."""
    return debian.build("lua5.4")


@contextmanager
def _working_in(folder):
    (folder / ".git").mkdir(exist_ok=True)
    with chdir(folder):
        yield folder


@pytest.fixture
def workspace(tmp_path):
    """The current folder, where findings go."""
    with _working_in(tmp_path):
        yield tmp_path


@pytest.fixture(scope="module")
def module_workspace(tmp_path_factory):
    """Likewise, for tests that share a debugger."""
    with _working_in(tmp_path_factory.mktemp("workspace")) as folder:
        yield folder
