import pytest

from tests.support import compile_program


@pytest.fixture(scope="session")
def faults():
    return compile_program("explain/faults.c")
