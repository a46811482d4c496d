import pytest

from tests.support import compile_program, record


def _cursor(name, *flags):
    from tests.symbols.cursor import cursor_on

    return cursor_on(record(compile_program(f"symbols/{name}", flags=flags)))


@pytest.fixture(scope="session")
def values():
    with _cursor("values.c") as cursor:
        yield cursor


@pytest.fixture(scope="session")
def containers():
    with _cursor("containers.cpp") as cursor:
        yield cursor


@pytest.fixture(scope="session")
def optimised():
    with _cursor("optimised.c", "-O2") as cursor:
        yield cursor
