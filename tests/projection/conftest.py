import pytest

from tests.support import backslice, compile_program, record


@pytest.fixture(scope="session")
def twice():
    return record(compile_program("projection/twice.c"))


@pytest.fixture(scope="session")
def twice_report(twice, tmp_path_factory):
    """The page of a recording about which nothing has been asked."""
    workspace = tmp_path_factory.mktemp("report")
    (workspace / ".git").mkdir()
    backslice("report", twice.folder, "-o", "twice.html", cwd=workspace)
    return workspace / "twice.html"
