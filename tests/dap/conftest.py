import pytest

from tests.dap.editing import Tour
from tests.support import compile_program, record
from tests.support.dap_client import DapClient


@pytest.fixture
def client(tmp_path):
    """A new adapter, whose workspace is `tmp_path`."""
    (tmp_path / ".git").mkdir()
    with DapClient(cwd=tmp_path) as client:
        yield client
    assert "Traceback" not in client.stderr, client.stderr


@pytest.fixture(scope="session")
def program():
    return compile_program("dap/tour.c")


@pytest.fixture(scope="session")
def crash(program):
    return record(program, "crash")


@pytest.fixture(scope="session")
def shared_tour(crash, tmp_path_factory):
    workspace = tmp_path_factory.mktemp("tour")
    (workspace / ".git").mkdir()
    with Tour(crash, workspace) as tour:
        yield tour
    assert "Traceback" not in tour.stderr, tour.stderr


@pytest.fixture
def tour(shared_tour):
    """One adapter for many tests, on a recording of tour.c's crash, with no breakpoints."""
    yield shared_tour
    shared_tour.tidy()
