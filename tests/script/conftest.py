import backslice
import pytest

from tests.support import compile_program, record


@pytest.fixture(scope="session")
def shop_run():
    return record(compile_program("script/shop.c"), stdin=b"sugar\n")


@pytest.fixture(scope="module")
def shop(shop_run):
    with backslice.open(shop_run.folder) as execution:
        yield execution
