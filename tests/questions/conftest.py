import pytest
from backslice.session import Debugger

from tests.support import compile_program, record


@pytest.fixture(scope="session")
def orders():
    return compile_program("questions/orders.c")


@pytest.fixture(scope="package")
def opened(orders, tmp_path_factory):
    """A recording of its own, since its index is saved in it."""
    folder = record(orders, stdin=b"abc", folder=tmp_path_factory.mktemp("orders")).folder
    with Debugger.open(folder) as debugger:
        yield debugger


@pytest.fixture
def debugger(opened):
    opened.goto_end()
    return opened
