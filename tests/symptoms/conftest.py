import pytest


@pytest.fixture(scope="module", autouse=True)
def _in_workspace(module_workspace):
    pass
