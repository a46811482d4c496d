import pytest


@pytest.fixture(autouse=True)
def own_workspace(tmp_path):
    """Keeps the search for a workspace from going up into a folder that others share."""
    (tmp_path / ".git").mkdir(exist_ok=True)
