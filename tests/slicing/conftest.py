import pytest
from backslice.session import Debugger

from tests.support import compile_program, record


@pytest.fixture(scope="session")
def ledger():
    return compile_program("slicing/ledger.c")


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    """The current folder, where findings go."""
    folder = tmp_path_factory.mktemp("workspace")
    (folder / ".git").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder


@pytest.fixture(scope="module")
def recorded(ledger, workspace):
    """A recording of its own, since slices are saved in it."""
    return record(ledger, stdin=(42).to_bytes(4, "little"), folder=workspace)


@pytest.fixture(scope="module")
def debugger(recorded):
    with Debugger.open(recorded.folder) as opened:
        yield opened
