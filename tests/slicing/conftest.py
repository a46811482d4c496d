import pytest
from backslice.session import Debugger

from tests.support import compile_program, record


@pytest.fixture(scope="session")
def ledger():
    return compile_program("slicing/ledger.c")


@pytest.fixture(scope="module")
def recorded(ledger, module_workspace):
    """A recording of its own, since slices are saved in it."""
    return record(ledger, stdin=(42).to_bytes(4, "little"), folder=module_workspace)


@pytest.fixture(scope="module")
def debugger(recorded):
    with Debugger.open(recorded.folder) as opened:
        yield opened
