import pytest

from tests.support import compile_program


@pytest.fixture(scope="session")
def faults():
    return compile_program("explain/faults.c")


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    (tmp_path / ".backslice").mkdir()
    monkeypatch.chdir(tmp_path)
    return tmp_path
