import pytest

from tests.branching.checks import opened
from tests.support import compile_program, record


@pytest.fixture(scope="module")
def counting():
    with opened(record(compile_program("branching/counting.c"))) as timeline:
        yield timeline
