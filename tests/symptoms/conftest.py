import pytest


@pytest.fixture(scope="module", autouse=True)
def workspace(tmp_path_factory):
    """The current folder, where findings go."""
    folder = tmp_path_factory.mktemp("workspace")
    (folder / ".git").mkdir()
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        yield folder
